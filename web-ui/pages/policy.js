// The policy in force, and those before it.
import { changesPolicy } from "../action/words.js";
import { address, failedWith, get } from "../app/api.js";
import { keepCurrent } from "../app/live.js";
import { ago, timeLeft } from "../lib/clock.js";
import { h, region } from "../lib/dom.js";
import { date, shortHash } from "../lib/format.js";
import { fileText } from "../lib/invisible.js";
import { codeBlock } from "../parts/code.js";
import { button, copyButton } from "../parts/controls.js";
import { badge, card, empty, notice, pageHead, panel } from "../parts/layout.js";
import { trialCard } from "./policy-trial.js";

/** @typedef {{record: number, hash: string, loaded_at: string, in_force: boolean, approved_as?: string}} Version */
/** @typedef {Version & {text: string | null, reload_error: {at: string, message: string} | null}} Policy */

const PAGE = 10;

/** @param {Policy} policy */
function policyText({ text, hash, in_force: isInForce, loaded_at: at, approved_as: action }) {
  return panel(
    [isInForce ? "In force" : "No longer in force", h("code", { class: "chip", title: hash }, shortHash(hash))],
    h("span", "inline", action && h("a", { href: `/actions/${action}`, class: "aside-link" }, "Its approval"),
      h("small", {}, `Loaded ${date(at)}`), text && copyButton(text, "the policy")),
    text === null ? h("p", "file-note", "Its text cannot be shown.") : codeBlock(fileText(text), "yaml"));
}

/** @param {Policy["reload_error"] | undefined} failure */
function reloadError(failure) {
  return failure && notice("bad", h("b", {}, "The last reload failed. "),
    "The policy in force has not changed. ", h("small", {}, ago(failure.at)), h("p", "prose mono", failure.message));
}

/** @param {Summary} change */
function waitingChange({ id, created_at: at, expires_at: expires }) {
  return notice("warn", h("b", {}, "A change of policy waits for approval. "), "It is not in force yet. ",
    h("a", { href: `/actions/${id}` }, "Review the change"),
    h("p", {}, h("small", {}, ago(at), expires && [" · ", timeLeft(expires)])));
}

/**
 * @param {number | undefined} shown
 * @param {{policies: Version[], next_cursor: string | null}} page
 * @returns {HTMLElement[]}
 */
function versions(shown, { policies, next_cursor: cursor }) {
  const rows = policies.map(({ record, hash, loaded_at: at, in_force: isInForce }) => {
    const href = address("/policy", { record: isInForce ? null : record });
    return h("li", {}, h("a", { href, class: "mono", "aria-current": record === shown && "true" }, shortHash(hash)),
      isInForce && badge("good", "In force"), h("small", {}, ago(at)));
  });
  const more = h("li", {}, button("Show older", async () => {
    more.replaceWith(...versions(shown, await get("/v1/policy/history", { limit: PAGE, cursor })));
  }, "small"));
  return cursor ? [...rows, more] : rows;
}

/** @param {Visit} visit */
export async function policyPage({ query, signal }) {
  const [failure, waiting, text, history] = [region(), region(), region(), region()];
  const record = query.get("record");
  /** @param {LiveEvent} event */
  const matters = ({ name, action }) => name.startsWith("policy.") || (action && changesPolicy(action));
  await keepCurrent(signal, matters, async () => {
    /** @type {Policy | null} */
    const policy = await get("/v1/policy", { record })
      .catch((error) => !record && failedWith(error, 404) ? null : Promise.reject(error));
    const past = await get("/v1/policy/history", { limit: PAGE });
    /** @type {{actions: Summary[]}} */
    const { actions } = await get("/v1/actions", { agent: "operator", status: "pending", view: "summary" });
    waiting.show(actions, () => actions.map(waitingChange));
    failure.show(policy?.reload_error, () => reloadError(policy?.reload_error));
    text.show(policy, () => policy ? policyText(policy) :
      h("div", "card", empty("policy", "No policy is in force", "Until one is, every action is denied.")));
    history.show(past, () => past.policies.length > 0 &&
      card("History", h("ul", "repeats", versions(policy?.record, past))));
  });
  const trial = await trialCard(signal);
  return [
    pageHead("Policy", "What each agent may do. To change it, edit policy.yaml and reload the gateway."),
    failure.element, waiting.element,
    h("div", "columns uneven", h("div", "stack", text.element), h("div", "stack", trial, history.element)),
  ];
}
