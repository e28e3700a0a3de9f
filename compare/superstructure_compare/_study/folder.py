"""A study's folder: its settings, a row for each run, and the learned arcs. See docs/reference/formats.md."""

import csv
import io
import json
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .design import is_table, planned, sizes_of

FORMAT_VERSION = 5
KEY = ["network", "n_samples", "replicate", "method"]
METRICS = ["bdeu", "bic", "heldout_loglik", "shd", "ser", "precision", "recall", "super_structure_recall", "n_arcs"]
METRICS += ["false_arcs", "cause_precision", "cause_recall", "sid"]
COLUMNS = [*KEY, "status", *METRICS, "seconds", "reason"]
_COLUMNS_4 = [column for column in COLUMNS if column != "sid"]
_COLUMNS_3 = [column for column in _COLUMNS_4 if column not in ("cause_precision", "cause_recall")]
_COLUMNS_1 = [column for column in _COLUMNS_3 if column != "false_arcs"]
_TEXT_COLUMNS = ["network", "method", "status", "reason"]
SETTINGS_FILE = "study.json"
RESULTS_FILE = "results.csv"
ARCS_FILE = "arcs.jsonl"
_STATUSES = ("ok", "error", "crash", "timeout")
_RESUME = "Repeat the study's command to run them again."
_SETTING_TYPES = {"kind": str, "score": str, "seed": int, "replicates": int, "n_samples": list, "methods": list}
_SETTING_TYPES |= {"networks": dict, "fewer_replicates": dict, "shuffle": bool, "definitions": dict}


