// Casting a vote, always on the digest of the very action that was shown.
import { post, route } from "../app/api.js";
import { signVote } from "../app/passkeys.js";
import { me } from "../app/session.js";

/** @typedef {{comment?: string, grant?: GrantOffer, signs?: boolean}} VoteOptions */

/** @param {Need} need @param {string} via */
const accepts = (need, via) => need.via?.includes(via) ?? true;

/** The needs that this person's approval would count toward, and has not yet. @param {Action} action */
function openNeeds({ needs, votes, gate }) {
  const { name, groups } = me();
  return needs.filter((need) =>
    (need.groups.length === 0 || need.groups.some((group) => groups.includes(group))) &&
    !votes.some((vote) => vote.user === name && vote.gate === gate && accepts(need, vote.via)));
}

/** @param {Action} action */
export function needsPasskey(action) {
  return openNeeds(action).some((need) => !accepts(need, "dashboard") && accepts(need, "passkey"));
}

/** Whether this person has an approval to give, in a way that the dashboard offers. @param {Action} action */
export function canApprove(action) {
  return Boolean(action.you?.may_vote) &&
    openNeeds(action).some((need) => accepts(need, "dashboard") || accepts(need, "passkey"));
}

/** @param {Action} action @param {"approve" | "reject"} verdict @param {VoteOptions} options */
export async function vote(action, verdict, { comment, grant, signs } = {}) {
  const mustSign = verdict === "approve" && needsPasskey(action);
  if (mustSign && me().passkeys === 0) {
    throw new Error("this takes a passkey, and you have none; add one under your name, for actions sent after that");
  }
  const assertion = mustSign || signs ? await signVote(action, verdict, grant) : undefined;
  await post(route`/v1/actions/${action.id}/${verdict}`,
    { digest: action.digest, comment: comment?.trim() || undefined, grant, assertion });
}
