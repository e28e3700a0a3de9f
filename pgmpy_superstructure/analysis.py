"""From a table to answers in one call."""

import html
from collections.abc import Hashable, Mapping
from functools import cached_property
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ._analysis.budget import Budget
from ._analysis.effects.adjustment import EffectOptions
from ._analysis.effects.propensity import AMONG
from ._analysis.findings import Findings, Source, check_questions, find
from ._analysis.predictor.predictor import Predictor
from ._analysis.usable import UsableColumns
from ._core.messages import require, require_choice
from ._core.notices import InputError, Notice, collecting_notices, notify
from ._core.options import ALWAYS_REPORTED, Options, is_number, replicates_for, takes_options
from ._io.folder import RUN_FILES, publish, require_usable
from ._learn.drawn import with_network
from ._learn.recipe import Recipe
from ._network.graphs.sources import Reported, as_given_graph
from ._report.report import report_html
from ._report.run_files import output_texts
from ._scores.objects import OBJECT_OPTIONS
from ._table.checks.frames import as_frame
from ._table.table import StateNames

__all__ = ["Analysis", "analyze"]


class Analysis:
    """What `analyze` found. It shows its report in Jupyter.

    Attributes
    ----------
    edges : pandas.DataFrame
        A row for each edge of the consensus: `from`, `to`, `strength` and `direction`; `is_directed`, and the arrow's
        `support`; and the standardised `effect`, with its 95% interval from `low` to `high`. Its `relation` is
        "cause", "cause or confounded", "confounded" or "open". See docs/arrows.md. Its `lag` is the steps by which
        `from` comes earlier, and 0 where there is no `time`.
    hidden : pandas.DataFrame
        A row for each `column` that a hidden `cause` moves, with its standardised `loading` and its `strength`. It is
        empty if the rows show no such cause. See docs/hidden-causes.md.
    model : FittedNetwork
        The smoothed model of the consensus, without constant columns and identifiers. It is None, after a notice, if
        its tables would be too large.
    effect : pandas.DataFrame
        The treatment's total effect on the target. It has a row for each contrast, `from` one level `to` another: the
        `estimate`, and its 95% interval from `low` to `high`. With `by`, each `subgroup` has such rows too.
        docs/effects.md has the other columns. Of series, each `lag` has such rows. It is None with no
        treatment.
    predictor : Predictor
        A penalised additive model of the target. It is None with no target.
    validation : pandas.DataFrame
        Cross-validated figures of the network, the predictor and two baselines: `auc` and `log_loss` if the target has
        states, `rmse` if it is numeric, and `c_index` for a time to an event. Series are only predicted forwards. It is
        None with no target.
    checks : pandas.DataFrame
        What `check_network` gives for your own `network`. It is None for a learned one.
    confidence : Confidence
        The strength of each edge, as `bootstrap` returns it. It is None with no replicates.
    result : Result
        The single network that fits all rows best, as in a learner's `result_`.
    notices : list of Notice
        What was done about the table, and what limits the answers. Each was also given as a warning.
    """

    def __init__(self, findings: Findings, notices: list[Notice]) -> None:
        self._findings = findings
        self.notices = notices
        self.result = findings.result
        self.confidence = findings.confidence
        self.model = findings.model
        self.predictor: Predictor | None = findings.predictor
        self.effect = findings.effect_table
        self.validation = findings.validation.scores if findings.validation else None
        self.checks = findings.checks.frame() if findings.checks else None

    @cached_property
    def edges(self) -> pd.DataFrame:
        return self._findings.edges.frame()

    @cached_property
    def hidden(self) -> pd.DataFrame:
        return self._findings.edges.hidden_frame()

    @property
    def _reported(self) -> Reported:
        edges = self._findings.edges
        return Reported(edges.dag, edges.network, self.edges, self.model, edges.without_support())

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write what `superstructure analyze` writes: report.html, the models, the edges and a drawing.

        The files of an earlier run are replaced or removed. Without `overwrite`, a file that this package did not
        write, or that was edited since, is an error, and nothing is written.
        """
        require_usable(Path(folder), [])
        with collecting_notices() as notices:
            notices += self.notices
            removed = publish(Path(folder), output_texts(self._findings, notices), overwrite, RUN_FILES)
        if removed:
            notify("files_removed", f"An earlier run's {', '.join(removed)} were removed from {folder}.")

    def __repr__(self) -> str:
        return f"<Analysis: {self.confidence or self.result!r}>"

    @cached_property
    def _page(self) -> str:
        return report_html(self._findings, [], self.notices)

    def _repr_html_(self) -> str:
        """In a frame, so that the report's style stays its own, and its script cannot reach the notebook."""
        style = "width: 100%; height: 48rem; border: 1px solid #e1e6eb"
        sandbox = "allow-scripts allow-downloads"
        return (
            f'<iframe title="Report" sandbox="{sandbox}" style="{style}" srcdoc="{html.escape(self._page)}"></iframe>'
        )


