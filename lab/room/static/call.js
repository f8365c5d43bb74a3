// The operator's call in a blind drill.

import { ask, room } from "./link.js";
import { $, clock, option, say, toast } from "./page.js";

export const topics = ["status", "points"];
let drillFrom;

export function build() {
  const { sensors, actuators, setpoints, zones } = room.setting;
  const signals = Object.entries({ ...sensors, ...actuators, ...setpoints });
  $("suspect").replaceChildren(option("", "I cannot say"), ...zones.map((zone) => option(`zone ${zone}`, `All of zone ${zone}`)),
    ...signals.map(([name, signal]) => option(name, `${name}: ${signal.title}`)));
  $("call").onsubmit = async (event) => {
    event.preventDefault();
    const who = $("who").value.trim(), call = new FormData($("call")).get("call");
    const suspect = (call !== "nothing" && $("suspect").value) || null;
    if (!who) {
      $("who").focus();
      return toast("type your name at the top first, so that the call can be scored");
    }
    localStorage.seat ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
    // With the name, as students may share a computer.
    if (await ask("call", { seat: `${localStorage.seat} ${who}`, who, call, suspect })) {
      say($("call-made"), `✓ You called: ${call}${suspect ? `, at ${suspect}` : ""}. Your last call counts.`);
    }
  };
}

export function draw() {
  const { blind } = room.status;
  $("call").hidden = !blind || room.setting.role === "instructor";
  if (!blind) return;
  if (blind.from_s !== drillFrom) {
    drillFrom = blind.from_s;
    $("call").reset();
    say($("call-made"), "");
  }
  say($("call-left"), `${clock(blind.until_s - room.picture.time)} left`);
}
