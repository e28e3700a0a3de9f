"""How large a file may turn out to be, and one message for whatever a library's reader trips on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ..._core.notices import InputError

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 100_000_000
_BYTES_AT_ONCE = 2**20
_MOST_LETTERS = 200  # of a library's message


class Refusal(InputError):
    """An error of our own, which already says what to do."""


def require_size(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise Refusal(f"it unpacks to over {MAX_UNPACKED_BYTES / 2**30:g} GiB, the limit. Give it as a plain CSV.")


def require_cells(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise Refusal(f"the table spans {n_cells:,} cells, and the limit is {MAX_CELLS:,}. Use a part of it.")


def read_within_limit(stream: IO[bytes], n_earlier_bytes: int = 0) -> bytes:
    """Counts what really comes out, since the size that a packed file declares may be wrong."""
    pieces = []
    n_bytes = n_earlier_bytes
    for piece in iter(lambda: stream.read(_BYTES_AT_ONCE), b""):
        n_bytes += len(piece)
        require_size(n_bytes)
        pieces.append(piece)
    return b"".join(pieces)


@contextmanager
def read_as(kind: str, checks: str = "its suffix and that it has no password") -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and macros
            yield
    except Refusal:
        raise
    except Exception as error:  # each reader raises whatever it trips on
        cause = " ".join(str(error).split())[:_MOST_LETTERS] or type(error).__name__
        raise Refusal(f"it cannot be read as {kind} ({cause}). Check {checks}, or export it as CSV.") from None
