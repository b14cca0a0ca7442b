// The drafts that are open.
import { route } from "../app/api.js";
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { capital, plural } from "../lib/format.js";
import { badge, empty, panel, table } from "../parts/layout.js";
import { carefulButton } from "../parts/managing.js";

/** @param {Draft} draft */
function stateOf({ state, submissions }) {
  if (state === "unreachable") {
    return badge("bad", "Files out of reach");
  }
  return submissions.length > 0 ? h("a", { href: `/actions/${submissions.at(-1)}` }, "Submitted") :
    badge(state === "busy" ? "info" : "neutral", capital(state));
}

/** @param {{drafts: Draft[]}} reply @param {import("../parts/managing.js").Change} change */
export function draftsTab({ drafts }, change) {
  return panel(plural(drafts.length, "open draft"), null,
    drafts.length === 0 ?
      empty("diff", "No open drafts", "Under file_write: draft, an agent’s first call opens one.") :
      table(["Agent", "Draft", "State", "Last used", ""], drafts.map((draft) => [
        h("b", {}, draft.agent),
        h("div", {}, h("code", {}, draft.name), h("p", {}, h("small", {}, draft.workspace))),
        stateOf(draft),
        ago(draft.used_at),
        h("div", "buttons", carefulButton("Discard", `${draft.name} of ${draft.agent}`,
          "All its work that has not been applied is lost, and its open actions are cancelled. This cannot be undone.",
          () => change(route`/v1/drafts/${draft.id}`, undefined, "DELETE"))),
      ])));
}
