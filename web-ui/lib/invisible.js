// Characters that a reader cannot see, or that change the order of what they do see.

const INVISIBLE = /(?![ \t\n])([\p{Cc}\p{Cf}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])\1*/gu;
const DIRECTION = /\p{Bidi_Control}/u;

/** Past this the labels are plain text, since an element for each would stall the page. */
const MOST_MARKS = 500;

/** @param {unknown} value Text, or JSON with text anywhere in it. @returns {boolean} */
export function hasInvisible(value) {
  if (typeof value === "string") {
    return value.replaceAll("\r\n", "\n").search(INVISIBLE) >= 0;
  }
  return typeof value === "object" && Object.entries(value ?? {}).flat().some(hasInvisible);
}

/** @param {string} run @param {string} character Which the run repeats. */
function labelOf(run, character) {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return `U+${code}${run === character ? "" : ` ×${run.length / character.length}`}`;
}

/** @param {string} run @param {string} character */
function mark(run, character) {
  const element = document.createElement("span");
  // Calmer, since some files end every line with one. Anywhere else it also brings a warning.
  element.className = run === "\r" ? "invisible return" : "invisible";
  element.title = DIRECTION.test(character) ? "Changes the direction of text" : "Invisible character";
  element.textContent = labelOf(run, character);
  return element;
}

/**
 * The text, with a label in place of each such character, which therefore has no effect.
 * @param {string} text
 * @returns {Node}
 */
export function reveal(text) {
  const runs = text.match(INVISIBLE)?.length ?? 0;
  if (runs === 0 || runs > MOST_MARKS) {
    return new Text(text.replace(INVISIBLE, (run, character) => `<${labelOf(run, character)}>`));
  }
  const fragment = new DocumentFragment();
  let end = 0;
  for (const found of text.matchAll(INVISIBLE)) {
    fragment.append(text.slice(end, found.index), mark(found[0], found[1]));
    end = found.index + found[0].length;
  }
  fragment.append(text.slice(end));
  return fragment;
}

/** For an editor, where a label cannot stand: JSON with such characters escaped. @param {string} json */
export function escapeInvisible(json) {
  return json.replace(INVISIBLE, (run) =>
    run.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`));
}
