"""Pushes the room to browsers. A slow one skips pictures, and holds up nobody."""

import asyncio
import time
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from .access import Role, Tokens
from .views import Operator, encoded

MOST_BROWSERS = 300
TICK_S = 0.125
_TOKEN_WITHIN_S = 5.0
_UNKNOWN_TOKEN, _FULL = 4401, 1013


class Feed:
    def __init__(self, views: dict[Role, Operator], tokens: Tokens) -> None:
        self._views, self._tokens = views, tokens
        self._made: dict[Role, tuple[int, dict[str, str]]] = {}
        self._browsers = 0

    async def serve(self, socket: WebSocket) -> None:
        """The browser's one message is its token, which would be logged and remembered if it stood in the address."""
        await socket.accept()
        with suppress(WebSocketDisconnect, TimeoutError):
            first = await asyncio.wait_for(socket.receive(), _TOKEN_WITHIN_S)
            role = self._tokens.role_of(first.get("text") or "")
            if role == "instructor" or (role and self._browsers < MOST_BROWSERS):
                self._browsers += 1
                try:
                    await self._push(socket, role)
                finally:
                    self._browsers -= 1
            elif first["type"] != "websocket.disconnect":
                await socket.close(_FULL if role else _UNKNOWN_TOKEN)

    async def _push(self, socket: WebSocket, role: Role) -> None:
        view = self._views[role]
        await socket.send_text(encoded({"setting": view.setting()}))
        sent: dict[str, str] = {}
        cursors = dict.fromkeys(view.trends, 0)
        while True:
            news = {topic: text for topic, text in self._topics(role).items() if sent.get(topic) != text}
            sent |= news
            for name, trend in view.trends.items():
                points, cursor = trend.since(cursors[name])
                if cursor != cursors[name]:
                    news[name], cursors[name] = points, cursor
            # Sent even if empty, as a page that hears nothing takes the connection for lost.
            await socket.send_text("{" + ",".join(f'"{topic}":{text}' for topic, text in news.items()) + "}")
            await asyncio.sleep(TICK_S - time.monotonic() % TICK_S)

    def _topics(self, role: Role) -> dict[str, str]:
        """Made once a tick for all browsers."""
        tick = round(time.monotonic() / TICK_S)
        if role not in self._made or self._made[role][0] != tick:
            self._made[role] = tick, self._views[role].topics()
        return self._made[role][1]
