// The header: the clock, and whether each part of the lab answers.

import { current, room } from "./link.js";
import { $, clock, html, say } from "./page.js";

export const topics = ["picture", "status"];

export function build() {
  $("health").replaceChildren(...parts().map(() => html("li")));
}

function parts() {
  const { plc, nodes = {} } = room.picture;
  return [
    ["PLC", plc, "silent"],
    ...room.setting.zones.map((zone) => [`Node ${zone}`, plc ? nodes[zone] : undefined, "silent"]),
    ["Broker", room.status.broker, "away"],
  ];
}

export function draw() {
  parts().forEach(([name, up, trouble], index) => {
    const known = current() && up !== undefined, item = $("health").children[index];
    say(item, !known ? `? ${name} unknown` : up ? `✓ ${name}` : `✕ ${name} ${trouble}`);
    item.className = known && up ? "" : "down";
  });
  const time = clock(room.picture.time ?? 0), { speed } = room.status;
  say($("clock"), speed && speed !== 1 ? `${time} · ${speed}×` : time);
  $("lost").hidden = current();
  const cause = room.live ? "The lab has stalled." : "The connection to the lab is lost. Trying again…";
  if (!current()) say($("lost"), `⚠ ${cause} All that is shown is from ${time}, and may no longer be so.`);
}
