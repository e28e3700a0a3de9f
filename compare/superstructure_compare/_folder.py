"""A study's folder: its settings, a row for each run, and the learned arcs. docs/harness.md gives the format."""

import csv
import io
import json
import math
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

FORMAT_VERSION = 2
KEY = ["network", "n_samples", "replicate", "method"]
METRICS = ["bdeu", "bic", "heldout_loglik", "shd", "ser", "precision", "recall", "super_structure_recall", "n_arcs"]
METRICS += ["false_arcs"]
COLUMNS = [*KEY, "status", *METRICS, "seconds", "reason"]
_COLUMNS_1 = [column for column in COLUMNS if column != "false_arcs"]
_TEXT_COLUMNS = ["network", "method", "status", "reason"]
_SETTINGS, _RESULTS, _ARCS = "study.json", "results.csv", "arcs.jsonl"
_STATUSES = ("ok", "error", "crash", "timeout")
_ALWAYS_MEASURED = ("shd", "n_arcs", "seconds")
_RESUME = "Repeat the study's command to run them again."
_SETTING_TYPES = {"kind": str, "score": str, "seed": int, "replicates": int, "n_samples": list, "methods": list}
_SETTING_TYPES |= {"networks": dict, "fewer_replicates": dict, "shuffle": bool}


@dataclass(frozen=True)
class Study:
    """What a folder holds. `results` has a row for each run, and `versions` an entry for each set of packages used."""

    folder: Path
    settings: dict[str, Any]
    versions: list[dict[str, str]]
    results: pd.DataFrame

    def arcs(self) -> pd.DataFrame:
        """A row for each learned arc: the run's `network, n_samples, replicate, method`, then `from, to`."""
        if lost := _without_arcs(self):
            warnings.warn(f"{self.folder / _ARCS} lacks the arcs of {len(lost):,} runs. {_RESUME}", stacklevel=2)
        rows = [(*key, *arc) for key, arcs in _read_arcs(self).items() for arc in arcs or ()]
        return pd.DataFrame(rows, columns=[*KEY, "from", "to"])


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Read a study, finished or not."""
    folder = Path(folder)
    if not (folder / _SETTINGS).is_file():
        raise ValueError(f"{folder} holds no study: it has no {_SETTINGS}. Give the folder that --out named.")
    stored = _read_settings(folder / _SETTINGS)
    return Study(folder, stored["settings"], stored["versions"], _read_results(folder / _RESULTS, stored["settings"]))


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        if type(version := stored["format_version"]) is not int or version < 1:
            raise ValueError(f"no release wrote format {version!r}")
        if version <= FORMAT_VERSION:
            if version == 1:
                stored["settings"]["shuffle"] = False
            _check_settings(stored["settings"], stored["versions"])
            return stored
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged ({cause}). Restore it, or run the study in another folder.") from None
    raise ValueError(
        f"{path.parent} has format {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade pgmpy-superstructure."
    )


def _check_settings(settings: dict[str, Any], versions: list[dict[str, str]]) -> None:
    for name, kind in _SETTING_TYPES.items():
        if type(settings[name]) is not kind:
            raise ValueError(f"{name} is {settings[name]!r}")
    if settings["kind"] not in ("medical", "synthetic", "custom") or settings["score"] not in ("bdeu", "bic"):
        raise ValueError("its kind or score is not known")
    fewer = [count for counts in settings["fewer_replicates"].values() for count in counts.values()]
    texts = [*settings["methods"], *(version for used in versions for version in used.values())]
    if {*map(type, [*settings["n_samples"], *fewer])} != {int} or {*map(type, texts)} != {str}:
        raise ValueError("a size, method or version is of the wrong type")


def _read_results(path: Path, settings: dict[str, Any]) -> pd.DataFrame:
    """A run that was made again stands in place of its earlier line."""
    reader = csv.reader(io.StringIO(_whole_lines(path) or ",".join(COLUMNS), newline=None))
    rows = {}
    try:
        if (header := next(reader)) not in (COLUMNS, _COLUMNS_1):
            raise ValueError(f"it should be the header {','.join(COLUMNS)}")
        for cells in filter(any, reader):
            row = _checked_row(cells, header, settings)
            rows[tuple(row[part] for part in KEY)] = row
    except (ValueError, csv.Error) as error:
        remedy = "Delete that line, and repeat the study's command." if reader.line_num > 1 else "Put that back."
        raise ValueError(f"Line {reader.line_num} of {path} is damaged: {error}. {remedy}") from None
    types = dict.fromkeys(COLUMNS, "float64") | dict.fromkeys(_TEXT_COLUMNS, "str") | dict.fromkeys(KEY[1:3], "int64")
    return pd.DataFrame(list(rows.values()), columns=COLUMNS).astype(types)


def _checked_row(cells: list[str], header: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    if len(cells) != len(header):
        raise ValueError(f"it has {len(cells)} cells, not {len(header)}")
    row: dict[str, Any] = {
        column: cell.removeprefix("'") if column in _TEXT_COLUMNS else float(cell or "nan")
        for column, cell in zip(header, cells, strict=True)
    }
    known = settings["networks"], settings["n_samples"], range(settings["replicates"]), settings["methods"], _STATUSES
    for column, values in zip([*KEY, "status"], known, strict=True):
        if row[column] not in values:
            raise ValueError(f"the study has no {column} {row[column]!r}")
    if row["status"] == "ok" and not all(math.isfinite(row[column]) for column in _ALWAYS_MEASURED):
        raise ValueError("the run is ok, but lacks a measure")
    if "false_arcs" not in row:  # a graph of no arcs has no precision
        row["false_arcs"] = row["n_arcs"] and round(row["n_arcs"] * (1 - row["precision"]), 0)
    return row


def gaps_in(study: Study) -> Iterator[str]:
    """What the folder should hold and does not."""
    fewer, settings = study.settings["fewer_replicates"], study.settings
    counts = (
        fewer.get(network, {}).get(method, settings["replicates"])
        for network in settings["networks"]
        for method in settings["methods"]
    )
    if (planned := sum(counts) * len(settings["n_samples"])) > len(study.results):
        yield (
            f"{planned - len(study.results):,} of {planned:,} planned runs are missing from {study.folder / _RESULTS}, "
            "so the report is provisional. Repeat the study's command to make them."
        )
    if lost := _without_arcs(study):
        yield f"{study.folder / _ARCS} lacks the arcs of {len(lost):,} runs. {_RESUME}"


def as_spreadsheet_text(value: Any) -> Any:
    """Spreadsheets run text that starts like a formula. A leading apostrophe is doubled, so one can always come off."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "'")) else value


