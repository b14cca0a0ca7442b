// The decisions that take more than a click: with a comment, a grant or other arguments.
import { post, route } from "../app/api.js";
import { navigate } from "../app/navigate.js";
import { h } from "../lib/dom.js";
import { escapeInvisible, hasInvisible } from "../lib/invisible.js";
import { commentField } from "../parts/comment.js";
import { checkbox, field, parseArguments, textarea } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { notesToDrop, notesToSend } from "../review/notes-list.js";
import { unsentNotes } from "../review/notes-store.js";
import { grantFields, offerNotice } from "./grant-fields.js";
import { mainArgument } from "./request.js";
import { choiceOf, offerOn } from "./vote.js";
import { hasChanges } from "./words.js";

/**
 * What a dialog works with. `comment` is what was typed in the last one of its kind and never sent.
 * @typedef {object} Desk
 * @property {Action} action
 * @property {string} comment
 * @property {(verdict: "approve" | "reject", options?: import("./vote.js").VoteOptions) => Promise<unknown>} cast
 * @property {() => Promise<void>} refresh
 */

/** @param {Action} action @param {"approve" | "reject"} verdict */
const signField = (action, verdict) =>
  choiceOf(action, verdict).passkey === "optional" && checkbox("signs", "Sign with my passkey");

/** @param {Desk} desk */
function askToApprove({ action, comment: typed, cast }) {
  const [offer, drops] = [offerOn(action), unsentNotes(action).length];
  const fields = [
    offerNotice(action), notesToDrop(action), commentField("Optional.", typed), signField(action, "approve"),
  ];
  const verbs = offer ? { verb: "Approve and grant", otherVerb: "Approve without it" } :
    { verb: drops > 0 ? "Approve without notes" : "Approve" };
  return ask({ title: "Approve this action", fields, ...verbs }, ({ comment, signs }, isOther) =>
    cast("approve", { comment, signs: Boolean(signs), drops, grant: isOther ? undefined : offer?.terms }));
}

/** @param {Desk} desk */
function askToReject({ action, comment: typed, cast }) {
  const fields = [
    commentField(`${action.agent} gets this, so say what to do instead.`, typed), notesToSend(action),
    signField(action, "reject"),
  ];
  return ask({ title: "Reject this action", verb: "Reject", style: "danger", fields },
    ({ comment, signs }) => cast("reject", { comment, signs: Boolean(signs) }));
}

/** @param {Desk} desk */
function askToGrant({ action, comment: typed, cast }) {
  const terms = grantFields(action);
  const fields = [terms.fields, commentField("Optional.", typed), signField(action, "approve")];
  return ask({ title: "Approve, and grant more", verb: "Approve and grant", fields }, (values) =>
    cast("approve", { comment: values.comment, signs: Boolean(values.signs), grant: terms.read(values) }));
}

/** @param {string} name @param {string} text */
const codeBox = (name, text) =>
  textarea(name, text, { rows: Math.min(18, text.split("\n").length + 1), class: "mono", spellcheck: "false" });

/** @param {Desk} desk */
function askToEdit({ action, comment: typed }) {
  const found = mainArgument(action);
  // A text box would hide these characters, or change them, so such text is edited as JSON.
  const main = found && !hasInvisible(found.text) && !found.text.includes("\r") ? found : null;
  const rest = main?.others ?? action.args ?? {};
  const fields = [
    h("p", "muted", "This replaces the action with a new one, which the policy decides afresh. " +
      `You cannot vote on your own edit.${hasChanges(action) ? " The changes shown are dropped." : ""}`),
    main && field(main.title, codeBox("text", main.text)),
    (!main || Object.keys(rest).length > 0) &&
      field(main ? "Other arguments" : "Arguments", codeBox("json", escapeInvisible(JSON.stringify(rest, null, 2)))),
    commentField("Whoever approves the edit sees this.", typed),
  ];
  return ask({ title: "Edit this action", verb: "Submit the edit", fields, wide: true }, async (values) => {
    const args = { ...parseArguments(values.json ?? "{}"), ...main && { [main.name]: values.text } };
    const edited = await post(route`/v1/actions/${action.id}/edit`,
      { digest: action.digest, args, comment: values.comment || undefined });
    navigate(`/actions/${edited.id}`);
  });
}

/** @param {Desk} desk */
function askToCancel({ action, comment: typed, refresh }) {
  const verb = action.status === "pending" ? "Withdraw" : "Stop";
  const fields = commentField(`${action.agent} gets this, with your name.`, typed);
  return ask({ title: `${verb} this action`, verb: `${verb} it`, style: "danger", fields }, async ({ comment }) => {
    await post(route`/v1/actions/${action.id}/cancel?view=outline`, { comment: comment || undefined })
      .finally(refresh);
  });
}

/** @satisfies {Record<ChoiceName, (desk: Desk) => import("../parts/dialog.js").Asking>} */
export const DIALOGS = {
  approve: askToApprove, reject: askToReject, grant: askToGrant, edit: askToEdit, cancel: askToCancel,
};
