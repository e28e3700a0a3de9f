"""Change several files of a folder, all or none."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from .._core.locks import has_locks, lock_if_possible

_SCRATCH_NAME = re.compile(r"\.[a-z0-9_]{8}")  # as tempfile makes them


def write_files(folder: Path, texts: Mapping[str, str | None]) -> None:
    """Write each text as UTF-8 under its name; None deletes. After an error or Ctrl-C, every file is as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch, lock_if_possible(Path(scratch, "lock")):
        drafts = Path(scratch, "new")
        backups = Path(scratch, "old")
        drafts.mkdir()
        backups.mkdir()
        for name, text in texts.items():
            if text is not None:
                (drafts / name).write_bytes(text.encode())
            if os.path.lexists(folder / name):
                shutil.copy2(folder / name, backups / name, follow_symlinks=False)
        try:
            for name in texts:
                _take_from(drafts, folder / name)
        except BaseException:
            for name in texts:
                if not (drafts / name).exists():
                    _take_from(backups, folder / name)
            raise
    if has_locks(folder):  # without them, nothing tells an abandoned scratch folder from a live one
        _remove_abandoned_scratch(folder)


def _remove_abandoned_scratch(folder: Path) -> None:
    """A killed process leaves its scratch folder behind. A live one holds the lock in it."""
    for path in folder.glob(".*"):
        with contextlib.suppress(OSError):  # a held lock among them
            if _SCRATCH_NAME.fullmatch(path.name) and set(os.listdir(path)) - {"lock"} == {"new", "old"}:
                with FileLock(path / "lock", timeout=0):
                    pass
                shutil.rmtree(path)


def _take_from(source: Path, target: Path) -> None:
    if os.path.lexists(source / target.name):
        (source / target.name).replace(target)
    else:
        target.unlink(missing_ok=True)
