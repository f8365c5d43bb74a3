"""Who may ask: tokens, and the checks that keep other web sites out."""

import secrets
import socket
from dataclasses import dataclass, field
from typing import Literal

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

Role = Literal["operator", "instructor"]
LARGEST_REQUEST = 64_000
_HEADERS = {
    # Reports bring their own styles, and are shown in a frame that may do nothing else.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Tokens:
    # Students may have to type theirs.
    operator: str = field(default_factory=lambda: secrets.token_hex(6))
    instructor: str = field(default_factory=lambda: secrets.token_hex(16))

    def role_of(self, token: str) -> Role | None:
        given = token.encode(errors="replace")
        if secrets.compare_digest(given, self.instructor.encode()):
            return "instructor"
        return "operator" if secrets.compare_digest(given, self.operator.encode()) else None


class Gate:
    """Refuses a page of another origin, and a name that is not ours, as DNS rebinding would bring."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app = app
        own = socket.gethostname().lower()
        self._names = {"localhost", host.lower(), own, f"{own}.local"} - {"0.0.0.0"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if (refusal := self._refusal(scope)) is None:
            await self._app(scope, receive, send_guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await JSONResponse({"error": refusal[1]}, refusal[0])(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # The address on which the request came in is ours too, whichever of the computer's it is.
        if host.partition(":")[0] not in {*self._names, scope["server"][0]}:
            return 400, "this lab is not served under that name; use the address that tanklab up printed"
        if headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            return 403, "requests from other sites are refused"
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_REQUEST:
            return 413, f"a request must state its length, of {LARGEST_REQUEST:,} bytes at most"
        return None
