// Lines over time, in a box of 1000 by 100 that is stretched to fit.

import { room } from "./link.js";
import { $, html, svg } from "./page.js";

const MOST_DRAWN = 600;

export function plot(...classes) {
  const paths = Object.fromEntries(classes.map((name) => [name, svg("path", { class: name })]));
  const picture = svg("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": "true" }, Object.values(paths));
  return { box: html("div", { class: "plot" }, picture), paths };
}

// The stretch of time that is shown. It fills from the left, and then moves on.
export function shown() {
  const length = +$("window").value, end = Math.max(room.points.at(-1)?.[0] ?? 0, length), start = end - length;
  const x = (time) => (Math.max(0, (time - start) / length) * 1000).toFixed(1);
  return { start, end, x, within: (points) => points.filter((point) => point[0] >= start) };
}

// Where there are many points, each few are drawn as their two extremes, so that no spike is lost.
export function line(points, column, x, y) {
  const stride = Math.ceil(points.length / MOST_DRAWN);
  let path = "", pen = "M";
  for (let first = 0; first < points.length; first += stride) {
    const known = points.slice(first, first + stride).map((point) => point[column]).filter((value) => value != null);
    for (const value of new Set(known.length ? [Math.min(...known), Math.max(...known)] : [])) {
      path += `${pen}${x(points[first][0])} ${y(value).toFixed(1)}`;
      pen = "L";
    }
    if (!known.length) pen = "M";
  }
  return path;
}
