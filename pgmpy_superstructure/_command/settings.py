"""What the user asked `superstructure learn` or `analyze` for."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from .._io.folder import RUN_FILES


class Learner(StrEnum):
    PERM = "perm"
    COS = "cos"


class Missing(StrEnum):
    ERROR = "error"
    DROP = "drop"
    CATEGORY = "category"
    KEEP = "keep"


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


class FileFlags(NamedTuple):
    """The flags that say how to read a table."""

    encoding: str | None
    na: list[str] | None
    decimal: DecimalMark | None
    header_line: int | None
    no_header: bool
    separator: str | None
    sheet: str | None

    def options(self) -> dict[str, Any]:
        return self._asdict() | {"na": self.na or None, "decimal": self.decimal.value if self.decimal else None}


@dataclass(frozen=True)
class Settings:
    """Each field but `file` is the flag of that name."""

    file: Path
    out: Path
    learner: Learner
    score: str
    max_indegree: int | None
    constraints: Path | None
    bootstrap: int
    ignore: list[str] | None
    categorical: list[str] | None
    bins: int | None
    missing: Missing
    seed: int
    time_limit: float | None
    encoding: str | None
    na: list[str] | None
    decimal: DecimalMark | None
    header_line: int | None
    no_header: bool
    separator: str | None
    sheet: str | None
    counts: str | None
    continuous: list[str] | None
    super_structure: str | None
    significance_level: float | None
    n_jobs: int | None
    randomised: list[str] | None
    interventions: Path | None
    ordered: list[str] | None
    root: list[str] | None
    tier: list[str] | None
    survival_time: str | None
    event: str | None
    group: str | None
    target: str | None
    treatment: str | None
    overwrite: bool

    @property
    def reading(self) -> FileFlags:
        return FileFlags(*(getattr(self, name) for name in FileFlags._fields))

    @property
    def edge_file(self) -> Path | None:
        is_named = (self.super_structure or "adaptive").lower() in ("adaptive", "mmpc", "complete")
        return None if is_named else Path(str(self.super_structure))

    @property
    def outputs(self) -> list[str]:
        """The files that the run may write."""
        absent = [] if self.bootstrap else ["strengths.csv", "consensus.csv"]
        absent += [] if self.target else ["validation.csv", "predictor.json"]
        absent += [] if self.treatment else ["effect.csv"]
        return [name for name in RUN_FILES if name not in absent]

    def flags(self) -> dict[str, list[object]]:
        """Files go by name alone, since the page is made to be passed on."""
        flags: dict[str, list[object]] = {}
        for name, value in asdict(self).items():
            if value is None or value is False or name in ("file", "out", "overwrite"):
                continue
            if isinstance(value, Path) or name == "super_structure":
                value = Path(value).name
            flags[f"--{name.replace('_', '-')}"] = value if isinstance(value, list) else [value]
        return flags
