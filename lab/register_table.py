"""The register map as a Markdown table."""

from ..core.description import Lab
from ..core.floor import FLOOR_QUALITY, FLOOR_SCALE, FLOOR_SEQUENCE, FLOOR_UNIT
from ..core.registers import (
    READ_COILS,
    READ_HOLDING,
    READ_INPUTS,
    RegisterMap,
    device_name,
    heartbeat_of,
    quality_of,
    sequence_of,
)
from ..core.response import BEAT, REARM, REQUEST, STATE, estimate_of

_RESPONSE = {
    STATE: "0 = on its readings; see response.md",
    REARM: "1 ends the response's safe state",
    REQUEST: "one bit for each estimate to use",
    BEAT: "counts the monitor's writes",
}
_TABLES = {READ_INPUTS: "input", READ_COILS: "coil", READ_HOLDING: "holding"}


def register_table(lab: Lab) -> str:
    layout = RegisterMap(lab)
    on_node = {
        name: f"{device_name(zone)}, {_TABLES[function]} {address}"
        for zone, blocks in layout.devices.items()
        for function, names in (
            (READ_INPUTS, blocks.inputs),
            (READ_COILS, blocks.coils),
            (READ_HOLDING, blocks.holding),
        )
        for address, name in enumerate(names)
    }
    meanings = {
        name: f"{signal.title}, in {signal.scale:g} {signal.unit}" if signal.unit else signal.title
        for name, signal in lab.signals.items()
    }
    meanings |= _RESPONSE | {estimate_of(name): f"stands in for {name}" for name in lab.sensors}
    for zone in lab.zones:
        meanings[quality_of(zone)] = f"1 = good, from bit 0: {', '.join(lab.sensors_in(zone))}"
        meanings[sequence_of(zone)] = "counts the node's scans"
        meanings[heartbeat_of(zone)] = "counts the PLC's scans"
    if lab.floor:
        for name, sensor in zip(lab.floor.names, lab.floor.sensors, strict=True):
            meanings[name] = f"vibration at {sensor.at[0]:g}, {sensor.at[1]:g} m, in {FLOOR_SCALE:g} {FLOOR_UNIT}"
        meanings[FLOOR_QUALITY] = "1 = good, from bit 0: floor1 and up"
        meanings[FLOOR_SEQUENCE] = "counts the node's sweeps"
    rows = [("name", "on the node", "in the program", "on the PLC's server", "meaning")]
    rows += [
        (
            name,
            on_node.get(name, ""),
            block.located(name),
            f"{_TABLES[block.function]} {address}",
            meanings[name],
        )
        for block in (*layout.plc, layout.response)
        for address, name in enumerate(block.names, block.address)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
