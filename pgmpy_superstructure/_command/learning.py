"""From the input files to everything that a run finds."""

import sys
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from .._analysis.budget import Budget
from .._analysis.effects.adjustment import EffectOptions
from .._analysis.findings import Findings, Source, check_questions, find
from .._analysis.usable import UsableColumns
from .._core.messages import listed
from .._core.notices import InputError
from .._core.options import COLUMN, Options
from .._io.reading.delimited import tidy_name
from .._io.reading.formats import read_table
from .._io.reading.networks import network_in
from .._learn.drawn import with_network
from .._learn.option_checks import check_options, check_score_for_kinds
from .._learn.recipe import Recipe
from .._network.graphs.sources import as_given_graph
from .._scores.selection import data_kind, resolved
from .._table.column import numbers_among
from .._table.counts import expanded
from .._table.table import Table
from .column_flags import (
    read_codes,
    read_columns,
    read_experiments,
    read_references,
    read_survival,
    read_tiers,
    require_both,
    split_assignment,
    with_orders,
)
from .console import concerning, print_section
from .constraints_file import ConstraintRows, read_constraints, read_edges
from .flags import OPTION_FLAGS, Settings

_MOST_COLUMNS_SHOWN = 60


def findings_for(settings: Settings) -> Findings:
    """Prints how the columns were read before the long work, so that a user who disagrees can stop it."""
    learner = settings.learner.value
    options = _options(settings)
    check_options(options, learner)
    budget = Budget(options.time_limit)
    require_both(settings.survival_time, settings.event)
    network = None
    if settings.network:
        with concerning(settings.network):
            network = as_given_graph(network_in(settings.network, settings.encoding))
    with concerning(settings.file):
        frame = _read(settings)
        frame = _with_kinds(frame, settings, options)
    options.interventions = read_experiments(settings, frame)
    other_columns: dict[Hashable, str] = dict.fromkeys(_tidy(settings.ignore), "ignored")
    if settings.counts:
        other_columns[tidy_name(settings.counts)] = "how often each row occurred"
        with concerning(settings.file):
            frame = expanded(frame, tidy_name(settings.counts))
    _add_knowledge(options, settings, frame.columns)
    recipe = Recipe.of(
        learner, options, continuous=_tidy(settings.continuous), n_bins=settings.bins, horizon=settings.horizon
    )
    if network is not None:
        recipe = with_network(recipe, network, list(frame.columns), settings.bootstrap or 0)

    target = None if settings.target is None else tidy_name(settings.target)
    treatment = None if settings.treatment is None else tidy_name(settings.treatment)
    reference = read_references(settings.reference or [], frame.columns)
    asked = EffectOptions(reference, settings.by and tidy_name(settings.by), settings.among and settings.among.value)
    usable = UsableColumns(frame, recipe, target, treatment, asked)
    check_questions(usable)
    source = Source.of(settings.file.name, usable.data, recipe, settings.for_report(), other_columns)
    print_section("Columns", _few(source.readings(usable.study), usable.study.as_read.given.table))
    return find(usable, settings.bootstrap, source, budget)


def _few(readings: dict[Hashable, str], table: Table) -> dict[Hashable, str]:
    """Of a wide table: the first columns that are no nodes, and how many of each kind the others are."""
    if len(readings) <= _MOST_COLUMNS_SHOWN:
        return readings
    others = [name for name in readings if name not in table.schema.variables]
    shown = {name: readings[name] for name in others[:_MOST_COLUMNS_SHOWN]}
    if len(others) > len(shown):
        shown[f"{len(others) - len(shown):,} more"] = "are no nodes either"
    names_by_kind = defaultdict(list)
    for column in table.columns:
        names_by_kind[column.kind].append(column.name)
    shown |= {f"{kind} ({len(names):,})": listed(names) for kind, names in names_by_kind.items()}
    return shown | {"...": "report.html will list each column"}


