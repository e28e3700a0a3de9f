"""What `superstructure explore` shows of a run's folder: its page, and the stored model's answers to that page."""

import math
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal

import joblib
import msgspec

from .._core.notices import InputError, Notice, collecting_notices
from .._core.text import distinct_texts, printable
from .._network.fitted import FittedNetwork
from .._network.graphs.marked import CAUSE_OR_CONFOUNDED
from .._network.graphs.sources import as_network
from .._report.comparisons import state_text
from .._report.explorer.view import Explorer, View, digest_of, view_in, view_of
from .._report.templates import rendered

_MOST_THREADS = 4  # each may hold some hundred megabytes of draws
_Place = Annotated[int, msgspec.Meta(ge=0)]


class _Condition(msgspec.Struct):
    variable: _Place
    role: Literal["given", "do"]
    value: float  # a number, or a state's place
    status: _Place = 0  # of a time to an event: the place of its label


class _Request(msgspec.Struct):
    targets: list[_Place]
    conditions: list[_Condition]


class Exploration:
    """The folder is read once, so the page and the answers are of the same run."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._model = FittedNetwork.load(folder)
        self._seed = seed
        report = folder / "report.html"
        self.report = report.read_bytes() if report.is_file() else None
        view = self._view()
        view["variables"] = self._variables(view)
        self.page = rendered(
            "explorer/page.html.jinja",
            explorer=Explorer.of(view),
            name=folder.resolve().name,
            has_report=self.report is not None,
            has_lags=any(edge["lag"] for edge in view["edges"]),
            is_live=True,
        )

    def _view(self) -> View:
        """The report's, unless it has none or is of another model. A model may have copies that a report lacks."""
        network = as_network(self._model)
        is_learned = self._model._parameters.tiers is not None  # then an arrow is no proof of cause
        arrows = [edge.pair for edge in network.edges if edge.is_directed and edge.tail not in network.hidden]
        of_model = view_of(network, {arc: {"relation": CAUSE_OR_CONFOUNDED} for arc in arrows if is_learned})
        view = view_in((self.report or b"").decode(errors="replace"))
        if view is None or view.get("model") != digest_of(self._model):
            return of_model
        names = {node["name"] for node in view["nodes"]}
        view["nodes"] += [node for node in of_model["nodes"] if node["name"] not in names and not node["isHidden"]]
        return view

    def _variables(self, view: View) -> list[dict[str, Any]]:
        """Those of the model that a user can ask about or set, each with the place of its node."""
        places = {node["name"]: place for place, node in enumerate(view["nodes"])}
        columns = self._model._columns
        texts = distinct_texts(column.name for column in columns if not column.is_past)
        variables = []
        for v, column in enumerate(columns):
            if column.is_context or texts[column.source] not in places:
                continue
            name = texts[column.source]
            variable: dict[str, Any] = {"number": v, "node": places[name], "lag": column.lag}
            variable["name"] = f"{name} ({column.lag} earlier)" if column.lag else name
            if column.follow_up:
                variable["statuses"] = list(map(printable, column.follow_up.status.labels))
                variable["range"] = [0, column.follow_up.end]
            elif not column.is_quantity:
                variable["states"] = [printable(state_text(column, code)) for code in range(column.n_states)]
            elif column.span is not None:
                variable["range"] = [column.span.least, column.span.greatest]
            variables.append(variable)
        return variables

    def reply(self, body: bytes) -> dict[str, Any]:
        """To a request of the page. Raises InputError if it is none."""
        try:
            request = msgspec.json.decode(body, type=_Request)
            targets = [self._model._schema.names[v] for v in request.targets]
            conditions = {role: self._conditions(request, role) for role in ("given", "do")}
        except (msgspec.DecodeError, LookupError) as error:
            raise InputError(f"The request is not one of this page's ({error}).") from None
        with ThreadPoolExecutor(min(_MOST_THREADS, joblib.cpu_count())) as pool:
            answered = list(pool.map(lambda target: self._answer(target, **conditions), targets))
        notices = dict.fromkeys(str(notice) for _, own in answered for notice in own)
        return {"answers": [answer for answer, _ in answered], "notices": list(notices)}

    def _conditions(self, request: _Request, role: str) -> dict[Hashable, Any]:
        values = {}
        for condition in (own for own in request.conditions if own.role == role):
            column = self._model._columns[condition.variable]
            states = dict(enumerate(column.states))
            values[column.name] = condition.value if column.is_quantity else states[condition.value]  # type: ignore[index]
            if column.follow_up:
                values[column.follow_up.event] = column.follow_up.status.labels[condition.status]
        return values

    def _answer(self, target: Hashable, given: dict, do: dict) -> tuple[dict[str, Any], list[Notice]]:
        with collecting_notices(silently=True) as notices:
            try:
                answer = self._model.query(target, given, do, random_state=self._seed)
            except InputError as error:
                return {"refusal": str(error)}, []
        figures = [(printable(label), value if math.isfinite(value) else None) for label, value in answer.items()]
        return {"figures": figures, "error": answer.attrs["standard_error"]}, notices
