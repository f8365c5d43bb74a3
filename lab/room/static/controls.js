// Set points and manual control. Both are writes to the PLC, whose interlocks have the last word.

import { ask, current, room, who } from "./link.js";
import { $, amount, html, say } from "./page.js";

export const topics = ["picture", "status"];
const AUTOMATIC = -1;
let painters;

const write = (signal, value) => ask("setpoint", { signal, value, who: who() });

function entry(name, label, [min, max] = [], step) {
  const input = html("input", { type: "number", required: true, min, max, step, "aria-label": label });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await write(name, input.valueAsNumber)) input.value = "";
  };
  return { input, onsubmit };
}

function setpointRow(name, setpoint) {
  const { input, onsubmit } = entry(name, `New ${name}: ${setpoint.title}`, setpoint.allowed ?? [], "any");
  const output = html("output", { "aria-live": "off" });
  painters.push((values) => say(output, amount(setpoint, values[name])));
  return html("form", { class: "control", title: setpoint.title, onsubmit }, html("span", {}, name), output, input, html("button", {}, "Set"));
}

function manualRow(name, setpoint) {
  const driven = setpoint.overrides, actuator = room.setting.actuators[driven], isSwitch = actuator.full === 1;
  const choices = Object.entries({ Auto: AUTOMATIC, ...(isSwitch ? { On: 1, Off: 0 } : {}) });
  const buttons = choices.map(([words, value]) =>
    html("button", { type: "button", "aria-label": `${driven} ${words}`, onclick: () => write(name, value) }, words));
  const { input, onsubmit } = entry(name, `${driven} by hand, in ${actuator.unit}`, [0, actuator.full], setpoint.scale);
  const note = html("small", { class: "doubt-ink" });
  let obeyedAt = 0;
  painters.push((values) => {
    const wanted = values[name], now = performance.now();
    buttons.forEach((button, index) => (button.ariaPressed = Math.sign(wanted) === choices[index][1]));
    input.placeholder = wanted >= 0 ? wanted : actuator.unit;
    if (!(wanted >= 0 && Math.abs(values[driven] - wanted) > 0.5)) obeyedAt = now;
    say(note, now - obeyedAt > 1500 ? "⊘ interlock" : "");
  });
  return html("form", { class: "control", title: actuator.title, onsubmit }, html("span", {}, driven), buttons,
    !isSwitch && [input, html("button", {}, "Set")], note);
}

export function build() {
  painters = [];
  const setpoints = Object.entries(room.setting.setpoints);
  $("setpoints").replaceChildren(...setpoints.filter(([, each]) => !each.overrides).map((each) => setpointRow(...each)));
  $("manual").replaceChildren(...setpoints.filter(([, each]) => each.overrides).map((each) => manualRow(...each)));
  $("rearm").onclick = () => ask("rearm", { who: who() });
}

export function draw() {
  const locked = room.status.locked && room.setting.role !== "instructor", reachable = current() && room.picture.plc;
  $("controls").disabled = $("rearm").disabled = locked || !reachable;
  say($("control-note"), locked ? "locked by the instructor" : reachable ? "the PLC's interlocks still apply" : "STALE: the PLC is out of reach");
  $("control-note").className = reachable ? "" : "doubt-ink";
  for (const paint of painters) paint(room.picture.values ?? {});
}
