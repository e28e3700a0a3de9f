"""The flags --survival-time COLUMN --event COLUMN[=CODE], and --group COLUMN."""

from collections.abc import Collection

from .._core.notices import InputError
from .assignments import split_assignment
from .precedence import require_used
from .reading.delimited import tidy_name


def require_both(time: str | None, event: str | None) -> None:
    if (time is None) != (event is None):
        raise InputError("--survival-time and --event go together, as in --survival-time days --event status=2.")


def read_survival(
    time: str | None, event: str | None, columns: Collection[str], ignored: Collection[str]
) -> tuple | None:
    if time is None or event is None:
        return None
    time = tidy_name(time)
    require_used("--survival-time", [time], columns, ignored)
    if tidy_name(event) in columns or "=" not in event:
        require_used("--event", [tidy_name(event)], columns, ignored)
        return time, tidy_name(event)
    name, code = split_assignment(event, columns)
    require_used("--event", [name], columns, ignored)
    return time, name, code


def read_group(group: str | None, columns: Collection[str], ignored: Collection[str]) -> str | None:
    if group is None:
        return None
    require_used("--group", [tidy_name(group)], columns, ignored)
    return tidy_name(group)
