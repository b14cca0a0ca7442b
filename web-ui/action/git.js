// What a change set does to git: each moved ref, each new commit with its own diff, and the index.
import { h } from "../lib/dom.js";
import { capital, plural } from "../lib/format.js";
import { badge, panel } from "../parts/layout.js";

/** Any other member of an item is listed under its own name, so that none goes unseen. */
const SHOWN_ELSEWHERE = ["name", "old", "new", "ref", "id", "repository", "removed_commits", "changes", "message"];

/** @param {string} name */
const refWords = (name) => name.replace(/^refs\/heads\//, "branch ").replace(/^refs\/tags\//, "tag ");

/** An id, or the ref that HEAD stands for. @param {string} value */
const target = (value) => h("code", { title: value }, value.startsWith("refs/") ? refWords(value) : value.slice(0, 12));

/** @param {GitItem} item @param {Child} title @param {FileLister} list */
function entry(item, title, list) {
  const others = Object.entries(item).filter(([key]) => !SHOWN_ELSEWHERE.includes(key));
  return h("div", "git-item",
    h("div", "git-head",
      h("p", "inline", title, item.repository && h("span", {}, "in the repository ", h("code", {}, item.repository))),
      item.message && h("p", "prose", item.message.trimEnd()),
      others.map(([key, value]) => h("small", {}, `${capital(key.replaceAll("_", " "))}: `,
        h("bdi", {}, typeof value === "string" ? value : JSON.stringify(value))))),
    list(item.changes ?? []));
}

/** @param {GitRef} ref */
function moveWords({ name, old: before, new: after, removed_commits: removed = 0 }) {
  return [
    h("b", {}, `${!before ? "Creates" : !after ? "Deletes" : "Moves"} `, h("bdi", {}, refWords(name))),
    before && h("span", {}, after ? "from " : "now at ", target(before)),
    after && h("span", {}, before ? "to " : "at ", target(after)),
    removed > 0 && badge("bad", `Removes ${plural(removed, "commit")}`),
  ];
}

/** @param {Action} action @param {FileLister} list */
export function gitCards({ refs = [], commits = [], staged = [] }, list) {
  return [
    refs.length > 0 && panel("Branches and tags", null, refs.map((ref) => entry(ref, moveWords(ref), list))),
    commits.length > 0 && panel(plural(commits.length, "new commit"), null, commits.map((commit) =>
      entry(commit, [h("b", {}, target(commit.id)), h("span", {}, "on ", h("bdi", {}, refWords(commit.ref)))], list))),
    staged.length > 0 && panel("Staged for the next commit", null,
      staged.map((index) => entry(index, h("b", {}, "Git’s index"), list))),
  ];
}
