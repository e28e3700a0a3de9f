"""Write a study's folder, so that a kill at any moment loses no finished run."""

import csv
import io
import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from .design import Settings
from .folder import (
    ARCS_FILE,
    COLUMNS,
    FORMAT_VERSION,
    KEY,
    RESULTS_FILE,
    SETTINGS_FILE,
    Study,
    as_spreadsheet_text,
    keys_of,
    load_study,
    read_arcs,
    without_arcs,
)


def stored_study(folder: Path) -> Study | None:
    if (folder / SETTINGS_FILE).exists():
        return load_study(folder)
    if (folder / RESULTS_FILE).exists() or (folder / ARCS_FILE).exists():
        raise ValueError(f"{folder} holds results but no {SETTINGS_FILE}, so it cannot resume. Choose another folder.")
    return None


class Journal:
    """Appends runs as they finish. A run counts once its line in results.csv is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def drop(self, redo: list[str], networks: list[str], methods: list[str]) -> set[tuple]:
        """The rows in `redo` that these methods will make again on these networks. Returns the runs that are done."""
        study = load_study(self._folder)
        results = study.results
        is_redone = results["method"].isin(redo)
        if "failed" in redo:
            is_redone |= results["status"] != "ok"
        is_redone &= results["network"].isin(networks) & results["method"].isin(methods)
        self._rewrite(study, results[~is_redone])
        study = load_study(self._folder)
        return set(keys_of(study.results)) - without_arcs(study)

    def add(self, row: dict[str, Any], arcs: list[tuple[str, str]]) -> None:
        lines = {ARCS_FILE: _arcs_line([row[part] for part in KEY], arcs), RESULTS_FILE: _csv_lines([row])}
        for name, line in lines.items():
            with (self._folder / name).open("a", encoding="utf-8", newline="") as file:
                file.write(line)

    def tidy(self) -> None:
        study = load_study(self._folder)
        self._rewrite(study, study.results)

    def _rewrite(self, study: Study, results: pd.DataFrame) -> None:
        """Sorts both files, and cuts what a kill left half written."""
        results = results.sort_values(KEY)
        arcs = read_arcs(study)
        rows = results.astype(object).where(results.notna(), None).to_dict("records")
        _replace(self._folder / RESULTS_FILE, ",".join(COLUMNS) + "\n" + _csv_lines(rows))
        lines = [_arcs_line(key, arcs[key]) for key in keys_of(results) if key in arcs]
        _replace(self._folder / ARCS_FILE, "".join(lines))


@contextmanager
def open_journal(
    folder: Path, earlier: Study | None, settings: Settings, versions: dict[str, str]
) -> Iterator[Journal]:
    """`earlier` is the study that the settings grew from."""
    folder.mkdir(parents=True, exist_ok=True)
    busy = ValueError(f"Another study is running in {folder}. Wait for it, or choose another folder.")
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise busy from None
    except (OSError, NotImplementedError):
        warnings.warn(f"{folder} cannot be locked, so start no second study in it while this one runs.", stacklevel=2)
    try:
        present = stored_study(folder)
        if (present and present.settings) != (earlier and earlier.settings):  # one began while ours was checked
            raise busy
        used = present.versions if present else []
        used += [] if versions in used else [versions]
        stored = {"format_version": FORMAT_VERSION, "settings": settings, "versions": used}
        _replace(folder / SETTINGS_FILE, json.dumps(stored, indent=1, ensure_ascii=False) + "\n")
        journal = Journal(folder)
        yield journal
        journal.tidy()
    finally:
        lock.release()


def _arcs_line(key: Iterable[Any], arcs: list | None) -> str:
    return json.dumps({**dict(zip(KEY, key, strict=True)), "arcs": arcs}, separators=(",", ":")) + "\n"


def _csv_lines(rows: list[dict[str, Any]]) -> str:
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows([_cell(row.get(column)) for column in COLUMNS] for row in rows)
    return lines.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{round(value, 6):.15g}"
    return as_spreadsheet_text(value)


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(path)
