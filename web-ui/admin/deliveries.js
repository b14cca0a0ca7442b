// Messages to chat tools and webhooks that have not arrived.
import { route } from "../app/api.js";
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { capital, plural } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { badge, empty, panel, table } from "../parts/layout.js";
import { toast } from "../parts/toast.js";
import { rowButton } from "./common.js";

/** @param {{deliveries: Delivery[], next_cursor: string | null}} reply @param {import("./common.js").Change} change */
export function deliveriesTab({ deliveries, next_cursor: hasMore }, change) {
  /** @param {string} path */
  const retry = (path) => change(path).then(() => toast("Sending again."));
  const channels = [...new Set(deliveries.map(({ channel }) => channel))];
  return panel(hasMore ? `The newest ${deliveries.length} not delivered` : "Not delivered",
    h("div", "buttons", channels.map((name) => button(`Retry all of ${name}`, () => retry(route`/v1/channels/${name}/retry`), "small"))),
    deliveries.length === 0 ? empty("check", "Nothing is waiting", "Messages to chat tools and webhooks show here until they arrive.") :
      table(["Channel", "Event", "State", "Last error", ""], deliveries.map((item) => [
        h("b", {}, item.channel),
        h("div", {}, item.action ? h("a", { href: `/actions/${item.action}` }, item.event) : item.event,
          h("p", {}, h("small", {}, ago(item.created_at)))),
        badge(item.status === "failed" ? "bad" : "warn", `${capital(item.status)}, ${plural(item.attempts, "attempt")}`),
        item.error,
        h("div", "buttons", rowButton("Send again", item.id, () => retry(route`/v1/deliveries/${item.id}/retry`))),
      ])));
}
