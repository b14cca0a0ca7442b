// A step's arguments as pieces of text, with what stands for another step's result set apart.

/** @typedef {string | {step: string, field: string, forms: string[]}} Piece */

/** @param {any} value */
const isObject = (value) => typeof value === "object" && value !== null;

/** @param {any} value */
export const isPlaceholder = (value) =>
  isObject(value) && ["$ref", "$concat", "$literal"].some((key) => Object.hasOwn(value, key));

/** @param {any} value @returns {boolean} */
export const holdsPlaceholder = (value) =>
  isPlaceholder(value) || (isObject(value) && Object.values(value).some(holdsPlaceholder));

/** As the text that it becomes. @param {any} value @returns {Piece[]} */
export function textPieces(value) {
  if (isPlaceholder(value) && typeof value.$ref === "string") {
    const [step, ...fields] = value.$ref.split(".");
    return [{ step, field: fields.join("."), forms: [value.as ?? []].flat() }];
  }
  if (isPlaceholder(value) && Array.isArray(value.$concat)) {
    return value.$concat.flatMap(textPieces);
  }
  const plain = isPlaceholder(value) ? value.$literal : value;
  return [typeof plain === "string" ? plain : JSON.stringify(plain)];
}

/** As JSON is laid out. @param {any} value @param {string} indent @returns {Piece[]} */
export function jsonPieces(value, indent = "") {
  if (!holdsPlaceholder(value) || Object.hasOwn(value, "$literal")) {
    const plain = isPlaceholder(value) ? value.$literal : value;
    return [JSON.stringify(plain, null, 2).replaceAll("\n", `\n${indent}`)];
  }
  if (isPlaceholder(value)) {
    const pieces = textPieces(value)
      .map((piece) => typeof piece === "string" ? JSON.stringify(piece).slice(1, -1) : piece);
    return value.$concat ? ['"', ...pieces, '"'] : pieces;
  }
  const isList = Array.isArray(value);
  const members = Object.entries(value).flatMap(([key, member], at) => [
    `${at > 0 ? "," : ""}\n${indent}  ${isList ? "" : `${JSON.stringify(key)}: `}`,
    ...jsonPieces(member, `${indent}  `),
  ]);
  return [isList ? "[" : "{", ...members, `\n${indent}${isList ? "]" : "}"}`];
}
