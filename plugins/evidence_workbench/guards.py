"""What every request must pass before any page sees it, and what every answer carries.

The token starts each path. It is no cookie, since a browser sends those to every port of a host.
"""

import hmac
import threading
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Response

LOOPBACK = "127.0.0.1"

_OF_A_PAGE = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
#: A report carries its own styles, and is shown in a frame that can do nothing else.
POLICY_OF_A_DOCUMENT = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'self'; sandbox"
)
_HEADERS = {
    "Content-Security-Policy": _OF_A_PAGE,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guarded(application: WSGIApplication, port: int, token: str, once: str) -> WSGIApplication:
    """The application beneath /token/, for this computer's own pages alone.

    The first request for /once/ is led there. A browser is started with that path, since other
    users of a computer can see the words that a program was started with.
    """
    unused = threading.Lock()
    # A browser leaves the usual port out.
    hosts = [name + (f":{port}" if port != 80 else "") for name in (LOOPBACK, "localhost")]

    def refusal(environ: WSGIEnvironment, given: str) -> Response | None:
        if (host := environ.get("HTTP_HOST")) not in hosts:
            return _refused("The workbench answers only at the address that it printed.")
        if environ.get("HTTP_ORIGIN", f"http://{host}") != f"http://{host}":
            return _refused("The workbench answers only its own pages.")
        if _is_secret(given, once) and unused.acquire(blocking=False):
            return Response(status=303, headers={"Location": f"/{token}/"})
        if not _is_secret(given, token):
            return _refused("Open the whole address that the workbench printed at its last start.")
        return None

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def with_headers(status: str, headers: list[tuple[str, str]], failure: Any = None) -> Any:
            return start_response(status, list((_HEADERS | dict(headers)).items()), failure)

        given, _, path = environ["PATH_INFO"].removeprefix("/").partition("/")
        if response := refusal(environ, given):
            return response(environ, with_headers)
        return application(
            {**environ, "SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{path}"}, with_headers
        )

    return answer


def _is_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode("latin_1"), secret.encode())


def _refused(cause: str) -> Response:
    return Response(cause, 403, mimetype="text/plain")
