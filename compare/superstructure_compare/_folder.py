"""A study's folder: its settings, a row for each run, and the learned arcs. docs/harness.md gives the format."""

import csv
import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

FORMAT_VERSION = 1
KEY = ["network", "n_samples", "replicate", "method"]
METRICS = ["bdeu", "bic", "heldout_loglik", "shd", "ser", "precision", "recall", "super_structure_recall", "n_arcs"]
COLUMNS = [*KEY, "status", *METRICS, "seconds", "reason"]
_TEXT_COLUMNS = ["network", "method", "status", "reason"]
_SETTINGS, _RESULTS, _ARCS = "study.json", "results.csv", "arcs.jsonl"


@dataclass(frozen=True)
class Study:
    """What a folder holds. `results` has a row for each run, and `versions` an entry for each set of packages used."""

    folder: Path
    settings: dict[str, Any]
    versions: list[dict[str, str]]
    results: pd.DataFrame

    def arcs(self) -> pd.DataFrame:
        """A row for each learned arc: the run's `network, n_samples, replicate, method`, then `from, to`."""
        rows = [(*key, *arc) for key, arcs in _read_arcs(self).items() for arc in arcs]
        return pd.DataFrame(rows, columns=[*KEY, "from", "to"])


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Read a study, finished or not."""
    folder = Path(folder)
    if not (folder / _SETTINGS).is_file():
        raise ValueError(f"{folder} holds no study: it has no {_SETTINGS}. Give the folder that --out named.")
    stored = json.loads((folder / _SETTINGS).read_text(encoding="utf-8"))
    if stored.get("format_version") != FORMAT_VERSION:
        raise ValueError(
            f"{folder} has format {stored.get('format_version')}, and this release reads {FORMAT_VERSION}. "
            "Upgrade pgmpy-superstructure."
        )
    types = dict.fromkeys(COLUMNS, "float64") | dict.fromkeys(_TEXT_COLUMNS, "str") | dict.fromkeys(KEY[1:3], "int64")
    blanks = {column: [""] for column in COLUMNS if column not in _TEXT_COLUMNS}
    text = _whole_lines(folder / _RESULTS) or ",".join(COLUMNS)
    results = pd.read_csv(io.StringIO(text), dtype=types, keep_default_na=False, na_values=blanks)
    if list(results.columns) != COLUMNS:
        raise ValueError(f"{folder / _RESULTS} has been changed: its header should be {','.join(COLUMNS)}.")
    for column in _TEXT_COLUMNS:
        results[column] = results[column].str.removeprefix("'")
    return Study(folder, stored["settings"], stored["versions"], results)


def as_spreadsheet_text(value: Any) -> Any:
    """Spreadsheets run text that starts like a formula. A leading apostrophe is doubled, so one can always come off."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "'")) else value


class Journal:
    """Appends runs as they finish. A run counts once its line in results.csv is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.done = set(load_study(folder).results[KEY].itertuples(index=False, name=None))

    def add(self, row: dict[str, Any], arcs: list[tuple[str, str]]) -> None:
        for name, line in ((_ARCS, _arcs_line([row[part] for part in KEY], arcs)), (_RESULTS, _csv_lines([row]))):
            with (self._folder / name).open("a", encoding="utf-8", newline="") as file:
                file.write(line)


@contextmanager
def open_journal(
    folder: Path, settings: dict[str, Any], versions: dict[str, str], redo: list[str]
) -> Iterator[Journal]:
    """Start the study or resume it, without the rows of the methods in `redo`."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(f"Another study is running in {folder}. Wait for it, or choose another folder.") from None
    try:
        settings = json.loads(json.dumps(settings))
        known_versions = _versions_if_same_study(folder, settings)
        if versions not in known_versions:
            stored = {"format_version": FORMAT_VERSION, "settings": settings, "versions": [*known_versions, versions]}
            _replace(folder / _SETTINGS, json.dumps(stored, indent=1, ensure_ascii=False) + "\n")
        _tidy(folder, redo)
        yield Journal(folder)
        _tidy(folder, [])
    finally:
        lock.release()


def _versions_if_same_study(folder: Path, settings: dict[str, Any]) -> list[dict[str, str]]:
    if not (folder / _SETTINGS).exists():
        if (folder / _RESULTS).exists() or (folder / _ARCS).exists():
            raise ValueError(f"{folder} holds results but no {_SETTINGS}, so it cannot resume. Choose another folder.")
        return []
    study = load_study(folder)
    for name, value in settings.items():
        if (stored := study.settings.get(name)) != value:
            change = "" if isinstance(value, dict) else f" ({stored} there, {value} here)"
            raise ValueError(
                f"{folder} holds a study with other settings: {name}{change}. "
                "Use the same settings to resume it, or choose another folder."
            )
    return study.versions


def _tidy(folder: Path, redo: list[str]) -> None:
    """Sort both files, and cut what a kill left half written."""
    study = load_study(folder)
    dropped = study.results["method"].isin(redo) | ((study.results["status"] != "ok") & ("failed" in redo))
    results = study.results[~dropped].sort_values(KEY)
    rows = results.astype(object).where(results.notna(), None).to_dict("records")
    _replace(folder / _RESULTS, ",".join(COLUMNS) + "\n" + _csv_lines(rows))
    _replace(folder / _ARCS, "".join(_arcs_line(key, arcs) for key, arcs in _read_arcs(load_study(folder)).items()))


def _read_arcs(study: Study) -> dict[tuple, list]:
    runs = map(json.loads, _whole_lines(study.folder / _ARCS).split("\n")[:-1])
    latest = {tuple(run[part] for part in KEY): run["arcs"] for run in runs}
    return {key: latest[key] for key in study.results[KEY].itertuples(index=False, name=None) if key in latest}


def _arcs_line(key: Iterable[Any], arcs: list) -> str:
    return json.dumps({**dict(zip(KEY, key, strict=True)), "arcs": arcs}, separators=(",", ":")) + "\n"


def _csv_lines(rows: list[dict[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        return f"{round(value, 6):.15g}" if isinstance(value, float) else as_spreadsheet_text(value)

    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows([cell(row.get(column)) for column in COLUMNS] for row in rows)
    return lines.getvalue()


def _whole_lines(path: Path) -> str:
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1].decode("utf-8-sig")


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(path)
