// What a run's code asked of the network: the requests that are actions, and those that are only listed.
import { address, get } from "../app/api.js";
import { h } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { badge, notice, panel } from "../parts/layout.js";
import { outcomeBadge } from "./words.js";

const MOST_ACTIONS = 50;
const MOST_UNFOLDED = 20;

/** @typedef {{actions: Summary[], next_cursor: string | null}} RequestPage */

/** @param {Action} run @returns {Promise<RequestPage | undefined>} */
export async function loadRequests({ id, enforcement, context }) {
  const hasNetwork = enforcement === "sandbox" && context?.network && context.network !== "none";
  return hasNetwork ? get("/v1/actions", { parent: id, view: "summary", limit: MOST_ACTIONS }) : undefined;
}

/** @param {Action} action @returns {HeldRequest[]} Those of its code, or of its steps' code. */
export const heldRequests = ({ held_requests: held = [], steps = [] }) =>
  [...held, ...steps.flatMap(({ action }) => action?.held_requests ?? [])];

/** @param {HeldRequest[]} held */
export function heldNotice(held) {
  const count = held.length === 1 ? "A request by its code waits" : "Requests by its code wait";
  return held.length > 0 && notice("warn", h("b", {}, `${count} for a decision:`),
    held.map(({ id, summary }) => h("p", "prose", h("a", { href: `/actions/${id}`, class: "mono" }, summary))));
}

/** An entry of a list, beside its badge. @param {Child} mark @param {Child[]} content */
export const marked = (mark, ...content) => h("li", "marked", mark, h("div", "inline", content));

/** @param {Summary} action */
const actionLine = (action) =>
  marked(outcomeBadge(action), h("a", { href: `/actions/${action.id}`, class: "mono" }, action.summary));

/** @param {ListedRequest} request */
function listedLine({ method, url, status, refused, waiting, count = 1 }) {
  const outcome = refused ? badge("bad", "Refused") : waiting ? badge("warn", "Held") :
    badge(status && status >= 400 ? "bad" : "neutral", status ? `HTTP ${status}` : "No reply");
  return marked(outcome, h("code", {}, `${method} ${url}`),
    count > 1 && h("small", {}, `${number(count)} times`), refused && h("small", {}, refused));
}

/** There may be thousands, so they are drawn only once asked for. @param {ListedRequest[]} rest */
function fold(rest) {
  const element = h("details", {}, h("summary", "file-note", `and ${number(rest.length)} more`));
  element.addEventListener("toggle", () => element.append(h("ul", "entries", rest.map(listedLine))), { once: true });
  return element;
}

/** @param {Action} run @param {RequestPage | undefined} page */
export function requestsCard({ id, hosts }, page) {
  const actions = page?.actions.toReversed() ?? [];
  const all = (hosts?.requests ?? []).filter(({ action }) => !actions.some((shown) => shown.id === action));
  const listed = [...all.filter(({ refused }) => refused), ...all.filter(({ refused }) => !refused)];
  return actions.length + listed.length > 0 && panel("Requests by its code",
    page?.next_cursor && h("a", { href: address("/activity", { parent: id }), class: "aside-link" }, "See all"),
    h("ul", "entries", actions.map(actionLine), listed.slice(0, MOST_UNFOLDED).map(listedLine)),
    listed.length > MOST_UNFOLDED && fold(listed.slice(MOST_UNFOLDED)),
    hosts?.requests_more ? h("p", "file-note", `${plural(hosts.requests_more, "more request")} went unlisted.`) : null);
}
