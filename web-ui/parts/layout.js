// The pieces that pages are made of.
import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @typedef {"good" | "bad" | "warn" | "info" | "neutral"} Tone */

/** @param {string} title @param {Child} lead @param {Child[]} tools */
export function pageHead(title, lead, ...tools) {
  return h("header", "page-head",
    h("div", {}, h("h1", {}, title), h("p", "muted", lead)), h("div", "buttons", tools));
}

/** A card whose content reaches its edges. @param {Child} title @param {Child} tools @param {Child[]} content */
export function panel(title, tools, ...content) {
  return h("section", "card", h("header", "card-head", h("h2", {}, title), tools), content);
}

/** @param {Child} title @param {Child[]} content */
export const card = (title, ...content) => panel(title, null, h("div", "card-body stack", content));

/** @param {Tone} tone @param {Child[]} content */
export function notice(tone, ...content) {
  const name = tone === "good" ? "check" : tone === "bad" || tone === "warn" ? "alert" : "info";
  return h("div", `notice ${tone}`, icon(name), h("div", {}, content));
}

/** @param {Tone} tone @param {Child[]} content */
export const badge = (tone, ...content) => h("span", `badge ${tone}`, content);

/** @param {string[]} names */
export const chips = (names) => h("span", "chips", names.map((name) => h("code", "chip", name)));

/** @param {import("./icons.js").IconName} name @param {string} title @param {Child} text @param {Child[]} more */
export function empty(name, title, text, ...more) {
  return h("div", "empty", h("span", "empty-icon", icon(name)), h("h2", {}, title), h("p", "muted", text), more);
}

export function loading() {
  return h("div", { class: "loading", role: "status", "aria-label": "Loading" }, [1, 2, 3, 4].map(() => h("i")));
}

/** Rows without a value are left out. @param {[string, Child][]} rows */
export function facts(rows) {
  return h("dl", "facts",
    rows.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** On a phone each row becomes a block. @param {string[]} headings "" is for buttons. @param {Child[][]} rows */
export function table(headings, rows) {
  return h("table", {},
    h("thead", {}, h("tr", {}, headings.map((name) => h("th", {}, name || h("span", "unseen", "Manage"))))),
    h("tbody", {}, rows.map((cells) =>
      h("tr", {}, cells.map((cell, at) => h("td", { "data-label": headings[at] }, cell))))));
}

/** @param {string} name */
export const avatar = (name) => h("span", { class: "avatar", "aria-hidden": "true" }, name.slice(0, 1));
