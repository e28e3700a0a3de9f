"""The commands that ask a stored model: predict and query."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from .._core.messages import listed, require_columns, warn
from .._core.text import csv_text, distinct_texts
from .._models.fitted import FittedNetwork
from .._output.atomic import write_files
from .console import concerning
from .data_file import read_table
from .delimited import tidy_name
from .settings import Reading


def predict_file(
    folder: Path, file: Path, reading: Reading, target: str, out: Path, keep: list[str], seed: int
) -> dict[str, str]:
    if out.is_dir() or out.suffix.lower() != ".csv" or (out.exists() and file.exists() and out.samefile(file)):
        raise ValueError(f"--out {out} must name a .csv file, and not the one that is read. Try --out predictions.csv.")
    model, keep = FittedNetwork.load(folder), list(map(tidy_name, keep))
    names = _names(model)
    require_columns("--target", [target := tidy_name(target)], names)
    texts = [
        text for text, it in zip(names, model._schema.columns, strict=True) if _is_text(it.states) and not it.limits
    ]
    as_written = [*texts, target, *(name for name in keep if name not in names)]
    with concerning(file):
        rows = read_table(
            file, **reading.options(), only=[*names, *keep], categorical=as_written, may_have_one_column=True
        )
        require_columns("--keep", keep, rows.columns)
    if absent := [name for name in names if name not in rows and name != target]:
        warn(f"The file lacks the columns {listed(absent)}, which are taken as gaps.")
    kept, rows = rows[keep].astype(object).fillna(""), rows.rename(columns=names)
    if (column := model._schema.columns[list(names).index(target)]).states is None:
        header, figures = [target], [model.predict(rows, column.name, random_state=seed)]
    else:
        chances = model.predict_proba(rows, column.name, random_state=seed).to_numpy()
        header = [target, *(f"P({target}={state})" for state in column.states)]
        figures = [[column.states[code] for code in chances.argmax(axis=1)], *chances.T.tolist()]
    lines = zip(rows.index, *(cells for _, cells in kept.items()), *figures, strict=True)
    titles = [str(rows.index.name), *(f"{name} (in the file)" if name == target else name for name in keep), *header]
    with concerning(f"--out {out}"):
        write_files(out.parent, {out.name: csv_text(titles, lines)})
    return {"Predicted": f"{target} in {len(rows):,} rows", "Written": f"to {out}"}


def ask(folder: Path, column: str, given: list[str], do: list[str], seed: int) -> tuple[str, dict[str, str]]:
    model = FittedNetwork.load(folder)
    names = _names(model)
    require_columns("The query", [column := tidy_name(column)], names)
    answer = model.query(names[column], _pairs("--given", given, names), _pairs("--do", do, names), random_state=seed)
    conditions = ", ".join([*given, *(f"do({action})" for action in do)])
    return f"{column} | {conditions}".removesuffix(" | "), {
        str(label): f"{value:.6g}" for label, value in answer.items()
    }


def _names(model: FittedNetwork) -> dict[str, Hashable]:
    """A model from Python may have names that are not text."""
    return {text: name for name, text in distinct_texts(model._schema.names).items()}


def _is_text(states: list[Any] | None) -> bool:
    return all(isinstance(state, str) for state in states or [0])


def _pairs(flag: str, items: list[str], names: dict[str, Hashable]) -> dict[Hashable, Any]:
    """A column that is named twice gets a list. Both a name and a state may hold "=", as in age=<=40."""
    pairs: dict[Hashable, list[str]] = {}
    for item in items:
        splits = [(tidy_name(item[:at]), item[at + 1 :].strip()) for at, mark in enumerate(item) if mark == "="]
        if not splits:
            raise ValueError(f"{flag} takes COLUMN=VALUE, not {item!r}.")
        name, value = max(splits, key=lambda split: split[0] in names)
        require_columns(flag, [name], names)
        if flag == "--do" and names[name] in pairs:
            raise ValueError(f"{flag} names {name!r} twice. Give one value.")
        pairs.setdefault(names[name], []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in pairs.items()}
