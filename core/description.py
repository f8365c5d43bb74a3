"""The lab file."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, NonNegativeInt, SecretStr, StrictBool, ValidationInfo, model_validator

from .errors import LabError, suggest
from .floor import FLOOR, Floor, FloorFile
from .response import ResponseSettings
from .schema import Address, Endpoint, Lowered, Period, Table, errors_of, format_version, load_toml
from .signals import Actuator, DirectInput, OutputPin, PulseInput, Quantity, Scaled, Sensor, Setpoint

SHIPPED_LABS = Path(__file__).parent / "labs"
LAB_FILE = "lab.toml"
DEFAULT_PLANT = "tanks"
SENSORS_PER_ZONE = 16  # one quality bit each, in one register
RESERVED_NAMES = re.compile(
    r"time_s|plc_up|zone\d+_.*|floor(\d+|_quality|_sequence)|.*_permit|response_.*|.*_estimate", re.IGNORECASE
)


def _beside_lab_file(path: Path, info: ValidationInfo) -> Path:
    return info.context / path if info.context else path


LocalPath = Annotated[Path, AfterValidator(_beside_lab_file)]


class Timing(Table):
    scan: Annotated[Period, Field(ge=0.01)]
    synchronous: StrictBool = False  # sampling, the PLC's scan and acting follow one another at one instant
    poll: Period
    modbus_timeout: Period
    watchdog: Period


class Mock(Table):
    rig_seed: NonNegativeInt = 1
    commissioning_rounds: Annotated[int, Field(ge=1, le=100)] = 4


class Plc(Table):
    address: Address
    external: StrictBool = False


class AttackerSettings(Table):
    control: Address | None = None


class Zone(Table):
    node: Address
    proxy: Address
    peers: tuple[IPv4Address, ...] = ()
    adc: Annotated[int, Field(ge=0x48, le=0x4B)] | None = None
    watchdog_pin: OutputPin | None = None


class Hardware(NamedTuple):
    """What a zone's board needs to know, beside its sensors' inputs."""

    adc: int
    watchdog_pin: int
    pins: dict[str, int]  # by actuator


class Permit(Table):
    """A wire from one zone's node, without which another zone's actuator gets no power."""

    zone: int
    pin: OutputPin


class WiringTest(Table):
    """What the sensors must do while the actuators in `drive` are on, over and above any lesser test."""

    drive: Annotated[tuple[str, ...], Field(min_length=1)]
    time: Annotated[Period, Field(ge=3, le=300)]
    flows: tuple[str, ...] = ()
    rises: tuple[str, ...] = ()
    falls: tuple[str, ...] = ()


class MonitorSettings(Table):
    false_alarms_every: Annotated[Period, Field(ge=60)] = 24 * 3600.0
    detectors: Annotated[tuple[Annotated[str, Lowered], ...], Field(min_length=1, max_length=50)] = ("standard",)
    rules: LocalPath | None = None  # for diagnosis; by default the shipped ones
    stale_after: Period
    clear_after: Period


class Mqtt(Table):
    topic: Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*$", max_length=200)] = "tanklab"
    embedded: Address = Endpoint("127.0.0.1", 15883)
    broker: Address | None = None
    username: str | None = None
    # Left out of every dump, so that it reaches no run folder.
    password: Annotated[SecretStr | None, Field(exclude=True)] = None
    tls: bool = False
    ca_file: LocalPath | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.broker is None and (self.username or self.tls):
            raise ValueError("the built-in broker has neither logins nor TLS; name your own as `broker`")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file has no effect without TLS; add tls = true")
        if self.password and not self.username:
            raise ValueError("a password needs a user; add `username`")
        return self


def _require(place: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{place}: unknown signal {name!r}; {suggest(name, known)}")


class Lab(Table):
    format: Annotated[int, format_version(1)] = 1
    plant: Annotated[str, Lowered]
    program: LocalPath | None = None
    timing: Timing
    mock: Mock = Mock()
    plc: Plc
    attacker: AttackerSettings = AttackerSettings()
    zones: Annotated[dict[Annotated[int, Field(ge=1, le=16)], Zone], Field(min_length=1)]
    monitor: MonitorSettings
    response: ResponseSettings | None = None
    mqtt: Mqtt = Mqtt()
    sensors: Annotated[dict[str, Sensor], Field(min_length=1)]
    actuators: Annotated[dict[str, Actuator], Field(max_length=100)]
    permits: dict[str, Permit] = Field(default_factory=dict)
    quantities: dict[str, Quantity] = Field(default_factory=dict, max_length=100)
    wiring_test: Annotated[tuple[WiringTest, ...], Field(max_length=100)] = ()
    setpoints: dict[str, Setpoint] = Field(default_factory=dict, max_length=100)
    floor: Floor | None = None

    @cached_property
    def signals(self) -> dict[str, Scaled | Actuator]:
        return {**self.sensors, **self.actuators, **self.setpoints}

    @property
    def servers(self) -> list[Endpoint]:
        servers = [self.plc.address, self.mqtt.broker or self.mqtt.embedded]
        servers += [address for zone in self.zones.values() for address in (zone.node, zone.proxy)]
        return [*servers, self.floor.node] if self.floor else servers

    def sensors_in(self, zone: int) -> list[str]:
        return [name for name, sensor in self.sensors.items() if sensor.zone == zone]

    @property
    def wired(self) -> bool:
        """False for a plant that is only ever simulated, and so has no pins and no ADC."""
        return any(zone.adc for zone in self.zones.values())

    def response_sensors(self) -> tuple[str, ...]:
        if not self.response:
            raise LabError("this lab's program has no response; add it and [response], as docs/response.md describes")
        return self.response.sensors

    def require_hardware(self) -> None:
        if not self.wired:
            raise LabError(f"the lab of the {self.plant} describes no hardware; run a mock drill, or node --mock")

    def hardware(self, zone: int) -> Hardware:
        self.require_hardware()
        pins = {name: each.pin for name, each in self.actuators.items() if each.zone == zone and each.pin}
        return Hardware(self.zones[zone].adc or 0, self.zones[zone].watchdog_pin or 0, pins)

    def check_wiring(self, zones: Iterable[int]) -> None:
        """Refuse two things on one pin or ADC input, if one board serves `zones`."""
        wired: list[tuple[str, str]] = []
        for zone in zones:
            adc = f"the ADC at {self.hardware(zone).adc:#x}"
            wired += (adc, f"zone {zone}"), (f"GPIO {self.zones[zone].watchdog_pin}", f"zone {zone}'s watchdog")
            wired += [(f"GPIO {each.pin}", name) for name, each in self.actuators.items() if each.zone == zone]
            wired += [
                (f"GPIO {each.pin}", f"{name}'s permit") for name, each in self.permits.items() if each.zone == zone
            ]
            for name in self.sensors_in(zone):
                source = self.sensors[name].input
                if isinstance(source, PulseInput):
                    wired.append((f"GPIO {source.pin}", name))
                elif not isinstance(source, DirectInput):
                    wired.append((f"A{source.channel} of {adc}", name))
        users: dict[str, str] = {}
        for place, name in wired:
            if users.setdefault(place, name) != name:
                raise ValueError(f"{users[place]} and {name} are both on {place}; move one")

    def without_rules(self) -> Self:
        """For work that needs no diagnosis, and so should not depend on the user's rules file."""
        return self.model_copy(update={"monitor": self.monitor.model_copy(update={"rules": None})})

    def with_detectors(self, names: Iterable[str]) -> Self:
        """The same lab, watched by these detectors if there are any."""
        named = tuple(name.strip().lower() for each in names for name in each.split(","))
        monitor = self.monitor.model_copy(update={"detectors": named or self.monitor.detectors})
        return self.model_copy(update={"monitor": monitor})

    def with_floor(self) -> Self:
        """The same lab with floor sensors: its own, or else the shipped add-on."""
        if self.floor:
            return self
        if not (path := floor_add_on(self.plant)).is_file():
            raise LabError(f"no floor sensors are shipped for the plant {self.plant!r}; add [floor] to the lab file")
        added = self.model_copy(update={"floor": load_toml(path, FloorFile).floor})
        with errors_of("the shipped floor sensors do not fit this lab"):
            added._require_machines()
        return added

    def device(self, number: int) -> Zone | Floor:
        return self.floor if self.floor and number == FLOOR else self.zones[number]

    def polled(self, direct: bool) -> dict[int, Endpoint]:
        """Where the PLC polls each device, in order. The attacker does not stand before the floor's node."""
        zones = {number: zone.node if direct else zone.proxy for number, zone in sorted(self.zones.items())}
        return zones | ({FLOOR: self.floor.node} if self.floor else {})

    def _require_machines(self) -> None:
        _require("floor.machines", self.floor.machines if self.floor else (), self.actuators)

    def on_free_ports(self) -> Self:
        """The same lab with port 0 everywhere, so that each server takes whichever port is free."""
        free = Endpoint("127.0.0.1", 0)
        return self.model_copy(
            update={
                "plc": Plc(address=free),
                "zones": {n: zone.model_copy(update={"node": free, "proxy": free}) for n, zone in self.zones.items()},
                "mqtt": self.mqtt.model_copy(update={"embedded": free}),
                "floor": self.floor and self.floor.model_copy(update={"node": free}),
            }
        )

    @model_validator(mode="after")
    def _check_signals(self) -> Self:
        names = [name.casefold() for name in (*self.sensors, *self.actuators, *self.setpoints)]
        for name, signal in self.signals.items():
            if not re.fullmatch(r"[A-Za-z]\w{0,31}", name, re.ASCII) or RESERVED_NAMES.fullmatch(name):
                raise ValueError(f"{name!r} cannot name a signal; use a short name such as L3")
            if names.count(name.casefold()) > 1:
                raise ValueError(f"two signals are named {name}; rename one")
            if signal.zone not in self.zones:
                raise ValueError(f"{name} is in zone {signal.zone}, which is not described; add [zones.{signal.zone}]")
        process = [*self.sensors, *self.actuators]
        for name, sensor in self.sensors.items():
            _require(f"sensors.{name}", sensor.drivers, process)
            if sensor.follows and name in sensor.drivers:
                raise ValueError(f"sensors.{name}: a sensor cannot follow itself; use `rate`")
        if self.response:
            _require("response.sensors", self.response.sensors, self.sensors)
            if len(set(self.response.sensors)) < len(self.response.sensors):
                raise ValueError("response.sensors: a sensor is named twice; keep one")
        for name, quantity in self.quantities.items():
            if name.casefold() in names or RESERVED_NAMES.fullmatch(name):
                raise ValueError(f"quantities.{name}: that name is taken; rename it")
            _require(f"quantities.{name}", filter(None, [quantity.per]), self.sensors)
        for name, setpoint in self.setpoints.items():
            _require(f"setpoints.{name}", filter(None, [setpoint.overrides]), self.actuators)
        for zone in self.zones:
            if not 0 < len(self.sensors_in(zone)) <= SENSORS_PER_ZONE:
                raise ValueError(f"zone {zone} needs 1 to {SENSORS_PER_ZONE} sensors; move some")
        return self

    @model_validator(mode="after")
    def _check_all_wired_or_none(self) -> Self:
        given = {
            f"zones.{number}.{key}": getattr(zone, key) is not None
            for number, zone in self.zones.items()
            for key in ("adc", "watchdog_pin")
        }
        given |= {f"sensors.{name}.input": each.input.kind != "direct" for name, each in self.sensors.items()}
        given |= {f"actuators.{name}.pin": each.pin is not None for name, each in self.actuators.items()}
        if any(given.values()) and not all(given.values()):
            raise ValueError(f"{min(given, key=given.__getitem__)}: missing; add it, as the rest of this lab is wired")
        for name, actuator in self.actuators.items():
            if actuator.pin and actuator.kind == "analogue":
                raise ValueError(f"actuators.{name}: a pin is only ever on or off; use the kind duty")
        return self

    @model_validator(mode="after")
    def _check_hardware(self) -> Self:
        self._require_machines()
        for zone in self.zones if self.wired else ():
            self.check_wiring([zone])
        for name, permit in self.permits.items():
            _require(f"permits.{name}", [name], self.actuators)
            if permit.zone not in self.zones:
                raise ValueError(f"permits.{name}: there is no zone {permit.zone}; name one that is described")
        for number, test in enumerate(self.wiring_test, 1):
            _require(f"wiring_test {number}", test.drive, self.actuators)
            _require(f"wiring_test {number}", test.flows + test.rises + test.falls, self.sensors)
        for name, sensor in self.sensors.items():
            if isinstance(sensor.input, PulseInput):
                switches = [each for each, actuator in self.actuators.items() if actuator.kind == "switch"]
                own = [each for each in (*self.sensors, *switches) if self.signals[each].zone == sensor.zone]
                _require(f"sensors.{name}.input", [each.signal for each in sensor.input.turns_when], own)
            for cut in sensor.limit.cuts if sensor.limit else ():
                _require(f"sensors.{name}.limit", [cut], self.actuators)
                by_permit = cut in self.permits and self.permits[cut].zone == sensor.zone
                if self.actuators[cut].zone != sensor.zone and not by_permit:
                    raise ValueError(f"sensors.{name}.limit: {cut} is in another zone; add [permits.{cut}] in this one")
        return self

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        timing = self.timing
        # The PLC polls zones in turn, so each silent zone holds up the others by one time-out.
        silent = max(len(self.zones) - 1, bool(self.floor))
        longest_gap = timing.poll + silent * timing.modbus_timeout + 2 * timing.scan
        for key, limit in (
            ("timing.watchdog", timing.watchdog),
            ("monitor.stale_after", self.monitor.stale_after),
        ):
            if limit <= longest_gap + 1e-9:
                raise ValueError(
                    f"{key}: a silent zone holds up the others for {longest_gap:g} s and would trip them too; "
                    "raise it above that, or lower timing.modbus_timeout"
                )
        return self

    @model_validator(mode="after")
    def _check_addresses(self) -> Self:
        for address in self.servers:
            if address.port and self.servers.count(address) > 1:
                raise ValueError(f"two services share {address}; give each its own port")
        return self


