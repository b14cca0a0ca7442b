// Casting a vote, always on the digest of the very action that was shown.
import { post, route } from "../app/api.js";
import { signVote } from "../app/passkeys.js";

/** @typedef {{comment?: string, grant?: GrantOffer, signs?: boolean}} VoteOptions */

/** The gateway's word on whether this person can do that. @param {Action} action @param {ChoiceName} name */
export const choiceOf = ({ choices, status }, name) =>
  /** @type {Choice} */ (choices?.[name] ?? { allowed: false, because: `the action is ${status}` });

/** The grant that an approval without it would drop, and who offered it. @param {Action} action */
export function offerOn(action) {
  const terms = choiceOf(action, "grant").offer;
  const offering = action.votes.filter(({ grant }) => JSON.stringify(grant) === JSON.stringify(terms));
  return terms && { terms, by: [...new Set(offering.map(({ user }) => user))] };
}

/**
 * @param {Action} action
 * @param {"approve" | "reject"} verdict
 * @param {VoteOptions} options
 * @returns {Promise<Action>} As the vote left it.
 */
export async function vote(action, verdict, { comment, grant, signs } = {}) {
  const mustSign = choiceOf(action, verdict).passkey === "needed";
  const assertion = mustSign || signs ? await signVote(action, verdict, grant) : undefined;
  return post(route`/v1/actions/${action.id}/${verdict}`,
    { digest: action.digest, comment: comment?.trim() || undefined, grant, assertion });
}
