"""Edge confidence: learn again on resampled rows, and count what recurs."""

from numbers import Integral, Real
from typing import Any, cast

import pandas as pd

from .._core.messages import require
from .._core.notices import InputTypeError
from .._core.options import DECLARATIONS, Options, is_number, require_known
from .._core.seeds import RandomState
from .._network.graphs.confidence import Confidence
from .._table.checks.frames import as_frame
from .gap_cautions import warn_of_gaps
from .input import cleaned
from .pipeline import search_with_causes
from .recipe import Recipe
from .resampling import Resampled, resample
from .series import read_for_search


def bootstrap(
    learner: Any,
    data: pd.DataFrame,
    n_replicates: int = 200,
    *,
    threshold: float | None = None,
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
    show_progress: bool = True,
    **options: Any,
) -> Confidence:
    """How often each edge, and each direction, recurs when the network is learned from resampled rows.

    Under "auto" the replicates are subsamples, since a row that is drawn twice looks like dependence.

    Parameters
    ----------
    learner : COS or PERM, of either style
        The class, or an instance, which brings its options: those of its constructor or of its last `estimate`.
        The three options that `bootstrap` has too are replaced.
    data : pandas.DataFrame
        The rows to resample. With `groups`, whole groups are drawn, and of a series, stretches of time.
    n_replicates : int
        How often the network is learned.
    threshold : float, optional
        The strength that an edge of the consensus must exceed. By default estimated (Scutari and Nagarajan 2013).
    n_jobs : int
        joblib's workers, each of which learns on one thread. `joblib.parallel_config` chooses the backend.
    random_state : int, NumPy Generator or RandomState, or None
        Seeds the resamples and their searches. The result does not depend on the workers.
    show_progress : bool
        Show a bar while the replicates run.
    **options
        Options of the learner, in place of its own. `time_limit` holds for each replicate.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy_superstructure import PERM
    >>> bootstrap(PERM, pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30}), 20, n_jobs=1).strengths
       from   to  strength  direction
    0  ward  icu       1.0        0.5
    """
    is_count = is_number(n_replicates, Integral) and n_replicates > 0
    require("n_replicates", n_replicates, is_count, "a whole number from 1")
    is_share = threshold is None or (is_number(threshold, Real) and 0 <= threshold <= 1)
    require("threshold", threshold, is_share, "a number from 0 to 1, or None")
    running = {"n_jobs": n_jobs, "random_state": random_state, "show_progress": show_progress}
    recipe = recipe_of(learner, options | running)
    data, recipe = cleaned(as_frame(data), recipe)
    given = read_for_search(data, recipe)
    warn_of_gaps(given.table)
    given = given.in_population()
    if recipe.hidden_causes:
        with given.runtime() as runtime:
            given = search_with_causes(given.on_part(given.table), runtime)[0]
    return cast(Resampled, resample(given, data, n_replicates, threshold)).confidence  # it has no deadline to miss


def recipe_of(learner: Any, overrides: dict[str, Any]) -> Recipe:
    if not hasattr(learner, "_learner"):
        raise InputTypeError(f"learner must be this package's COS or PERM, as a class or an instance, not {learner!r}.")
    require_known(overrides, DECLARATIONS)
    own = learner if isinstance(learner, Options) else getattr(learner, "_options", Options())
    options = Options(**({name: getattr(own, name) for name in DECLARATIONS} | overrides))
    return Recipe.checked(learner._learner, options, state_names=getattr(learner, "_declared_states", None))
