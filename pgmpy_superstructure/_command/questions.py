"""The commands that ask a stored model: predict, forecast and query."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from .._analysis.predictor.predictor import Predictor
from .._core.messages import require_columns
from .._core.notices import InputError
from .._core.text import csv_text, distinct_texts
from .._io.folder import RUN_FILES, publish, require_own
from .._io.reading.delimited import tidy_name
from .._io.reading.formats import read_table
from .._io.stored.predictor import read_predictor
from .._network.fitted import FittedNetwork
from .._table.column import Column
from .._table.headers import match_by_case
from .column_flags import split_assignment
from .console import concerning
from .flags import FileFlags


def predict_file(
    folder: Path, file: Path, reading: FileFlags, target: str, out: Path, keep: list[str], seed: int, overwrite: bool
) -> dict[str, str]:
    """Returns the lines to print."""
    _require_usable(out, file, overwrite, "predictions.csv")
    model = FittedNetwork.load(folder)
    columns = _columns(model)
    target = tidy_name(target)
    require_columns("--target", [target], columns)
    predictor = read_predictor(folder, model)
    keep = list(map(tidy_name, keep))
    in_model = match_by_case(keep, columns).names
    keep = [str(in_model.get(name, name)) for name in keep]
    with concerning(file):
        rows = _read_rows(file, _with_stored_codes(reading, model), columns, target, keep)

    output: list[tuple[str, Any]] = [(str(rows.index.name), rows.index)]  # a title and the cells of each column
    for name in keep:
        cells = rows[name].astype(object)
        output.append((f"{name} (in the file)" if name == target else name, cells.where(cells.notna(), "")))
    model_rows = rows.rename(columns={text: column.name for text, column in columns.items()})
    if predictor is not None and predictor._parts.target.name == columns[target].name:
        output += _predictor_answers(predictor, model_rows, target, seed)
        method = "the predictor"
    else:
        output += _predictions(model, model_rows, target, columns[target], seed)
        method = "the network, since the folder has no predictor of this column"
    titles, cells_by_column = zip(*output, strict=True)
    with concerning(f"--out {out}"):
        publish(out.parent, {out.name: csv_text(titles, zip(*cells_by_column, strict=True))}, overwrite)
    return {"Predicted": f"{target} in {len(rows):,} rows", "Using": method, "Written": f"to {out}"}


def forecast_file(
    folder: Path, file: Path, reading: FileFlags, steps: int, out: Path, seed: int, overwrite: bool
) -> dict[str, str]:
    """Returns the lines to print."""
    _require_usable(out, file, overwrite, "forecast.csv")
    model = FittedNetwork.load(folder)
    if model._schema.timeline is None:
        raise InputError(f"The model in {folder} has no time, so it cannot forecast. Learn it with --time.")
    columns = _columns(model)
    with concerning(file):
        rows = _read_rows(file, _with_stored_codes(reading, model), columns, None, [])
        rows = rows.rename(columns={text: column.name for text, column in columns.items()})
        forecast = model.forecast(rows, steps, random_state=seed)
    times = [name for name, dtype in forecast.dtypes.items() if dtype.kind in "mM"]
    forecast = forecast.astype(dict.fromkeys(times, str))  # dates lose their midnight
    text = csv_text(list(map(str, forecast)), forecast.itertuples(index=False))
    with concerning(f"--out {out}"):
        publish(out.parent, {out.name: text}, overwrite)
    return {"Forecast": f"{steps:,} steps of {len(forecast) // steps:,} series", "Written": f"to {out}"}


def _require_usable(out: Path, file: Path, overwrite: bool, example: str) -> None:
    is_the_input = out.exists() and file.exists() and out.samefile(file)
    if out.is_dir() or out.suffix.lower() != ".csv" or is_the_input:
        raise InputError(f"--out {out} must name a .csv file, and not the one that is read. Try --out {example}.")
    if out.name in RUN_FILES and (out.parent / "model.json").exists():
        raise InputError(f"--out {out} would take the place of a file of that run. Try --out {example}.")
    if not overwrite:
        require_own(out.parent, [out.name])


def _with_stored_codes(reading: FileFlags, model: FittedNetwork) -> FileFlags:
    """The reader needs the words among them, since it must take a column for numbers."""
    named = model._schema.missing_codes.everywhere
    return replace(reading, na=[*named, *(reading.na or ())]) if named else reading


def _read_rows(
    file: Path, reading: FileFlags, columns: dict[str, Column], target: str | None, keep: list[str]
) -> pd.DataFrame:
    """The model says which columns are labels and which are numbers, since a few new rows may not show it."""
    labels = [text for text, column in columns.items() if _holds_text(column) or column.is_date]
    as_written = {*labels, *filter(None, [target]), *(name for name in keep if name not in columns)}
    rows = read_table(
        file,
        **reading.for_reader(),
        only=[*columns, *keep],
        categorical=as_written,
        continuous=columns.keys() - as_written,
        may_have_one_column=True,
    )
    require_columns("--keep", keep, rows.columns)
    return rows


def _predictor_answers(predictor: Predictor, rows: pd.DataFrame, title: str, seed: int) -> list[tuple[str, Any]]:
    answers = [(title, predictor.predict(rows, random_state=seed).tolist())]
    if predictor._parts.state_model is not None:
        probabilities = predictor.predict_proba(rows, random_state=seed)
        answers += [(f"P({title}={state})", cells.tolist()) for state, cells in probabilities.items()]
    return answers


def _predictions(
    model: FittedNetwork, rows: pd.DataFrame, title: str, target: Column, seed: int
) -> list[tuple[str, Any]]:
    if target.is_quantity:
        return [(title, model.predict(rows, target.name, random_state=seed))]
    probabilities = model.predict_proba(rows, target.name, random_state=seed).to_numpy()
    likeliest = [target.states[code] for code in probabilities.argmax(axis=1)]
    titles = [f"P({title}={state})" for state in target.states]
    return [(title, likeliest), *zip(titles, probabilities.T.tolist(), strict=True)]


def ask(folder: Path, target: str, given: list[str], do: list[str], seed: int) -> tuple[str, dict[str, str]]:
    """Returns a title, and the lines to print below it."""
    model = FittedNetwork.load(folder)
    names = {text: column.name for text, column in _columns(model).items()}
    target = tidy_name(target)
    require_columns("The query", [target], names)
    answer = model.query(names[target], _pairs("--given", given, names), _pairs("--do", do, names), random_state=seed)
    conditions = ", ".join([*given, *(f"do({action})" for action in do)])
    title = f"{target} | {conditions}" if conditions else target
    return title, {str(label): "not reached" if pd.isna(value) else f"{value:.6g}" for label, value in answer.items()}


def _columns(model: FittedNetwork) -> dict[str, Column]:
    """By the text of their names. A model from Python may have names that are not text."""
    columns: list[Column] = list(model._columns)
    columns += [
        Column(own.follow_up.event, "category", own.follow_up.status.labels) for own in columns if own.follow_up
    ]
    if (timeline := model._schema.timeline) is not None:
        columns.append(Column(timeline.time, "measurement", is_date=timeline.clock.unit != "number"))
        columns += [] if timeline.groups is None else [Column(timeline.groups, "category")]
    texts = distinct_texts(column.name for column in columns)
    return {texts[column.name]: column for column in columns}


def _holds_text(column: Column) -> bool:
    if column.is_quantity or column.is_binned:
        return False
    return all(isinstance(state, str) for state in column.states)


def _pairs(flag: str, items: list[str], names: dict[str, Hashable]) -> dict[Hashable, Any]:
    """A column that is named twice gets a list."""
    pairs: dict[Hashable, list[str]] = {}
    for item in items:
        if "=" not in item:
            raise InputError(f"{flag} takes COLUMN=VALUE, not {item!r}.")
        name, value = split_assignment(item, names)
        require_columns(flag, [name], names)
        if flag == "--do" and names[name] in pairs:
            raise InputError(f"{flag} names {name!r} twice. Give one value.")
        pairs.setdefault(names[name], []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in pairs.items()}
