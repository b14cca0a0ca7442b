// What an agent has run in a draft, and the hosts that it has reached. The gateway vouches for these.
import { statusBadge } from "../action/words.js";
import { get } from "../app/api.js";
import { keepCurrent } from "../app/live.js";
import { ago } from "../lib/clock.js";
import { fill, h, region } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { badge, panel } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";
import { goToCard } from "../review/place.js";
import { hostLines } from "./hosts.js";

const [FIRST_ROWS, MORE_ROWS, LARGEST_PAGE] = [3, 50, 500];
const [MOST_LINES, MOST_HOSTS, MOST_HOSTS_IN_BRIEF] = [4, 12, 3];

/** @param {DraftCall} call */
function callBadge({ status, exit_code: code, limit }) {
  if (limit) {
    return badge("bad", `Hit its ${limit} limit`);
  }
  // A call can fail although its program did not.
  const tells = code !== undefined && (code === 0) === (status === "succeeded");
  return tells ? badge(code === 0 ? "good" : "bad", `Exit ${code}`) : statusBadge(status);
}

/** A link to it, which says where it is cut. @param {DraftCall} call */
function callLink({ id, tool, text, summary }) {
  const lines = (text ?? summary ?? "(erased)").trim().split("\n");
  const words = lines.slice(0, MOST_LINES).join("\n") + (lines.length > MOST_LINES ? "\n…" : "");
  return h("a", { href: `/actions/${id}`, class: "call-text mono prose" },
    tool !== "shell" && [h("span", "chip", tool), " "], words);
}

/** @param {DraftCall} call @param {"li" | "div"} tag */
export const callRow = (call, tag) => h(tag, "call", callBadge(call),
  h("div", {}, callLink(call), call.reason && h("small", "prose", `Its reason: ${call.reason}`)),
  h("small", {}, ago(call.at)));

/** It grows on request, and keeps its length when fetched again. @param {string} base @param {string} kind */
function callList(base, kind) {
  const [rows, foot] = [h("ul", "calls"), h("div")];
  /** @type {DraftCall[]} */
  let calls = [];
  /** @type {string | null} */
  let cursor = null;
  let [onlyFailed, turn, drawn] = [false, 0, ""];
  const more = h("div", "card-foot", button("Show earlier", () => load(calls.length + MORE_ROWS, true), "quiet small"));

  /** @param {number} count @param {boolean} goesOn */
  async function load(count = Math.max(calls.length, FIRST_ROWS), goesOn = false) {
    const mine = ++turn;
    let [found, next] = goesOn ? [calls, cursor] : [[], null];
    /** @type {DraftCalls} */
    let page;
    do {
      const limit = Math.min(count - found.length, LARGEST_PAGE);
      page = await get(`${base}/calls`, { kind, failed: onlyFailed ? 1 : null, limit, cursor: next });
      [found, next] = [found.concat(page.calls), page.next_cursor];
    } while (next && found.length < count);
    if (mine === turn && JSON.stringify([found, next]) !== drawn) {
      const firstNew = calls.length;
      [calls, cursor, drawn] = [found, next, JSON.stringify([found, next])];
      fill(rows, calls.map((call) => callRow(call, "li")));
      fill(foot, cursor && more);
      if (goesOn) {
        rows.children[firstNew]?.querySelector("a")?.focus({ preventScroll: true });
      }
    }
    return page;
  }
  return {
    element: h("div", {}, rows, foot),
    load,
    /** @param {string | undefined} id */
    has: (id) => calls.some((call) => call.id === id),
    /** @param {boolean} isOn */
    showFailed(isOn) {
      onlyFailed = isOn;
      return load(isOn ? MORE_ROWS : FIRST_ROWS);
    },
  };
}

/**
 * @param {string} base A submission's address in the API, or a draft's.
 * @param {AbortSignal} signal
 * @param {(event: LiveEvent) => unknown} [adds] Whether an event may bring a new call.
 */
export function callsCard(base, signal, adds) {
  const [commands, files] = [callList(base, "command"), callList(base, "file")];
  const [lead, hosts, fileWords, failedWords] = [region("file-note"), region("hosts"), h("span"), h("span")];
  const failed = button(failedWords, () => showFailed(failed.ariaPressed !== "true"), "small wary",
    { "aria-pressed": "false", hidden: true, title: "Show only these" });
  const fold = h("details", { class: "file-calls", hidden: true },
    h("summary", "block-label", fileWords), files.element);
  fold.addEventListener("toggle", () => fold.open && files.load().catch(showFailure));
  /** @type {[DraftHosts | undefined, DraftHosts | undefined]} */
  let [recorded, recent] = [undefined, undefined];
  const showHosts = () => hosts.show([recorded, recent], () => recorded && hostLines(recorded, recent, MOST_HOSTS));
  const element = panel("What it ran", failed, lead.element, commands.element, fold, hosts.element);
  const brief = region("change-contents inline calls-brief");

  /** @param {boolean} isOn */
  function showFailed(isOn) {
    failed.ariaPressed = String(isOn);
    return commands.showFailed(isOn);
  }
  /** @param {string} label @param {string} style @param {boolean} onlyFailed */
  const leadHere = (label, style, onlyFailed = false) => button(label, () => {
    goToCard(element, signal);
    return failed.ariaPressed !== String(onlyFailed) && showFailed(onlyFailed);
  }, `small ${style}`);

  /** @param {unknown} error */
  function showFailure(error) {
    brief.show(String(error), () => leadHere("What it ran could not be loaded", "wary"));
    lead.show(String(error), () => h("span", "inline",
      h("b", "bad", "Its calls could not be loaded."), messageOf(error), button("Try again", load, "small")));
  }
  async function load() {
    const [{ totals, since }, named] =
      await Promise.all([commands.load(), get(`${base}/hosts`), fold.open && files.load()]);
    lead.show([totals.commands, since], () => [`${plural(totals.commands, "command")} since `,
      since.submission ? h("a", { href: `/actions/${since.submission}` }, "its work last landed") : "the draft opened",
      ", ", ago(since.at), totals.commands > 1 ? ". Newest first." : "."]);
    failed.hidden = totals.failed_commands === 0 && failed.ariaPressed !== "true";
    fill(failedWords, `${number(totals.failed_commands)} did not succeed`);
    fold.hidden = totals.files === 0;
    fill(fileWords, `${plural(totals.files, "call")} of file and draft tools`,
      totals.failed_files > 0 && `, of which ${number(totals.failed_files)} did not succeed`);
    recorded = named;
    showHosts();
    brief.show([totals, named], () => ["It ran:", leadHere(plural(totals.commands, "command"), ""),
      totals.failed_commands > 0 && leadHere(`${number(totals.failed_commands)} did not succeed`, "wary", true),
      hostLines(named, undefined, MOST_HOSTS_IN_BRIEF)]);
  }
  [lead, brief].forEach((each) => each.show(null, () => "Loading…"));
  keepCurrent(signal, (event) => adds?.(event) || commands.has(event.action?.id), () => load().catch(showFailure));
  return {
    element,
    /** One line that sums it up and leads to it, for where it stands far down. */
    brief: brief.element,
    /** @param {DraftHosts | undefined} untold Those that no call has recorded yet. */
    addHosts(untold) {
      recent = untold;
      showHosts();
    },
  };
}
