// Reading JSON without rounding its numbers.

/** @type {JSON & {rawJSON?: (text: string) => unknown}} */
const { rawJSON } = JSON;

/**
 * A number that JavaScript would round, as another server's result may hold, is kept as its text, which
 * `JSON.stringify` writes as a number again. The gateway spells every other number as JavaScript does.
 * @param {string} text
 */
export const parseExactly = (text) =>
  JSON.parse(text, (_key, value, /** @type {{source: string} | undefined} */ context = undefined) =>
    typeof value === "number" && rawJSON && context && context.source !== String(value)
      ? rawJSON(context.source)
      : value);
