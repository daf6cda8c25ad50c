"""Finding a port, saying where the page is, and serving it until Ctrl-C."""

import errno
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn

from askless.data.sheet import Sheet
from askless.errors import InputError
from askless.labeler import Labeler
from askless.web.app import create_app
from askless.web.door import Door

_USUAL_PORT = 8000


def serve(
    labeler: Labeler,
    sheet: Sheet,
    file: Path,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    open_browser: bool = True,
) -> None:
    """Serve the page for `labeler`, whose rows are `sheet`, read from `file`.

    Without a `port` it takes 8000 if that is free, and otherwise any free one, as 0 does. On a
    `host` other than loopback, only those who have the printed link are let in.
    """
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        address, port_taken = listener.getsockname()[:2]
        door = Door.at(host, address)
        link = door.link(port_taken)
        server = web_server(labeler, sheet, file, door)
        print(f"Answer at {link}")
        if door.secret:
            print("Anyone with this link can read the rows and answer. It is not encrypted.")
        print("Each answer is saved at once. Press Ctrl-C to stop.", flush=True)
        if open_browser:
            # With some browsers the call does not return until they close.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        server.run([listener])
    print("Stopping. Every answer is saved, and the same command carries on.", flush=True)


def web_server(labeler: Labeler, sheet: Sheet, file: Path, door: Door) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(labeler, sheet, file, door),
        log_config=None,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(InputError):
            return _listen(host, _USUAL_PORT)
        port = 0
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(_why_not(error, host, port)) from None
    # Otherwise a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _why_not(error: OSError, host: str, port: int) -> str:
    cure = "Choose another with --port, or leave --port out to take any free one."
    if error.errno == errno.EADDRINUSE:
        return f"Port {port} is in use by another program, perhaps another askless. {cure}"
    if error.errno == errno.EACCES:
        return f"You may not use port {port}. {cure}"
    return f"{host!r} is not an address of this computer. Correct --host, or leave it out."
