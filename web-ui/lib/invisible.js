// Characters that a reader cannot see, or that change the order of what they do see. Some are how an emoji
// or a word is spelt, and hide nothing where they stand. base/text_hidden.c has the same rules, with their reasons.

const PICTURE = "\\p{Extended_Pictographic}";
const TONE = "\\p{Emoji_Modifier}";
const JOINING = "[\u0620\u0626\u0628\u062A-\u062E\u0633-\u063F\u0641-\u0647\u0649\u064A\u066E\u066F\u0678-\u0687" +
  "\u069A-\u06BF\u06C1\u06C2\u06CC\u06CE\u06D0\u06D1\u06FA-\u06FC\u06FF\u0750-\u0758\u075C-\u076A]";
const VOWEL = "[\\u064B-\\u065F\\u0670]";
const ARABIC_LETTER = "(?=\\p{Lo})[\\u0620-\\u06FF\\u0750-\\u077F]";
const INDIC = "[\\u0900-\\u0DFF]";
const VIRAMA = "[\\u094D\\u09CD\\u0A4D\\u0ACD\\u0B4D\\u0BCD\\u0C4D\\u0CCD\\u0D4D\\u0DCA]";
const WIDE = "[\\u3001-\\u30FF\\u3400-\\u9FFF\\uAC00-\\uD7A3\\uFF01-\\uFF60]";

/** @param {string} letters */
const tags = (letters) => letters.replace(/\w/g, (letter) => String.fromCodePoint(0xE0000 + letter.charCodeAt(0)));

const SPELLING = new RegExp([
  `(?<=${PICTURE}${TONE}?)(?:\\uFE0E|\\uFE0F)`,
  "(?<=[#*0-9])\\uFE0F(?=\\u20E3)",
  `(?<=${PICTURE}(?:\\uFE0F|${TONE})?)\\u200D(?=${PICTURE})`,
  `(?<=\\u{1F3F4})(?:${tags("gbeng|gbsct|gbwls")})\\u{E007F}`,
  `(?<=${JOINING}${VOWEL}{0,2})(?:\\u200C(?=${ARABIC_LETTER})|\\u200D(?![\\p{L}\\p{M}\\p{Cf}]))`,
  `(?<=${INDIC}${VIRAMA})(?:\\u200C|\\u200D)`,
  `(?<=${INDIC})\\u200D(?=${VIRAMA})`,
  `\\u3000(?=\\u3000{0,7}${WIDE})`,
  "(?<!\\\\)\\r(?=\\n)",
].join("|"), "uy");

const INVISIBLE = /(?![ \t\n])[\p{Cc}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFF9-\uFFFB]/gu;
const DIRECTION = /\p{Bidi_Control}/u;

/** Past this the labels are plain text, since an element for each would stall the page. */
const MOST_MARKS = 500;

/**
 * Where the hidden characters are. One that repeats is one run.
 * @param {string} text
 * @param {boolean} isExact Whether those that hide nothing count too.
 * @param {number} most It stops once it has found so many.
 */
export function hiddenRuns(text, isExact = false, most = Infinity) {
  /** @type {{start: number, end: number, character: string}[]} */
  const runs = [];
  let spelt = 0;
  for (const { 0: character, index: start } of text.search(INVISIBLE) < 0 ? [] : text.matchAll(INVISIBLE)) {
    SPELLING.lastIndex = start;
    if (start < spelt || (!isExact && SPELLING.test(text))) {
      spelt = Math.max(spelt, SPELLING.lastIndex);
      continue;
    }
    const [last, end] = [runs.at(-1), start + character.length];
    if (last?.end === start && last.character === character) {
      last.end = end;
    } else if (runs.push({ start, end, character }) === most) {
      break;
    }
  }
  return runs;
}

/**
 * A file's line, split off at LF, without the CR of a CRLF and, if it is the first, without a byte order mark.
 * @param {string} line
 * @param {boolean} isFirst
 */
export const fileLine = (line, isFirst) => line.slice(isFirst && line[0] === "\uFEFF" ? 1 : 0).replace(/\r$/, "");

/** The same for all of a file's content. @param {string} content */
export const fileText = (content) => content.replace(/^\uFEFF/, "").replace(/(?<!\r)\r\n/g, "\n");

/** @param {unknown} value Text, or JSON with text anywhere in it. @returns {boolean} */
export function hasInvisible(value) {
  if (typeof value === "string") {
    return hiddenRuns(value, false, 1).length > 0;
  }
  return typeof value === "object" && Object.entries(value ?? {}).flat().some(hasInvisible);
}

/** @param {{start: number, end: number, character: string}} run */
function labelOf({ start, end, character }) {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const count = (end - start) / character.length;
  return `U+${code}${count === 1 ? "" : ` ×${count}`}`;
}

/** @param {string} label @param {string} character @param {boolean} isHarmless */
function mark(label, character, isHarmless) {
  const element = document.createElement("span");
  element.className = isHarmless ? "invisible harmless" : "invisible";
  element.title = DIRECTION.test(character) ? "Changes the direction of text" : "Invisible character";
  element.textContent = label;
  return element;
}

/**
 * The text, with a label in place of each hidden character, which therefore has no effect.
 * @param {string} text
 * @param {boolean} isExact To tell two lines apart: gives the harmless ones a label too, a calm one.
 * @returns {Node}
 */
export function reveal(text, isExact = false) {
  const runs = hiddenRuns(text, isExact);
  if (runs.length === 0) {
    return new Text(text);
  }
  const isCalm = isExact && !hasInvisible(fileLine(text, true));
  const pieces = runs.flatMap((run, at) => [
    text.slice(runs[at - 1]?.end ?? 0, run.start),
    runs.length > MOST_MARKS ? `<${labelOf(run)}>` : mark(labelOf(run), run.character, isCalm),
  ]);
  pieces.push(text.slice(runs[runs.length - 1].end));
  if (runs.length > MOST_MARKS) {
    return new Text(pieces.join(""));
  }
  const fragment = new DocumentFragment();
  fragment.append(...pieces);
  return fragment;
}

/** Whether two different lines would look the same unless they are revealed exactly. @param {string[]} lines */
export function lookAlike(...lines) {
  const [one, other] = lines.map((line) => line.replace(INVISIBLE, ""));
  return one === other && lines[0] !== lines[1];
}

/** For an editor, where a label cannot stand: JSON with hidden characters escaped. @param {string} json */
export function escapeInvisible(json) {
  const runs = hiddenRuns(json);
  /** @param {string} unit */
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return runs.map(({ start, end }, at) =>
    json.slice(runs[at - 1]?.end ?? 0, start) + json.slice(start, end).replace(/[^]/g, escape)).join("") +
    json.slice(runs.at(-1)?.end ?? 0);
}
