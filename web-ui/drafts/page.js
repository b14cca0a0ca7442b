// Who is working on what now.
import { get } from "../app/api.js";
import { withStyles } from "../app/assets.js";
import { concernsRights, keepCurrent } from "../app/live.js";
import { ago } from "../lib/clock.js";
import { h, region } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { avatar, empty, pageHead } from "../parts/layout.js";
import { callRow } from "./calls.js";
import { draftButtons, stateBadge, stopWords, submissionLinks } from "./parts.js";

/** @param {LiveEvent} event */
const matters = (event) => event.draft ?? event.action?.draft ?? concernsRights(event);

/** Its buttons stay as they are while calls come and go. @param {string} id @param {() => Promise<void>} refresh */
function draftRow(id, refresh) {
  const [head, buttons, body] = [region("draft-name"), region("buttons"), region("draft-now")];
  return {
    element: h("li", { class: "draft", "data-id": id }, head.element, buttons.element, body.element),
    /** @param {Draft} draft */
    show(draft) {
      const { agent, name, state, call, stopped, workspace, submissions, you } = draft;
      head.show([state, stopped, call?.status, draft.used_at], () => [avatar(agent), h("div", {},
        h("p", "inline", h("a", { href: `/drafts/${id}` }, h("b", {}, agent), " in ", h("b", {}, name)),
          stateBadge(draft)),
        h("small", {}, h("bdi", {}, workspace), " · used ", ago(draft.used_at)))]);
      buttons.show([submissions, you], () => [submissionLinks(draft), draftButtons(draft, refresh)]);
      body.show([call, stopped],
        () => [call ? callRow(call, "div") : h("p", "muted", "It has run no command."), stopWords(draft)]);
    },
  };
}

/** @param {Visit} visit */
export async function draftsPage(visit) {
  if (visit.id) {
    return (await withStyles(import("./draft.js"), "review")).draftPage(visit);
  }
  const [count, none, list] = [region("", "span"), region(), h("ul")];
  /** @type {Map<string, ReturnType<typeof draftRow>>} */
  const rows = new Map();
  const refresh = await keepCurrent(visit.signal, matters, async () => {
    /** @type {{drafts: Draft[]}} */
    const { drafts } = await get("/v1/drafts");
    for (const [id, row] of rows) {
      if (!drafts.some((draft) => draft.id === id)) {
        row.element.remove();
        rows.delete(id);
      }
    }
    // Sorted once, so that no Stop moves under a finger.
    for (const draft of drafts.sort((left, right) => right.used_at.localeCompare(left.used_at))) {
      const row = rows.get(draft.id) ?? draftRow(draft.id, () => refresh().catch(() => {}));
      if (!rows.has(draft.id)) {
        rows.set(draft.id, row);
        list.append(row.element);
      }
      row.show(draft);
    }
    count.show(drafts.length, () => drafts.length > 0 && ` ${plural(drafts.length, "draft")} open.`);
    none.show(drafts.length, () => drafts.length === 0 &&
      empty("diff", "No open drafts", "Under file_write: draft, an agent’s first call opens one."));
  });
  return h("div", "stack",
    pageHead("Drafts",
      ["What agents are working on. None of it reaches the real files until it is submitted.", count.element]),
    h("div", "card", list, none.element));
}
