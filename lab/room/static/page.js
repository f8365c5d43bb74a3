// Making elements and wording numbers. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const option = (value, words = value) => html("option", { value }, words);

export function say(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

// The column named `wide` wraps, and takes the room that is left.
export function table(headings, rows, wide, whenEmpty) {
  if (!rows.length) return html("p", { class: "empty" }, whenEmpty);
  const cell = (content, column) => html("td", { class: headings[column] === wide && "words" }, content);
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell)))));
}

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const two = (number) => String(number).padStart(2, "0");
  const hours = Math.floor(whole / 3600), minutes = Math.floor(whole / 60) % 60;
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export function span(seconds) {
  const [unit, size] = seconds < 60 ? ["s", 1] : seconds < 3600 ? ["min", 60] : ["h", 3600];
  return `${+(seconds / size).toFixed(1)} ${unit}`;
}

export function figure(signal, value) {
  if (value == null) return "—";
  if (signal.full === 1) return value ? "ON" : "OFF";
  const top = Math.max(...(signal.valid ?? signal.allowed ?? [signal.full ?? 100]).map(Math.abs));
  return value.toFixed(top >= 1000 ? 0 : top >= 10 ? 1 : 2).replace(/^-(?=[0.]+$)/, "");
}

export const amount = (signal, value) => `${figure(signal, value)} ${value == null ? "" : signal.unit}`.trim();

let toastTimer;
export function toast(words) {
  $("toast").textContent = sentence(words);
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 7000);
}

export const sentence = (words) => `${words[0].toUpperCase()}${words.slice(1)}.`;
