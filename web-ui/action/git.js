// What a change set does to git: each moved ref, each new commit with its own diff, and the index.
import { h } from "../lib/dom.js";
import { capital, filesAndFolders, plural } from "../lib/format.js";
import { lineCount } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { badge, panel } from "../parts/layout.js";
import { linkIn, onFileLink } from "../review/links.js";

/** @typedef {(options: {part: string, totals: ChangeTotals, opensAt: FileLink | null}) => HTMLElement} Reviewer */
/** @typedef {Pick<Action, "refs" | "commits" | "staged">} GitLists */

/** Any other member of an item is listed under its own name, so that none goes unseen. */
const SHOWN_ELSEWHERE = [
  "name", "old", "new", "ref", "id", "repository", "removed_commits", "changes", "change_totals", "message", "author",
];

/** @param {string} name */
const refWords = (name) => name.replace(/^refs\/heads\//, "branch ").replace(/^refs\/tags\//, "tag ");

/** An id, or the ref that HEAD stands for. @param {string} value */
const target = (value) => h("code", { title: value }, value.startsWith("refs/") ? refWords(value) : value.slice(0, 12));

/** An item's files, which are fetched when it is opened.
 * @param {string} part @param {ChangeTotals} totals @param {AbortSignal} signal @param {Reviewer} review */
function filesOf(part, totals, signal, review) {
  const details = h("details", "git-files",
    h("summary", "inline", icon("next"), filesAndFolders(totals), lineCount(totals),
      Object.keys(totals.runs_later).length > 0 && badge("warn", "Runs later"),
      totals.hidden_characters > 0 && badge("bad", "Hidden characters")));
  /** @param {FileLink | null} opensAt */
  function open(opensAt) {
    details.open = true;
    if (details.childElementCount === 1) {
      details.append(review({ part, totals, opensAt }));
    }
  }
  details.addEventListener("toggle", () => details.open && open(null));
  onFileLink(part, signal, open);
  details.open = linkIn(location.hash)?.part === part;
  return details;
}

/** @param {unknown} value @returns {string} */
const valueWords = (value) => Array.isArray(value) ? value.map(valueWords).join(", ") || "none" :
  typeof value === "string" ? value : JSON.stringify(value);

/** @param {GitItem} item @param {Child} title @param {Child} files */
function entry(item, title, files) {
  const others = Object.entries(item).filter(([key]) => !SHOWN_ELSEWHERE.includes(key));
  return h("div", "git-item",
    h("div", "git-head",
      item.message && h("p", "prose", item.message.trimEnd()),
      h("p", `inline ${item.message ? "muted" : ""}`, title,
        item.repository && h("span", {}, "in the repository ", h("code", {}, item.repository))),
      others.map(([key, value]) => h("small", {}, `${capital(key.replaceAll("_", " "))}: `,
        h("bdi", {}, valueWords(value))))),
    files);
}

/** @param {GitRef} ref */
const verbOf = (ref) => !ref.old ? "Creates" : !ref.new ? "Deletes" : "Moves";

/** @param {GitRef} ref */
function moveWords(ref) {
  const { name, old: before, new: after, removed_commits: removed = 0 } = ref;
  return [
    h("b", {}, `${verbOf(ref)} `, h("bdi", {}, refWords(name))),
    before && h("span", {}, after ? "from " : "now at ", target(before)),
    after && h("span", {}, before ? "to " : "at ", target(after)),
    removed > 0 && badge("bad", `Removes ${plural(removed, "commit")}`),
  ];
}

/** The lists of changes that git gets. @param {GitLists} lists */
export function gitParts({ refs = [], commits = [], staged = [] }) {
  return [
    ...commits.map((item, at) => ({ item, part: `commits/${at}`, where: `in commit ${item.id.slice(0, 12)}` })),
    ...refs.map((item, at) => ({ item, part: `refs/${at}`, where: `on ${refWords(item.name)}` })),
    ...staged.map((item, at) => ({ item, part: `staged/${at}`, where: "in git’s index" })),
  ].flatMap(({ item: { change_totals: totals }, ...list }) => totals ? [{ ...list, totals }] : []);
}

/** In a few words, which name whatever would be lost. @param {GitRef[]} refs */
function refsSummary(refs) {
  const removed = refs.reduce((sum, ref) => sum + (ref.removed_commits ?? 0), 0);
  const deleted = refs.filter((ref) => !ref.new).length;
  const words = refs.length === 1 ? `${verbOf(refs[0])} ${refWords(refs[0].name)}` :
    `Changes ${plural(refs.length, "ref")}${deleted > 0 ? `, deleting ${deleted}` : ""}`;
  const label = removed > 0 ? `${words}, removing ${plural(removed, "commit")}` : words;
  return { label, loses: removed + deleted > 0 };
}

/** @param {GitLists} lists @param {AbortSignal} signal @param {Reviewer} review @returns {ChangeCard[]} */
export function gitCards({ refs = [], commits = [], staged = [] }, signal, review) {
  /** @param {GitItem} item @param {string} part */
  const files = ({ change_totals: totals }, part) =>
    totals && totals.files > 0 && filesOf(part, totals, signal, review);
  /** @param {Commit} commit */
  const origin = ({ id, ref, author }) =>
    [target(id), h("span", {}, "on ", h("bdi", {}, refWords(ref))), h("span", {}, "by ", h("bdi", {}, author))];
  const [newCommits, index] = [plural(commits.length, "new commit"), "Staged for the next commit"];
  return [
    refs.length > 0 && { ...refsSummary(refs), card: panel("Branches and tags", null,
      refs.map((ref, at) => entry(ref, moveWords(ref), files(ref, `refs/${at}`)))) },
    commits.length > 0 && { label: newCommits, card: panel(newCommits, null,
      commits.map((commit, at) => entry(commit, origin(commit), files(commit, `commits/${at}`)))) },
    staged.length > 0 && { label: "Git’s index", card: panel(index, null,
      staged.map((item, at) => entry(item, h("b", {}, "Git’s index"), files(item, `staged/${at}`)))) },
  ].filter((card) => card !== false);
}
