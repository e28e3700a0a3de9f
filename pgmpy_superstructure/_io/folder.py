"""Write into a folder that may also hold the user's own files. Every file that the package writes goes through here."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from .._core.locks import folder_lock
from .._core.messages import advice, listed
from .._core.notices import InputError
from .atomic import finish_abandoned_writes, write_files

RUN_FILES = (
    "edges.csv",
    "hidden.csv",
    "strengths.csv",
    "consensus.csv",
    "validation.csv",
    "effect.csv",
    "checks.csv",
    "model.json",
    "predictor.json",
    "network.bif",
    "network-renamed.csv",
    "network.graphml",
    "network.dot",
    "network.svg",
    "report.html",
)
# What we wrote in a folder, in the form of sha256sum. Unasked, only a file that it vouches for is replaced or deleted.
_CHECKSUMS = ".superstructure.sha256"


def require_usable(folder: Path, inputs: Iterable[Path]) -> None:
    """Raise now, creating nothing, what `publish` would raise after the long work."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder.")
    tempfile.TemporaryFile(dir=nearest).close()
    inputs = list(filter(Path.exists, inputs))
    for path in filter(Path.exists, (folder / name for name in (*RUN_FILES, _CHECKSUMS))):
        if path.is_dir():
            raise InputError(f"{path} is a folder.")
        if any(map(path.samefile, inputs)):
            raise InputError(f"the output would replace the input file {path}. Choose another folder.")


def require_own(folder: Path, written: Collection[str], superseded: Collection[str] = ()) -> None:
    """Refuse to replace a file that we did not write, and to replace or delete one that was edited since."""
    checksums = _read_checksums(folder)
    at_stake = dict.fromkeys([*written, *(name for name in superseded if name in checksums)])
    paths = [folder / name for name in at_stake if (folder / name).is_file()]
    foreign = [str(path) for path in paths if _checksum(path.read_bytes()) != checksums.get(path.name)]
    if foreign:
        raise InputError(
            f"{listed(foreign)} would be lost: not written by pgmpy-superstructure, or edited since. Move what you "
            f"need, write somewhere else, or pass {advice('overwrite=True', '--overwrite')}."
        )


def publish(folder: Path, texts: Mapping[str, str], overwrite: bool, superseded: Collection[str] = ()) -> list[str]:
    """Write these files, all or none. Returns the names of the others that it deleted: our `superseded` ones."""
    folder.mkdir(parents=True, exist_ok=True)
    with folder_lock(folder):
        finish_abandoned_writes(folder)
        for path in (folder / name for name in texts):
            if path.is_dir():
                raise InputError(f"{path} is a folder. Choose another name.")
        if not overwrite:
            require_own(folder, texts, superseded)
        checksums = {name: own for name, own in _read_checksums(folder).items() if (folder / name).is_file()}
        removed = [name for name in superseded if name in checksums and name not in texts]
        checksums |= {name: _checksum(text.encode()) for name, text in texts.items()}
        record = "".join(f"{own}  {name}\n" for name, own in checksums.items() if name not in removed)
        write_files(folder, {**texts, **dict.fromkeys(removed), _CHECKSUMS: record})
    return removed


def _read_checksums(folder: Path) -> dict[str, str]:
    """By file name."""
    path = folder / _CHECKSUMS
    lines = path.read_text("utf-8", errors="replace").splitlines() if path.is_file() else []
    return {name: checksum for checksum, _, name in (line.partition("  ") for line in lines) if name}


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
