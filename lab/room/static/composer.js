// The form in which an instructor writes a drill. The lab checks it as it would a drill file.

import { room } from "./link.js";
import { $, html, option, span } from "./page.js";

const steps = (count) => span(count * room.setting.step_s).replace(" ", "");
const field = (words, control) => html("label", {}, words, control);

function targets(kind) {
  const { sensors, actuators, setpoints, zones } = room.setting;
  const named = (signals) => Object.keys(signals).map((name) => option(JSON.stringify({ signal: name }), name));
  const whole = zones.map((zone) => option(JSON.stringify({ zone }), `zone ${zone}`));
  const byTarget = { actuator: named(actuators), setpoint: named(setpoints), frames: [...whole, option("{}", "all zones")] };
  return byTarget[kind.target] ?? [...named(sensors), ...(kind.target === "sensors" ? whole : [])];
}

function attackRow() {
  const { kinds } = room.setting;
  const kind = html("select", { name: "kind" }, Object.keys(kinds).map((name) => option(name)));
  const target = html("select", { name: "target" }), hint = html("small");
  const value = html("input", { name: "value", type: "number", step: "any" });
  kind.onchange = () => {
    const chosen = kinds[kind.value], before = target.value;
    target.replaceChildren(...targets(chosen));
    target.value = before;
    target.selectedIndex = Math.max(0, target.selectedIndex);
    value.value = "";
    value.disabled = !chosen.value;
    value.placeholder = chosen.default ?? "";
    hint.textContent = chosen.value ? `The value is ${chosen.value}.` : "This kind takes no value.";
  };
  kind.value = "bias";
  kind.onchange();
  const row = html("div", { class: "fields" }, field("Kind", kind), field("Target", target), field("Value", value),
    field("From", html("input", { name: "start", value: steps(10), required: true })),
    field("To", html("input", { name: "end", placeholder: "the end" })),
    html("button", { type: "button", "aria-label": "Remove this attack", onclick: () => row.remove() }, "✕"), hint);
  return row;
}

export function resetComposer() {
  $("composer").querySelector("[name=duration]").value = steps(180);
  $("attacks").replaceChildren(attackRow());
  $("add-attack").onclick = () => $("attacks").append(attackRow());
}

export function composed(form) {
  const attack = [...$("attacks").children].map((row) => {
    const given = (name) => row.querySelector(`[name=${name}]`).value.trim() || undefined;
    const value = given("value") && +given("value");
    return { kind: given("kind"), ...JSON.parse(given("target")), value, start: given("start"), end: given("end") };
  });
  return { story: form.story.value, duration: form.duration.value, attack };
}
