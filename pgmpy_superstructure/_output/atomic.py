"""Change several files of a folder, all or none."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path


def write_files(folder: Path, texts: Mapping[str, str | None]) -> None:
    """Write each text as UTF-8 under its name; None deletes. After an error or Ctrl-C, every file is as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        drafts, backups = Path(scratch, "new"), Path(scratch, "old")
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


def _take_from(source: Path, target: Path) -> None:
    if os.path.lexists(source / target.name):
        (source / target.name).replace(target)
    else:
        target.unlink(missing_ok=True)
