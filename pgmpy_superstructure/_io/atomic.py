"""Change several files of a folder at once, so that even a killed process leaves all the old ones or all the new.

No system renames several files in one step. So each first becomes a link that leads, through one *switch*, to a copy of
itself. Turning the switch changes them all, and then the new files take the places of the links.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from filelock import FileLock

from .._core.locks import has_locks, lock_if_possible

_SCRATCH_NAME = re.compile(r"\.[a-z0-9_]{8}")  # as tempfile makes them
_OLD = "old"
_NEW = "new"
_SWITCH = "current"


def write_files(folder: Path, texts: Mapping[str, str | None]) -> None:
    """Write each text as UTF-8 under its name; None deletes. After an error, every file is as it was."""
    scratch = Path(tempfile.mkdtemp(dir=folder, prefix="."))
    try:
        with lock_if_possible(scratch / "lock"):
            _prepare(scratch, texts)
            if _made_switch(scratch):
                _switch_over(scratch, texts)
            else:
                _move_one_by_one(scratch, texts)
    finally:
        _clear_away(scratch)


def finish_abandoned_writes(folder: Path) -> None:
    """A killed process leaves its scratch folder behind, and perhaps links into it. A live one holds the lock in it."""
    if not has_locks(folder):  # then nothing tells the two apart
        return
    for path in folder.glob(".*"):
        with contextlib.suppress(OSError):  # a held lock among them
            if _SCRATCH_NAME.fullmatch(path.name) and set(os.listdir(path)) - {"lock", "link", _SWITCH} == {_OLD, _NEW}:
                with FileLock(path / "lock", timeout=0):
                    pass
                _clear_away(path)


def _prepare(scratch: Path, texts: Mapping[str, str | None]) -> None:
    (scratch / _NEW).mkdir()
    (scratch / _OLD).mkdir()
    for name, text in texts.items():
        if text is not None:
            (scratch / _NEW / name).write_bytes(text.encode())
        if os.path.lexists(scratch.parent / name):
            shutil.copy2(scratch.parent / name, scratch / _OLD / name, follow_symlinks=False)


def _made_switch(scratch: Path) -> bool:
    """Windows and some drives allow no links."""
    try:
        (scratch / _SWITCH).symlink_to(_OLD, target_is_directory=True)
    except OSError:
        return False
    return True


def _switch_over(scratch: Path, names: Collection[str]) -> None:
    link = scratch / "link"
    for name in names:
        link.symlink_to(Path(scratch.name, _SWITCH, name))
        link.replace(scratch.parent / name)
    link.symlink_to(_NEW, target_is_directory=True)
    link.replace(scratch / _SWITCH)


def _move_one_by_one(scratch: Path, names: Collection[str]) -> None:
    try:
        for name in names:
            _take_from(scratch / _NEW, scratch.parent / name)
    except BaseException:
        for name in names:
            if not (scratch / _NEW / name).exists():
                _take_from(scratch / _OLD, scratch.parent / name)
        raise


def _clear_away(scratch: Path) -> None:
    """Each link gives way to the file that it leads to."""
    for name in {path.name for side in (_OLD, _NEW) for path in (scratch / side).glob("*")}:
        path = scratch.parent / name
        if path.is_symlink() and path.readlink() == Path(scratch.name, _SWITCH, name):
            _take_from(scratch / _SWITCH, path)
    shutil.rmtree(scratch)


def _take_from(source: Path, target: Path) -> None:
    if os.path.lexists(source / target.name):
        (source / target.name).replace(target)
    else:
        target.unlink(missing_ok=True)
