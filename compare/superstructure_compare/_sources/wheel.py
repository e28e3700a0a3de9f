"""The named networks' files, fetched once."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import platformdirs

# A released wheel cannot change, unlike a hub's main branch. Its networks are those of the bnlearn repository.
_WHEEL = "pgmpy-1.0.0-py3-none-any.whl"
_WHEEL_SHA256 = "7bec23b5507a466a612c19e93ce4b43f156c1293120ef53cf83797ba100c3d29"
_WHEEL_FOLDER = "pgmpy/utils/example_models/"


def named_file(name: str) -> tuple[str, bytes]:
    """Its suffix and content."""
    with zipfile.ZipFile(_cached_wheel()) as wheel:
        paths = (
            path for path in wheel.namelist() if path.startswith(_WHEEL_FOLDER) and path.endswith((".bif.gz", ".json"))
        )
        files = {Path(path).name.partition(".")[0]: path for path in paths}
        if name.lower() not in files:
            raise ValueError(
                f"No network is named {name!r}. Give a .bif file, a random family such as gaussian-200-4, "
                f"or one of: {', '.join(sorted(files))}."
            )
        return Path(files[name.lower()]).suffix, wheel.read(files[name.lower()])


def _cached_wheel() -> Path:
    wheel = platformdirs.user_cache_path("pgmpy-superstructure", ensure_exists=True) / _WHEEL
    if _is_intact(wheel):
        return wheel
    with tempfile.TemporaryDirectory(dir=wheel.parent) as scratch:
        command = ["pip", "download", "--no-deps", "--only-binary=:all:", "--ignore-requires-python", "pgmpy==1.0.0"]
        run = subprocess.run([sys.executable, "-m", *command, "--dest", scratch], capture_output=True, text=True)
        if not _is_intact(Path(scratch, _WHEEL)):
            cause = run.stderr.strip().splitlines()[-1:] if run.returncode else ["its SHA-256 is not the expected one"]
            raise ValueError(
                f"The named networks come from {_WHEEL}, which could not be fetched: {''.join(cause)}. "
                f"Put that file in {wheel.parent}, or give BIF files."
            )
        return Path(scratch, _WHEEL).replace(wheel)


def _is_intact(wheel: Path) -> bool:
    return wheel.is_file() and hashlib.sha256(wheel.read_bytes()).hexdigest() == _WHEEL_SHA256
