"""Listening on the loopback address."""

import logging
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

import evidence_core as ec
from evidence_workbench.application import create_application
from evidence_workbench.guards import LOOPBACK, guarded
from evidence_workbench.uploads import MAX_UPLOAD_BYTES
from evidence_workbench.workspace import Workspace


class Server:
    """The workbench on a folder. It listens at `address` at once, and answers while `run` runs.

    Where `laboratory` is the path of the settings, every answer follows that file as it stands.
    """

    def __init__(
        self,
        folder: ec.PathLike,
        laboratory: ec.Laboratory | ec.PathLike | None = None,
        *,
        port: int = 0,
    ) -> None:
        self._workspace = Workspace.of(folder, laboratory)
        try:
            listener = socket.create_server((LOOPBACK, port))
        except OSError:
            raise ec.InputError(
                f"port {port} is in use, or not open to this user; "
                "name another, or leave --port out to take a free one"
            ) from None
        port, token, once = listener.getsockname()[1], secrets.token_hex(16), secrets.token_hex(16)
        self.address, self.address_for_once = (
            f"http://{LOOPBACK}:{port}/{secret}/" for secret in (token, once)
        )
        self._sockets: dict[int, Any] = {}
        # It would print a warning whenever a request waits for a thread.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server: Any = create_server(
            guarded(create_application(self._workspace), port, token, once),
            self._sockets,
            sockets=[listener],
            threads=8,
            max_request_body_size=MAX_UPLOAD_BYTES,
            ident="evidence",
        )
        self._closed = threading.Event()

    def run(self) -> None:
        """Answer requests until `close` is called or the process is interrupted."""
        try:
            while not self._closed.is_set():
                wasyncore.loop(timeout=0.2, map=self._sockets, count=1)
        finally:
            self._workspace.jobs.cancel_all()
            self._server.task_dispatcher.shutdown(timeout=2)
            wasyncore.close_all(self._sockets)

    def close(self) -> None:
        """Make `run` return. Any thread may call it."""
        self._closed.set()


def serve(
    folder: ec.PathLike = ".",
    laboratory: ec.Laboratory | ec.PathLike | None = None,
    *,
    port: int = 0,
    browser: bool = True,
    ready: Callable[[str], object] = lambda address: print(address, flush=True),
) -> None:
    """Serve a folder of cases until interrupted. `ready` gets the address, with its token."""
    server = Server(folder, laboratory, port=port)
    ready(server.address)
    if browser:
        # Some browsers do not return until they are closed.
        address = server.address_for_once
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.run()
