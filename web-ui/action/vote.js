// Casting a vote, always on the digest of the very action that was shown.
import { post, route } from "../app/api.js";
import { signVote } from "../app/passkeys.js";
import { plural } from "../lib/format.js";
import { withQuotes } from "../review/notes-quotes.js";
import { keepNotes, unsentNotes } from "../review/notes-store.js";

/**
 * `drops` is how many unsent notes the voter has been told that an approval drops.
 * @typedef {{comment?: string, grant?: GrantOffer, signs?: boolean, drops?: number}} VoteOptions
 */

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
export async function vote(action, verdict, { comment, grant, signs, drops = 0 } = {}) {
  const notes = unsentNotes(action);
  if (verdict === "approve" && notes.length > drops) {
    throw new Error(`you have ${plural(notes.length, "unsent note")} on it, which only a rejection sends`);
  }
  const mustSign = choiceOf(action, verdict).passkey === "needed";
  const assertion = mustSign || signs ? await signVote(action, verdict, grant) : undefined;
  const voted = await post(route`/v1/actions/${action.id}/${verdict}?view=outline`, {
    digest: action.digest, comment: comment?.trim() || undefined, grant, assertion,
    notes: verdict === "reject" && notes.length > 0 ? await withQuotes(action, notes) : undefined,
  });
  keepNotes(action, []);
  return voted;
}
