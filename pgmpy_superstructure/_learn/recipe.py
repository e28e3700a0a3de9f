"""The options of one call, resolved once. Every stage reads the recipe."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._core.options import DECLARATIONS, Options
from .._core.pgmpy_api import Knowledge, shows_progress
from .._network.graphs.drawn import DrawnGraph
from .._scores.objects import OBJECT_OPTIONS
from .._scores.registry import AUTO, BIC
from .._scores.selection import data_kind, resolved
from .._table.constraints import read_roots, tier_numbers
from .._table.edge_matrices import numbered_pairs, pair_matrix, undirected_graph
from .._table.inference.identifiers import Declared
from .._table.kinds import DataKind
from .._table.missing_codes import MissingCodes, read_missing_codes
from .._table.survival import read_censoring, read_survival
from .._table.table import StateNames
from .._table.time.timeline import has_lag, source_of
from .option_checks import check_options


@dataclass(eq=False, repr=False, kw_only=True)
class Recipe(Options):
    """The options in one form each.

    A name is in lower case, `roots` is a list, `kinds` a dict, `survival` a `Survival`, `missing_codes` a
    `MissingCodes`, and `expert_knowledge` a `Knowledge`.

    `structure_prior` is a name, and `arc_probabilities` holds what the caller gave for single arcs.
    """

    learner: str
    is_auto: bool
    is_plain_bic: bool
    read_as: DataKind  # the kind of data that the score and the test take
    arc_probabilities: Mapping[Any, float] = field(default_factory=dict)
    state_names: StateNames | None = None
    continuous: Collection[Hashable] = ()  # measurements, whatever they look like
    n_bins: int | None = None
    asked: Collection[Hashable] = ()  # columns that a question is about, such as the target and the treatment
    target: Hashable = None
    horizon: float | None = None  # of a restricted mean
    finds_time: bool = True  # under "auto", a date or a counter may become the `time`
    network: DrawnGraph | None = None  # takes the place of a search

    @classmethod
    def checked(cls, learner: str, options: Options, **reading: Any) -> "Recipe":
        check_options(options, learner)
        return cls.of(learner, options, **reading)

    @classmethod
    def of(cls, learner: str, options: Options, **reading: Any) -> "Recipe":
        """From options that `check_options` has passed, as a command's have before it reads its file.

        `reading` gives the fields from `state_names` on.
        """
        score = resolved(options.scoring_method)
        name = score if isinstance(score, str) else None
        prior = options.structure_prior
        edges = options.super_structure
        knowledge = options.expert_knowledge
        values: dict[str, Any] = {option: getattr(options, option) for option in DECLARATIONS} | {
            "scoring_method": score,
            "structure_prior": prior if isinstance(prior, str) else "sparse" if name == AUTO else "uniform",
            "super_structure": list(edges) if isinstance(edges, Iterator) else edges,  # every search reads it anew
            "expert_knowledge": None if knowledge is None else Knowledge.of(knowledge),
            "roots": read_roots(options.roots),
            "kinds": dict(options.kinds or {}),
            "missing_codes": MissingCodes(read_missing_codes(options.missing_codes)),
            "survival": read_survival(options.survival),
            "censoring": read_censoring(options.censoring),
        }
        return cls(
            **values,
            **reading,
            learner=learner,
            is_auto=name == AUTO,
            is_plain_bic=name == BIC,
            read_as=data_kind(score, options.ci_test),
            arc_probabilities=prior if isinstance(prior, Mapping) else {},
        )

    @property
    def shows_bars(self) -> bool:
        return self.show_progress and shows_progress()

    @property
    def named_super_structure(self) -> str | None:
        """None if the caller gave the edges."""
        return self.super_structure if isinstance(self.super_structure, str) else None

    @property
    def objects(self) -> list[str]:
        """The options that are the caller's own score or test, which holds its own rows."""
        return [name for name in OBJECT_OPTIONS if not isinstance(getattr(self, name), str | None)]

    @cached_property
    def lagged_knowledge(self) -> Knowledge:
        """The required and the forbidden edges that start at an earlier value."""
        knowledge = self.expert_knowledge or Knowledge()
        return Knowledge(*([arc for arc in arcs if has_lag(arc)] for arcs in (knowledge.required, knowledge.forbidden)))

    @property
    def knowledge_of_columns(self) -> Knowledge | None:
        """All the rest."""
        if self.expert_knowledge is None:
            return None
        knowledge = self.expert_knowledge
        required, forbidden = ([arc for arc in arcs if not has_lag(arc)] for arcs in knowledge[:2])
        return knowledge._replace(required=required, forbidden=forbidden)

    @cached_property
    def tiers(self) -> dict[Hashable, int]:
        return tier_numbers(self.expert_knowledge, self.roots)

    @cached_property
    def indispensable(self) -> set[Hashable]:
        """The ends of required edges, and the columns that an experiment set."""
        names = {name for edge in (self.expert_knowledge or Knowledge()).required for name in edge}
        names.update(source_of(tail)[0] for tail, _ in self.lagged_knowledge.required)
        if isinstance(self.interventions, pd.DataFrame):
            names.update(name for name, is_set in self.interventions.items() if is_set.eq(True).any())
        return names

    @cached_property
    def declared(self) -> Declared:
        """The columns that the options name, by how strongly that speaks against their being identifiers."""
        with_states = self.state_names if isinstance(self.state_names, Mapping) else ()
        typed = {*with_states, *self.kinds, *self.continuous}
        needed = {
            *typed,
            *self.asked,
            *self.roots,
            *self.indispensable,
            *(self.network.columns if self.network else ()),
        }
        return Declared(typed=typed, needed=needed, placed={*needed, *self.tiers})

    def running_as(self, other: "Recipe") -> "Recipe":
        """With the other's threads, progress and seed."""
        return replace(self, n_jobs=other.n_jobs, show_progress=other.show_progress, random_state=other.random_state)

    def among(self, names: list[Hashable], kept: np.ndarray) -> "Recipe":
        """Without its edges at the other columns. `kept` holds places among the `names`, which are all there are."""
        edges = self.super_structure
        kept_names = [names[v] for v in kept]
        if self.named_super_structure is None:
            matrix = pair_matrix("super_structure", edges, names)
            edges = list(undirected_graph(matrix[kept][:, kept], kept_names).edges)
        numbered_pairs("structure_prior", self.arc_probabilities, names)  # refuses an unknown name
        is_within = set(kept_names).issuperset
        probabilities = {arc: own for arc, own in self.arc_probabilities.items() if is_within(arc)}
        return replace(self, super_structure=edges, arc_probabilities=probabilities)
