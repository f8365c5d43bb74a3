"""The rig's control panel, emulated: each zone's board, the wires to the plant, and the watchdog relay."""

from collections.abc import Mapping
from functools import partial
from random import Random

from ..core.description import Lab
from ..core.registers import permit_of
from ..core.signals import DirectInput, PulseInput, ThermistorInput
from ..core.wiring import RAIL_CHANNELS, RAIL_DIVIDER
from .ads1115 import Ads1115, I2cBus
from .base import Plant
from .gpio import Gpio, Header

RELAY_TIMEOUT_S = 1.0
# No supply is exactly what it says.
_RAILS = {5.0: 5.06, 3.3: 3.29}
_LEVEL_DIVIDER = 0.6


class EmulatedBoard:
    """A `Board`, as one process sees it."""

    def __init__(self, plant: Plant, header: Header, i2c: I2cBus) -> None:
        self._plant = plant
        self.gpio = Gpio(header)
        self.i2c = i2c
        self.sleep = i2c.wait

    def now(self) -> float:
        return self._plant.sample[0]


class Panel:
    """Wired as `lab` says, with one Pi a zone. It starts armed."""

    def __init__(self, lab: Lab, plant: Plant, random: Random) -> None:
        self.plant = plant
        self.headers = {zone: Header() for zone in lab.zones}
        self.adcs = {zone: Ads1115(partial(self._volts, zone)) for zone in lab.zones}
        self._hardware = {zone: lab.hardware(zone) for zone in lab.zones}
        self._buses = {zone: I2cBus({each.adc: self.adcs[zone]}, random) for zone, each in self._hardware.items()}
        self.armed = True
        self._faults: Mapping[tuple[str, str | int], float] = {}
        self._last_edge = dict.fromkeys(lab.zones, (0, 0.0))

        outputs = plant.ACTUATORS + plant.PERMITS
        self._drives = [
            (outputs.index(name), zone, pin) for zone, each in self._hardware.items() for name, pin in each.pins.items()
        ]
        self._drives += [(outputs.index(permit_of(name)), each.zone, each.pin) for name, each in lab.permits.items()]
        self._analogue, self._meters = {}, {}
        for name, sensor in lab.sensors.items():
            if isinstance(sensor.input, PulseInput):
                self._meters[name] = (self.headers[sensor.zone], sensor.input.pin, plant.SENSORS.index(name))
            elif not isinstance(sensor.input, DirectInput):
                self._analogue[sensor.zone, sensor.input.channel] = (name, sensor.input, plant.SENSORS.index(name))
        self._pulses = dict.fromkeys(self._meters, 0)

    def board(self, zone: int) -> EmulatedBoard:
        return EmulatedBoard(self.plant, self.headers[zone], self._buses[zone])

    def rearm(self) -> None:
        """The button. The relay drops again at once unless every watchdog pin is toggling."""
        self.armed = True

    def set_faults(self, faults: Mapping[tuple[str, str | int], float]) -> None:
        """The faults now in force, by kind and sensor or zone."""
        self._faults = faults
        for zone, adc in self.adcs.items():
            adc.stuck = ("stuck-conversion", zone) in faults
            adc.error_share = faults.get(("i2c-error", zone), 0.0)
            adc.absent = ("absent-adc", zone) in faults
            if adc.absent:
                adc.reset()

    def step(self) -> None:
        """Step the plant, with the pins as they are now."""
        plant = self.plant
        now = plant.sample[0]
        for zone, header in self.headers.items():
            edges = header.edges.get(self._hardware[zone].watchdog_pin, 0)
            if edges != self._last_edge[zone][0]:
                self._last_edge[zone] = edges, now
            elif now - self._last_edge[zone][1] > RELAY_TIMEOUT_S - 0.001:
                self.armed = False
        for index, zone, pin in self._drives:
            plant.outputs[index] = float(self.armed and self.headers[zone].levels.get(pin, False))
        plant.step()
        for name, (header, pin, index) in self._meters.items():
            count = int(plant.sample[1][index])
            if ("open", name) not in self._faults and ("short", name) not in self._faults:
                header.pulse(pin, count - self._pulses[name])
            self._pulses[name] = count

    def _volts(self, zone: int, channel: int) -> float:
        rails = {**_RAILS, 5.0: self._faults.get(("brownout", zone), _RAILS[5.0])}
        for nominal, rail_channel in RAIL_CHANNELS.items():
            if channel == rail_channel:
                return rails[nominal] * RAIL_DIVIDER
        if (zone, channel) not in self._analogue:
            return 0.0
        name, source, index = self._analogue[zone, channel]
        supply, thermistor = rails[source.supply_volts], isinstance(source, ThermistorInput)
        if ("open", name) in self._faults:
            return supply if thermistor else 0.0
        if ("short", name) in self._faults:
            return 0.0 if thermistor else supply * _LEVEL_DIVIDER
        return self.plant.sample[1][index] * supply / source.supply_volts
