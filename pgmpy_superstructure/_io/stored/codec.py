"""The one way in which a document is stored: as a line of JSON that names its format and its version.

A *document* is a `msgspec.Struct` that declares the newest version's fields, and msgspec checks a file against it. An
older file is first brought up to that version by *migrations*, one for each version since.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import msgspec
import numpy as np

from ..._core.notices import InputError
from ..._network.nodes.node import finite_array

Stored = TypeVar("Stored", bound=msgspec.Struct)
Built = TypeVar("Built")
Place = Annotated[int, msgspec.Meta(ge=0)]
"""A position in one of the document's lists."""


class Document(msgspec.Struct, omit_defaults=True):
    """An array is stored as nested lists of finite numbers. A field that has its default is left out."""


class _Header(msgspec.Struct):
    format: str
    version: Annotated[int, msgspec.Meta(ge=1)]


@dataclass(frozen=True)
class Format(Generic[Stored]):
    name: str
    document: type[Stored]
    migrations: Sequence[Callable[[dict[str, Any]], None]]  # the first changes version 1 into 2, in place, and so on
    if_damaged: str  # follows the path in an error, and has a field for the {cause}

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)

    def text(self, document: Stored) -> str:
        return json.dumps(as_fields(_Header(self.name, self.version)) | as_fields(document), allow_nan=False) + "\n"

    def read(self, path: Path, build: Callable[[Stored], Built]) -> Built:
        """Whatever a migration or `build` trips over counts as damage."""
        try:
            fields = json.loads(path.read_bytes())
            header = checked(fields, _Header)
            require(header.format == self.name, f"its format is {header.format!r}")
            if header.version <= self.version:
                for migrate in self.migrations[header.version - 1 :]:
                    migrate(fields)
                return build(checked(fields, self.document))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"{path} {self.if_damaged.format(cause=cause)}") from None
        raise InputError(
            f"{path} has format version {header.version}, and this release reads up to version {self.version}. "
            "Upgrade pgmpy-superstructure."
        )


def as_fields(document: msgspec.Struct) -> dict[str, Any]:
    return msgspec.to_builtins(document, enc_hook=lambda numbers: numbers.tolist())


def checked(fields: Any, document: type[Stored]) -> Stored:
    """Raises ValueError unless the fields suit the document. Further ones are passed over."""
    try:
        return msgspec.convert(fields, document, dec_hook=lambda _, nested: finite_array(nested))
    except msgspec.ValidationError as error:  # which is no ValueError in msgspec 0.19
        raise ValueError(str(error)) from None


def require(holds: Any, fault: str) -> None:
    """For what a type cannot say, such as that two lists are equally long."""
    if not holds:
        raise ValueError(fault)


def rises(numbers: Any, count: int | None = None) -> bool:
    """Whether it is a row of rising numbers: so many, or at least one."""
    shape = np.shape(numbers)
    return len(shape) == 1 and shape[0] > 0 and count in (None, shape[0]) and bool((np.diff(numbers) > 0).all())
