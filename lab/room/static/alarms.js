// The alarms that need attention: standing, shelved, or over but not yet acknowledged.

import { ask, current, room, who } from "./link.js";
import { $, clock, html, option, say, span } from "./page.js";

export const topics = ["alarms", "status"];
const SHELF_STEPS = [60, 300, 1800];
const cards = new Map();

const shelved = (alarm) => alarm.shelved_until_s != null;
const calling = (alarm) => !(alarm.acknowledged_by || alarm.filed || shelved(alarm));
const unanswered = () => room.alarms.alarms.filter(calling);
export const standing = () => room.alarms.alarms.filter((alarm) => alarm.cleared_s == null && !shelved(alarm));

const acknowledge = ({ alarm, news }) => ask("acknowledge", { alarm, news, who: who() });
const shelve = ({ alarm, news }, seconds) => ask("shelve", { alarm, news, seconds, who: who() });
export const acknowledgeAll = () => unanswered().forEach(acknowledge);

export function build() {
  $("acknowledge-all").onclick = acknowledgeAll;
}

function actions(alarm) {
  if (shelved(alarm)) {
    return [html("button", { onclick: () => shelve(alarm, 0) }, "Unshelve"), html("small", {}, `until ${clock(alarm.shelved_until_s)}`)];
  }
  const times = SHELF_STEPS.map((steps) => steps * room.setting.step_s);
  const time = html("select", { "aria-label": "Time on the shelf" }, times.map((each) => option(each, span(each))));
  return [
    !alarm.acknowledged_by && html("button", { class: "main", onclick: () => acknowledge(alarm) }, "Acknowledge"),
    html("button", { onclick: () => shelve(alarm, +time.value) }, "Shelve for"),
    time,
    alarm.acknowledged_by && html("small", {}, `✓ ${alarm.acknowledged_by}`),
  ];
}

function card(alarm) {
  const over = alarm.cleared_s != null, fresh = !alarm.acknowledged_by;
  const state = shelved(alarm) ? "◇ SHELVED" : over ? "△ CLEARED" : fresh ? "▲ NEW ALARM" : "▲ ALARM";
  const reasons = [...(alarm.rules ?? []), ...alarm.messages.map(([time, words]) => `${clock(time)} ${words}`)];
  return html("li", { class: `${fresh ? "new" : ""} ${over || shelved(alarm) ? "" : "standing"}` },
    html("p", { class: "head" }, html("span", { class: "state" }, state), html("b", {}, alarm.place),
      html("small", {}, `${clock(alarm.raised_s)} · ${alarm.detector}`)),
    html("p", {}, alarm.message),
    alarm.diagnosis && html("p", {}, "Diagnosis: ", html("b", {}, alarm.diagnosis)),
    reasons.length > 1 && html("details", {}, html("summary", {}, "How it came to this"), reasons.map((words) => html("p", {}, words))),
    html("div", { class: "actions" }, actions(alarm)));
}

export function draw() {
  const rank = (alarm) => 4 * shelved(alarm) + 2 * (alarm.cleared_s != null) + !!alarm.acknowledged_by;
  const listed = room.alarms.alarms.filter((alarm) => alarm.cleared_s == null || calling(alarm));
  const wanted = new Map(listed.sort((a, b) => rank(a) - rank(b)).map((alarm) => [JSON.stringify(alarm), alarm]));
  // Cards that have not changed stay, so that they keep the focus and are not read out again.
  const hadFocus = $("alarms").contains(document.activeElement);
  for (const [key, element] of cards) {
    if (!wanted.has(key)) {
      element.remove();
      cards.delete(key);
    }
  }
  [...wanted].forEach(([key, alarm], index) => {
    if (!cards.has(key)) cards.set(key, card(alarm));
    if ($("alarms").children[index] !== cards.get(key)) $("alarms").insertBefore(cards.get(key), $("alarms").children[index] ?? null);
  });
  if (hadFocus && !$("alarms").contains(document.activeElement)) $("alarms").querySelector("summary, button")?.focus();

  $("calm").hidden = listed.length > 0;
  say($("calm"), current() ? "No alarms. The monitor is watching." : "Unknown, until the lab answers again.");
  $("acknowledge-all").hidden = unanswered().length < 2;
  document.title = `${!current() ? "⚠ No data · " : standing().length ? "▲ Alarm · " : ""}tanklab`;
}
