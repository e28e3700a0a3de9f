"""The options of the learners, each declared once: its default, its documentation, its simple check and its flag.

The signatures and docstrings of the public functions, and the flags of the commands, are made from these declarations.
This module imports no library, so that `--help` is quick.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import KW_ONLY, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, cast

from .notices import InputTypeError

COLUMN = "COLUMN"
"""The `metavar` of a flag whose values are checked against the file's columns."""

_OF_PGMPY = {
    "tabu_length": "The search is over orderings, and needs no tabu list. Leave it out.",
    "max_iter": "The search stops by itself. To bound it, pass time_limit in seconds.",
    "epsilon": "The search stops by itself. To get fewer arcs, pass structure_prior or max_indegree.",
    "min_improvement": "The search stops by itself. To get fewer arcs, pass structure_prior or max_indegree.",
    "start_dag": "The search needs none. To keep arcs, pass expert_knowledge=ExpertKnowledge(required_edges=...).",
    "fixed_edges": "Pass expert_knowledge=ExpertKnowledge(required_edges=...).",
    "black_list": "Pass expert_knowledge=ExpertKnowledge(forbidden_edges=...).",
    "white_list": "Pass super_structure, or expert_knowledge=ExpertKnowledge(search_space=...).",
    "enforce_expert_knowledge": "expert_knowledge always holds. Leave it out.",
    "variant": 'It belongs to the PC algorithm. To have tests choose the edges, pass super_structure="mmpc".',
    "orient_rule": 'It belongs to the PC algorithm. For open edges, pass return_type="pdag".',
    "debug": "Leave it out. The outcome of a search is in result_.",
}
"""The options of pgmpy's own learners, each with what to do instead."""

Function = TypeVar("Function", bound=Callable[..., Any])


class Allows(NamedTuple):
    test: Callable[[Any], bool]
    wanted: str  # in words


class Flag(NamedTuple):
    name: str
    type: Any  # of its value
    metavar: str | None  # None shows the choices
    help: str
    least: int | None = None


class Declaration(NamedTuple):
    """A check that needs a library, or another option, is in `_learn/option_checks.py`."""

    takes: str  # its type, in words
    about: str
    allows: Allows | None = None
    choices: tuple[str, ...] = ()
    flag: Flag | None = None  # the command gets it from this declaration
    own_flag: str | None = None  # for messages: the name of a flag that `_command/flags.py` declares in its place


def _declared(default: Any, takes: str, about: str, **others: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(takes, inspect.cleandoc(about), **others)})


def is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


_COUNT = Allows(
    lambda limit: limit is None or (is_number(limit, Integral) and limit >= 0), "a whole number from 0, or None"
)
_SWITCH = Allows(lambda switch: switch in (True, False), "True or False")


