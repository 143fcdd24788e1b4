"""The review over HTTP: on loopback only, and only for whoever has the address, which holds a token."""

import hmac
import html
import os
import secrets
import sys
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from threading import Thread
from typing import NamedTuple
from urllib.parse import parse_qsl

from pydantic import ValidationError
from pydantic_core import to_json

from bedside.core import shards
from bedside.core.errors import BedsideError
from bedside.core.failures import describe
from bedside.core.files import write_text
from bedside.core.workspace import Workspace
from bedside.review.changes import Change
from bedside.review.pictures import picture_of
from bedside.review.queues import Query
from bedside.review.session import Session

_HOSTS = ("127.0.0.1", "localhost")
_MAX_BODY_BYTES = 1 << 16
_PAGE_FILES = {
    "": ("page.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class _Reply(NamedTuple):
    body: bytes
    content_type: str
    status: HTTPStatus = HTTPStatus.OK


class ReviewServer(ThreadingHTTPServer):
    """The token is the first part of every path. A cookie would be sent to every other port of this machine too."""

    request_queue_size = 64

    def __init__(self, session: Session, start: Query, port: int = 0) -> None:
        try:
            super().__init__((_HOSTS[0], port), _Handler)
        except OSError as error:
            raise BedsideError(f"Port {port} cannot be used ({error.strerror}). Give another with --port.") from None
        self.session, self.start, self.token = session, start, secrets.token_urlsafe(24)

    @property
    def address(self) -> str:
        return f"http://{_HOSTS[0]}:{self.server_port}/{self.token}/"

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser hangs up on pictures that it has scrolled past."""
        if isinstance(error := sys.exception(), Exception) and not isinstance(error, ConnectionError):
            print(f"Error: {describe(error)}", file=sys.stderr)


@contextmanager
def opened_in_browser(workspace: Workspace, address: str) -> Iterator[None]:
    """Anyone can read a program's arguments, so the browser is given a private file that leads on to the address."""
    # Without a display, a text browser would take over the terminal.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        yield
        return
    file = workspace.private / f"review-{os.getpid()}.html"
    write_text(file, f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">\n', owner_only=True)
    try:
        Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
        yield
    finally:
        file.unlink(missing_ok=True)


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 60

    def do_GET(self) -> None:
        reply = self._reply()
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """A request's line holds the token."""

    def _reply(self) -> _Reply:
        path, _, parameters = self.path.partition("?")
        token, slash, route = path.removeprefix("/").partition("/")
        if not (self._is_from_the_page() and slash and hmac.compare_digest(token.encode(), self.server.token.encode())):
            return _error("Open the address that `bedside review` printed.", HTTPStatus.FORBIDDEN)
        try:
            return (self._post if self.command == "POST" else self._get)(route, dict(parse_qsl(parameters)))
        except BedsideError as error:
            return _error(str(error), HTTPStatus.CONFLICT)
        except ValidationError:
            return _error("The request is not one that the page makes. Reload the page.", HTTPStatus.BAD_REQUEST)
        except Exception as error:
            return _error(describe(error), HTTPStatus.INTERNAL_SERVER_ERROR)

    def _is_from_the_page(self) -> bool:
        """Another site can point its own name at this machine, or have the browser post here."""
        host, origin = self.headers["Host"], self.headers["Origin"]
        is_ours = host in [f"{name}:{self.server.server_port}" for name in _HOSTS]
        return is_ours and (origin == f"http://{host}" or (origin is None and self.command == "GET"))

    def _get(self, route: str, given: Mapping[str, str]) -> _Reply:
        session = self.server.session
        match route.split("/"):
            case [name] if name in _PAGE_FILES:
                file, content_type = _PAGE_FILES[name]
                return _Reply(files("bedside.review").joinpath(file).read_bytes(), f"{content_type}; charset=utf-8")
            case ["start"]:
                return _json({"scopes": list(session.contents().scopes), "start": self.server.start})
            case ["listing"]:
                return _json(session.listing(Query.model_validate(given)))
            case ["progress"]:
                return _json(session.ranking(Query.model_validate(given).scope).progress)
            case ["cards"]:
                return _json(session.cards(Query.model_validate(given), given.get("samples", "").split(",")))
            case ["picture", sample, which]:
                encoded = picture_of(session.scope(given.get("scope", "")), sample, which)
                return _Reply(encoded, "image/png" if shards.suffix(encoded) == "png" else "image/jpeg")
        return _error("There is no such page.", HTTPStatus.NOT_FOUND)

    def _post(self, route: str, given: Mapping[str, str]) -> _Reply:
        session, length = self.server.session, self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
            return _error("The request is too large.", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        body = self.rfile.read(int(length))
        match route:
            case "change":
                return _json(session.change(Query.model_validate(given), Change.model_validate_json(body)))
            case "undo":
                return _json(session.undo(given.get("change", "")))
            case "rank":
                return _json(session.ranking(Query.model_validate(given).scope, again=True).progress)
        return _error("There is no such page.", HTTPStatus.NOT_FOUND)


def _json(value: object, status: HTTPStatus = HTTPStatus.OK) -> _Reply:
    return _Reply(to_json(value), "application/json", status)


def _error(message: str, status: HTTPStatus) -> _Reply:
    return _json({"error": message}, status)
