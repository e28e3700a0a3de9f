"""A network in dagitty's text, as dagitty.net and the R package write it.

pgmpy's reader refuses an edge that has a position, overlooks `latent` unless it comes first, and directs `--`.
"""

import re
from collections import deque

import networkx as nx

from ..._core.notices import InputError
from ..._network.graphs.building import graph_with
from ..._network.graphs.marked import CAUSE, CONFOUNDED, OPEN

START = re.compile(r"\b(?P<type>dag|pdag|mag|pag)\s*\{", re.IGNORECASE)

_QUOTED = r'"(?:\\.|[^"\\])*"'
_TOKEN = re.compile(rf'{_QUOTED}|\[(?:{_QUOTED}|[^\]"])*\]|[<@]?--?[>@]?|[\w.]+|[^\s;,]')
_RELATIONS = {"->": CAUSE, "<-": CAUSE, "<->": CONFOUNDED, "--": OPEN}
_LATENT = {"latent", "unobserved", "u"}
_DEEPEST_GROUP = 50


def read_dagitty(text: str) -> nx.DiGraph:
    text = re.sub(rf"({_QUOTED})|#.*", lambda found: found[1] or "", _within_r(text))
    starts = list(START.finditer(text))
    if len(starts) != 1:
        raise InputError(f"the file holds {len(starts)} graphs in dagitty's text. Give one.")
    start = starts[0]
    if start["type"].lower() in ("mag", "pag"):
        raise InputError(f"the file holds a {start['type'].upper()}, whose arrows are no direct causes. Give a dag.")
    reader = _Reader(text[start.end() :])
    nodes = reader.group()
    return graph_with(nodes, reader.edges, reader.latents)


def _within_r(text: str) -> str:
    """What a string of R's in double quotes holds, as `dput` writes one. Any other text is returned as it is."""
    strings = [own[1:-1] for own in re.findall(_QUOTED, re.sub(r"(?m)^\s*#.*", "", text)) if START.search(own)]
    if not strings:
        return text
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] in "nrt" else escape[1], "\n".join(strings))


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = deque(_TOKEN.findall(text))
        self.edges: list[tuple[str, str, str]] = []
        self.latents: list[str] = []

    def group(self, depth: int = 0) -> list[str]:
        """Reads statements up to the closing brace, and returns their variables."""
        names = []
        while self._peek() != "}":
            names += self._statement(depth)
        self._tokens.popleft()
        return names

    def _statement(self, depth: int) -> list[str]:
        """A setting such as bb="0,0,1,1"; a variable with its attributes; or a chain of edges."""
        ends = self._variables(depth)
        if self._peek() == "=":
            self._tokens.popleft()
            self._take()
            return []
        if self._attributes() & _LATENT:
            self.latents += ends
        names = list(ends)
        while self._peek() in _RELATIONS:
            arrow = self._take()
            starts, ends = ends, self._variables(depth)
            tails, heads = (ends, starts) if arrow == "<-" else (starts, ends)
            self.edges += [(tail, head, _RELATIONS[arrow]) for tail in tails for head in heads]
            self._attributes()  # of the edge
            names += ends
        return names

    def _variables(self, depth: int) -> list[str]:
        token = self._take()
        if token == "{" and depth < _DEEPEST_GROUP:
            return self.group(depth + 1)
        if re.fullmatch(_QUOTED, token):
            return [re.sub(r"\\(.)", r"\1", token[1:-1])]
        if not re.fullmatch(r"[\w.]+", token):
            raise InputError(
                f"the dagitty text has {token[:40]!r} where a variable should be. Put a name that has other marks than "
                "letters, digits, _ and . in double quotes, and join names by ->, <-, <-> or --."
            )
        return [token]

    def _attributes(self) -> set[str]:
        if not (self._peek().startswith("[") and self._peek().endswith("]")):
            return set()
        return set(re.findall(r"\w+", re.sub(rf"=\s*({_QUOTED}|[\w.-]+)", "", self._take()).lower()))

    def _peek(self) -> str:
        if not self._tokens:
            raise InputError("the dagitty text ends before its closing brace. Copy all of it.")
        return self._tokens[0]

    def _take(self) -> str:
        self._peek()
        return self._tokens.popleft()
