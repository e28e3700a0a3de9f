"""How much the adaptive search tries, for each kind of score.

Scoring one family takes a microsecond if it is a count of bits, and milliseconds if it is a call into pgmpy. So each
score states a plan, and the search only reads it. `_search/ordering/adaptive.py` explains the terms.
"""

from typing import NamedTuple

_MOST_VARIABLES_TO_STOP_EARLY = 100  # with more, some region is nearly always still short of its best
_FEWEST_ROWS_TO_CLIMB = 8_000  # with fewer, its many small steps take a quarter of the time of a penalised likelihood
_MOST_VARIABLES_WITHOUT_SKIPPING = 256  # with more, counting every probed table costs more than previews lose
# Under BDeu a search of many variables seldom idles, so the rounds must run out. Each probes most pairs of them.
_MOST_DENSE_ROUNDS_TIMES_PAIRS = 11_000_000  # but there are at least 9 rounds
_MOST_COST_WITHOUT_FIRST_PREVIEW = 64  # with dearer families, fitting every pair of variables takes too long
_PROBES_PER_BLOCK = 15_000  # a block that the deadline cuts is lost; smaller blocks cost more calls


class Walks(NamedTuple):
    """One round's search of the orderings."""

    n_walks: int  # with the surcharge, if there is one, and as many again without
    surcharge: float  # on each arc; a higher one leaves only stronger arcs


POLISH = Walks(n_walks=1, surcharge=0)


class WalkPlan(NamedTuple):
    """The walks of all rounds."""

    n_walks: int
    surcharges: tuple[float, ...]  # for rounds in turn

    def in_round(self, number: int) -> Walks:
        return Walks(self.n_walks, self.surcharges[number % len(self.surcharges)])


THOROUGH_WALKS = WalkPlan(n_walks=2, surcharges=(4, 16, 0))
"""Where scoring takes most of a round's time, or is done already."""

SHORT_WALKS = WalkPlan(n_walks=1, surcharges=(64, 16, 4))
"""Where scoring is quick, so that another round is worth more than another walk."""


class EffortPlan(NamedTuple):
    """What the adaptive search spends on a score."""

    # The contexts drawn for each variable in a round. More give a richer pool, and cost more families.
    n_contexts: int
    # A variable with no more allowed parents than this has all its parent sets scored at the start.
    small_neighbourhood: int
    # Up to this many variables, the search starts from the graph of hill climbing; with more, from no arcs.
    most_variables_to_climb: int
    # The idle rounds in a row that end the search. None lets the number of variables decide.
    patience: int | None
    # The probes from randomly varied parent sets, for each variable in a round. They find parents that only help
    # together.
    n_random_probes: int
    # From this many variables, the score's preview, if it has one, picks the extensions that a random probe scores.
    fewest_variables_to_preview: int
    # Whether the preview does that for the first round's probes too, which extend each variable by all the others.
    previews_first_round: bool = False
    # Whether it does that for every probe.
    previews_every_probe: bool = False
    # About how many extensions a block of probes has. The clock is read between blocks.
    probes_per_block: float = _PROBES_PER_BLOCK
    # The contexts while the graph is sparse, if fewer will do there.
    n_contexts_when_sparse: int | None = None
    # The variables that a random probe tries, besides the family's surroundings. More find rare pairs sooner.
    n_sampled_variables: int = 96
    # The factor for the random probes and their samples, late in a search whose arcs often help only together.
    late_growth_of_probes: int = 1
    # The idle rounds that a search may also take, as a share of those up to its last gain.
    persistence: float = 0.0
    # The limit on rounds, up to 1,000 variables.
    most_rounds: int = 24
    walks: WalkPlan = THOROUGH_WALKS


QUICK_FAMILIES = EffortPlan(
    n_contexts=16,
    small_neighbourhood=7,
    most_variables_to_climb=150,
    patience=None,
    n_random_probes=3,
    fewest_variables_to_preview=64,
)
"""For scores that read correlations, in microseconds. This is the default."""

FEW_TABLES = EffortPlan(
    n_contexts=8,
    small_neighbourhood=7,
    most_variables_to_climb=150,
    patience=3,
    n_random_probes=3,
    fewest_variables_to_preview=64,
    n_sampled_variables=32,
    persistence=0.5,
    most_rounds=48,
    walks=SHORT_WALKS,
)
"""For scores that count a table, on few variables."""

