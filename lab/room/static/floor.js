// The floor from above: each vibration sensor as large as it reads, and each source that has been located.

import { room } from "./link.js";
import { $, say, svg } from "./page.js";

export const topics = ["floor"];

export function draw() {
  const { floor } = room;
  $("floor-panel").hidden = !floor;
  if (!floor) return;
  const points = [...floor.sensors, ...floor.places], xs = points.map(({ x }) => x), ys = points.map(({ y }) => -y);
  const size = Math.max(Math.max(...xs) - Math.min(...xs), Math.max(...ys) - Math.min(...ys)), unit = size / 12;
  const [left, top] = [Math.min(...xs) - unit, Math.min(...ys) - unit];
  const box = `${left} ${top} ${Math.max(...xs) + unit - left} ${Math.max(...ys) + unit - top}`;
  const strongest = Math.max(...floor.sensors.map(({ reading }) => reading ?? 0), ...floor.machines.map(({ energy }) => energy), 1e-9);
  const label = ({ x, y }, words) => svg("text", { x, y: -y + unit / 3, "font-size": unit, "text-anchor": "middle" }, words);
  const ring = ({ x, y }, odd) => svg("circle", { class: odd ? "source unknown" : "source", cx: x, cy: -y, r: 1.2 * unit });
  const hidden = floor.machines.filter(({ running, commanded }) => running && !commanded);

  $("floor").replaceChildren(svg("svg", { viewBox: box, role: "img", "aria-label": "The floor from above" },
    floor.sensors.map((each) => each.reading == null || !each.trusted ? label(each, "×")
      : svg("circle", { class: "sensor", cx: each.x, cy: -each.y, r: unit * (0.12 + 0.5 * Math.sqrt(Math.max(each.reading, 0) / strongest)) })),
    floor.machines.filter(({ running }) => running).map((each) => ring(each, hidden.includes(each))),
    floor.sources.map((each) => ring(each, true)),
    [...floor.machines, ...floor.places].map((each) => label(each, each.name))));
  const findings = [
    ...floor.sources.map(({ x, y }) => `▲ someone at ${x.toFixed(1)}, ${y.toFixed(1)} m`),
    ...hidden.map(({ name }) => `▲ ${name} runs, unbidden`),
  ];
  say($("floor-words"), findings.join("; ") || "nobody is there; × is a faulty sensor");
  $("floor-words").className = findings.length ? "alarm-ink" : "";
}
