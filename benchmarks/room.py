"""The control room: its first picture, an alarm's way to the screen, a full class, and a whole day."""

import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from common import RIGS, TANKLAB, Figure, workspace_of
from playwright.sync_api import sync_playwright
from pymodbus.client import ModbusTcpClient
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tanklab.attacker.drill import Drill
from tanklab.core.runs import Run
from tanklab.core.schema import Endpoint
from tanklab.lab.commissioning import commissioned_model
from tanklab.lab.media import Calls
from tanklab.lab.room.access import Tokens
from tanklab.lab.room.serving import served
from tanklab.lab.room.session import Session, idle_drill
from tanklab.lab.room.views import Room
from tanklab.lab.site import MockSite

CLASS = 30
# Real pages; the rest of the class are clients of the same feed, as two cores cannot draw 30.
PAGES = 2
ALARMS = 10
ZONE_1_SEQUENCE = 4
MEGABYTE = 1e6


@contextmanager
def up(folder: str) -> Iterator[tuple[str, str, int]]:
    """The instructor's and the operator's address, and the port of node 1."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([TANKLAB, "up", "--port", "0"], cwd=folder, **pipes) as process:
        try:
            urls = [process.stdout.readline().split()[1] for _ in range(2)]
            listening = next(line for line in process.stderr if "Listening" in line)
            yield *urls, int(listening.partition("node 1 at 127.0.0.1:")[2].partition(",")[0])
        finally:
            process.terminate()


@contextmanager
def listening(address: str, token: str) -> Iterator[None]:
    with connect(f"ws://{address}/feed", proxy=None, max_size=None) as socket:

        def drain() -> None:
            with suppress(ConnectionClosed):
                for _ in socket:
                    pass

        socket.send(token)
        threading.Thread(target=drain, daemon=True).start()
        yield


def scan_periods(port: int, seconds: float) -> np.ndarray:
    """In ms, between changes of the node's counter, polled every 2 ms."""
    changes, last, until = [], None, time.monotonic() + seconds
    with ModbusTcpClient("127.0.0.1", port=port) as node:
        while (now := time.monotonic()) < until:
            if (count := node.read_input_registers(ZONE_1_SEQUENCE).registers[0]) != last:
                changes.append(now)
                last = count
            time.sleep(0.002)
    return 1000 * np.diff(changes[1:])


def alarm_delays(url: str, page, folder: Path) -> list[float]:
    """From the order for an attack to its alarm on the screen, less the time that its run gives for detecting it."""
    base, token = url.split("#")
    headers, delays = {"Authorization": f"Bearer {token}"}, []
    with httpx.Client(base_url=f"{base}api/instructor", headers=headers, trust_env=False) as lab:
        for number in range(1, ALARMS + 1):
            began = time.time()
            drill = {"duration": 60, "attack": [{"kind": "bias", "signal": "T1", "value": 5}]}
            lab.post("/compose", json=drill).raise_for_status()
            shown = page.wait_for_function("() => document.querySelector('#alarms .standing') && Date.now()")
            lab.post("/abort").raise_for_status()
            raised = Run(folder / "runs" / f"composed-{number:03d}").journal("alerts")[0]
            delays.append(shown.json_value() / 1000 - began - raised["time_s"])
            lab.post("/speed", json={"times": 20})
            page.wait_for_selector("#alarms .standing", state="detached", timeout=300_000)
            lab.post("/speed", json={"times": 1})
            time.sleep(1)
    return delays


def a_day() -> tuple[float, float]:
    """Megabytes after 2 and 24 hours, flat out, with a drill every half hour and both views open."""
    workspace, stop, tokens, sizes = workspace_of(RIGS[0]), threading.Event(), Tokens(), []
    site = MockSite(workspace, idle_drill(workspace), 1, Calls(workspace.lab))
    site.block_scans = 50
    drill = Drill(duration=300, attack=[{"kind": "bias", "signal": "L1", "value": 20, "start": 10, "end": 99}])
    with tempfile.TemporaryDirectory() as out, ExitStack() as stack:
        session = Session(workspace, commissioned_model(workspace), site, Path(out))
        address = stack.enter_context(served(Room(session, lambda: True), tokens, Endpoint("127.0.0.1", 0)))
        for token in (tokens.operator, tokens.instructor):
            stack.enter_context(listening(str(address), token))
        lab = threading.Thread(target=session.run, args=(stop,))
        lab.start()
        for half_hours in range(1, 49):
            session.order(lambda: session.start("day", drill.aimed(workspace.lab, "benchmark")))
            while session.now < 1800 * half_hours or session.play:
                time.sleep(0.01)
            sizes.append(psutil.Process().memory_info().rss / MEGABYTE)
        stop.set()
        lab.join()
    return sizes[3], sizes[-1]


def measure() -> Iterator[Figure]:
    early, late = a_day()
    what = "Control room: memory over a simulated day with 48 drills"
    yield Figure(what, "flat", f"{early:.0f} MB at 2 h, {late:.0f} MB at 24 h", late < 1.05 * early)

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright, ExitStack() as stack:
        subprocess.run([TANKLAB, "fit", "--out", "unused.json"], cwd=folder, capture_output=True, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pages = [browser.new_page() for _ in range(PAGES)]
        began = time.monotonic()
        instructor, operator, node = stack.enter_context(up(folder))
        pages[0].goto(operator)
        pages[0].wait_for_function(
            "() => /[1-9]/.test(document.querySelector('[data-readout=L1] .value')?.textContent)"
        )
        first = time.monotonic() - began
        yield Figure(
            "Control room: from `tanklab up` to the first live picture", "under 5 s", f"{first:.1f} s", first < 5
        )

        alone = scan_periods(node, 30)
        for page in pages[1:]:
            page.goto(instructor)
        for _ in range(CLASS - PAGES):
            stack.enter_context(listening(operator.split("/")[2], operator.split("#")[1]))
        full = scan_periods(node, 60)
        late_ms = [np.percentile(np.abs(periods - 100), 99) for periods in (alone, full)]
        measured = f"mean {full.mean():.1f} ms; p99 off by {late_ms[1]:.0f} ms ({late_ms[0]:.0f} ms with one)"
        yield Figure(f"Control room: the scan with {CLASS} viewers", "undisturbed", measured, full.max() < 200)

        delays = alarm_delays(instructor, pages[0], Path(folder))
        measured = f"median {np.median(delays):.2f} s, worst {max(delays):.2f} s"
        yield Figure(
            f"Control room: from an alarm to the screen, with {CLASS} viewers",
            "under 0.5 s",
            measured,
            max(delays) < 0.5,
        )
