"""The server of `superstructure explore`. It has three addresses, and reads no file.

Other users of the machine can reach the loopback address too, and so can any page in the user's browser. So the path
holds a secret, and a request must name this very host and come from no other origin.
"""

import json
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, cast

from .._core.notices import InputError
from .explore import Exploration

_LOOPBACK = "127.0.0.1"
_MOST_REQUEST_BYTES = 2**20
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_HTML = "text/html; charset=utf-8"


class Server(ThreadingHTTPServer):
    def __init__(self, exploration: Exploration, port: int) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self.exploration = exploration
        self.secret = secrets.token_urlsafe(24)
        self.hosts = [f"{name}:{self.server_port}" for name in (_LOOPBACK, "localhost")]
        self.address = f"http://{self.hosts[0]}/{self.secret}/"


class _Handler(BaseHTTPRequestHandler):
    timeout = 60  # seconds that a client may take over its request

    @property
    def _server(self) -> Server:
        return cast(Server, self.server)

    def do_GET(self) -> None:
        exploration = self._server.exploration
        place = self._place()
        if place == "":
            self._send(HTTPStatus.OK, _HTML, exploration.page.encode())
        elif place == "report.html" and exploration.report is not None:
            # The file may come from anyone, so it gets an origin of its own.
            sandbox = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads; connect-src 'none'"}
            self._send(HTTPStatus.OK, _HTML, exploration.report, sandbox)
        else:
            self._refuse(place)

    def do_POST(self) -> None:
        place = self._place()
        length = self.headers.get("Content-Length", "")
        if place != "query":
            self._refuse(place)
        elif not (length.isascii() and length.isdigit() and len(length) < 10 and int(length) <= _MOST_REQUEST_BYTES):
            self._send_json(HTTPStatus.BAD_REQUEST, {"error": f"A request may have {_MOST_REQUEST_BYTES:,} bytes."})
        else:
            try:
                self._send_json(HTTPStatus.OK, self._server.exploration.reply(self.rfile.read(int(length))))
            except InputError as error:
                self._send_json(HTTPStatus.BAD_REQUEST, {"error": str(error)})

    def _place(self) -> str | None:
        """The path after the secret. None unless the request is the page's own."""
        host = self.headers.get("Host")
        secret, slash, place = self.path.removeprefix("/").partition("/")
        is_own = (
            host in self._server.hosts
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
            and secrets.compare_digest(f"{secret}{slash}".encode(), f"{self._server.secret}/".encode())
        )
        return place if is_own else None

    def _refuse(self, place: str | None) -> None:
        status = HTTPStatus.FORBIDDEN if place is None else HTTPStatus.NOT_FOUND
        self._send(status, "text/plain", b"Open the address that superstructure explore printed.\n")

    def _send_json(self, status: HTTPStatus, reply: dict[str, Any]) -> None:
        self._send(status, "application/json", json.dumps(reply, allow_nan=False).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in (
            _HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))} | (headers or {})
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing: a line for each click would only bury the address."""
