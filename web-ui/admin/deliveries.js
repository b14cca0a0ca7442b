// The notify channels, and their messages that have not arrived.
import { route } from "../app/api.js";
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { capital, number, plural } from "../lib/format.js";
import { badge, empty, panel, table } from "../parts/layout.js";
import { carefulButton, rowButton } from "../parts/managing.js";
import { toast } from "../parts/toast.js";

/** @typedef {(path: string) => Promise<void>} Retry */

/** @param {Channel} channel @param {Retry} retry @param {import("../parts/managing.js").Change} change */
function channelRow({ name, type, waiting, failed, dropped, paused }, retry, change) {
  const isRemoved = type === "removed";
  return [
    h("span", "inline", h("b", {}, name), paused && badge("warn", "Paused")),
    isRemoved ? badge("bad", "Removed") : type, number(waiting), number(failed), number(dropped),
    waiting + failed > 0 && h("div", "buttons", isRemoved ?
      carefulButton("Drop all", name, "They are never sent. To send them, put the channel back in assent.yaml.",
        () => change(route`/v1/channels/${name}/drop`)) :
      rowButton("Retry all", name, () => retry(route`/v1/channels/${name}/retry`))),
  ];
}

/** @param {Delivery} delivery @param {Retry} retry @param {string[]} removed The names of such channels. */
function deliveryRow({ id, channel, event, action, status, attempts, error, created_at: at }, retry, removed) {
  return [
    h("b", {}, channel),
    h("div", {}, action ? h("a", { href: `/actions/${action}` }, event) : event, h("p", {}, h("small", {}, ago(at)))),
    badge(status === "failed" ? "bad" : "warn", `${capital(status)}, ${plural(attempts, "attempt")}`),
    error,
    !removed.includes(channel) &&
      h("div", "buttons", rowButton("Send again", id, () => retry(route`/v1/deliveries/${id}/retry`))),
  ];
}

/**
 * @param {{channels: Channel[], deliveries: Delivery[], next_cursor: string | null}} reply
 * @param {import("../parts/managing.js").Change} change
 */
export function deliveriesTab({ channels, deliveries, next_cursor: hasMore }, change) {
  /** @type {Retry} */
  const retry = (path) => change(path).then(() => toast("Sending again."));
  const removed = channels.filter(({ type }) => type === "removed").map(({ name }) => name);
  return [
    panel(plural(channels.length, "channel"), null, channels.length === 0 ?
      empty("bell", "No channels", "Add chat tools and webhooks under notify in assent.yaml.") :
      table(["Channel", "Type", "Waiting", "Failed", "Dropped", ""],
        channels.map((item) => channelRow(item, retry, change)))),
    channels.length + deliveries.length > 0 &&
      panel("Not delivered", hasMore && h("small", {}, `The newest ${deliveries.length}`), deliveries.length === 0 ?
        empty("check", "Nothing is waiting", "Messages show here until they arrive.") :
        table(["Channel", "Event", "State", "Last error", ""],
          deliveries.map((item) => deliveryRow(item, retry, removed)))),
  ];
}
