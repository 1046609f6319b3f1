"""A web server for one person at this machine. It takes no request from another site."""

import json
import secrets
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json

_MOST_BYTES = 2**20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class LoopbackServer(ThreadingHTTPServer):
    """Serves files and takes actions, all under an address that holds a random token.

    `file` gives the type and the content at a path, or None. `act` takes a path and a JSON object, and is
    called for one request at a time.
    """

    def __init__(
        self, port: int, file: Callable[[str], tuple[str, bytes] | None], act: Callable[[str, Json], Json]
    ) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UserError(f"port {port} cannot be used: {error.strerror}. Choose another.") from None
        self.file, self.act, self.lock = file, act, threading.Lock()
        self.token = secrets.token_urlsafe(16)
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]
        self.url = f"http://{self.hosts[0]}/{self.token}/"
        self.is_over = False  # set by `act`, to stop the server once it has replied


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackServer

    def _own_path(self) -> str | None:
        """The path after the token, or None once the request has been refused.

        Another site can point its own name at this machine, which Host shows. It can also send a request
        to this address, which Origin shows. The token keeps out the machine's other users.
        """
        host, origin = self.headers["Host"], self.headers["Origin"]
        token, _, path = self.path.partition("?")[0].removeprefix("/").partition("/")
        has_token = secrets.compare_digest(token.encode(), self.server.token.encode())
        if has_token and host in self.server.hosts and origin in (None, f"http://{host}"):
            return path
        self._send(HTTPStatus.FORBIDDEN, "text/plain", b"Open the address that onrecord printed.")
        return None

    def do_GET(self) -> None:
        if (path := self._own_path()) is not None:
            found = self.server.file(path)
            self._send(HTTPStatus.OK if found else HTTPStatus.NOT_FOUND, *(found or ("text/plain", b"")))

    def do_POST(self) -> None:
        if (path := self._own_path()) is None:
            return
        try:
            size = int(self.headers.get("Content-Length", 0))
            given = json.loads(self.rfile.read(size if 0 <= size <= _MOST_BYTES else 0))
            with self.server.lock:
                reply = self.server.act(path, given)
        except (ValueError, TypeError, KeyError):
            self._send(HTTPStatus.BAD_REQUEST, "text/plain", b"This request is not one that the page makes.")
            return
        self._send(HTTPStatus.OK, "application/json", json.dumps(reply).encode())
        if self.server.is_over:
            self.server.shutdown()

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": kind, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since each path holds the token."""