MANY_TABLES = FEW_TABLES._replace(n_contexts=6, late_growth_of_probes=3, persistence=1.0)
"""For those scores on many variables."""

AVERAGED_TABLES = MANY_TABLES._replace(n_contexts=4, persistence=0.5, most_rounds=16)
"""Likewise for averaged BDeu. Later rounds raise its score a little, and bring the graph no closer to the truth."""

DENSE_FAMILIES = MANY_TABLES._replace(n_contexts=3, n_random_probes=2, most_rounds=12)
"""Likewise for BDeu, BDs and K2. They reward so many weak arcs that a search never idles, and gains little later."""

MANY_LARGE_TABLES = MANY_TABLES._replace(
    n_contexts=4,
    n_random_probes=6,  # fewer or narrower probes are quicker, and miss many parents that only help together
    n_sampled_variables=64,
    late_growth_of_probes=1,
    previews_every_probe=True,
    persistence=0.0,
    most_rounds=24,
)
"""For averaged BDeu on still more. No penalty rules out a large table beforehand, so each must be counted."""

MANY_DENSE_FAMILIES = MANY_LARGE_TABLES._replace(
    n_contexts=12,
    n_random_probes=2,
    n_sampled_variables=32,
    patience=10,
    most_rounds=64,
    walks=SHORT_WALKS._replace(n_walks=3),
)
"""Likewise for the other Dirichlet scores, which reward far more arcs. They need many rounds, so each must be cheap."""

REGRESSIONS_ON_ROWS = EffortPlan(
    n_contexts=4,
    small_neighbourhood=3,
    most_variables_to_climb=0,
    patience=2,
    n_random_probes=3,
    fewest_variables_to_preview=0,
)
"""For the mixed scores, which are compiled, but fit each family on the rows."""

REGRESSIONS_ON_MANY_ROWS = REGRESSIONS_ON_ROWS._replace(previews_first_round=True)
"""For the mixed scores on more than about 2,000 rows."""

PYTHON_CALLS = EffortPlan(
    n_contexts=4,
    small_neighbourhood=3,
    most_variables_to_climb=0,
    patience=None,
    n_random_probes=0,
    fewest_variables_to_preview=0,
    probes_per_block=0,  # so a block is one variable's
)
"""For a score object, which takes milliseconds for each family."""


def for_penalised_counts(n_variables: int, n_rows: int) -> EffortPlan:
    """Return the plan of a penalised likelihood on a table of categories."""
    if n_variables > _MOST_VARIABLES_TO_STOP_EARLY:
        return MANY_TABLES
    if n_rows >= _FEWEST_ROWS_TO_CLIMB:
        return FEW_TABLES
    return FEW_TABLES._replace(most_variables_to_climb=0, patience=2)


def for_dirichlet_score(n_variables: int, is_averaged: bool) -> EffortPlan:
    """Return the plan of a Dirichlet score on so many variables."""
    if n_variables <= _MOST_VARIABLES_TO_STOP_EARLY:
        return FEW_TABLES
    if n_variables <= _MOST_VARIABLES_WITHOUT_SKIPPING:
        return AVERAGED_TABLES if is_averaged else DENSE_FAMILIES
    if is_averaged:
        return MANY_LARGE_TABLES
    most_rounds = min(MANY_DENSE_FAMILIES.most_rounds, _MOST_DENSE_ROUNDS_TIMES_PAIRS // n_variables**2)
    return MANY_DENSE_FAMILIES._replace(most_rounds=most_rounds)


def for_regressions(family_cost: int) -> EffortPlan:
    """Return the plan of a mixed score with this `LocalScore.family_cost`."""
    if family_cost <= _MOST_COST_WITHOUT_FIRST_PREVIEW:
        return REGRESSIONS_ON_ROWS
    excess_cost = family_cost / _MOST_COST_WITHOUT_FIRST_PREVIEW
    return REGRESSIONS_ON_MANY_ROWS._replace(probes_per_block=_PROBES_PER_BLOCK / excess_cost**2)


def from_a_sketch(plan: EffortPlan) -> EffortPlan:
    """Return the plan for a search that starts from the graph of a sketch, and has only to mend it."""
    return plan._replace(n_contexts_when_sparse=2, previews_first_round=True)
