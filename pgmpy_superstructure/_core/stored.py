"""Read a JSON file that names its format and its version."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .notices import InputError

Built = TypeVar("Built")


def read_versioned(
    path: Path, format_name: str, newest_version: int, build: Callable[[dict[str, Any]], Built], if_damaged: str
) -> Built:
    """Whatever `build` trips over counts as damage. `if_damaged` follows the path, with a field for the {cause}."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != format_name:
            raise ValueError(f"its format is {stored['format']!r}")
        if type(stored["version"]) is not int or stored["version"] < 1:
            raise ValueError(f"no release wrote version {stored['version']!r}")
        if stored["version"] <= newest_version:
            return build(stored)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} {if_damaged.format(cause=cause)}") from None
    raise InputError(
        f"{path} has format version {stored['version']}, and this release reads up to version {newest_version}. "
        "Upgrade pgmpy-superstructure."
    )
