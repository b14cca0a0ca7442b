// The actions that a search finds, kept current.
import { actionRow } from "../action/row.js";
import { get } from "../app/api.js";
import { keepCurrent, listen } from "../app/live.js";
import { h, region } from "../lib/dom.js";
import { date, plural } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { empty, notice, panel } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";
import { PAGE, actionSearch, isSearching, timeOfId } from "./search.js";

/** Leaves the rows that have not changed where they are, so that scroll, focus and selection stay. */
function rowList() {
  const element = h("ul");
  /** @type {Map<string, {text: string, row: HTMLElement}>} */
  let shown = new Map();
  /** @param {Summary[]} actions */
  function show(actions) {
    const before = shown;
    shown = new Map(actions.map((action) => {
      const [text, old] = [JSON.stringify(action), before.get(action.id)];
      const row = old?.row ?? actionRow(action, false);
      if (old && old.text !== text) {
        const hadFocus = row.contains(document.activeElement);
        row.replaceChildren(...actionRow(action, false).childNodes);
        if (hadFocus) {
          row.querySelector("a")?.focus({ preventScroll: true });
        }
      }
      return [action.id, { text, row }];
    }));
    before.forEach(({ row }, id) => shown.has(id) || row.remove());
    let next = element.firstElementChild;
    for (const { row } of shown.values()) {
      if (row === next) {
        next = row.nextElementSibling;
      } else {
        element.insertBefore(row, next);
      }
    }
  }
  return { element, show };
}

/** @param {Found} found */
function progress({ cursor }) {
  const reached = cursor && ` Back to ${date(new Date(timeOfId(cursor)).toISOString())} so far.`;
  return h("p", { class: "card-foot muted", role: "status" }, "Searching…", reached);
}

/** @param {number} count */
const erasedNotice = (count) => notice("warn", h("b", {}, `${plural(count, "erased action")} could not be searched. `),
  "Without arguments, an action is not in this list. The CSV only counts it.");

/**
 * Notes changes from now on, and gives a function that begins to take them in.
 * @param {ReturnType<typeof actionSearch>} search
 * @param {Record<string, string>} filters
 * @param {boolean} hasGap Whether some may have been missed.
 * @param {AbortSignal} signal
 */
function watchChanges(search, filters, hasGap, signal) {
  /** @type {Set<string>} */
  const changed = new Set();
  listen(signal, ({ name, action }) => {
    hasGap ||= name === "sync" || name === "content.erased";
    if (action && (!filters.tool || filters.tool === action.tool)) {
      changed.add(action.id);
    }
  });
  async function catchUp() {
    const [ids, hadGap] = [[...changed], hasGap];
    changed.clear();
    hasGap = false;
    await (hadGap ? search.takeInAll() : search.takeIn(ids)).catch((error) => {
      hasGap = true;
      throw error;
    });
  }
  return (/** @type {() => void} */ show) =>
    keepCurrent(signal, () => hasGap || changed.size > 0, () => catchUp().then(show)).catch(() => {});
}

/**
 * Resolves once there is a first page to show. A long search goes on from there.
 * @param {Found} found What it had when it was last shown, if it was.
 * @param {Record<string, string>} filters As the API takes them.
 * @param {AbortSignal} signal
 * @param {() => unknown} startOver
 */
export async function actionList(found, filters, signal, startOver) {
  const search = actionSearch(found, filters, async (query) => {
    const page = await get("/v1/actions", { ...query, view: "summary" });
    signal.throwIfAborted(); // a later visit may have taken `found` over
    return page;
  });
  const [rows, head, foot, count] = [rowList(), region(), region(), region("region", "span")];
  let failure = "";

  function footer() {
    if (failure) {
      return h("div", "card-body stack", notice("bad", h("b", {}, "The search did not finish. "), failure),
        h("div", "buttons", button("Go on searching", load)));
    }
    if (isSearching(found)) {
      return progress(found);
    }
    if (found.cursor !== null) {
      return h("div", "card-foot", button("Show more", () => {
        found.wanted = found.rows.length + PAGE;
        return load();
      }, "quiet"));
    }
    return found.rows.length === 0 && !found.isBehind &&
      empty("activity", "No actions", "Nothing matches this search.");
  }

  function show() {
    const { cursor, erased, isBehind, rows: { length } } = found;
    rows.show(found.rows);
    count.show([length, cursor, isBehind], () => length > 0 &&
      h("small", {}, plural(length, "action"), (cursor !== null || isBehind) && " shown", ", newest first"));
    head.show([erased, isBehind], () => [
      erased > 0 && erasedNotice(erased),
      isBehind && notice("info", "More actions have come in than this list takes. ",
        button("Show the newest", startOver, "small")),
    ]);
    foot.show([failure, isSearching(found) && cursor, cursor === null, length === 0, isBehind], footer);
  }

  async function load() {
    failure = "";
    try {
      while (isSearching(found)) {
        await search.loadPage();
        show();
      }
    } catch (error) {
      failure = messageOf(error);
    }
    show();
  }

  const follow = watchChanges(search, filters, found.cursor !== "", signal);
  if (found.cursor === "") {
    await search.loadPage();
  }
  show();
  load();
  follow(show);
  return [head.element, panel("Actions", count.element, rows.element, foot.element)];
}
