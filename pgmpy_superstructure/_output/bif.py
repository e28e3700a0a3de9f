"""A discrete model as a BIF file, with names that both pgmpy and bnlearn can read."""

import re
import unicodedata
from collections.abc import Callable, Hashable
from itertools import count
from pathlib import PurePath
from typing import Any

from pgmpy.models import LinearGaussianBayesianNetwork
from pgmpy.readwrite import BIFWriter

from .._core.notices import InputError
from .._core.text import csv_text, printable
from .._models.pgmpy_models import checked_cpds, relabelled

_SPELLED_OUT = {"<=": "le", ">=": "ge", "≤": "le", "≥": "ge", "<": "lt", ">": "gt", "+": "plus", "%": "pct"}


def bif_files(model: Any, file_name: str) -> dict[str, str]:
    """The texts of the BIF file and of its table of changed names."""
    if isinstance(model, LinearGaussianBayesianNetwork):
        raise InputError("BIF holds only discrete models. Use save_model for a linear Gaussian one.")
    cpds = checked_cpds(model)
    # pgmpy's reader ignores the letter case of variables.
    names = dict(zip(model, _distinct(list(model), _variable_name, str.lower), strict=True))
    states = {}
    changes = []
    for (node, name), cpd in zip(names.items(), cpds, strict=True):
        states[name] = _distinct(cpd.state_names[node], _state_name, str)
        if name != str(node):
            changes.append((printable(node), "", name, ""))
        for state, written in zip(cpd.state_names[node], states[name], strict=True):
            if written != str(state):
                changes.append((printable(node), printable(state), name, written))
    return {
        file_name: str(BIFWriter(relabelled(cpds, names, states))),
        f"{PurePath(file_name).stem}-renamed.csv": csv_text(
            ["variable", "state", "bif_variable", "bif_state"], changes
        ),
    }


def _ascii(text: str, allowed: str) -> str:
    for sign, word in _SPELLED_OUT.items():
        text = text.replace(sign, word)
    unaccented = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return "_".join(re.findall(f"[{allowed}]+", unaccented))


def _variable_name(text: str) -> str:
    # pgmpy's reader takes the "table1" of "stable1" for a keyword and a number.
    return re.sub("(table|default)(?=[0-9eE])", r"\1_", _ascii(text, "A-Za-z0-9_")) or "X"


def _state_name(text: str) -> str:
    return _ascii(text, "A-Za-z0-9_.-") or "state"


def _distinct(labels: list[Hashable], rewrite: Callable[[str], str], key: Callable[[str], str]) -> list[str]:
    """Each label rewritten, and numbered where two would have the same key. Those that need no change choose first."""
    wanted = [rewrite(str(label)) for label in labels]
    reserved = set(map(key, wanted))
    taken = set()
    for at in sorted(range(len(labels)), key=lambda at: wanted[at] != str(labels[at])):
        if key(wanted[at]) in taken:
            numbered = (f"{wanted[at]}_{number}" for number in count(2))
            wanted[at] = next(name for name in numbered if key(name) not in reserved)
            reserved.add(key(wanted[at]))
        taken.add(key(wanted[at]))
    return wanted
