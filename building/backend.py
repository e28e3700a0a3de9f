"""Hatchling's build backend, with compiled kernels in each wheel.

They serve the Python, the Numba and the kind of processor that built them. Any other compiles on first use, and so
does an editable install, whose sources change.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import warnings
from pathlib import Path
from typing import Any

import hatchling.build
from hatchling.build import build_editable, build_sdist, get_requires_for_build_editable, get_requires_for_build_sdist

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

_ROOT = Path(__file__).parents[1]
_BUILT_KERNELS = _ROOT / "pgmpy_superstructure" / "_core" / "built_kernels"


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    """Compiling the kernels takes running the package."""
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [*hatchling.build.get_requires_for_build_wheel(config_settings), *project["dependencies"]]


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    shutil.rmtree(_BUILT_KERNELS, ignore_errors=True)  # of a build that was killed
    try:
        _compile_kernels()
        return hatchling.build.build_wheel(wheel_directory, config_settings, metadata_directory)
    finally:
        shutil.rmtree(_BUILT_KERNELS, ignore_errors=True)


def _compile_kernels() -> None:
    with tempfile.TemporaryDirectory() as cache:
        paths = os.pathsep.join(filter(None, [str(_ROOT), os.environ.get("PYTHONPATH")]))
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": paths}
        if subprocess.run([sys.executable, _ROOT / "building" / "usual_calls.py"], env=environment).returncode:
            warnings.warn("Some kernels were not compiled. They will be on first use.", stacklevel=1)
        _BUILT_KERNELS.mkdir()
        for file in Path(cache).rglob("*.nb[ic]"):
            shutil.copy(file, _BUILT_KERNELS)