def load_lab(path: Path) -> Lab:
    return load_toml(path, Lab, context=path.parent)


def shipped_plants() -> list[str]:
    return sorted(path.stem for path in SHIPPED_LABS.glob("*.toml"))


def shipped_lab(plant: str = DEFAULT_PLANT) -> Lab:
    if plant not in shipped_plants():
        cure = suggest(plant, shipped_plants())
        raise LabError(f"no lab is shipped for the plant {plant!r}; name its lab file with --lab, or {cure}")
    return load_lab(SHIPPED_LABS / f"{plant}.toml")


def floor_add_on(plant: str) -> Path:
    return SHIPPED_LABS / "addons" / f"{plant}-floor.toml"


def find_lab(named: Path | None, plant: str | None = None) -> tuple[Lab, Path | None]:
    """The named lab file, or else the one in the working folder, or else the shipped lab, which has no path.

    With `plant`, the working folder's counts only if it describes that plant.
    """
    plant = plant and plant.strip().lower()
    path = named or (Path(LAB_FILE) if Path(LAB_FILE).is_file() else None)
    lab = load_lab(path) if path else None
    if lab and plant in (None, lab.plant):
        return lab, path
    if lab and named:
        raise LabError(f"{named} describes the plant {lab.plant!r}, not {plant!r}; leave out --lab or --plant")
    return shipped_lab(plant or DEFAULT_PLANT), None
