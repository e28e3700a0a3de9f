"""Whose each method is, and what it maximises."""

from .._calls import Call
from .._learners import SCORES
from .._methods import BUILT_IN, STUDYS_SCORE, USERS
from .document import Table, frame_of
from .runs import Runs

_NOTE = "bnlearn's own default is BIC: ask for it as tabu(score=bic), or for every method with --score bic."


def methods_table(runs: Runs) -> Table:
    rows = []
    for name in runs.methods:
        definition = runs.settings["definitions"].get(name, name)  # formats 1 and 2 have only the names
        call = Call(name, {}) if name not in runs.settings["definitions"] else Call.parse(definition or "")
        method = BUILT_IN.get(call.name, USERS)
        score = _chosen_score(runs, call) if method.score == STUDYS_SCORE else method.score
        if "lambda_bic" in score:
            score = score.format(lambda_bic=call.parameters.get("lambda_bic", 2))
        rows.append({"method": name, "origin": method.origin, "score": score, "definition": definition})
    frame = frame_of(rows, "method origin score definition")
    if frame["definition"].fillna(frame["method"]).equals(frame["method"]):
        frame = frame.drop(columns="definition")
    uses_bdeu = (frame["origin"].eq("bnlearn") & frame["score"].str.startswith("BDeu")).any()
    return Table("methods", "The methods and their scores", frame, _NOTE if uses_bdeu else "")


def _chosen_score(runs: Runs, call: Call) -> str:
    parameters = call.parameters
    if "scoring_method" in parameters:
        return str(parameters["scoring_method"] or "BIC")
    score = parameters.get("score", runs.settings["score"])
    if score not in tuple(SCORES):
        return str(score or "BIC")
    has_only_categories = runs.ok.groupby("network")["bdeu"].count() > 0  # by network
    if score == "bic" or (len(has_only_categories) and not has_only_categories.any()):
        return "BIC"
    size = parameters.get("iss", parameters.get("equivalent_sample_size", 10))
    bdeu = f"BDeu, with an equivalent sample size of {size}"
    return bdeu if has_only_categories.all() else f"{bdeu}; BIC where there are measurements"
