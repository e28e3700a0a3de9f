"""What the user asked `superstructure learn` for."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path


class Learner(StrEnum):
    PERM = "perm"
    COS = "cos"


class Missing(StrEnum):
    ERROR = "error"
    DROP = "drop"
    CATEGORY = "category"


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


@dataclass(frozen=True)
class Settings:
    """Each field but `file` is the flag of that name."""

    file: Path
    out: Path
    learner: Learner
    score: str | None
    max_indegree: int | None
    constraints: Path | None
    bootstrap: int | None
    ignore: list[str] | None
    categorical: list[str] | None
    bins: int | None
    missing: Missing
    seed: int
    time_limit: float | None
    encoding: str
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

    @property
    def edge_file(self) -> Path | None:
        is_named = (self.super_structure or "adaptive").lower() in ("adaptive", "mmpc", "complete")
        return None if is_named else Path(str(self.super_structure))

    def flags(self) -> dict[str, list[object]]:
        """Files go by name alone, since the page is made to be passed on."""
        flags: dict[str, list[object]] = {}
        for name, value in asdict(self).items():
            if value is not None and value is not False and name not in ("file", "out"):
                value = Path(value) if name == "super_structure" else value
                value = value.name if isinstance(value, Path) else value
                flags[f"--{name.replace('_', '-')}"] = value if isinstance(value, list) else [value]
        return flags
