// Searching past actions. The filters live in the address, so a search can be shared.
import { activityFigures } from "../activity/figures.js";
import { filterForm, filtersOf } from "../activity/filters.js";
import { actionList } from "../activity/list.js";
import { nothingYet } from "../activity/search.js";
import { address } from "../app/api.js";
import { remember } from "../app/navigate.js";
import { periodOf, timeZone } from "../lib/days.js";
import { fill, h } from "../lib/dom.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { loading, notice, pageHead } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";

const TYPING_MS = 400;

/** @param {Visit} visit */
export async function activityPage({ query, signal, kept }) {
  const form = await filterForm(query, signal);
  const results = h("div", "region");
  const download = h("a", { class: "button", download: true }, icon("download"), "Download CSV");
  const addressOfForm = () => address("/activity", filtersOf(form));
  let current = new AbortController();

  async function search() {
    current.abort();
    const ended = AbortSignal.any([signal, (current = new AbortController()).signal]);
    const { found } = (kept.search ??= { address: addressOfForm(), found: nothingYet() });
    fill(results, loading());
    download.removeAttribute("href");
    /** @type {Child} */
    let content;
    try {
      const chosen = filtersOf(form);
      const filters = { ...chosen, ...periodOf(chosen) };
      download.href = address("/v1/actions.csv", filters);
      content = await Promise.all([
        activityFigures(filters, ended), actionList(found, filters, ended, startOver),
      ]);
    } catch (error) {
      content = notice("bad", messageOf(error), " ", button("Try again", startOver, "small"));
    }
    if (!ended.aborted) {
      fill(results, content);
    }
  }

  function startOver() {
    kept.search = undefined;
    return search();
  }

  function follow() {
    if (!signal.aborted && addressOfForm() !== kept.search?.address) {
      remember(addressOfForm());
      startOver();
    }
  }
  let typing = 0;
  form.addEventListener("change", follow);
  form.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(follow, TYPING_MS);
  });
  await (kept.search?.address === addressOfForm() ? search() : startOver());
  return [
    pageHead("Activity", `What agents asked for, and what came of it. Times are in ${timeZone()}.`, download),
    form, results,
  ];
}
