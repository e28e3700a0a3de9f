"""What the package tells its user: an error for bad input, and a notice of what it did or cannot know."""

import sys
import warnings
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .progress import clear_bar


class InputError(ValueError):
    """The table, an option or a question cannot be used as it is. The message names the cause and the remedy."""


class InputTypeError(InputError, TypeError):
    """An argument is of the wrong type."""


class Notice(UserWarning):
    """Something that was done about a table, or that limits an answer. docs/notices.md lists the codes.

    Attributes
    ----------
    code : str
        Its kind, such as "groups_inferred".
    finding : str
        What was noticed.
    remedy : str
        What the user can do about it. Empty if there is nothing to do.
    columns : tuple
        Those that it is about.
    """

    def __init__(self, code: str, finding: str, remedy: str = "", columns: Iterable[Hashable] = ()) -> None:
        self.code = code
        self.finding = finding
        self.remedy = remedy
        self.columns = tuple(columns)
        super().__init__(code, finding, remedy, self.columns)  # from which pickle builds it again

    def __str__(self) -> str:
        return f"{self.finding} {self.remedy}".strip()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Notice) and self.args == other.args

    def __hash__(self) -> int:
        return hash(self.args)


_collectors: ContextVar[tuple[tuple[list[Notice], ...], bool]] = ContextVar("collectors", default=((), False))


@contextmanager
def collecting_notices(silently: bool = False) -> Iterator[list[Notice]]:
    """Yields this thread's notices so far, each once, whatever the caller's filters do with them.

    What is collected `silently` goes no further: neither to an outer collector, nor out as a warning.
    """
    notices: list[Notice] = []
    outer, is_silent = _collectors.get()
    token = _collectors.set(((notices,), True) if silently else ((*outer, notices), is_silent))
    try:
        yield notices
    finally:
        _collectors.reset(token)


def notify(code: str, finding: str, remedy: str = "", columns: Iterable[Hashable] = ()) -> None:
    issue(Notice(code, finding, remedy, columns))


def issue(notice: Notice) -> None:
    """Warn at the caller's line, however deep in the package the cause was found."""
    collectors, is_silent = _collectors.get()
    if collectors and notice in collectors[0]:
        return
    for notices in collectors:
        notices.append(notice)
    if is_silent:
        return
    level = 1
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("pgmpy_superstructure."):
        level += 1
        frame = frame.f_back
    clear_bar()
    warnings.warn(notice, stacklevel=level)
