// What has changed in a draft's submission since this person last looked at an earlier one.
import { failedWith, get, route } from "../app/api.js";
import { preference, setPreference } from "../app/preferences.js";
import { me } from "../app/session.js";
import { ago, now } from "../lib/clock.js";
import { unifiedDiff } from "../lib/compare.js";
import { fill, h } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { badge, chips, notice } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";
import { fileLink } from "./links.js";
import { notesList } from "./notes-list.js";
import { unsentNotes } from "./notes-store.js";
import { compareSets, isComparable } from "./since-sets.js";
import { listChanges, readFileText } from "./source.js";

const MOST_OPENED = 500;
const MOST_GONE_NAMED = 20;
/** More would push the diffs off the screen, and each stands with its file too. */
const MOST_NOTES_OPEN = 2;

/** @param {{id: string}} action */
const listOf = ({ id }) => ({ base: route`/v1/actions/${id}` });
const openedName = () => /** @type {const} */ (`opened.${me().name}`);

/** When this person last opened each submission, in this browser. */
const openedTimes = () => new Map(preference(openedName()).split("\n").filter(Boolean)
  .map((line) => /** @type {[string, string]} */ (line.split(" "))));

/** @param {Action} action */
function markOpened({ id }) {
  const others = [...openedTimes()].filter(([other]) => other !== id).slice(-MOST_OPENED);
  try {
    setPreference(openedName(),
      [...others, [id, new Date(now()).toISOString()]].map((pair) => pair.join(" ")).join("\n"));
  } catch {
    // Without storage, only votes tell what they have seen.
  }
}

/** The earlier submissions that they have looked at and that never landed, newest first. @param {Action} action */
async function looksBefore(action) {
  /** @type {DraftCalls} */
  const { calls } = await get(route`/v1/actions/${action.id}/calls`, { kind: "submission", limit: 100 });
  const opened = openedTimes();
  return calls.filter(({ gate, status }) => gate === "changes" && status !== "succeeded").flatMap(({ id, votes }) => {
    const vote = votes?.findLast(({ user, gate }) => user === me().name && gate === "changes");
    const at = vote?.at ?? opened.get(id);
    return at ? [{ id, at, verb: !vote ? "opened" : vote.verdict === "reject" ? "rejected" : "approved" }] : [];
  });
}

/** @param {{id: string}} action @returns {Promise<Action>} */
const outlineOf = ({ id }) => get(route`/v1/actions/${id}`, { view: "outline" });

/** Null unless they have looked at one. It also notes that they have now opened this one. @param {Action} action */
export async function findEarlier(action) {
  markOpened(action);
  const looks = await looksBefore(action);
  if (looks.length === 0) {
    return null;
  }
  const [look] = looks;
  const noted = looks.find((each) => each.verb === "rejected" || unsentNotes(each).length > 0);
  const earlier = await outlineOf(look);
  const sent = noted && (noted === look ? earlier : await outlineOf(noted)).votes
    .find(({ user, notes }) => user === me().name && notes)?.notes;
  const [then, present] = await Promise.all([
    listChanges(listOf(look)).catch((error) => failedWith(error, 404) ? null : Promise.reject(error)),
    listChanges(listOf(action)),
  ]);
  return {
    look, earlier, present, sets: then && compareSets(then),
    notes: sent ?? (noted ? unsentNotes(noted) : []), wereSent: Boolean(sent),
  };
}

/** @typedef {NonNullable<Awaited<ReturnType<typeof findEarlier>>>} Earlier */

/** @param {Earlier} earlier @param {Note[]} notes */
const notesTitle = ({ wereSent }, notes) =>
  h("b", {}, `Your earlier ${notes.length === 1 ? "note" : "notes"}${wereSent ? "" : ", never sent"}`);

/**
 * For the review of a submission's own files.
 * @param {Action} action
 * @param {Promise<Earlier | null>} finding
 * @returns {Promise<SinceHook | null>}
 */
