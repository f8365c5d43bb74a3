// Each detector's statistic against its threshold: lately, and now.

import { room } from "./link.js";
import { $, html, say } from "./page.js";
import { line, plot, shown } from "./plot.js";

export const topics = ["picture", "points"];
const FULL_SCALE = 2;
let rows, drawnFor;

export function build() {
  const { sensors, actuators, detectors } = room.setting;
  const first = 1 + 2 * Object.keys(sensors).length + Object.keys(actuators).length;
  rows = Object.entries(detectors).map(([name, title], index) => {
    const { box, paths } = plot("limit", "seen");
    const bar = html("i"), score = html("span", { class: "score" }), place = html("span");
    paths.limit.setAttribute("d", "M0 50H1000");
    const element = html("div", { class: "detector", title: `${name}: ${title}` }, html("span", {}, name), box, html("div", { class: "gauge" }, bar), score, place);
    return { element, column: first + index, path: paths.seen, bar, score, place };
  });
  $("detectors").replaceChildren(...rows.map((row) => row.element));
}

export function draw() {
  room.picture.detectors?.forEach(({ score, signal, zone }, index) => {
    const row = rows[index], place = signal ?? (zone ? `zone ${zone}` : "");
    row.element.classList.toggle("finding", score >= 1);
    row.bar.style.width = `${(100 * Math.min(score, FULL_SCALE)) / FULL_SCALE}%`;
    say(row.score, score >= 10 ? ">10" : score.toFixed(2));
    say(row.place, score >= 1 ? `▲ ${place}` : score >= 0.5 ? place : "");
  });
  if (drawnFor === room.points) return;
  drawnFor = room.points;
  const { x, within } = shown(), points = within(room.points);
  const y = (score) => 95 - (90 * Math.min(score, FULL_SCALE)) / FULL_SCALE;
  for (const { path, column } of rows) path.setAttribute("d", line(points, column, x, y));
}
