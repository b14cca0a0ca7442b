// Characters that a reader cannot see, or that change the order of what they do see.

const INVISIBLE = /(?![ \t\n])([\p{Cc}\p{Cf}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])\1*/gu;
const DIRECTION = /\p{Bidi_Control}/u;

/** @param {unknown} value Text, or JSON with text anywhere in it. @returns {boolean} */
export function hasInvisible(value) {
  if (typeof value === "string") {
    return value.replaceAll("\r\n", "\n").search(INVISIBLE) >= 0;
  }
  return typeof value === "object" && Object.entries(value ?? {}).flat().some(hasInvisible);
}

/** @param {string} character @param {number} count */
function mark(character, count) {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const element = document.createElement("span");
  element.className = "invisible";
  element.title = DIRECTION.test(character) ? "Changes the direction of text" : "Invisible character";
  element.textContent = `U+${code}${count > 1 ? ` ×${count}` : ""}`;
  return element;
}

/**
 * The text, with a label in place of each such character, which therefore has no effect.
 * @param {string} text
 * @returns {Node}
 */
export function reveal(text) {
  if (text.search(INVISIBLE) < 0) {
    return new Text(text);
  }
  const fragment = new DocumentFragment();
  let end = 0;
  for (const found of text.matchAll(INVISIBLE)) {
    fragment.append(text.slice(end, found.index), mark(found[1], found[0].length / found[1].length));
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
