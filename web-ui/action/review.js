// Deciding several actions at once. Each is shown first, as its own page shows it, and the button that
// moves on stands at its end.
import { me } from "../app/session.js";
import { fill, h, region } from "../lib/dom.js";
import { plural, sentence } from "../lib/format.js";
import { commentField } from "../parts/comment.js";
import { button, checkbox, form } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { notice } from "../parts/layout.js";
import { messageOf, toast } from "../parts/toast.js";
import { unsentNotes } from "../review/notes-store.js";
import { hindrance, tallyWords } from "./standing.js";
import { actionView, settle } from "./view.js";
import { choiceOf, offerOn, vote } from "./vote.js";
import { grantWords, headline, whoMay } from "./words.js";

/** @typedef {{action: Action, summary: string, grant?: GrantOffer, notes: number}} Seen */

/** @param {Seen} seen @param {Child[]} more */
function seenLine({ action, summary }, ...more) {
  return h("li", {}, h("div", {}, h("b", {}, headline(action)), h("small", "mono", summary), more));
}

/** @param {Action} action */
function progressLines({ needs, progress = [] }) {
  return progress.map(({ approvals }, at) => approvals < needs[at].quorum &&
    h("small", {}, `${approvals} of ${plural(needs[at].quorum, "approval")} from ${whoMay(needs[at])} so far`));
}

/** What an approval of it would do, where that is not the plain thing. @param {Seen} seen */
function keptLine(seen) {
  const { action, grant, notes } = seen;
  const isShared = action.needs.length > 1 || action.needs[0].quorum > 1;
  return seenLine(seen, isShared && progressLines(action),
    notes > 0 && h("p", "warn", `You have ${plural(notes, "note")} on it: Reject sends them, and Approve drops them`),
    offerOn(action) &&
      h("small", {}, grant ? `With the grant: ${grantWords(grant)}` : "Without the grant that was offered"),
    !choiceOf(action, "approve").allowed && h("small", {}, "You can only reject this one"));
}

/** @param {Action} read @param {Action} now */
const hasNewOffer = (read, now) => now.votes.slice(read.votes.length).some(({ grant }) => grant);

/** @param {Seen[]} kept @param {"approve" | "reject"} verdict @param {string} comment */
async function voteOnAll(kept, verdict, comment) {
  /** @type {[Action[], Child[], Child[]]} */
  const [voted, remarks, failures] = [[], [], []];
  for (const seen of kept) {
    try {
      const { allowed, because } = choiceOf(seen.action, verdict);
      if (!allowed) {
        throw new Error(because);
      }
      const grant = verdict === "approve" ? seen.grant : undefined;
      const after = await vote(seen.action, verdict, { comment, grant, drops: seen.notes });
      voted.push(after);
      if (after.status === "pending") {
        remarks.push(seenLine(seen, progressLines(after)));
      } else if (verdict === "approve" && !offerOn(seen.action) && hasNewOffer(seen.action, after)) {
        remarks.push(seenLine(seen, h("small", {}, "A grant that was offered after you read it was not given")));
      }
    } catch (error) {
      failures.push(seenLine(seen, h("p", "bad", messageOf(error))));
    }
  }
  return { done: tallyWords(verdict, voted), remarks, failures };
}

/** @param {Action} action @param {(keeps: boolean, grant?: GrantOffer) => unknown} goOn */
function stepButtons(action, goOn) {
  const mayVote = choiceOf(action, "approve").allowed || choiceOf(action, "reject").allowed;
  const offer = offerOn(action);
  const agrees = checkbox("grants", "Agree to the grant too");
  const include = () => goOn(true, agrees.querySelector(":checked") ? offer?.terms : undefined);
  return [
    h("div", { class: "standing", role: "status" }, offer && agrees, action.status === "pending" ?
      hindrance(action, me().name) : sentence(`it is ${action.status}, and no longer waits for you`)),
    h("div", "buttons verdicts",
      button("Leave out", () => goOn(false)), mayVote && button(["Include", icon("next")], include, "primary")),
  ];
}

/** @param {Summary[]} chosen @param {() => unknown} onVoted */
export async function review(chosen, onVoted) {
  const body = h("div", { class: "stack", tabindex: -1 });
  const dialog = openDialog(`Review ${plural(chosen.length, "action")}`, body, "whole");
  // Following a link here would end the review.
  body.addEventListener("click", ({ target }) =>
    target instanceof Element && target.closest('a[href^="/"]:not([href^="/v1/"])')?.setAttribute("target", "_blank"));
  let showing = new AbortController();
  dialog.addEventListener("close", () => showing.abort());
  /** @param {Child[]} content */
  function show(...content) {
    fill(body, content);
    body.focus({ preventScroll: true });
    dialog.scrollTop = 0;
  }

  /** @param {Seen[]} kept */
  function conclude(kept) {
    const buttons = /** @type {const} */ ([["reject", "Reject", "wary"], ["approve", "Approve", "primary"]])
      .map(([value, verb, style]) => {
        const count = kept.filter(({ action }) => choiceOf(action, value).allowed).length;
        return count > 0 && h("button", { class: `button ${style}`, value }, `${verb} ${count}`);
      });
    dialog.className = "wide";
    buttons.forEach((each) => each && settle(each));
    show(h("ul", "reach", kept.map(keptLine)), form(commentField(), buttons, async ({ comment }, pressed) => {
      const { done, remarks, failures } = await voteOnAll(kept, pressed === "approve" ? "approve" : "reject", comment);
      onVoted();
      if (remarks.length + failures.length === 0) {
        dialog.close();
        return toast(done);
      }
      show(done && notice("info", done), remarks.length > 0 && h("ul", "reach", remarks),
        failures.length > 0 && [notice("warn", "These did not get your vote:"), h("ul", "reach", failures)],
        h("div", "buttons end", button("Done", () => dialog.close(), "primary")));
    }));
  }

  /** @param {number} at @param {Seen[]} kept @returns {Promise<void>} */
  async function step(at, kept) {
    showing.abort();
    if (at === chosen.length) {
      return kept.length > 0 ? conclude(kept) : dialog.close();
    }
    const { signal } = (showing = new AbortController());
    const { id, summary } = chosen[at];
    const foot = region("step-foot");
    let digest = "";
    body.inert = true; // until the next is there, a second click would answer for the last one again
    /** @type {Child[]} */
    let content;
    try {
      const view = await actionView(id, signal, "h3", (action) => {
        if (digest && action.digest !== digest) {
          settle(foot.element);
        }
        digest = action.digest;
        foot.show([action.timeline.length, action.choices], () => stepButtons(action,
          (keeps, grant) => step(at + 1,
            keeps ? [...kept, { action, summary, grant, notes: unsentNotes(action).length }] : kept)));
      });
      await view.background;
      content = [h("small", {}, `${at + 1} of ${chosen.length}`), view.content, foot.element];
    } catch (error) {
      content = [notice("bad", messageOf(error)), h("div", "buttons end",
        button("Leave out", () => step(at + 1, kept)), button("Try again", () => step(at, kept), "primary"))];
    }
    body.inert = false;
    show(content);
    settle(foot.element);
  }

  await step(0, []);
}
