// One strip a signal: what the PLC saw, what the model expected and, for the instructor, what was true.

import { doubtOf, room } from "./link.js";
import { $, amount, clock, html, option, say, span } from "./page.js";
import { line, plot, shown } from "./plot.js";

export const topics = ["points", "picture", "status"];
const WINDOW_STEPS = [120, 600, 3600];
const LEAST_SPAN = 0.02; // of the valid range, so that noise does not look like an event
let strips, drawnFor;

export function build() {
  const { sensors, actuators, step_s } = room.setting;
  const signals = Object.entries({ ...sensors, ...actuators });
  $("window").replaceChildren(...WINDOW_STEPS.map((steps) => option(steps * step_s, span(steps * step_s))));
  $("window").onchange = drawLines;
  strips = signals.map(([name, signal], index) => {
    const { box, paths } = plot("alarmed", "grid", "limit", "expected", "seen", "true");
    const value = html("span"), top = html("span"), bottom = html("span");
    const thin = name in actuators;
    const element = html("div", { class: thin ? "strip thin" : "strip", title: signal.title },
      html("p", {}, html("b", {}, name), value), box, !thin && html("div", { class: "scale" }, top, bottom));
    return { name, signal, thin, column: 1 + index, expected: 1 + signals.length + index, element, paths, value, top, bottom };
  });
  $("trends").replaceChildren(...strips.map((strip) => strip.element));
}

function scale({ signal, thin, column }, points) {
  if (thin) return [0, signal.full];
  const values = [...points.map((point) => point[column]).filter((value) => value != null), ...(signal.ready ?? [])];
  if (!values.length) return signal.valid;
  const low = Math.min(...values), high = Math.max(...values);
  const spread = Math.max(high - low, LEAST_SPAN * (signal.valid[1] - signal.valid[0]));
  const unit = 10 ** Math.floor(Math.log10(spread / 4)), margin = (spread - (high - low)) / 2;
  return [Math.floor((low - margin) / unit) * unit, Math.ceil((high + margin) / unit) * unit];
}

export function draw() {
  if ($("plant").hidden || !room.picture) return;
  for (const { name, signal, value } of strips) {
    say(value, doubtOf(name)?.toUpperCase() ?? amount(signal, room.picture.values?.[name]));
    value.className = doubtOf(name) ? "doubt-ink" : "";
  }
  if (drawnFor !== room.points) drawLines();
}

function drawLines() {
  drawnFor = room.points;
  const { start, end, x, within } = shown();
  const seen = within(room.points), truth = within(room.true_points), both = seen.concat(truth);
  for (const strip of strips) {
    const { name, signal, paths, column } = strip, [low, high] = scale(strip, both);
    const y = (value) => 94 - (88 * (value - low)) / (high - low);
    const marks = [signal.unsafe_low, signal.unsafe_high].filter((mark) => mark != null && mark >= low && mark <= high);
    const alarms = room.alarms.alarms.filter((alarm) => alarm.signal === name && (alarm.cleared_s ?? end) > start);
    const drawn = {
      alarmed: alarms.map((alarm) => `M${x(alarm.raised_s)} 0V100H${x(alarm.cleared_s ?? room.picture.time)}V0z`).join(""),
      grid: "M250 0V100M500 0V100M750 0V100",
      limit: marks.map((mark) => `M0 ${y(mark)}H1000`).join(""),
      expected: strip.thin ? "" : line(seen, strip.expected, x, y),
      seen: line(seen, column, x, y),
      true: line(truth, column, x, y),
    };
    for (const [part, path] of Object.entries(drawn)) paths[part].setAttribute("d", path);
    say(strip.top, `${+high.toPrecision(6)}`);
    say(strip.bottom, `${+low.toPrecision(6)}`);
  }
  const ticks = [0, 1, 2, 3, 4].map((quarter) => html("span", {}, clock(start + ((end - start) * quarter) / 4)));
  $("time-axis").replaceChildren(html("div", {}, ticks));
}
