// Opens the room, and redraws each panel when what it shows has changed.

import * as alarms from "./alarms.js";
import * as call from "./call.js";
import * as controls from "./controls.js";
import * as desk from "./desk.js";
import * as detectors from "./detectors.js";
import * as diagram from "./diagram.js";
import * as floor from "./floor.js";
import * as health from "./health.js";
import * as history from "./history.js";
import { connect, room } from "./link.js";
import { $ } from "./page.js";
import * as runs from "./runs.js";
import * as trends from "./trends.js";

const PANELS = [health, diagram, trends, detectors, floor, alarms, controls, call, history, desk, runs];
let builtFor;

function told(changed) {
  if (room.live) {
    $("door").hidden = true;
    if (builtFor !== JSON.stringify(room.setting)) {
      builtFor = JSON.stringify(room.setting);
      document.body.dataset.role = room.setting.role;
      $("role").textContent = `${room.setting.role} · ${room.setting.mock ? "mock" : "physical"} lab`;
      for (const panel of PANELS) panel.build?.();
      turnTo("plant");
    }
  }
  if (!builtFor) return;
  document.body.dataset.link = room.live ? "live" : "lost";
  for (const panel of PANELS) {
    if (changed.has("live") || panel.topics.some((topic) => changed.has(topic))) panel.draw();
  }
}

function showDoor(why) {
  builtFor = null;
  delete document.body.dataset.role;
  document.body.dataset.link = "shut";
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  $("lost").hidden = $("call").hidden = true;
  $("door").hidden = false;
  $("door-why").textContent = why;
  $("token").value = "";
  $("token").focus();
}

// The token is kept for this tab alone, and taken out of the address, which a projector would show.
function enter(token = location.hash.slice(1) || sessionStorage.token) {
  window.history.replaceState(null, "", "/");
  if (!token) return showDoor("Type the token that tanklab up printed. It is the part of the address after the #.");
  sessionStorage.token = token;
  connect(token, told, () => showDoor("The lab does not know that token. It makes new ones each time that it starts."));
}

function turnTo(page) {
  for (const button of document.querySelectorAll("nav button")) {
    const chosen = button.dataset.page === page;
    button.ariaCurrent = chosen ? "page" : null;
    $(button.dataset.page).hidden = !chosen;
  }
  for (const panel of [trends, history, runs]) panel.draw();
}

document.querySelector("nav").onclick = ({ target }) => target.dataset.page && turnTo(target.dataset.page);
for (const button of document.querySelectorAll(".close")) button.onclick = () => button.closest("dialog").close();
$("show-keys").onclick = () => $("keys").showModal();
$("who").value = localStorage.who ?? "";
$("who").oninput = () => (localStorage.who = $("who").value);
$("door").onsubmit = (event) => {
  event.preventDefault();
  enter($("token").value.trim().split("#").pop().toLowerCase());
};
addEventListener("hashchange", () => enter());
addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, select, dialog") || event.ctrlKey || event.metaKey || event.altKey;
  if (typing || !builtFor) return;
  const page = document.querySelectorAll("nav button")[event.key - 1];
  if (page?.offsetParent) page.click();
  else if (event.key.toLowerCase() === "a") alarms.acknowledgeAll();
  else if (event.key === "?") $("keys").showModal();
});
enter();
