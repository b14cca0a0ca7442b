// How the entries of one submission differ from those of an earlier one.

/** The browser holds both texts whole to compare them. */
const [MOST_BYTES, MOST_LINES] = [16 * 1024 * 1024, 200_000];
const FACTS = /** @type {const} */ (["kind", "renamed_from", "old_hash", "new_hash", "old_mode", "new_mode"]);

/** @param {Change[]} earlier */
export function compareSets(earlier) {
  const byPath = new Map(earlier.map((change) => [change.path, change]));
  /** @param {Change} change */
  const formerOf = (change) => byPath.get(change.path);
  return {
    formerOf,
    /** @param {Change} change @returns {"new" | "changed" | null} */
    differs(change) {
      const former = formerOf(change);
      // A line that stands for many files has no hash to vouch for them.
      return !former ? "new" : change.folded || FACTS.some((fact) => former[fact] !== change[fact]) ? "changed" : null;
    },
    /** @param {Change[]} present */
    gone(present) {
      const paths = new Set(present.map((change) => change.path));
      return [...byPath.keys()].filter((path) => !paths.has(path));
    },
  };
}

/**
 * Whether the difference between their new texts is all that a reader of the former has yet to see. If they replace
 * different content it is not: a line that a person has added meanwhile, and that both lack, would go unseen.
 * @param {Change | undefined} former
 * @param {Change} change
 */
export function isComparable(former, change) {
  return former !== undefined && former.old_hash === change.old_hash && [former, change].every((each) =>
    each.new_hash && !each.binary && (each.new_bytes ?? 0) <= MOST_BYTES && (each.new_lines ?? 0) <= MOST_LINES);
}
