"""Who may talk to the server.

Any site open in the expert's browser can send requests to loopback, and can point a name of its
own there. So a request must be addressed to this computer, and come from the page itself.
"""

import ipaddress
import secrets
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Door:
    """The name by which the server goes and, beyond loopback, the secret that begins each path.

    A cookie would not do for the secret: browsers send it to every port of a host.
    """

    name: str = "127.0.0.1"
    secret: str = ""

    @classmethod
    def at(cls, host: str, address: str) -> Self:
        """Return the door for a server that was asked to use `host`, and is bound to `address`."""
        bound = ipaddress.ip_address(address)
        name = socket.gethostname() if bound.is_unspecified else host
        return cls(name.lower(), "" if bound.is_loopback else secrets.token_urlsafe(24))

    @property
    def root(self) -> str:
        return f"/{self.secret}" if self.secret else ""

    def link(self, port: int) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"http://{name}:{port}{self.root}/"

    def objection(self, path: str, headers: Mapping[str, str]) -> str | None:
        """Say why a request is refused, if it is."""
        host = headers.get("host", "")
        if not self._answers_to(host):
            return "askless does not answer to this name. Open the address that it printed."
        is_own_origin = headers.get("origin") in (None, f"http://{host}")
        if not is_own_origin or headers.get("sec-fetch-site") not in (None, "none", "same-origin"):
            return "Requests from other sites are refused. Paste the address into the address bar."
        root = f"{self.root}/".encode()
        if not secrets.compare_digest(path.encode()[: len(root)], root):
            return "This needs the whole secret link, which askless prints anew at each start."
        return None

    def guard(self, app: ASGIApp) -> ASGIApp:
        """Return `app` behind this door."""

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).update(_HEADERS)
                await send(message)

            objection = self.objection(scope["path"], Headers(scope=scope))
            respond = app if objection is None else JSONResponse({"error": objection}, 403)
            await respond({**scope, "root_path": self.root}, receive, send_with_headers)

        return guarded

    def _answers_to(self, host: str) -> bool:
        """Any port will do, since a tunnel may change it."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in (self.name, "localhost"):
                return True
            return ipaddress.ip_address(name).is_loopback or bool(self.secret)
        except ValueError:
            return False
