// The page of past alarms, operators' actions and statistics.

import { room } from "./link.js";
import { $, clock, html, span, table } from "./page.js";

export const topics = ["alarms", "statistics", "points"];
let drawnFor;

export function draw() {
  if ($("history").hidden) return;
  const { raised, alarmed_s, answer_s } = room.statistics, time = Math.max(room.picture.time ?? 0, 1);
  const figures = {
    "Alarms raised": `${raised}`,
    "Per hour": ((raised * 3600) / time).toFixed(1),
    "Time in alarm": `${Math.min(100, (100 * alarmed_s) / time).toFixed(1)}%`,
    "Mean time to acknowledge": answer_s == null ? "—" : span(answer_s),
    "Most frequent": room.alarms.worst.map(([place, count]) => `${place} (${count})`).join(", ") || "—",
  };
  $("statistics").replaceChildren(...Object.entries(figures).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
  if (drawnFor === room.alarms) return;
  drawnFor = room.alarms;

  const alarms = room.alarms.alarms.map((alarm) => [
    clock(alarm.raised_s),
    alarm.cleared_s == null ? html("b", { class: "alarm-ink" }, "▲ standing") : clock(alarm.cleared_s),
    alarm.place, alarm.detector, alarm.diagnosis ?? "—", alarm.message, alarm.acknowledged_by ?? "—",
  ]);
  const headings = ["Raised", "Cleared", "Suspect", "Detector", "Diagnosis", "Message", "Acknowledged by"];
  $("past-alarms").replaceChildren(table(headings, alarms, "Message", "There has been no alarm."));
  const actions = room.alarms.journal.map(([time, words]) => [clock(time), words]);
  $("journal").replaceChildren(table(["Time", "Action"], actions, "Action", "Nobody has done anything yet."));
}
