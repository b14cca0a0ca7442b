// Who decided an action, in a line.
import { h } from "../lib/dom.js";
import { capital } from "../lib/format.js";

const names = new Intl.ListFormat("en");

/** @type {[verdict: string, how: string, words: (who: string) => string][]} */
const WAYS = [
  ["approve", "grant", (who) => `under a grant from ${who}`],
  ["approve", "plan", (who) => `approved with its plan by ${who}`],
  ["approve", "vote", (who) => `approved by ${who}`],
  ["reject", "vote", (who) => `rejected by ${who}`],
];

/** @param {Summary} action */
export function votersLine({ voters }) {
  const parts = WAYS.flatMap(([verdict, how, words]) => {
    const who = voters.filter((voter) => voter.verdict === verdict && voter.how === how).map(({ user }) => user);
    return who.length > 0 ? [words(names.format(who))] : [];
  });
  return parts.length > 0 && h("p", "voters", capital(parts.join("; ")));
}
