// The connection to the lab, and all that it has told us.

import { $, toast } from "./page.js";

const SILENT_MS = 2500;
const RETRY_MS = 1000;
const UNKNOWN_TOKEN = 4401;

export const room = { live: false, points: [], true_points: [] };
let token, hangUp;

// `told` gets the names of the topics that have changed; "live" is the state of the connection itself.
export function connect(given, told, refused) {
  hangUp?.();
  token = given;
  const socket = new WebSocket(`ws://${location.host}/feed`);
  let timer = setTimeout(lose, 2 * SILENT_MS);
  hangUp = () => {
    clearTimeout(timer);
    socket.onclose = socket.onmessage = null;
    socket.close();
  };

  function lose(event) {
    hangUp();
    room.live = false;
    told(new Set(["live"]));
    if (event?.code === UNKNOWN_TOKEN) refused();
    else timer = setTimeout(() => connect(given, told, refused), RETRY_MS);
  }

  socket.onopen = () => socket.send(token);
  socket.onclose = lose;
  socket.onmessage = ({ data }) => {
    clearTimeout(timer);
    timer = setTimeout(lose, SILENT_MS);
    const { points = [], true_points = [], ...news } = JSON.parse(data);
    const changed = new Set(Object.keys(news));
    Object.assign(room, news);
    if (news.setting) {
      Object.assign(room, { points: [], true_points: [], truth: null, drill: null });
      return;
    }
    for (const [name, fresh] of Object.entries({ points, true_points })) {
      if (fresh.length) {
        room[name] = room[name].concat(fresh).slice(-room.setting.points);
        changed.add(name);
      }
    }
    if (!room.live) changed.add("live");
    room.live = true;
    told(changed);
  };
}

// Whether what is shown can be taken for the present.
export const current = () => room.live && !room.status.stalled;

// Why a signal's value is not to be trusted, if it is not.
export const doubtOf = (name) => (current() ? room.picture.doubts?.[name] : "stale");

export const who = () => $("who").value.trim() || (room.setting.role === "instructor" ? "The instructor" : "An operator");

export async function request(path, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const reply = await fetch(`/api/${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("the lab does not answer");
  });
  if (!reply.ok) throw new Error((await reply.json().catch(() => ({}))).error ?? "the lab could not do that");
  return reply;
}

// Gives the reply, or else shows why there is none.
export const ask = (path, body) => request(path, body).catch((error) => toast(error.message));
