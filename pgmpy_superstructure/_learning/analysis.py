"""Everything that one run finds: a network, its model, and the strength of its edges."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from .._graphs.confidence import Confidence
from .._graphs.result import Result
from .._models.fitting import fit_model
from .._models.pgmpy_models import Model
from .pipeline import learn_from
from .preparation import Input, runtime_for
from .resampling import resample


class Source(NamedTuple):
    """What the run was given, in words for its report."""

    name: str
    n_rows: int
    readings: dict[str, str]
    constraints: list[tuple[str, str]]
    settings: dict[str, list[object]]


@dataclass(frozen=True)
class Analysis:
    source: Source
    learner: str
    given: Input
    result: Result
    confidence: Confidence | None
    model: Model | None


def analysis_of(learner: str, given: Input, frame: pd.DataFrame, n_replicates: int | None, source: Source) -> Analysis:
    with runtime_for(given.options) as runtime:
        result = learn_from(learner, given, runtime)
    model = fit_model(result.dag, given.table)
    confidence = resample(learner, given, frame, n_replicates) if n_replicates else None
    return Analysis(source, learner, given, result, confidence, model)