export async function sinceFor(action, finding) {
  const before = await finding.catch(() => null); // sinceNotice() tells of that
  const sets = before?.sets;
  if (!before || !sets) {
    return null;
  }
  return {
    label: "Since you last looked",
    differs: sets.differs,
    gone: sets.gone,
    async diff(change) {
      const former = sets.formerOf(change);
      if (!before.earlier.change_totals?.whole || !action.change_totals?.whole || !isComparable(former, change)) {
        return null;
      }
      const [then, present] = await Promise.all(
        [before.look, action].map((each) => readFileText(listOf(each), change.path, "new")));
      return unifiedDiff(then, present) || null;
    },
    earlierNotes(path) {
      const notes = before.notes.filter((note) => note.path === path);
      return notes.length === 0 ? null : h("div", "note", notesTitle(before, notes), notesList(notes));
    },
  };
}

/** @param {Action} action @param {Earlier} before @param {NonNullable<Earlier["sets"]>} sets */
function differences(action, { earlier, present }, sets) {
  const changed = present.filter((change) => sets.differs(change) === "changed");
  const [added, gone] = [present.filter((change) => sets.differs(change) === "new"), sets.gone(present)];
  const counts = Object.entries({
    changed: changed.length, new: added.length, unchanged: present.length - changed.length - added.length,
    "no longer in it": gone.length,
  }).filter(([, count]) => count > 0).map(([words, count]) => `${number(count)} ${words}`);
  const commits = action.commits?.filter(({ id }) => !earlier.commits?.some((commit) => commit.id === id)).length;
  const rebased = changed.filter((change) => sets.formerOf(change)?.old_hash !== change.old_hash).length;
  return [
    counts.length > 0 && h("p", {}, `Files since then: ${counts.join(", ")}.`,
      Boolean(commits) && ` It also has ${plural(commits ?? 0, "commit")} that you have not seen.`),
    gone.length > 0 && h("p", {}, "No longer in it: ", chips(gone.slice(0, MOST_GONE_NAMED)),
      gone.length > MOST_GONE_NAMED && " and more"),
    !earlier.change_totals?.whole ?
      h("p", {}, "The earlier content is no longer kept, so a changed file is shown with its whole diff.") :
      rebased > 0 && h("p", {}, `The workspace has also changed under ${plural(rebased, "file")}, ` +
        "for which you get the whole diff."),
  ];
}

/** @param {Action} action @param {Earlier} before */
function describe(action, before) {
  const { look, sets, present, notes } = before;
  /** @param {Note} note */
  const entryOf = ({ path }) => present.find((change) => change.path === path);
  /** @param {Note} note */
  function remark(note) {
    const entry = entryOf(note);
    return sets && !note.part && (!entry ? badge("neutral", "No longer in it") :
      sets.differs(entry) ? badge("info", "File changed") : badge("warn", "File unchanged"));
  }
  return notice("info", h("div", "since",
    h("p", {}, h("b", {}, `You ${look.verb} `, h("a", { href: `/actions/${look.id}` }, "an earlier submission"), " ",
      ago(look.at), ".")),
    sets ? differences(action, before, sets) : h("p", {}, "Its content has been erased, so nothing can be compared."),
    action.status === "pending" &&
      h("p", {}, "Your vote covers this whole submission, and not only what is new to you."),
    notes.length > 0 && h("details", { open: notes.length <= MOST_NOTES_OPEN },
      h("summary", {}, notesTitle(before, notes), notes.length > MOST_NOTES_OPEN && ` (${number(notes.length)})`),
      notesList(notes, { remark, link: (note) => !note.part && entryOf(note) && fileLink(note.path) }))));
}

/** @param {Action} action @param {Promise<Earlier | null>} finding */
export function sinceNotice(action, finding) {
  const element = h("div", "region");
  finding.then((before) => fill(element, before && describe(action, before)),
    (error) => fill(element, notice("warn", `Earlier submissions could not be compared. ${messageOf(error)}`)));
  return element;
}
