// Searching past actions. The filters live in the address, so a search can be shared.
import { actionRow } from "../action/row.js";
import { STATUS_TONES, statusOfMany } from "../action/words.js";
import { address, get } from "../app/api.js";
import { remember } from "../app/navigate.js";
import { fill, h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { button, field, input, select, valuesOf } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { empty, notice, pageHead, panel } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";
import { activityCharts } from "./activity-charts.js";

/** @param {URLSearchParams} query @param {Names} names */
function filterForm(query, names) {
  /** @param {string} name @param {string} any @param {string[]} values @param {(value: string) => string} label */
  function menu(name, any, values, label = String) {
    const chosen = query.get(name) ?? "";
    const offered = [...new Set([...values, chosen])].filter(Boolean);
    return field(capital(name), select(name, [["", any], ...offered.map((value) => [value, label(value)])], chosen));
  }
  /** @param {string} name */
  function day(name) {
    return field(`${capital(name)} (UTC)`, input(name, { type: "date", value: query.get(name)?.slice(0, 10) }));
  }
  return h("form", { class: "fields", role: "search", onsubmit: (event) => event.preventDefault() },
    menu("agent", "Any agent", names.agents),
    field("Tool", input("tool", { value: query.get("tool") ?? "", placeholder: "Any tool" })),
    menu("status", "Any status", Object.keys(STATUS_TONES), statusOfMany),
    menu("person", "Anybody", names.users),
    day("from"), day("to"));
}

/** @param {Record<string, string>} filters */
async function results(filters) {
  const [list, foot] = [h("ul"), h("div")];
  /** @param {string | null} cursor */
  async function more(cursor) {
    /** @type {{actions: Summary[], next_cursor: string | null, partial: boolean}} */
    const page = await get("/v1/actions", { ...filters, view: "summary", cursor });
    const label = page.partial ? "Search further back" : "Show more";
    list.append(...page.actions.map((action) => actionRow(action, false)));
    fill(foot, page.next_cursor ? h("div", "card-foot", button(label, () => more(page.next_cursor), "quiet")) :
      list.childElementCount === 0 && empty("activity", "No actions", "Nothing matches this search."));
  }
  await more(null);
  return panel("Actions", h("small", {}, "Newest first"), list, foot);
}

/** @param {Visit} visit */
export async function activityPage({ query }) {
  const form = filterForm(query, await get("/v1/names"));
  const [found, lead] = [h("div", "region"), h("span")];
  const download = h("a", { class: "button", download: true }, icon("download"), "Download CSV");
  let searches = 0;

  async function search() {
    const [filters, turn] = [valuesOf(form), ++searches];
    const { status, person, ...counted } = filters;
    download.href = address("/v1/actions.csv", filters);
    // The figures know nothing of a status or a person, so beside those they would mislead.
    const charts = status || person ? null : get("/v1/stats", counted).then(activityCharts);
    const content = await Promise.all([charts, results(filters)]).catch((error) => notice("bad", messageOf(error)));
    if (turn === searches) {
      fill(lead, "What agents asked for, and what came of it.", charts && !filters.from && " Charts cover seven days.");
      fill(found, content);
    }
  }
  form.addEventListener("change", () => {
    remember(address("/activity", valuesOf(form)));
    search();
  });
  await search();
  return [pageHead("Activity", lead, download), form, found];
}
