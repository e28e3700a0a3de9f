"""Locks between processes, on file systems that have them. Some network drives and container mounts refuse."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock


def has_locks(folder: Path) -> bool:
    """Tried on a file of our own, since filelock may take a refusal for a lock that is held, and wait for ever."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            fcntl.flock(probe.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def lock_if_possible(path: Path) -> AbstractContextManager[Any]:
    return FileLock(path) if has_locks(path.parent) else nullcontext()


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Wait for any other writer of the folder. No lock file stays behind among the user's own."""
    if sys.platform == "win32":
        with FileLock(folder / ".superstructure.lock"):  # which is deleted on release there
            yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
