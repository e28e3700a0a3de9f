"""Whose each method is, and what it maximises."""

from typing import Any

from .._calls import Call
from .._methods.registry import BUILT_IN, STUDYS_SCORE, USERS, Method
from .document import Table, frame_of
from .runs import Runs

_NOTE = "bnlearn's own default is BIC: ask for it as tabu(score=bic), or for every method with --score bic."
_SIZES = ("iss", "equivalent_sample_size")
_OF_SCORES = (*_SIZES, "k", "gamma", "prior", "beta", "structure_prior", "lambda_bic", "iss.mu", "iss.w", "nu", "l")
_NOT_RECORDED = USERS._replace(origin="Not recorded", score="Not recorded")


def methods_table(runs: Runs) -> Table:
    definitions = runs.settings["definitions"]
    rows = []
    for name in runs.methods:
        if name in definitions:
            call = Call.parse(definitions[name] or "")
            method = BUILT_IN.get(call.name, USERS)
        else:  # formats 1 and 2 have only the names
            call = Call(name, {})
            method = BUILT_IN.get(name, USERS if ":" in name else _NOT_RECORDED)
        score = _score(runs, name, method, call.parameters) if call.name in BUILT_IN else method.score
        rows.append({"method": name, "origin": method.origin, "score": score, "definition": definitions.get(name)})
    frame = frame_of(rows, "method origin score definition")
    if all(definition in (name, None) for name, definition in definitions.items()):
        frame = frame.drop(columns="definition")
    uses_bdeu = (frame["origin"].eq("bnlearn") & frame["score"].str.startswith("BDeu")).any()
    return Table("methods", "The methods and their scores", frame, _NOTE if uses_bdeu else "")


def _score(runs: Runs, name: str, method: Method, parameters: dict[str, Any]) -> str:
    """Any parameter of the score is quoted as it was given."""
    asked = parameters.get("score", parameters.get("scoring_method", method.score))
    has_only_categories = runs.ok[runs.ok["method"] == name].groupby("network")["bdeu"].count() > 0  # by network
    is_studys = asked == STUDYS_SCORE
    if is_studys:
        never_categories = len(has_only_categories) and not has_only_categories.any()
        asked = "bic" if never_categories else runs.settings["score"]

    text = {None: "BIC", "bic": "BIC", "bdeu": "BDeu"}.get(asked, asked)
    if asked == "bdeu" and parameters.keys().isdisjoint(_SIZES):
        text += ", with an equivalent sample size of 10"
    if settings := [f"{key}={parameters[key]}" for key in _OF_SCORES if key in parameters]:
        text += f", with {' and '.join(settings)}"
    if is_studys and asked == "bdeu" and not has_only_categories.all():
        text += "; BIC where there are measurements"
    return text