@dataclass(frozen=True)
class Study:
    """What a study's folder holds.

    Attributes
    ----------
    folder : pathlib.Path
        Where it is.
    settings : dict
        Its networks, methods, sizes and seed.
    versions : list of dict
        An entry for each set of packages that added rows.
    results : pandas.DataFrame
        A row for each run. docs/reference/formats.md lists the columns.
    """

    folder: Path
    settings: dict[str, Any]
    versions: list[dict[str, str]]
    results: pd.DataFrame

    def arcs(self) -> pd.DataFrame:
        """A row for each learned arc: the run's `network, n_samples, replicate, method`, then `from, to`."""
        if lost := without_arcs(self):
            warnings.warn(f"{self.folder / ARCS_FILE} lacks the arcs of {len(lost):,} runs. {_RESUME}", stacklevel=2)
        rows = [(*key, *arc) for key, arcs in read_arcs(self).items() for arc in arcs or ()]
        return pd.DataFrame(rows, columns=[*KEY, "from", "to"])


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Read a study, finished or not."""
    folder = Path(folder)
    if not (folder / SETTINGS_FILE).is_file():
        raise ValueError(f"{folder} holds no study: it has no {SETTINGS_FILE}. Give the folder that --out named.")
    stored = _read_settings(folder / SETTINGS_FILE)
    return Study(
        folder, stored["settings"], stored["versions"], _read_results(folder / RESULTS_FILE, stored["settings"])
    )


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        if type(version := stored["format_version"]) is not int or version < 1:
            raise ValueError(f"no release wrote format {version!r}")
        if version <= FORMAT_VERSION:
            if version == 1:
                stored["settings"]["shuffle"] = False
            stored["settings"].setdefault("definitions", {})  # which came with format 3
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
    sizes = [n_rows for network in settings["networks"] for n_rows in sizes_of(settings, network)]
    texts = [*settings["methods"], *(version for used in versions for version in used.values())]
    texts += [definition for definition in settings["definitions"].values() if definition is not None]
    if {*map(type, [*sizes, *settings["n_samples"], *fewer])} != {int} or {*map(type, texts)} != {str}:
        raise ValueError("a size, method or version is of the wrong type")
    if not settings["methods"]:
        raise ValueError("it has no method")


def _read_results(path: Path, settings: dict[str, Any]) -> pd.DataFrame:
    """A run that was made again stands in place of its earlier line."""
    reader = csv.reader(io.StringIO(_whole_lines(path) or ",".join(COLUMNS), newline=None))
    rows = {}
    try:
        if (header := next(reader)) not in (COLUMNS, _COLUMNS_4, _COLUMNS_3, _COLUMNS_1):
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
        column: cell.removeprefix("'") if column in _TEXT_COLUMNS else _number(column, cell)
        for column, cell in zip(header, cells, strict=True)
    }
    if row["network"] not in settings["networks"]:
        raise ValueError(f"the study has no network {row['network']!r}")
    known = sizes_of(settings, row["network"]), range(settings["replicates"]), settings["methods"], _STATUSES
    for column, values in zip([*KEY[1:], "status"], known, strict=True):
        if row[column] not in values:
            raise ValueError(f"the study has no {column} {row[column]!r}")
    always_measured = ("heldout_loglik" if is_table(settings, row["network"]) else "shd", "n_arcs", "seconds")
    if row["status"] == "ok" and not all(math.isfinite(row[column]) for column in always_measured):
        raise ValueError("the run is ok, but lacks a measure")
    if "false_arcs" not in row:  # a graph of no arcs has no precision
        row["false_arcs"] = row["n_arcs"] and round(row["n_arcs"] * (1 - row["precision"]), 0)
    return row


def _number(column: str, cell: str) -> float:
    try:
        return float(cell or "nan")
    except ValueError:
        raise ValueError(f"its {column} is {cell!r}, which is no number") from None


def gaps_in(study: Study) -> Iterator[str]:
    """What the folder should hold and does not."""
    n_made = study.results.groupby(["network", "n_samples", "method"]).size().to_dict()
    counts = {(network, n_rows, method): count for network, n_rows, method, count in planned(study.settings)}
    short = [group for group, count in counts.items() if n_made.get(group, 0) < count]
    if short:
        n_planned = sum(counts.values())
        networks, _, methods = (", ".join(map(str, dict.fromkeys(names))) for names in zip(*short, strict=True))
        yield (
            f"{n_planned - len(study.results):,} of {n_planned:,} planned runs are missing from "
            f"{study.folder / RESULTS_FILE}, so the report is provisional. To make them, run the study again with "
            f"{methods} on {networks}."
        )
    if lost := without_arcs(study):
        yield f"{study.folder / ARCS_FILE} lacks the arcs of {len(lost):,} runs. {_RESUME}"


def as_spreadsheet_text(value: Any) -> Any:
    """Spreadsheets run text that starts like a formula. A leading apostrophe is doubled, so one can always come off."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "'")) else value


def keys_of(results: pd.DataFrame) -> Iterator[tuple]:
    return results[KEY].itertuples(index=False, name=None)


def read_arcs(study: Study) -> dict[tuple, list | None]:
    """None where a run was stored without its arcs on purpose: all runs, in a folder that has no arcs at all."""
    path = study.folder / ARCS_FILE
    if not path.exists() or not path.stat().st_size:
        return dict.fromkeys(keys_of(study.results))
    latest: dict[tuple, list | None] = {}
    for line in _whole_lines(path).split("\n"):
        with suppress(ValueError, TypeError, LookupError):  # a damaged line counts as a lost one
            run = json.loads(line)
            arcs = None if run["arcs"] is None else [[str(tail), str(head)] for tail, head in run["arcs"]]
            latest[tuple(run[part] for part in KEY)] = arcs
    counts = dict(zip(keys_of(study.results), study.results["n_arcs"].fillna(0), strict=True))
    return {
        key: latest[key]
        for key, n in counts.items()
        if key in latest and (latest[key] is None or len(set(map(frozenset, latest[key] or ()))) == n)
    }


def without_arcs(study: Study) -> set[tuple]:
    return set(keys_of(study.results[study.results["status"] == "ok"])) - read_arcs(study).keys()


def _whole_lines(path: Path) -> str:
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1].decode("utf-8-sig", "replace")
