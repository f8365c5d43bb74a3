// The piping diagram. A plant's drawing marks its live parts with data attributes; docs/control-room.md lists them.

import { standing } from "./alarms.js";
import { doubtOf, room } from "./link.js";
import { $, figure, say, svg } from "./page.js";

export const topics = ["picture", "truth", "alarms", "status"];
const WIDTH = 122, HEIGHT = 48, TRUE_LINE = 17;
// As a share of a signal's range: a flow below it is none, and a reading within it agrees with the truth.
const SLIGHT = 0.02;
const APART = 0.15; // for an actuator, as a duty comes in coarse steps
let signals, readouts;

// For a plant without a drawing: a column a zone.
function plainDrawing() {
  const columns = room.setting.zones.map((zone) => Object.keys(signals).filter((name) => signals[name].zone === zone));
  const rows = Math.ceil(Math.max(...columns.map((names) => names.length)) / 2), height = 50 + 76 * rows;
  return svg("svg", { viewBox: `0 0 ${300 * columns.length} ${height + 10}` }, columns.flatMap((names, column) => {
    const zone = room.setting.zones[column], left = 300 * column;
    return [
      svg("rect", { class: "zone", "data-zone": zone, x: left + 5, y: 5, width: 290, height }),
      svg("text", { class: "caption", x: left + 20, y: 30 }, `Zone ${zone}`),
      ...names.map((name, index) =>
        svg("g", { "data-readout": name, transform: `translate(${left + 20 + 138 * (index % 2)} ${45 + 76 * (index >> 1)})` })),
    ];
  }));
}

export function build() {
  const { sensors, actuators, diagram, role } = room.setting;
  signals = { ...sensors, ...actuators };
  const drawing = diagram ? new DOMParser().parseFromString(diagram, "image/svg+xml").documentElement : plainDrawing();
  $("diagram").replaceChildren(drawing);
  readouts = [];
  for (const group of drawing.querySelectorAll("[data-readout]")) {
    const name = group.dataset.readout;
    if (!signals[name]) continue;
    const parts = {
      mark: svg("text", { class: "mark", x: WIDTH - 6, y: 17, "text-anchor": "end" }),
      value: svg("tspan"),
      truth: svg("text", { class: "true instructor", x: 7, y: HEIGHT + 11 }),
    };
    group.classList.add("readout");
    group.append(
      svg("title", {}, signals[name].title),
      svg("rect", { width: WIDTH, height: HEIGHT + (role === "instructor" ? TRUE_LINE : 0), rx: 3 }),
      svg("text", { class: "tag", x: 7, y: 17 }, name),
      svg("text", { class: "value", x: 7, y: 41 }, parts.value, svg("tspan", { class: "unit", dx: 4 }, signals[name].unit)),
      parts.mark, parts.truth);
    readouts.push({ name, group, ...parts });
  }
}

const range = (signal) => signal.full ?? signal.valid[1] - signal.valid[0];

export function draw() {
  const values = room.picture.values ?? {}, truth = room.truth ?? {}, alarms = standing();
  const manual = Object.entries(room.setting.setpoints).filter(([name]) => values[name] >= 0).map(([, each]) => each.overrides);
  for (const { name, group, mark, value, truth: trueLine } of readouts) {
    const signal = signals[name], seen = values[name], doubt = doubtOf(name);
    const unsafe = seen != null && (seen <= (signal.unsafe_low ?? -Infinity) || seen >= (signal.unsafe_high ?? Infinity));
    const suspect = alarms.some((alarm) => alarm.signal === name);
    const words = (number) => (number != null && signal.full === 1 && group.dataset.words?.split(" ")[+!!number]) || figure(signal, number);
    group.classList.toggle("doubted", !!doubt);
    group.classList.toggle("suspect", suspect || unsafe);
    say(mark, doubt?.toUpperCase() ?? (suspect ? "▲ SUSPECT" : unsafe ? "▲ UNSAFE" : manual.includes(name) ? "MANUAL" : ""));
    say(value, words(seen));
    // A flow or a valve that has just moved is ahead of the PLC for a moment, so only a lasting gap is marked.
    const now = performance.now();
    if (!(Math.abs(truth[name] - seen) > (signal.full ? APART : SLIGHT) * range(signal))) group.agreedAt = now;
    const apart = now - group.agreedAt > 1000;
    say(trueLine, `${apart ? "≠ " : ""}true ${words(truth[name])}`);
    trueLine.classList.toggle("apart", apart);
  }
  const each = (attribute, change) => {
    for (const part of $("diagram").querySelectorAll(`[data-${attribute}]`)) change(part, part.getAttribute(`data-${attribute}`));
  };
  const share = (part, value) => Math.min(1, Math.max(0, (value ?? 0) / part.dataset.full));
  each("on", (part, name) => part.classList.toggle("on", values[name] > 0));
  each("flow", (part, name) => part.classList.toggle("flowing", name in signals && values[name] > SLIGHT * range(signals[name])));
  each("zone", (part, zone) => part.classList.toggle("suspect", alarms.some((alarm) => !alarm.signal && alarm.zone === +zone)));
  each("level", (part, name) => part.setAttribute("transform", `scale(1 ${share(part, values[name])})`));
  each("true-level", (part, name) => part.setAttribute("transform", `translate(0 ${-share(part, truth[name]) * part.dataset.height})`));
}