class Journal:
    """Appends runs as they finish. A run counts once its line in results.csv is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        study = load_study(folder)
        self.done = set(_keys(study.results)) - _without_arcs(study)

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
    except (OSError, NotImplementedError):
        warnings.warn(f"{folder} cannot be locked, so start no second study in it while this one runs.", stacklevel=2)
    try:
        settings = json.loads(json.dumps(settings))
        known_versions = _versions_if_same_study(folder, settings)
        known_versions += [] if versions in known_versions else [versions]
        stored = {"format_version": FORMAT_VERSION, "settings": settings, "versions": known_versions}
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
    results, arcs = study.results[~dropped].sort_values(KEY), _read_arcs(study)
    rows = results.astype(object).where(results.notna(), None).to_dict("records")
    _replace(folder / _RESULTS, ",".join(COLUMNS) + "\n" + _csv_lines(rows))
    _replace(folder / _ARCS, "".join(_arcs_line(key, arcs[key]) for key in _keys(results) if key in arcs))


def _keys(results: pd.DataFrame) -> Iterator[tuple]:
    return results[KEY].itertuples(index=False, name=None)


def _read_arcs(study: Study) -> dict[tuple, list | None]:
    """None where a run was stored without its arcs on purpose: all runs, in a folder that has no arcs at all."""
    path = study.folder / _ARCS
    if not path.exists() or not path.stat().st_size:
        return dict.fromkeys(_keys(study.results))
    latest: dict[tuple, list | None] = {}
    for line in _whole_lines(path).split("\n"):
        with suppress(ValueError, TypeError, LookupError):  # a damaged line counts as a lost one
            run = json.loads(line)
            arcs = None if run["arcs"] is None else [[str(tail), str(head)] for tail, head in run["arcs"]]
            latest[tuple(run[part] for part in KEY)] = arcs
    counts = dict(zip(_keys(study.results), study.results["n_arcs"].fillna(0), strict=True))
    return {
        key: latest[key]
        for key, n in counts.items()
        if key in latest and (latest[key] is None or len(set(map(frozenset, latest[key] or ()))) == n)
    }


def _without_arcs(study: Study) -> set[tuple]:
    return set(_keys(study.results[study.results["status"] == "ok"])) - _read_arcs(study).keys()


def _arcs_line(key: Iterable[Any], arcs: list | None) -> str:
    return json.dumps({**dict(zip(KEY, key, strict=True)), "arcs": arcs}, separators=(",", ":")) + "\n"


def _csv_lines(rows: list[dict[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        return f"{round(value, 6):.15g}" if isinstance(value, float) else as_spreadsheet_text(value)

    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows([cell(row.get(column)) for column in COLUMNS] for row in rows)
    return lines.getvalue()


def _whole_lines(path: Path) -> str:
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1].decode("utf-8-sig", "replace")


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(path)
