// Words numbers, times and names.

import { h } from "./dom.js";

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** Splits a name such as HandingOver into words. */
export function words(name) {
  return name.replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (letter) => ` ${letter.toLowerCase()}`);
}

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  return `${Math.max(Math.floor(seconds / size), 0)} ${unit}`;
}

export function ago(stamp) {
  const moment = new Date(stamp);
  if (!stamp || Number.isNaN(moment.getTime())) return "";
  const text = `${duration((Date.now() - moment) / 1000)} ago`;
  return h("time", { datetime: stamp, title: moment.toLocaleString() }, text);
}

/** Shows a message, with what it has between backquotes as code. */
export function prose(message) {
  return String(message ?? "")
    .split("`")
    .map((part, place) => (place % 2 ? h("code", part) : part));
}

export function sentence(text) {
  return text && `${text}${/[.?]$/.test(text) ? "" : "."}`;
}

/** Builds a link to a screen, with its parameters. */
export function link(screen, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return `#/${screen}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}