def _with_kinds(frame: pd.DataFrame, settings: Settings, options: Options) -> pd.DataFrame:
    """Puts what the flags say of the columns' kinds into the options."""
    frame, ordered = with_orders(frame, settings.ordered or [])
    _require_one_role(_roles(settings) | {"--ordered": ordered})
    options.kinds = dict.fromkeys(ordered, "ordered")
    check_score_for_kinds(options)
    roles = _tidy([settings.options["groups"] or "", settings.options["time"] or "", settings.survival_time or ""])
    roles.append(split_assignment(f"{settings.event}=", frame.columns)[0])
    options.kinds |= {name: "category" for name in _tidy(settings.categorical) if name not in roles}
    return frame


def _add_knowledge(options: Options, settings: Settings, names: pd.Index) -> None:
    ignored = _tidy(settings.ignore)
    for name, flag in OPTION_FLAGS.items():
        if flag.metavar == COLUMN:
            setattr(options, name, read_columns(flag.name, settings.options[name], names, ignored))
    options.missing_codes = read_codes(settings.missing_codes or [], names, ignored)
    options.survival = read_survival(settings.survival_time, settings.event, names, ignored)
    constraints = ConstraintRows([], [], {})
    if settings.constraints:
        with concerning(settings.constraints):
            constraints = read_constraints(settings.constraints, settings.encoding, names, ignored)
    if settings.tier:
        if constraints.tiers:
            raise InputError("Both --tier and the file of --constraints give tiers. Give all tiers in one of the two.")
        constraints = replace(constraints, tiers=dict(enumerate(read_tiers(settings.tier, names, ignored), 1)))
    if settings.constraints or settings.tier:
        options.expert_knowledge = constraints.as_expert_knowledge()
    if settings.edge_file:
        with concerning(f"--super-structure takes adaptive, mmpc, complete or a file. {settings.edge_file}"):
            options.super_structure = read_edges(settings.edge_file, settings.encoding, names, ignored)


def _options(settings: Settings) -> Options:
    """Those that name columns, the constraints and a file's edges join once the columns are known."""
    given = {name: value for name, value in settings.options.items() if OPTION_FLAGS[name].metavar != COLUMN}
    edges = [] if settings.edge_file else (settings.super_structure or "adaptive").lower()
    options = Options(
        **given, super_structure=edges, hidden_causes=not settings.no_hidden_causes, show_progress=sys.stderr.isatty()
    )
    score = options.scoring_method
    if settings.continuous and not settings.bins and data_kind(resolved(score), None) == "discrete":
        raise InputError(f"--score {score} is for categories, so --continuous needs --bins or another score.")
    return options


def _tidy(names: list[str] | None) -> list[str]:
    return list(map(tidy_name, names or ()))


def _roles(settings: Settings) -> dict[str, list[str]]:
    """By flag: the columns that it names."""
    return {
        "--ignore": _tidy(settings.ignore),
        "--categorical": _tidy(settings.categorical),
        "--continuous": _tidy(settings.continuous),
        "--counts": _tidy([settings.counts] if settings.counts else None),
    }


def _require_one_role(roles: dict[str, list[str]]) -> None:
    for first, second in combinations(roles, 2):
        both = [name for name in roles[first] if name in roles[second]]
        if both:
            raise InputError(f"{first} and {second} both name {listed(both)}. Choose one.")


def _read(settings: Settings) -> pd.DataFrame:
    roles = _roles(settings)
    _require_one_role(roles)
    frame = read_table(
        settings.file,
        **settings.for_reader(),
        ignore=roles["--ignore"],
        categorical=roles["--categorical"],
        continuous=roles["--continuous"],
    )
    for name in roles["--continuous"]:
        cells = frame[name].dropna()
        words = cells[np.isnan(numbers_among(cells))]
        if len(words):
            raise InputError(
                f"{frame.index.name} {words.index[0]} has {str(words.iloc[0])[:40]!r} in column {name!r}, and "
                "--continuous takes numbers. Correct it or, if it means missing, name it with --na."
            )
    return frame
