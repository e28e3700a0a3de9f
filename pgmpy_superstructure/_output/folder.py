"""The output folder, which may also hold the user's own files."""

import hashlib
import os
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

from .atomic import write_files

OUTPUTS = (
    "edges.csv",
    "strengths.csv",
    "consensus.csv",
    "validation.csv",
    "effect.csv",
    "model.json",
    "predictor.json",
    "network.bif",
    "network-renamed.csv",
    "network.graphml",
    "network.dot",
    "network.svg",
    "report.html",
)
# What the last run wrote, in the form of sha256sum. Only a file that it vouches for is ever deleted.
_CHECKSUMS = ".superstructure.sha256"


def require_usable(folder: Path, inputs: Iterable[Path]) -> None:
    """Raise now, creating nothing, what `publish` would raise after the long work."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise ValueError(f"{nearest} is not a folder.")
    tempfile.TemporaryFile(dir=nearest).close()
    inputs = list(filter(Path.exists, inputs))
    for path in filter(Path.exists, (folder / name for name in (*OUTPUTS, _CHECKSUMS))):
        if path.is_dir():
            raise ValueError(f"{path} is a folder.")
        if any(map(path.samefile, inputs)):
            raise ValueError(f"the output would replace the input file {path}. Choose another folder.")


def publish(folder: Path, texts: dict[str, str]) -> None:
    """Write this run's files, and delete those of an earlier run that it has no successor for."""
    record = folder / _CHECKSUMS
    earlier = record.read_bytes().splitlines() if record.exists() else []
    changes: dict[str, str | None] = dict(texts)
    for name in OUTPUTS:
        if name in texts or not (folder / name).exists():
            continue
        if _checksum(name, (folder / name).read_bytes()).encode() in earlier:
            changes[name] = None
        else:
            warnings.warn(f"{name} in the output folder is not from this run. It is left as it was.", stacklevel=2)
    changes[_CHECKSUMS] = "".join(f"{_checksum(name, text.encode())}\n" for name, text in texts.items())
    write_files(folder, changes)


def _checksum(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"
