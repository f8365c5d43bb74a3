"""What `tanklab node` and `tanklab doctor --zone` do. On a Pi, nothing here loads numpy."""

import sys
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

from ..core.calibration import CALIBRATION_FILE, Calibration, load_calibration
from ..core.description import Lab
from ..core.floor import FLOOR
from ..core.interrupts import until_interrupted
from ..core.network import ServerLoop
from ..core.schedule import run_apart, together
from ..core.schema import Endpoint
from ..node.inspection import Check, zone_checks
from ..node.pi import Pi
from ..node.pins import claim_low, output_pins
from ..node.service import check_zones, run_nodes, serve_node


def _notice(words: str) -> None:
    print(words, file=sys.stderr, flush=True)


def on_ports(lab: Lab, first_port: int | None) -> Lab:
    if first_port is None:
        return lab
    moved = {
        n: zone.model_copy(update={"node": Endpoint(zone.node.host, first_port + n - 1)})
        for n, zone in lab.zones.items()
    }
    return lab.model_copy(update={"zones": moved})


def serve_on_pi(lab: Lab, lab_file: Path | None, zones: Sequence[int]) -> None:
    check_zones(lab, zones)
    pi = Pi()
    pi.require_everything()
    calibration = load_calibration(lab_file.with_name(CALIBRATION_FILE), lab) if lab_file else Calibration()
    # Any of these would otherwise end or freeze the process with its pins still driven.
    with until_interrupted("SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGPWR") as stop:
        run_nodes(lab, zones, pi, calibration, stop, _notice)


def switch_off(lab: Lab, zones: Sequence[int]) -> None:
    check_zones(lab, zones)
    gpio = Pi().gpio
    claim_low(gpio, [pin for zone in zones for pin in (*output_pins(lab, zone), lab.hardware(zone).watchdog_pin)])


def pi_checks(lab: Lab, zones: Sequence[int]) -> Iterator[Check]:
    check_zones(lab, zones)
    pi = Pi()
    yield "board", lambda: pi.model
    yield "GPIO library", lambda: f"{pi.gpio_library}, as {pi.gpio.__name__}"
    yield "I2C", lambda: type(pi.i2c).__name__ + " bus is open"
    # The rest would only repeat these failures.
    if {"model", "gpio", "i2c"} <= vars(pi).keys():
        for zone in zones:
            yield from zone_checks(lab, zone, pi)


def emulated_checks(lab: Lab, lab_file: Path | None, zones: Sequence[int]) -> Iterator[Check]:
    from random import Random

    from ..plant import plant_for
    from ..plant.panel import Panel

    check_zones(lab, zones)
    panel = Panel(lab, plant_for(lab, lab_file)(lab.timing.scan, lab.mock.rig_seed, None, {}), Random(1))
    panel.step()
    for zone in zones:
        yield from zone_checks(lab, zone, panel.board(zone))


def serve_mock(lab: Lab, lab_file: Path | None, seed: int) -> None:
    import numpy as np

    from ..attacker.drill import Drill
    from ..plant import plant_for
    from .rig import MockRig

    rig = MockRig(lab, plant_for(lab, lab_file), Drill(duration=1), np.random.default_rng(seed), True, Calibration())
    with until_interrupted() as stop, ServerLoop() as loop:
        for zone, node in rig.nodes.items():
            _notice(f"Serving zone {zone} at {serve_node(loop, zone, lab.zones[zone], node)}, on the emulated rig.")
        if lab.floor and rig.floor_node:
            _notice(f"Serving the floor at {serve_node(loop, FLOOR, lab.floor, rig.floor_node)}, on the emulated rig.")
        try:
            run_apart([together(rig.tasks)], inf, stop)
        finally:
            rig.close()
