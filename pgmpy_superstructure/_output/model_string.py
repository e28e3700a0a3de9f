"""bnlearn's model string, such as [A][B][C|A:B], which its model2network reads."""

from collections import Counter

import networkx as nx

from .._core.messages import listed
from .._core.notices import InputError

_MARKS = "[]|:"


def model_string(dag: nx.DiGraph) -> str:
    """Parents come before their children. The format has no escapes, so a name that would need one is an error."""
    texts = {name: str(name) for name in dag}
    n_uses = Counter(texts.values())
    unfit = [name for name, text in texts.items() if n_uses[text] > 1 or not _can_hold(text)]
    if unfit:
        raise InputError(
            f"A model string cannot hold the names {listed(unfit)}. Each must be one line of text, unlike the others, "
            f"with none of the marks {' '.join(_MARKS)}. Rename these columns, or export to .graphml."
        )
    families = []
    for child in nx.topological_sort(dag):
        parents = ":".join(texts[parent] for parent in dag.pred[child])
        families.append(f"[{texts[child]}|{parents}]" if parents else f"[{texts[child]}]")
    return "".join(families) + "\n"


def _can_hold(text: str) -> bool:
    return bool(text) and text.isprintable() and set(text).isdisjoint(_MARKS)
