// The decisions that take more than a click: with a comment, a grant or other arguments.
import { post, route } from "../app/api.js";
import { navigate } from "../app/navigate.js";
import { me } from "../app/session.js";
import { h } from "../lib/dom.js";
import { escapeInvisible, hasInvisible } from "../lib/invisible.js";
import { checkbox, field, input, parseArguments, select, textarea } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { mainArgument } from "./request.js";
import { needsPasskey } from "./vote.js";
import { grantWords, hasChanges, isSubmission } from "./words.js";

/** @typedef {(verdict: "approve" | "reject", options?: import("./vote.js").VoteOptions) => Promise<void>} Cast */

const SPANS = [["15m", "15 minutes"], ["1h", "1 hour"], ["8h", "8 hours"], ["24h", "1 day"], ["168h", "7 days"]];

/** @param {string} [hint] */
export const commentField = (hint) => field("Comment", textarea("comment", "", { maxlength: 4000 }), hint);

/** @param {boolean} isRequired */
const signField = (isRequired) => !isRequired && me().passkeys > 0 && checkbox("signs", "Sign with my passkey");

/** @param {Action} action @param {Cast} cast */
export function askToApprove(action, cast) {
  const fields = [commentField("Optional."), signField(needsPasskey(action))];
  ask({ title: "Approve this action", verb: "Approve", fields },
    ({ comment, signs }) => cast("approve", { comment, signs: Boolean(signs) }));
}

/** @param {Action} action @param {Cast} cast */
export function askToReject(action, cast) {
  const fields = [commentField(`${action.agent} gets this, so say what to do instead.`), signField(false)];
  ask({ title: "Reject this action", verb: "Reject", style: "danger", fields },
    ({ comment, signs }) => cast("reject", { comment, signs: Boolean(signs) }));
}

/** The condition that a grant for this tool can be widened by. @param {Action} action */
function patternOf({ tool, args }) {
  if (tool === "http_request") {
    return { key: "host", value: new URL(args?.url).host };
  }
  const key = tool === "shell" ? "command" : "path";
  return /^(shell|(read|write)_file|list_files)$/.test(tool) ? { key, value: String(args?.[key]) } : null;
}

/** @param {Action} action @param {Cast} cast */
export function askToGrant(action, cast) {
  const offered = action.votes.find((vote) => vote.grant);
  const pattern = patternOf(action);
  const scope = select("scope", [
    ...offered ? [["offered", `What ${offered.user} offered`]] : [],
    ["same", "Exactly these arguments"],
    ...pattern ? [["pattern", `Any ${pattern.key} that matches a pattern`]] : [],
  ]);
  const offer = h("p", "mono", offered?.grant && grantWords(offered.grant));
  const match = field("Pattern", input("pattern", { value: pattern?.value, class: "mono" }), "* is a wildcard.");
  const limits = h("div", "fields", field("For", select("span", SPANS, "1h")),
    field("Uses at most", input("uses", { type: "number", min: 1, max: 100_000, value: 10, placeholder: "No limit" })));
  function adapt() {
    match.hidden = scope.value !== "pattern";
    limits.hidden = scope.value === "offered";
    offer.hidden = !limits.hidden;
  }
  scope.addEventListener("change", adapt);
  adapt();
  const fields = [
    h("p", "muted", `${action.agent} may then do this again without asking, once every approver has agreed ` +
      "to the same terms. You can revoke it under your name."),
    field("Also allow", scope), offer, match, limits, signField(needsPasskey(action)),
  ];
  ask({ title: "Approve, and grant more", verb: "Approve and grant", fields }, (values) => cast("approve", {
    signs: Boolean(values.signs),
    grant: values.scope === "offered" ? offered?.grant : {
      for: values.span,
      uses: Number(values.uses) || undefined,
      match: pattern && values.scope === "pattern" ? { [pattern.key]: values.pattern } : undefined,
    },
  }));
}

/** @param {Action} action */
export function askToEdit(action) {
  const found = mainArgument(action);
  // A text box would hide these characters, or change them, so such text is edited as JSON.
  const main = found && !hasInvisible(found.text) && !found.text.includes("\r") ? found : null;
  const text = main?.text ?? escapeInvisible(JSON.stringify(action.args, null, 2));
  const rows = Math.min(18, text.split("\n").length + 3);
  const fields = [
    field(main?.title ?? "Arguments", textarea("text", text, { rows, class: "mono", spellcheck: "false" }),
      "This replaces the action with a new one, which the policy decides afresh. You cannot vote on your own edit." +
      (hasChanges(action) && !isSubmission(action) ? " The changes shown are dropped." : "")),
    commentField(),
  ];
  ask({ title: "Edit this action", verb: "Submit the edit", fields, wide: true }, async (values) => {
    const args = main ? { ...main.others, [main.name]: values.text } : parseArguments(values.text);
    const edited = await post(route`/v1/actions/${action.id}/edit`,
      { digest: action.digest, args, comment: values.comment || undefined });
    navigate(`/actions/${edited.id}`);
  });
}
