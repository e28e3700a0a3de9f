"""Wording shared by errors and notices."""

import difflib
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from .notices import InputError
from .options import DECLARATIONS

_MOST_LISTED = 8

on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


def advice(python: str, command: str) -> str:
    """Whichever the caller can act on."""
    return command if on_command_line.get() else python


def option(name: str) -> str:
    """A Python option's name, or the flag that stands for it."""
    if not on_command_line.get() or name.startswith("-"):
        return name
    declaration = DECLARATIONS.get(name)
    if declaration and declaration.flag:
        return declaration.flag.name
    return (declaration and declaration.own_flag) or f"--{name.replace('_', '-')}"


def setting(name: str, value: object) -> str:
    shown = f'"{value}"' if isinstance(value, str) else repr(value)
    return f"{option(name)}{advice('=', ' ')}{shown}"


def listed(items: Iterable[object]) -> str:
    return _joined([repr(item) for item in items])


def listed_arcs(arcs: Iterable[tuple[object, object]]) -> str:
    return _joined([f"{tail!r} -> {head!r}" for tail, head in arcs])


def _joined(shown: list[str]) -> str:
    hidden = len(shown) - _MOST_LISTED
    return ", ".join(shown[:_MOST_LISTED]) + (f" and {hidden:,} more" if hidden > 0 else "")


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{option(name)}{advice('=', ' ')}{value!r} is not known. Choose one of: {', '.join(map(repr, choices))}."
        )


def require_columns(option: str, names: Iterable[object], columns: Iterable[object]) -> None:
    columns = list(columns)
    known = set(columns)
    if unknown := sorted({name for name in names if name not in known}, key=repr):
        close = difflib.get_close_matches(repr(unknown[0]), map(repr, columns), n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"The columns are {listed(columns)}."
        raise InputError(f"{option} names {listed(unknown)}, which the data has no column for. {remedy}")


def require(name: str, value: Any, is_valid: bool, wanted: str) -> None:
    if not is_valid:
        raise InputError(f"{option(name)} must be {advice(wanted, wanted.removesuffix(', or None'))}, not {value!r}.")
