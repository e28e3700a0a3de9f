"""Locks between processes, on file systems that have them. Some network drives and container mounts refuse."""

import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext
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