@dataclass(eq=False, repr=False)
class Options:
    """Only stores, as scikit-learn asks of a constructor. A `Recipe` checks and resolves them."""

    scoring_method: Any = _declared(
        "auto",
        "str or score object",
        """The default, "auto", chooses the score and prior that recover graphs best, and "bic" is plain BIC for the
        data's type. Or pass any object with `local_score`, or one of these names, which docs/scores.md compares:

        - For categories: "bic-d", "aic-d", "ll-d", "bdeu", "bdeu-averaged", "bds", "k2" and "qnml".
        - For measurements: "bic-g", "aic-g", "ll-g" and "bge".
        - For both: "bic-mixed", "bic-cg", "aic-cg" and "ll-cg".""",
        flag=Flag("--score", str, "NAME", "auto, bic for plain BIC, or a score such as bdeu."),
    )
    _: KW_ONLY
    structure_prior: Any = _declared(
        None,
        "str or dict, optional",
        """With "sparse" each arc is charged for, and with "uniform" it is not. The default is "sparse" under "auto",
        and otherwise "uniform". A dict maps (parent, child) to that arc's probability, and leaves the other arcs at
        the default.""",
    )
    equivalent_sample_size: float = _declared(
        10,
        "float",
        """The prior's weight in "bdeu" and "bds".""",
        allows=Allows(lambda size: is_number(size, Real) and 0 < size <= 1e6, "above 0 and at most 1,000,000"),
    )
    super_structure: Any = _declared(
        "adaptive",
        "str, networkx graph or iterable of pairs",
        """The edges that the network may use: "adaptive" (found while searching), "mmpc", "complete", or your own.
        Direction is ignored, and an empty list allows no edge.""",
    )
    ci_test: Any = _declared(
        None,
        "str or test object, optional",
        """MMPC's test: "mi", "g_sq", "chi_square", "fisher_z", "wilks", another of pgmpy's names, or a callable like
        pgmpy's tests. The default is "mi" for categories, "fisher_z" for measurements, and "pillai" for both, or
        "wilks" under "auto" and "bic-mixed". With "adaptive", setting this or the next two makes MMPC's edges the
        starting point.""",
    )
    significance_level: float = _declared(
        0.05,
        "float",
        """The level of MMPC's tests. A higher one keeps more edges.""",
        allows=Allows(lambda level: is_number(level, Real) and 0 < level < 1, "a number between 0 and 1"),
        flag=Flag("--significance-level", float, "LEVEL", "Of MMPC's tests."),
    )
    max_cond_vars: int | None = _declared(
        None,
        "int, optional",
        """The most variables that MMPC conditions on.""",
        allows=_COUNT,
    )
    max_indegree: int | None = _declared(
        None,
        "int, optional",
        """The most parents that a variable may have.""",
        allows=_COUNT,
        flag=Flag("--max-indegree", int, "N", "Most parents of a variable.", least=0),
    )
    expert_knowledge: Any = _declared(
        None,
        "pgmpy.causal_discovery.ExpertKnowledge, optional",
        """Its `required_edges`, `forbidden_edges`, `temporal_order` and `search_space` hold in every returned graph.
        See docs/knowledge.md.""",
        own_flag="--constraints",
    )
    roots: Any = _declared(
        None,
        "list, optional",
        """Columns that nothing in the table causes, such as `["age", "sex"]`. They may be related to one another, by
        edges with no direction, and get no other parents.""",
        flag=Flag("--root", list[str], COLUMN, "Nothing in the table causes it, as with age; repeatable."),
    )
    hidden_causes: bool = _declared(
        False,
        "bool",
        """Look for causes that no column holds, each behind three or more. They become nodes, named "hidden 1" and so
        on, and are the graph's `latents`. See docs/hidden-causes.md.""",
        allows=_SWITCH,
        own_flag="--no-hidden-causes",
    )
    method: str = _declared(
        "auto",
        "str",
        """The search. Beside "auto", COS has "dp" and "ilp", and PERM has "swap". See docs/algorithms.md.""",
    )
    refine: bool = _declared(
        False,
        "bool",
        """Finish with hill climbing, which may leave the super-structure: the paper's COS+ and PERM+.""",
        allows=_SWITCH,
    )
    kinds: Any = _declared(
        None,
        "dict, optional",
        """Maps a column to "category", "ordered" or "measurement", in place of the kind that it would be read as.
        See docs/columns.md.""",
    )
    survival: Any = _declared(
        None,
        "tuple, optional",
        """The two columns of a censored time, as in `("time", "status")`, and perhaps the event's code as a third
        item. They become one node, named after the time, with no children. See docs/survival.md.""",
        own_flag="--survival-time",
    )
    entry: Hashable = _declared(
        None,
        "a column, optional",
        """With a time to an event: the row is at risk only from this time on. With `groups`, a patient's rows may be
        the intervals of one follow-up. It is no node. See docs/survival.md.""",
        flag=Flag("--entry", str, COLUMN, "The row is at risk of the event only from this time on."),
    )
    censoring: Any = _declared(
        None,
        "list, optional",
        """The codes of the status that mean that follow-up just ended. Any code but these and the event's is a
        competing event. By default 0, or a word such as "alive".""",
        flag=Flag("--censoring", list[str], "CODE", "This status means censored, and others compete; repeatable."),
    )
    weights: Hashable = _declared(
        None,
        "a column, optional",
        """The rows' sampling weights. Answers are then of the population, and the evidence is that of the effective
        rows. It is no node. See docs/weights.md.""",
        flag=Flag("--weights", str, COLUMN, "It holds the rows' sampling weights."),
    )
    groups: Hashable = _declared(
        None,
        "a column, optional",
        """Rows that share its value, such as a patient's visits, are not independent. It is no node. The default is
        an identifier that repeats, if there is one. See docs/groups.md.""",
        flag=Flag("--group", str, COLUMN, "Rows that share it, such as a patient's visits, belong together."),
    )
    time: Hashable = _declared(
        None,
        "a column, optional",
        """The rows are steps in time, in the order of these numbers or dates; with `groups`, each group is a series.
        The graph gains a node `(column, -lag)` for each earlier value. The default is a date or a counter along which
        the columns follow their own past, if there is one. See docs/time.md.""",
        flag=Flag("--time", str, COLUMN, "The rows are steps in time, in the order of its numbers or dates."),
    )
    max_lag: int | None = _declared(
        None,
        "int, optional",
        """With `time`: how many steps back a link may reach. By default the rows choose.""",
        allows=Allows(
            lambda lag: lag is None or (is_number(lag, Integral) and lag >= 1), "a whole number from 1, or None"
        ),
        flag=Flag("--max-lag", int, "N", "How many steps back a link may reach. By default the rows choose.", least=1),
    )
    missing: str = _declared(
        "keep",
        "str",
        """What to do with gaps: "keep" learns from every row, "error" refuses them, "drop" leaves their rows out,
        and "category" makes a blank a state. See docs/gaps.md.""",
        choices=("error", "drop", "category", "keep"),
        flag=Flag(
            "--missing",
            str,
            None,
            "On missing cells: stop, drop their rows, make them a state, or keep the rows as they are.",
        ),
    )
    missing_codes: Any = _declared(
        None,
        "dict, optional",
        """Maps a column to the values that mean a gap in it, as in `{"age": [998, 999]}`, in place of those that would
        be found. An empty list keeps every value. See docs/columns.md.""",
    )
    interventions: Any = _declared(
        None,
        "pandas.DataFrame, optional",
        """True where an experiment set the value. It has some of the data's columns, and is matched by its index.""",
    )
    time_limit: float | None = _declared(
        None,
        "float, optional",
        """Seconds for the whole call. Then the best graph so far is returned, with a notice. Compiling is not
        interrupted.""",
        allows=Allows(
            lambda seconds: seconds is None or (is_number(seconds, Real) and seconds > 0), "seconds above 0, or None"
        ),
        flag=Flag(
            "--time-limit",
            float,
            "SECONDS",
            "For the whole analysis. To meet it, there are fewer replicates or no validation.",
        ),
    )
    return_type: str = _declared(
        "dag",
        "str",
        """Either "dag" or "pdag". A "pdag" leaves an edge undirected if neither the data nor
        your knowledge orients it.""",
        choices=("dag", "pdag"),
    )
    n_jobs: int | None = _declared(
        -1,
        "int",
        """The number of threads, or -1 for all cores.""",
        allows=Allows(
            lambda jobs: jobs is None or (is_number(jobs, Integral) and jobs != 0), "a number of threads, or -1 for all"
        ),
        flag=Flag("--n-jobs", int, "N", "Cores to use, or -1 for all."),
    )
    random_state: Any = _declared(
        0,
        "int, NumPy Generator or RandomState, or None",
        """The seed, or what to draw it from. None draws a fresh one.""",
        flag=Flag("--seed", int, "N", "Same input and seed, same result.", least=0),
    )
    show_progress: bool = _declared(
        True,
        "bool",
        """Show a bar for each stage that takes over a second.""",
        allows=_SWITCH,
    )

    def __getstate__(self) -> dict[str, Any]:
        from .pgmpy_api import without_cache

        return dict(cast(dict, super().__getstate__()), scoring_method=without_cache(self.scoring_method))

    def __setstate__(self, state: dict[str, Any]) -> None:
        from .pgmpy_api import with_fresh_cache

        getattr(super(), "__setstate__", vars(self).update)(state)
        with_fresh_cache(self.scoring_method)


