// The form above the activity list. In the address its filters have the API's names, with dates as local days.
import { STATUS_TONES, statusOfMany } from "../action/words.js";
import { get } from "../app/api.js";
import { keepCurrent } from "../app/live.js";
import { fill, h } from "../lib/dom.js";
import { field, input, select, valuesOf } from "../parts/controls.js";

// To the API, the status `approved` is the moment before a start. To people it is whatever they said yes to.
const BY_PEOPLE = "by-people";
const STATUSES = Object.keys(STATUS_TONES).flatMap((status) =>
  [...status === "approved" ? [[BY_PEOPLE, "Approved"]] : [], [status, statusOfMany(status)]]);

/** @param {HTMLFormElement} form @returns {Record<string, string>} */
export function filtersOf(form) {
  const { q, status, ...others } = valuesOf(form);
  return { q: q.trim(), ...status === BY_PEOPLE ? { approved: "true" } : { status }, ...others };
}

/** @param {URLSearchParams} query @param {AbortSignal} signal */
export async function filterForm(query, signal) {
  /** @param {string} name @param {string} any */
  function menu(name, any) {
    const chosen = query.get(name);
    return select(name, [["", any], ...chosen ? [[chosen]] : []], chosen ?? "");
  }
  /** What is chosen stays, even if nothing has that name. @param {HTMLSelectElement} element @param {string[]} names */
  function offer(element, names) {
    const { value: chosen, options: [any, ...options] } = element;
    const offered = [...new Set([...names, chosen])].filter(Boolean);
    if (offered.length !== options.length || offered.some((name, at) => name !== options[at].value)) {
      fill(element, any, offered.map((value) =>
        h("option", { value }, names.includes(value) ? value : `${value} (unknown)`)));
      element.value = chosen;
    }
  }
  /** @param {string} name */
  const day = (name) =>
    input(name, { type: "date", min: "1970-01-01", max: "9999-12-30", value: query.get(name)?.slice(0, 10) });

  const [agent, tool] = [menu("agent", "Any agent"), menu("tool", "Any tool")];
  const people = ["approved_by", "rejected_by", "person"].map((name) => menu(name, "Anybody"));
  /** @type {string[]} */
  let tools = [];
  /** @param {LiveEvent} event */
  const bringsName = ({ name, action }) => action ? !tools.includes(action.tool) : /^(agent|user)\.set$/.test(name);
  await keepCurrent(signal, bringsName, async () => {
    /** @type {[Names, Activity]} */
    const [names, activity] = await Promise.all([get("/v1/names"), get("/v1/activity")]);
    tools = activity.tools;
    offer(agent, [...names.agents, ...tools.includes("assent:change_policy") ? ["operator"] : []]);
    offer(tool, tools);
    people.forEach((element) => offer(element, names.users));
  });
  const status = query.has("approved") ? BY_PEOPLE : query.get("status") ?? "";
  return h("form", { class: "fields search", role: "search", onsubmit: (event) => event.preventDefault() },
    field("Text in the arguments", input("q", { type: "search", value: query.get("q") ?? "" })),
    field("Agent", agent), field("Tool", tool),
    field("Status", select("status", [["", "Any status"], ...STATUSES], status)),
    field("Approved by", people[0]), field("Rejected by", people[1]), field("Involving", people[2]),
    field("From", day("from")), field("To", day("to")),
    query.has("parent") && field("Made by the code of", input("parent", { value: query.get("parent") ?? "" })));
}
