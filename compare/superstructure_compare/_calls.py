"""Names with parameters, such as tabu(score=bic, maxp=3). Their values are read as literals, and never run."""

import ast
import math
import re
from typing import Any, NamedTuple

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": math.inf}
_QUOTED = r""" "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' """
_PIECE = re.compile(
    rf"""(?<=[=(\[{{,:\s]) (?:{_QUOTED})  # quoted text, but only where a value can start: o'brien.bif has none
    | .  # or else one character""",
    re.VERBOSE | re.DOTALL,
)


class Call(NamedTuple):
    name: str
    parameters: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> "Call":
        """The parameters are in the last brackets, so that a file's name may have some too."""
        text = text.strip()
        opening = _last_opening(text)
        if opening is None:
            return cls(text, {})
        parameters = {}
        for item in split_list(text[opening + 1 : -1]):
            key, _, value = map(str.strip, item.partition("="))
            if not re.fullmatch(r"[^\W\d][\w.]*", key) or not value or key in parameters:
                raise ValueError(f"In {text}, give each parameter once, as name=value, unlike {item!r}.")
            parameters[key] = _literal(value, text)
        return cls(text[:opening].rstrip(), parameters)


def split_list(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes. Empty items are dropped."""
    items = [""]
    depth = 0
    for piece in _PIECE.findall(text):
        if piece in ("(", "[", "{"):
            depth += 1
        elif piece in (")", "]", "}"):
            depth -= 1
        if piece == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += piece
    return [item.strip() for item in items if item.strip()]


def _last_opening(text: str) -> int | None:
    """The place of the bracket that the last character closes."""
    openings = []
    for piece in _PIECE.finditer(text):
        if piece[0] == "(":
            openings.append(piece.start())
        elif piece[0] == ")" and openings:
            opening = openings.pop()
            if piece.end() == len(text):
                return opening
    return None


def _literal(value: str, whole: str) -> Any:
    """A bare word, such as bic-g, is text. So is each bare word in a list."""
    if value.lower() in _WORDS:
        return _WORDS[value.lower()]
    if re.fullmatch(r"[^\W\d][\w.+-]*", value):
        return value
    if value.startswith("[") and value.endswith("]"):
        return [_literal(item, whole) for item in split_list(value[1:-1])]
    try:
        return ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise ValueError(
            f"In {whole}, {value} is no literal. A value is a number, a word, quoted text, True, False, None, "
            "or a list of these."
        ) from None
