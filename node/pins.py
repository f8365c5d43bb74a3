"""A zone's GPIO pins, through the RPi.GPIO interface."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..core.description import Lab
from ..core.errors import LabError
from ..core.registers import RegisterMap, permit_of

DUTY_PERIOD_S = 2.0


@contextmanager
def _claiming(pin: int) -> Iterator[None]:
    try:
        yield
    # lgpio's own error derives from nothing narrower.
    except Exception as error:
        cause = str(error).strip("'.")
        if "busy" in cause.lower():
            cure = "another program holds it; stop that, for instance with sudo systemctl stop tanklab-node"
        else:
            cure = "RPi.GPIO fails on a Pi 5 and from kernel 6.6 on; use rpi-lgpio, and be in the group gpio"
        raise LabError(f"GPIO {pin} cannot be set up ({cause}): {cure}") from error


def output_pins(lab: Lab, zone: int) -> list[int]:
    pins = lab.hardware(zone).pins | {permit_of(name): each.pin for name, each in lab.permits.items()}
    return [pins[name] for name in RegisterMap(lab).zones[zone].outputs]


def claim_low(gpio: Any, pins: Sequence[int]) -> None:
    """Every pin that can be had goes low, even if another cannot."""
    refusals = []
    for pin in pins:
        try:
            with _claiming(pin):
                gpio.setwarnings(False)
                gpio.setmode(gpio.BCM)
                # Without `initial`, an output adopts whatever level the pin has.
                gpio.setup(pin, gpio.OUT, initial=gpio.LOW)
        except LabError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]


class Pulses:
    """Counts a flow meter's falling edges."""

    def __init__(self, gpio: Any, pin: int) -> None:
        self.count = 0
        with _claiming(pin):
            gpio.setup(pin, gpio.IN, pull_up_down=gpio.PUD_UP)
            # No bouncetime: rpi-lgpio would wait for a steady level, and lose pulses.
            gpio.add_event_detect(pin, gpio.FALLING, callback=self._edge)

    def _edge(self, _pin: int) -> None:
        self.count += 1


class OutputPins:
    """Claims a zone's outputs, low. Nothing but `tick` moves them on, so a scan that hangs stops the watchdog pin."""

    def __init__(self, lab: Lab, zone: int, gpio: Any) -> None:
        self._gpio = gpio
        self._pins = output_pins(lab, zone)
        self._watchdog = lab.hardware(zone).watchdog_pin
        self._period = max(1, round(DUTY_PERIOD_S / lab.timing.scan))
        self._scans = 0
        self._duties = [0.0] * len(self._pins)
        # Scans of on-time that rounding still owes each output, as of now and as of this period's start.
        self._owed = [0.0] * len(self._pins)
        self._carried = [0.0] * len(self._pins)
        claim_low(gpio, [*self._pins, self._watchdog])

    def write(self, duties: Sequence[float]) -> None:
        """Off takes effect at once; anything else at the next tick."""
        self._duties = list(duties)
        for pin, duty in zip(self._pins, duties, strict=True):
            if not duty:
                self._gpio.output(pin, False)

    def tick(self) -> None:
        phase = self._scans % self._period
        if phase == 0:
            self._carried = [min(max(owed, -1.0), 1.0) for owed in self._owed]
            self._owed = self._carried.copy()
        for index, (pin, duty) in enumerate(zip(self._pins, self._duties, strict=True)):
            on = duty >= 1 or (duty > 0 and phase + 0.5 < duty * self._period + self._carried[index])
            self._owed[index] += duty - on
            self._gpio.output(pin, on)
        self._scans += 1
        self._gpio.output(self._watchdog, self._scans % 2)
