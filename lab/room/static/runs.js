// Past runs, their reports, and the debrief of a blind drill.

import { ask, room } from "./link.js";
import { $, clock, html, span, table } from "./page.js";

export const topics = ["drill"];
const path = (name, part) => `instructor/runs/${encodeURIComponent(name)}/${part}`;

export async function draw() {
  if ($("runs").hidden || !room.live) return;
  const runs = await (await ask("instructor/runs"))?.json();
  if (!runs) return;
  const rows = runs.map((run) => [
    html("b", {}, run.name),
    new Date(1000 * run.begun).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    run.mode, run.broken ? "" : span(run.duration_s),
    [run.headline, html("br"), html("small", {}, run.story)],
    !run.broken && [
      html("button", { "aria-label": `Report of ${run.name}`, onclick: () => openReport(run.name) }, "Report"),
      run.blind && html("button", { "aria-label": `Debrief of ${run.name}`, onclick: () => openDebrief(run.name) }, "Debrief"),
    ],
  ]);
  $("run-list").replaceChildren(table(["Run", "Begun", "Mode", "Length", "Verdict", ""], rows, "Verdict", "No runs yet. Start a drill, and it appears here."));
}

function view(title, content, [words, address, filename]) {
  $("viewer-title").textContent = title;
  $("viewer-body").replaceChildren(...content);
  $("download").textContent = words;
  $("download").onclick = async () => {
    const file = await (await ask(address))?.blob();
    if (!file) return;
    const href = URL.createObjectURL(file);
    html("a", { href, download: filename }).click();
    URL.revokeObjectURL(href);
  };
  $("viewer").showModal();
}

export async function openReport(name) {
  const srcdoc = await (await ask(path(name, "report")))?.text();
  if (srcdoc) view(`Report of ${name}`, [html("iframe", { sandbox: true, srcdoc, title: "The report" })], ["Save", path(name, "report"), `${name}.html`]);
}

export async function openDebrief(name) {
  const debrief = await (await ask(path(name, "debrief")))?.json();
  if (!debrief) return;
  const [first] = debrief.events;
  const struck = debrief.events.map(({ kind, signal, zone }) => (signal || zone ? `${kind} on ${signal ?? `zone ${zone}`}` : kind));
  const rows = debrief.marks.map((mark) => [
    html("b", {}, mark.operator), mark.call, mark.suspect ?? "—", clock(mark.called_s),
    mark.delay_s >= 0 && mark.delay_s != null ? span(mark.delay_s) : "—", html("b", {}, `${mark.points} of 3`), mark.remark,
  ]);
  view(`Debrief of ${name}`, [
    html("p", {}, html("b", {}, first ? `From ${clock(first.start_s)}, ${struck.join(", ")}. ` : ""), first ? debrief.story : "Nothing happened."),
    html("p", { class: "quiet" }, debrief.headline),
    html("div", { class: "scroll" }, table(["Operator", "Call", "Suspect", "At", "Delay", "Points", "Remark"], rows, "Remark", "Nobody made a call.")),
  ], ["Export as CSV", path(name, "debrief.csv"), `${name}-debrief.csv`]);
}
