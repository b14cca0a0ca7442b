// Days as the person's own calendar has them, which are not all 24 hours long.

const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];
const MOST_STEPS = 96; // the API takes 100, and a change of the clocks can add one

export const timeZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The start of that moment's day, or of a later one. @param {Date} time */
const midnight = (time, days = 0) => new Date(time.getFullYear(), time.getMonth(), time.getDate() + days);

/** @param {Date} time */
export const startOfDay = (time) => new Date(Math.max(0, midnight(time).getTime())).toISOString();

/** @param {Date} time */
export const endOfDay = (time) => new Date(midnight(time, 1).getTime() - 1).toISOString();

/** @param {string} day As a date field gives it. */
function noonOf(day) {
  if (!/^\d{4}-/.test(day) || day < "1970") {
    throw new Error("a date must lie between 1970 and 9999");
  }
  return new Date(`${day}T12:00`);
}

/** Two date fields, either of which may be empty, as the API takes them. @param {{from?: string, to?: string}} days */
export function periodOf({ from, to }) {
  const period = { from: from ? startOfDay(noonOf(from)) : "", to: to ? endOfDay(noonOf(to)) : "" };
  if (from && to && to < from) {
    throw new Error("the period ends before it starts");
  }
  return period;
}

/**
 * Cuts whole days into a chart's steps: hours, days or weeks. `starts` leaves out the first, which is `from`.
 * @param {string} from
 * @param {string} to
 */
export function stepsOf(from, to) {
  const [first, end] = [new Date(from), new Date(to)];
  const days = Math.round((end.getTime() - first.getTime()) / DAY_MS);
  const least = days * DAY_MS / MOST_STEPS / HOUR_MS;
  const hours = [1, 3, 6, 24].find((length) => length >= least) ?? Math.ceil(least / 168) * 168;
  const starts = new Set([from]);
  for (let count = 1; count <= MOST_STEPS; count++) {
    const start = new Date(first.getFullYear(), first.getMonth(), first.getDate(), count * hours);
    if (start > first && start <= end) {
      starts.add(start.toISOString());
    }
  }
  return { hours, starts: [...starts].slice(1) };
}
