// The instructor's desk: starting, composing and aborting drills, the speed, and the lock.

import { composed, resetComposer } from "./composer.js";
import { ask, request, room } from "./link.js";
import { $, clock, option, say, sentence, span, toast } from "./page.js";
import { openDebrief, openReport } from "./runs.js";

export const topics = ["drill", "status", "points"];
const BLIND_STEPS = [120, 240, 480, 900];
let stories = {}, before;

async function listDrills() {
  const listing = await (await ask("instructor/drills"))?.json();
  if (!listing) return;
  const liked = [$("drill").value, "overflow", "reactor-y5-min"];
  stories = Object.fromEntries(listing.drills.map(({ name, story }) => [name, story]));
  $("drill").replaceChildren(...listing.drills.map(({ name, duration_s }) => option(name, `${name} (${span(duration_s)})`)));
  $("drill").value = liked.find((name) => name in stories) ?? $("drill").value;
  showStory();
  if (listing.faulty.length) toast(`a drill is left out: ${listing.faulty[0]}`);
}

function showStory() {
  $("story").textContent = $("story").title = stories[$("drill").value] ?? "";
}

function startsFrom(dialog, path, body) {
  const form = dialog.querySelector("form"), refusal = dialog.querySelector(".refusal");
  form.onsubmit = (event) => {
    event.preventDefault();
    request(path, body(form)).then(() => dialog.close(), (error) => (refusal.textContent = sentence(error.message)));
  };
  return () => {
    refusal.textContent = "";
    dialog.showModal();
  };
}

export function build() {
  const { role, speeds, step_s, resettable } = room.setting;
  if (role !== "instructor") return;
  listDrills();
  resetComposer();
  $("speed-label").hidden = !speeds.length;
  $("reset").hidden = !resettable;
  $("speed").replaceChildren(...speeds.map((speed) => option(speed, `${speed}×`)));
  $("blind").querySelector("select").replaceChildren(...BLIND_STEPS.map((steps) => option(steps * step_s, span(steps * step_s))));
  $("blind").querySelector("select").selectedIndex = 1;
  $("drill").onchange = showStory;
  $("start").onclick = () => ask("instructor/start", { name: $("drill").value });
  $("abort").onclick = () => ask("instructor/abort", {});
  $("reset").onclick = () => ask("instructor/reset", {});
  $("speed").onchange = () => ask("instructor/speed", { times: +$("speed").value });
  $("lock").onchange = () => ask("instructor/lock", { locked: $("lock").checked });
  $("open-composer").onclick = startsFrom($("composer"), "instructor/compose", composed);
  $("open-blind").onclick = startsFrom($("blind"), "instructor/blind", (form) => ({ seconds: +form.seconds.value }));
  $("last-report").onclick = () => openReport(room.drill.last);
}

export function draw() {
  if (!room.drill) return;
  const { running, last, trouble } = room.drill, hadFocus = $("desk").contains(document.activeElement);
  $("desk-idle").hidden = !!running;
  $("desk-running").hidden = !running;
  $("last-report").hidden = !last;
  if (before?.status !== room.status) {
    $("speed").value = room.status.speed;
    $("lock").checked = room.status.locked;
  }
  if (before && !before.running !== !running) {
    if (hadFocus) $(running ? "abort" : "start").focus();
    if (last && before.running?.callers) openDebrief(last);
  }
  if (trouble && (trouble !== before?.trouble || !before.running !== !running)) toast(trouble);
  before = { running, trouble, status: room.status };
  if (!running) return;

  const elapsed = room.picture.time - running.from_s, [time, who, what] = running.events.find(([, who]) => who === "abort") ?? running.events.at(-1) ?? [];
  const calls = running.callers ? `Calls: ${running.callers.length}. ` : "";
  say($("running-name"), running.name);
  $("progress").value = elapsed / running.duration_s;
  say($("running-time"), `${clock(elapsed)} of ${clock(running.duration_s)}`);
  say($("running-event"), `${calls}${who ? `At ${clock(time)}, ${who}: ${what}. ` : ""}${running.story}`);
}
