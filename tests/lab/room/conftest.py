import json
import threading
from contextlib import contextmanager

import httpx
import pytest
from peers import ANY_PORT, wait_until
from websockets.sync.client import connect

from tanklab.lab.media import Calls
from tanklab.lab.room.access import Tokens
from tanklab.lab.room.serving import served
from tanklab.lab.room.session import Session, idle_drill
from tanklab.lab.room.views import Room
from tanklab.lab.site import MockSite


class Served:
    """A room on a lab without Modbus sockets, which runs far faster than the live one."""

    def __init__(self, room, tokens, address):
        self.room, self.session, self.tokens, self.address = room, room.session, tokens, address
        self.url = f"http://{address}"
        self.operator, self.instructor, self.stranger = map(self.client, (tokens.operator, tokens.instructor, None))

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=False, timeout=30)

    def order(self, path, **body):
        reply = self.instructor.post(f"/api/{path}", json=body)
        assert reply.status_code == 200, reply.text

    def refusal(self, path, **body):
        return self.instructor.post(f"/api/{path}", json=body).json()["error"]

    @contextmanager
    def feed(self, token, **options):
        with connect(f"ws://{self.address}/feed", proxy=None, max_size=None, **options) as socket:
            socket.send(token)
            yield (json.loads(message) for message in socket)

    def value(self, name):
        return self.session.board.picture["values"][name]

    def wait(self, seconds):
        until = self.session.now + seconds
        wait_until(lambda: self.session.now >= until)


@pytest.fixture
def room(workspace, model, tmp_path):
    site = MockSite(workspace, idle_drill(workspace), 3, Calls(workspace.lab), 100, steerable=True)
    site.block_scans = 1
    room, tokens, stop = (
        Room(Session(workspace, model, site, tmp_path / "runs"), lambda: True),
        Tokens(),
        threading.Event(),
    )
    lab = threading.Thread(target=room.session.run, args=(stop,))
    lab.start()
    try:
        with served(room, tokens, ANY_PORT) as address:
            wait_until(lambda: room.session.now > 2)
            ready = Served(room, tokens, address)
            with ready.operator, ready.instructor, ready.stranger:
                yield ready
    finally:
        stop.set()
        lab.join()
