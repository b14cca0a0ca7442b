// What an action's votes and choices amount to, in words. No page is needed to work that out.
import { names, plural, sentence } from "../lib/format.js";

/** @param {Vote[]} votes @param {string} me */
const voters = (votes, me) => names([...new Set(votes.map(({ user }) => user === me ? "you" : user))]);

/** Votes that never made a quorum did not approve it. @param {Action} action @param {string} me */
export function verdictWords({ status, gate, votes, timeline, quorum_met: isMet }, me) {
  const last = votes.at(-1);
  if (!last || (status === "pending" && last.gate !== gate)) {
    return "";
  }
  if (last.verdict === "reject") {
    return `Rejected by ${voters([last], me)}`;
  }
  const atGate = votes.filter((vote) => vote.gate === last.gate);
  const who = voters(atGate.filter(({ counts }) => counts !== false), me);
  if (status !== "pending") {
    const wasEnough = timeline.findLast(({ type }) => type === "action.voted")?.status !== "pending";
    return !wasEnough ? `It had only the approval of ${who}` :
      last.gate === gate ? `Approved by ${who}` : `Its run was approved by ${who}`;
  }
  if (isMet) {
    return `Approved by ${who}; it waits to be released.`;
  }
  return who ? `Approved by ${who}; it needs more.` : `The approval of ${voters(atGate, me)} no longer counts.`;
}

/** Why somebody who might expect to approve it cannot. @param {Action} action @param {string} me */
export function hindrance({ choices, votes, gate }, me) {
  if (!choices || choices.approve.allowed) {
    return "";
  }
  if (!choices.reject.allowed) {
    return sentence(`You cannot vote: ${choices.reject.because}`);
  }
  const hasVoted = votes.some((vote) => vote.user === me && vote.gate === gate);
  return hasVoted ? "" : sentence(`You cannot approve it here: ${choices.approve.because}`);
}

/**
 * Why a dialog that was opened on `then` must not be sent now, if so.
 * @param {ChoiceName} name
 * @param {Action} then
 * @param {Action} now
 */
export function obstacle(name, then, now) {
  const choice = now.choices?.[name];
  if (now.superseded_by) {
    return "Somebody has edited it meanwhile. Close this to find the new action.";
  }
  if (!choice?.allowed) {
    return sentence(`This can no longer be done: ${choice?.because ?? `the action is ${now.status}`}`);
  }
  if (now.digest !== then.digest) {
    return "It has run meanwhile, and now waits for another decision. Close this and read it first.";
  }
  /** @param {Action} action */
  const offered = ({ choices }) => JSON.stringify([choices?.grant.offer, name === "grant" && choices?.grant.new_terms]);
  return (name === "approve" || name === "grant") && offered(now) !== offered(then) ?
    "Another vote has changed what can be granted. Close this and read it first." : "";
}

/** @param {Action} action @param {Vote} vote @returns {"offered" | "given" | "dropped"} What came of its grant. */
export function grantFate({ granted, votes, status, gate }, vote) {
  const given = granted && votes.findLast((each) => each.gate === "run")?.grant;
  if (given && JSON.stringify(given) === JSON.stringify(vote.grant)) {
    return "given";
  }
  return status === "pending" && gate === vote.gate ? "offered" : "dropped";
}

/** How a vote on several ended. @param {"approve" | "reject"} verdict @param {Action[]} voted As it left each. */
export function tallyWords(verdict, voted) {
  const waiting = voted.filter(({ status }) => status === "pending").length;
  const decided = voted.length - waiting;
  return [
    decided > 0 && `${verdict === "approve" ? "Approved" : "Rejected"} ${plural(decided, "action")}.`,
    waiting > 0 && `${plural(waiting, "action")} ${waiting === 1 ? "has your vote and still waits" :
      "have your vote and still wait"} for others.`,
  ].filter(Boolean).join(" ");
}
