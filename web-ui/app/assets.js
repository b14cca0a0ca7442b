// Loads a part of the dashboard when it is first needed.

export class AssetError extends Error {}

/** @type {Map<string, Promise<unknown>>} */
const sheets = new Map();

/** @param {string} name */
function loadSheet(name) {
  if (!sheets.has(name)) {
    sheets.set(name, new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("link"),
      { rel: "stylesheet", href: new URL(`../styles/${name}.css`, import.meta.url).href, onload, onerror }))));
  }
  return sheets.get(name);
}

/**
 * A browser does not fetch a module again once that has failed, so only a reload mends an AssetError.
 * @template Loaded
 * @param {Promise<Loaded>} importing
 * @param {string[]} styles The sheets in styles/ that it needs, beyond those of every page.
 */
export async function withStyles(importing, ...styles) {
  const [loaded] = await Promise.all([importing, ...styles.map(loadSheet)]).catch(() => {
    throw new AssetError("a part of the dashboard could not be fetched; reload the page");
  });
  return loaded;
}
