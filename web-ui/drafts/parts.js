// What the list of drafts and a draft's own page both show.
import { post, route, send } from "../app/api.js";
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { commentField } from "../parts/comment.js";
import { button } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { badge } from "../parts/layout.js";
import { carefulButton } from "../parts/managing.js";

/** @param {Draft} draft */
export function stateBadge({ state, stopped, call }) {
  if (state === "unreachable") {
    return badge("bad", "Files out of reach");
  }
  if (state === "busy") {
    return call?.status === "pending" ? badge("warn", "A call waits") :
      badge("info", stopped && call?.status === "running" ? "Stopping" : "Working");
  }
  return stopped ? badge("neutral", "Stopped") :
    state === "submitted" ? badge("warn", "Submitted") : badge("neutral", "Idle");
}

/** @param {Draft} draft */
export function submissionLinks({ submissions }) {
  return submissions.map((id, at) => h("a", { href: `/actions/${id}`, class: "button small" },
    submissions.length > 1 ? `Open submission ${at + 1}` : "Open its submission"));
}

/** @param {Draft} draft */
export function stopWords({ stopped }) {
  return stopped &&
    h("p", "prose", `${stopped.by} stopped it `, ago(stopped.at), stopped.comment ? `: ${stopped.comment}` : ".");
}

/** @param {Draft} draft @param {() => Promise<void>} refresh */
export function draftButtons({ id, name, agent, you }, refresh) {
  const title = `${name} of ${agent}`;
  const fields = () => [
    h("p", {}, "This ends its open calls and background processes. " +
      "Its files stay, and so does a submission that waits. " +
      `${agent} can go on afterwards, unless an admin freezes it.`),
    commentField(`${agent} gets this, and it is logged.`),
  ];
  const stop = () => ask({ title: `Stop: ${title}`, verb: "Stop", style: "danger", fields: fields() },
    ({ comment }) => post(route`/v1/drafts/${id}/stop`, { comment: comment.trim() || undefined }).finally(refresh));
  return [
    you.may_stop && button("Stop", stop, "small wary", { "aria-label": `Stop: ${title}` }),
    you.may_discard && carefulButton("Discard", title,
      "All its work that has not been applied is lost, and its open actions are cancelled. This cannot be undone.",
      () => send("DELETE", route`/v1/drafts/${id}`).finally(refresh)),
  ];
}
