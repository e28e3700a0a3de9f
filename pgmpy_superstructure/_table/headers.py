"""The names of columns: their words, and matching those of new rows that differ from a model's only in letter case."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

from pandas.api.types import is_hashable, is_list_like

from .._core.messages import listed, require


class Matches(NamedTuple):
    names: dict[Hashable, Hashable]  # from the header's spelling to the model's
    doubts: list[str]  # a message for each match that is ambiguous


def match_by_case(header: Collection[Hashable], names: Collection[Hashable]) -> Matches:
    """A name that is spelt alike on both sides is settled, and takes no part."""
    settled = set(header).intersection(names)
    spare_labels = _by_folded_case(header, settled)
    matches = Matches({}, [])
    for folded, absent_names in _by_folded_case(names, settled).items():
        labels = spare_labels.get(folded, [])
        if len(labels) == len(absent_names) == 1:
            matches.names[labels[0]] = absent_names[0]
        elif labels:
            matches.doubts.append(
                f"The header's {listed(labels)} and the model's {listed(absent_names)} differ only in letter case, so "
                "the match is ambiguous. Spell the names as the model does."
            )
    return matches


def _by_folded_case(names: Collection[Hashable], settled: set[Hashable]) -> dict[str, list[Hashable]]:
    groups: dict[str, list[Hashable]] = defaultdict(list)
    for name in names:
        if isinstance(name, str) and name not in settled:
            groups[name.casefold()].append(name)
    return groups


def one_or_several(option: str, value: Any) -> list[Hashable]:
    """The names in an argument that takes a column or a list of them. A tuple may be a name itself."""
    names = list(value) if is_list_like(value) and not isinstance(value, tuple) else [value]
    require(option, value, names != [] and all(map(is_hashable, names)), "a column, or a list of columns")
    return names


def words_of(name: Hashable) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())
