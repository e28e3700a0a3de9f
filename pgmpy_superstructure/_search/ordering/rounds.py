"""When a search that works in rounds stops."""

from collections.abc import Callable, Iterator

from ..._core.runtime import Runtime

_LEAST_GAIN_PER_VARIABLE = 0.02  # a round that gains less is idle; a lower limit chases chance associations
_PATIENCE = 3  # idle rounds in a row that end a search; with fewer, a search misses gains that need a lucky draw
_PATIENCE_WHEN_SMALL = 4  # rounds are cheap there
_MOST_VARIABLES_WHEN_SMALL = 75

# Among thousands of variables some chance association always gains a little, so the rounds must run out.
_MOST_ROUNDS = 24
_MOST_VARIABLES_FOR_ALL_ROUNDS = 1_000  # beyond, the limit on rounds falls in proportion
_MOST_ROUNDS_WHEN_HUGE = 9  # but never below this


def round_limit(n_variables: int, usual: int = _MOST_ROUNDS) -> int:
    """Return the most rounds that a search of this size may take."""
    in_proportion = usual * _MOST_VARIABLES_FOR_ALL_ROUNDS // n_variables
    return max(_MOST_ROUNDS_WHEN_HUGE, min(usual, in_proportion))


def rounds(
    n_variables: int,
    current_score: Callable[[], float],
    runtime: Runtime,
    most_rounds: int | None = None,
    patience: int | None = None,
    persistence: float = 0.0,
) -> Iterator[tuple[int, bool]]:
    """Yield rounds until `patience` of them in a row are idle, or the rounds or the time run out.

    A search that went on gaining for long is likely to gain again. So it may also idle for `persistence` times the
    rounds that it took up to its last gain.

    A round is its number, and whether the search has just stalled: the last round was idle, and the one before not.
    """
    if not patience:
        patience = _PATIENCE_WHEN_SMALL if n_variables <= _MOST_VARIABLES_WHEN_SMALL else _PATIENCE
    most_rounds = most_rounds or round_limit(n_variables)
    n_idle = 0
    with runtime.progress("Searching orderings", "rounds") as bar:
        for number in range(most_rounds):
            score_before = current_score()
            yield number, n_idle == 1
            is_idle = current_score() - score_before < _LEAST_GAIN_PER_VARIABLE * n_variables
            n_idle = n_idle + 1 if is_idle else 0
            n_up_to_last_gain = number + 1 - n_idle
            if n_idle >= max(patience, persistence * n_up_to_last_gain) or runtime.is_late():
                return
            bar.set_postfix_str(f"score {current_score():,.1f}", refresh=False)
            bar.update()
