// Deciding several actions at once. Each is shown whole first, and the button that moves on stands
// at its end.
import { get, route } from "../app/api.js";
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { button, form } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { notice } from "../parts/layout.js";
import { messageOf, toast } from "../parts/toast.js";
import { changeCards } from "./changes.js";
import { commentField } from "./dialogs.js";
import { whyCard } from "./grounds.js";
import { reachCard } from "./reach.js";
import { resultCard } from "./result.js";
import { substance } from "./substance.js";
import { canApprove, vote } from "./vote.js";
import { headline } from "./words.js";

/** @typedef {{action: Action, summary: string}} Seen */

/** @param {Seen} seen @param {Child} more */
function seenLine({ action, summary }, more = null) {
  return h("li", {}, h("div", {}, h("b", {}, headline(action)), h("small", "mono", summary), more));
}

/** @param {Seen[]} kept @param {"approve" | "reject"} verdict @param {string} comment */
async function voteOnAll(kept, verdict, comment) {
  const failures = [];
  for (const seen of kept) {
    try {
      await vote(seen.action, verdict, { comment });
    } catch (error) {
      failures.push(seenLine(seen, h("p", "bad", messageOf(error))));
    }
  }
  const count = plural(kept.length - failures.length, "action");
  return { done: `${verdict === "approve" ? "Approved" : "Rejected"} ${count}.`, failures };
}

/** @param {Summary[]} chosen @param {() => unknown} onVoted */
export async function review(chosen, onVoted) {
  const body = h("div", { class: "stack", tabindex: -1 });
  /** @param {Child[]} content */
  function show(...content) {
    fill(body, content);
    body.focus();
    dialog.scrollTop = 0;
  }

  /** @param {Seen[]} kept */
  function conclude(kept) {
    const buttons = [
      h("button", { class: "button wary", value: "reject" }, `Reject ${kept.length}`),
      h("button", { class: "button primary", value: "approve" }, `Approve ${kept.length}`),
    ];
    const list = h("ul", "reach", kept.map((seen) => seenLine(seen)));
    show(list, form(commentField(), buttons, async (values, pressed) => {
      const { done, failures } = await voteOnAll(kept, pressed === "approve" ? "approve" : "reject", values.comment);
      onVoted();
      if (failures.length > 0) {
        show(notice("warn", `${done} These did not get your vote:`), h("ul", "reach", failures));
      } else {
        dialog.close();
        toast(done);
      }
    }));
  }

  /** @param {number} at @param {Seen[]} kept */
  async function step(at, kept) {
    if (at === chosen.length) {
      return kept.length > 0 ? conclude(kept) : dialog.close();
    }
    /** @type {Action} */
    const action = await get(route`/v1/actions/${chosen[at].id}`, { view: "outline" });
    const include = () => step(at + 1, [...kept, { action, summary: chosen[at].summary }]);
    show(
      h("div", {}, h("small", {}, `${at + 1} of ${chosen.length}`), h("h3", {}, headline(action))),
      !canApprove(action) && notice("info", "This one no longer waits for you."),
      substance(action, life.signal), changeCards(action, life.signal), resultCard(action),
      h("div", "columns level", whyCard(action), reachCard(action)),
      h("div", "buttons end", button("Leave out", () => step(at + 1, kept)),
        canApprove(action) && button(["Include", icon("next")], include, "primary")));
  }

  const dialog = openDialog(`Review ${plural(chosen.length, "action")}`, body, "wide");
  const life = new AbortController();
  dialog.addEventListener("close", () => life.abort());
  await step(0, []).catch((error) => show(notice("bad", messageOf(error))));
}