DECLARATIONS: dict[str, Declaration] = {own.name: own.metadata["declaration"] for own in fields(Options)}
ALWAYS_REPORTED = ("scoring_method", "missing", "random_state")
"""A report shows these even at their defaults."""


def replicates_for(n_replicates: int | None, has_network: bool) -> int | None:
    """None is for as many as settle the strengths. A drawn graph needs none, unless the caller asks for them."""
    return 0 if has_network and n_replicates is None else n_replicates


def takes_options(without: Collection[str] = ()) -> Callable[[Function], Function]:
    """For a function with `**options`: it takes the declared ones, but for those `without`, and refuses any other.

    They join its signature. They also take the place of a line `**options` that stands alone in its docstring.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = {name: own for name, own in signature.parameters.items() if own.kind is not own.VAR_KEYWORD}
        for own in fields(Options):
            if own.name not in parameters and own.name not in without:
                keyword = inspect.Parameter.KEYWORD_ONLY
                parameters[own.name] = inspect.Parameter(own.name, keyword, default=own.default, annotation=own.type)

        @functools.wraps(function)
        def checking(*arguments: Any, **keywords: Any) -> Any:
            require_known(keywords, parameters)
            return function(*arguments, **keywords)

        if function.__doc__:
            text = inspect.cleandoc(function.__doc__)
            entries = [_entry(name) for name in parameters if name in DECLARATIONS and f"\n{name} : " not in text]
            checking.__doc__ = text.replace("\n**options\n\n", "\n" + "\n".join(entries) + "\n\n")
        checking.__signature__ = signature.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
        return cast(Function, checking)

    return decorate


def _entry(name: str) -> str:
    declaration = DECLARATIONS[name]
    return f"{name} : {declaration.takes}\n{textwrap.indent(declaration.about.strip(), '    ')}"


def require_known(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name in _OF_PGMPY:
            raise InputTypeError(f"{name} is an option of pgmpy's own learners. {_OF_PGMPY[name]}")
        if name not in known:
            choices = ", ".join(repr(own) for own in known if own not in ("self", "data"))
            raise InputTypeError(f"The option {name!r} is not known here. Choose one of: {choices}.")
