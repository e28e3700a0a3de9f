"""Warnings and errors as plain lines that speak of flags."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import typer

from .._core.messages import on_command_line
from .._core.notices import InputError, Notice, collecting_notices
from .._core.text import printable


@contextmanager
def plain_messages() -> Iterator[list[Notice]]:
    """Print each warning once, and end on a user's error or Ctrl-C with no traceback. Yields the notices so far."""
    shown: set[str] = set()

    def show(message: Warning | str, *_args: object, **_kwargs: object) -> None:
        if (line := _as_line(str(message))) not in shown:
            shown.add(line)
            typer.echo(f"Warning: {line}", err=True)

    with warnings.catch_warnings(), collecting_notices() as notices:
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        token = on_command_line.set(True)
        try:
            yield notices
        except (OSError, InputError, MemoryError) as error:
            _fail(str(error) or "out of memory.", 1)
        except KeyboardInterrupt:
            _fail("interrupted.", 130)
        finally:
            on_command_line.reset(token)


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Start each error with the file or flag that it is about."""
    try:
        yield
    except (OSError, InputError) as error:
        raise InputError(f"{subject}: {getattr(error, 'strerror', None) or error}") from None


def print_section(title: str, facts: dict[Any, str]) -> None:
    width = min(32, max(map(len, facts)))
    lines = [printable(f"  {label:<{width}}  {fact}") for label, fact in facts.items()]
    # On Windows, redirected output has a legacy encoding that lacks most scripts.
    encoding = sys.stdout.encoding
    typer.echo("\n".join([printable(title), *lines]).encode(encoding, "backslashreplace").decode(encoding))


def _as_line(message: str) -> str:
    return printable(" ".join(message.splitlines()))


def _fail(message: str, status: int) -> NoReturn:
    typer.echo(f"Error: {_as_line(message)}", err=True)
    raise typer.Exit(status)
