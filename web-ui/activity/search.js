// A search that follows `partial` pages by itself, and takes in changes without losing what it has loaded.

export const PAGE = 50;
export const MOST_ARRIVALS = 1000;
const LARGEST_PAGE = 500;
const NEAR_MS = 60_000;
const MOST_STRETCHES = 20;

/** @typedef {[from: number, to: number]} Stretch Both ends are included. */

/** An id begins with the time at which it was made. @param {string} id */
export const timeOfId = (id) => parseInt(id.slice(4, 16), 16);

/** @returns {Found} */
export const nothingYet = () =>
  ({ rows: [], cursor: "", wanted: PAGE, erased: 0, record: 0, arrived: 0, isBehind: false });

/** @param {Found} found */
export const isSearching = ({ rows, cursor, wanted }) => cursor !== null && rows.length < wanted;

/** A few stretches of time that hold all of these actions. @param {string[]} ids @returns {Stretch[]} */
export function stretchesOf(ids) {
  const times = ids.map(timeOfId).sort((a, b) => a - b);
  /** @type {Stretch[]} */
  const stretches = [];
  for (const time of times) {
    const last = stretches.at(-1);
    if (last && (time - last[1] <= NEAR_MS || stretches.length === MOST_STRETCHES)) {
      last[1] = time;
    } else {
      stretches.push([time, time]);
    }
  }
  return stretches;
}

/**
 * Only the gateway knows what matches, so a change is taken in by searching its stretch of time again.
 * @param {Found} found Which this changes.
 * @param {Record<string, string>} filters As the API takes them.
 * @param {(query: Record<string, string | number | null>) => Promise<ActionPage>} fetchPage
 */
export function actionSearch(found, filters, fetchPage) {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  /** One at a time, so that an older answer never replaces a newer. @param {() => Promise<void>} work */
  function inTurn(work) {
    const done = last.then(work);
    last = done.catch(() => {});
    return done;
  }

  async function loadPage() {
    if (isSearching(found)) {
      const page = await fetchPage({ ...filters, cursor: found.cursor, limit: PAGE });
      found.record ||= page.last_record;
      found.rows = [...found.rows, ...page.actions];
      found.erased += page.erased ?? 0;
      found.cursor = page.next_cursor;
    }
  }

  /** Null if there are more than `most`. @param {Stretch} stretch @param {number} most */
  async function matchesWithin(stretch, most) {
    const [from, to] = stretch.map((ms) => Number.isFinite(ms) ? new Date(ms).toISOString() : "");
    const matches = [];
    for (let cursor = /** @type {string | null} */ (""); cursor !== null && matches.length <= most;) {
      const page = await fetchPage({ ...filters, from, to, cursor, limit: LARGEST_PAGE });
      matches.push(...page.actions.filter(({ id }) => id >= (found.cursor ?? "")));
      cursor = page.next_cursor;
    }
    return matches.length > most ? null : matches;
  }

  /** @param {Stretch} stretch @returns {Promise<void>} */
  async function reload([start, end]) {
    const { rows, cursor, isBehind } = found;
    const from = Math.max(start, Date.parse(filters.from) || -Infinity, cursor ? timeOfId(cursor) : -Infinity);
    const newest = !isBehind ? Infinity : rows.length > 0 ? timeOfId(rows[0].id) : 0;
    const to = Math.min(end, Date.parse(filters.to) || Infinity, newest);
    if (cursor === "" || from > to || to === 0) {
      return;
    }
    const [newer, older] = [rows.filter(({ id }) => timeOfId(id) > to), rows.filter(({ id }) => timeOfId(id) < from)];
    const known = rows.length - newer.length - older.length;
    const matches = await matchesWithin([from, to], isBehind ? Infinity : known + MOST_ARRIVALS - found.arrived);
    if (matches === null) {
      found.isBehind = true;
      return reload([start, end]);
    }
    found.rows = [...newer, ...matches, ...older];
    found.arrived += matches.length - known;
    found.wanted += matches.length - known;
  }

  /** Costs one small request if nothing has been logged meanwhile. */
  async function reloadAll() {
    const { last_record: record } = await fetchPage({ limit: 1 });
    if (record !== found.record) {
      await reload([-Infinity, Infinity]);
      found.record = record;
    }
  }

  return {
    loadPage: () => inTurn(loadPage),
    /** @param {string[]} ids */
    async takeIn(ids) {
      for (const stretch of stretchesOf(ids)) {
        await inTurn(() => reload(stretch));
      }
    },
    takeInAll: () => inTurn(reloadAll),
  };
}
