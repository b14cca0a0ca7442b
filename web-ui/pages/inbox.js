// What waits for a decision: first what this person can decide, soonest to expire on top.
import { address, get } from "../app/api.js";
import { showKeys } from "../app/keys.js";
import { concernsRights, keepCurrent } from "../app/live.js";
import { remember } from "../app/navigate.js";
import { notifies, toggleNotifications } from "../app/notifications.js";
import { fill, h, region } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { button, select } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { empty, pageHead } from "../parts/layout.js";
import { toast, toastFailure } from "../parts/toast.js";
import { firstAction } from "./first-action.js";
import { InboxList } from "./inbox-list.js";

const PAGE = 50;
const MOST_ROWS = 500;

/** @param {Inbox} inbox */
function summaryOf({ totals: { pending, yours }, actions }) {
  const mine = yours > 0 ? `${plural(yours, "action")} for you to decide` : "Nothing for you to decide";
  const isForOthers = !actions.some(({ you }) => you?.elsewhere || you?.stale);
  const count = number(pending - yours);
  const rest = isForOthers ? `, ${count} waiting for others` : ` here, ${count} more waiting`;
  return `${mine}${pending > yours ? rest : ""}.`;
}

/** @param {Inbox} inbox */
function nothingHere({ has_history: hasHistory, totals }) {
  if (totals.pending > 0) {
    return empty("inbox", "Nothing matches", "Other actions are waiting.",
      h("a", { href: "/", class: "button" }, "Show all"));
  }
  return hasHistory ? empty("check", "All clear", "New actions appear here the moment that they are held.") :
    firstAction();
}

function notifyButton() {
  const element = button(icon("bell"), async () => {
    await toggleNotifications();
    element.ariaPressed = String(notifies());
    toast(notifies() ? "You will be notified while a tab of Assent is open." : "Notifications are off.");
  }, "square", { "aria-label": "Notifications", title: "Notifications", "aria-pressed": String(notifies()) });
  return element;
}

/** @param {"agent" | "tool"} name @param {Record<string, string>} filters @param {() => unknown} onChange */
function filter(name, filters, onChange) {
  const { element, show } = region("filter");
  /** @param {Tally[]} tallies */
  const offer = (tallies) => {
    const names = [...new Set([...tallies.map((tally) => tally.name), filters[name]])].filter(Boolean).sort();
    element.hidden = names.length === 0;
    show(names, () => {
      const menu = select(name, [["", `All ${name}s`], ...names.map((value) => [value])], filters[name]);
      menu.ariaLabel = `Filter by ${name}`;
      menu.addEventListener("change", () => {
        filters[name] = menu.value;
        onChange();
      });
      return menu;
    });
  };
  return { element, offer };
}

/** @param {Visit} visit */
export async function inboxPage({ query, signal, kept }) {
  const filters = { agent: query.get("agent") ?? "", tool: query.get("tool") ?? "" };
  let limit = kept.rows ?? PAGE;
  const applyFilters = () => {
    remember(address("/", filters));
    refresh().catch(toastFailure);
  };
  const [agents, tools] = [filter("agent", filters, applyFilters), filter("tool", filters, applyFilters)];
  const [lead, foot, list] = [h("span"), region(), new InboxList(signal, kept.selected ??= new Set())];
  const showMore = () => {
    kept.rows = (limit += PAGE);
    return refresh();
  };

  const refresh = await keepCurrent(signal, (event) => event.action || concernsRights(event), async () => {
    /** @type {Inbox} */
    const inbox = await get("/v1/inbox", { ...filters, limit });
    const rest = inbox.totals.matching - inbox.actions.length;
    fill(lead, summaryOf(inbox));
    agents.offer(inbox.agents);
    tools.offer(inbox.tools);
    list.show(inbox.actions);
    foot.show([rest, inbox.actions.length, inbox.has_history, inbox.totals.pending > 0], () =>
      inbox.actions.length === 0 ? h("div", "card", nothingHere(inbox)) :
        rest > 0 && h("p", "inline muted more", `${number(rest)} more.`,
          limit < MOST_ROWS ? button("Show more", showMore) : " Filter to see them."));
  });
  const keysLabel = { "aria-label": "Keyboard shortcuts", title: "Keyboard shortcuts (?)" };
  return [
    pageHead("Inbox", lead, agents.element, tools.element, notifyButton(),
      button(icon("keyboard"), showKeys, "square laptop-only", keysLabel)),
    list.element, foot.element, list.bar,
  ];
}