@takes_options(without=["return_type"])
def analyze(
    data: pd.DataFrame,
    *,
    target: Hashable = None,
    treatment: Hashable = None,
    reference: Mapping[Hashable, Any] | None = None,
    by: Hashable = None,
    among: str | None = None,
    horizon: float | None = None,
    network: Any = None,
    n_replicates: int | None = None,
    bins: int | None = None,
    learner: str = "perm",
    hidden_causes: bool | None = None,
    state_names: StateNames | None = None,
    **options: Any,
) -> Analysis:
    """Learn a network with the recommended settings, measure each edge's strength, and fit a model of the consensus.

    Identifiers are left out. A column that cannot be used, such as an empty one or a copy, is set aside with a notice.
    The parameters that are not listed here are those of `PERM.estimate`.

    Parameters
    ----------
    data : pandas.DataFrame
        A row for each observation, and a column for each variable. It may have gaps.
    target : a column, optional
        It gets a `predictor`, which is cross-validated, as is the network. Naming it does not change the graph.
    treatment : a column, optional
        Its `effect` on the target is estimated: a difference of means, of risks, or of restricted mean times. It is
        taken to come before the target. The graph says what to adjust for, and the interval includes the doubt about
        that.
    reference : dict, optional
        The state that the others are compared with, for the treatment and for a target of two states, as in
        `{"drug": "placebo", "outcome": "alive"}`. By default plain words such as those settle it, or else the first.
    by : a column, optional
        The effect is also given in each of its subgroups, with a test of their difference. A measurement is cut at its
        median. It is taken to be known before the treatment.
    among : str, optional
        Whose effect: that on "all" rows, on the "treated", or on the "overlap", who could have had either. The default
        is "all", unless the arms hardly overlap.
    horizon : float, optional
        Of a time to an event: the end of its restricted means, and the time of its risks. By default the time to which
        a tenth of the rows were followed.
    network : network, optional
        Your own graph, as `plot_network` takes one, in place of a learned one. It is fitted, is held against the rows,
        and says what to adjust for. Columns that it lacks are left out. See docs/own-graph.md.
    n_replicates : int, optional
        How often the network is learned again from resampled rows. By default that goes on until the strengths are
        settled, which takes 40 to 200 replicates. With 0, the model is that of the single network. With `network` the
        default is 0, and more only give its edges their strengths.
    bins : int, optional
        Cut each measurement into so many bins of equal counts.
    learner : str
        "perm" or "cos".
    hidden_causes : bool, optional
        Look for causes that no column holds, and for pairs of columns that only share one. This is on by default,
        unless a score or a test is an object, which holds its own rows. See docs/hidden-causes.md.
    state_names : dict, optional
        All the states of a column, where some do not occur in the data.
    time_limit : float, optional
        Seconds for the whole call. To meet it, there are fewer replicates or no validation, and a notice says so.

    Examples
    --------
    >>> import pandas as pd
    >>> data = pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})
    >>> analyze(data, target="icu", n_replicates=5, n_jobs=1).validation["auc"].round(1).to_dict()
    {'network': 1.0, 'logistic regression': 1.0, 'predictor': 1.0, 'no information': 0.5}
    """
    n_replicates = replicates_for(n_replicates, network is not None)
    is_count = n_replicates is None or (is_number(n_replicates, Integral) and n_replicates >= 0)
    require("n_replicates", n_replicates, is_count, "a whole number from 0")
    require("bins", bins, bins is None or (is_number(bins, Integral) and 2 <= bins <= 100), "from 2 to 100, or None")
    require_choice("learner", learner, ("perm", "cos"))
    require(
        "reference", reference, isinstance(reference, Mapping | None), 'a dict such as {"drug": "placebo"}, or None'
    )
    require(
        "horizon", horizon, horizon is None or (is_number(horizon, Real) and horizon > 0), "a time above 0, or None"
    )
    for name, column in {"target": target, "treatment": treatment, "by": by}.items():
        require(name, column, pd.api.types.is_hashable(column), "the name of one column, or None")
    if among is not None:
        require_choice("among", among, AMONG)
    asked = EffectOptions(reference or {}, by, among)
    own = {
        "target": target,
        "treatment": treatment,
        "reference": reference,
        "by": by,
        "among": among,
        "horizon": horizon,
    }
    own |= {"n_replicates": n_replicates, "bins": bins, "learner": learner, "hidden_causes": hidden_causes}
    if network is not None:
        own["network"] = network
        if hidden_causes:
            raise InputError("With network, the hidden causes are its latent nodes. Leave hidden_causes out.")
    if hidden_causes is None:
        hidden_causes = all(isinstance(options.get(name), str | None) for name in OBJECT_OPTIONS)
    defaults = {name: getattr(Options, name) for name in ALWAYS_REPORTED}
    shown = _in_words(own | defaults | options | {"state_names": state_names})
    data = as_frame(data)
    chosen = Options(hidden_causes=hidden_causes, **options)
    with collecting_notices() as notices:
        recipe = Recipe.checked(learner, chosen, state_names=state_names, n_bins=bins, horizon=horizon)
        if network is not None:
            recipe = with_network(recipe, as_given_graph(network), list(data.columns), n_replicates or 0)
        budget = Budget(recipe.time_limit)
        usable = UsableColumns(data, recipe, target, treatment, asked)
        check_questions(usable)
        source = Source.of("a table", usable.data, recipe, shown)
        return Analysis(find(usable, n_replicates, source, budget), notices)


def _in_words(settings: dict[str, Any]) -> dict[str, list[object]]:
    """For the report, which shows only that an object was given."""
    return {
        name: list(value) if name == "survival" and isinstance(value, tuple | list) else [_word_for(value)]
        for name, value in settings.items()
        if value is not None
    }


def _word_for(value: Any) -> object:
    return value if isinstance(value, str | int | float) else "given"
