// One action, and the decision on it.
import { DecisionBar } from "../action/decision.js";
import { goToNext } from "../action/next.js";
import { actionView } from "../action/view.js";
import { bindKeys } from "../app/keys.js";
import { openedFrom } from "../app/navigate.js";
import { h } from "../lib/dom.js";
import { icon } from "../parts/icons.js";
import { toastFailure } from "../parts/toast.js";

/** @param {Visit} visit */
export async function actionPage({ id, signal }) {
  const list = openedFrom();
  /** Its place in the inbox, which a decision takes from it. @type {string | null} */
  let expiry = null;
  const next = () => goToNext({ id, expires_at: expiry }, signal);
  const bar = new DecisionBar(() => view.refresh(), next);
  /** @type {Awaited<ReturnType<typeof actionView>>} */
  const view = await actionView(id, signal, "h1", (action) => {
    expiry ??= action.status === "pending" ? action.expires_at : null;
    bar.show(action);
  });
  bindKeys(signal, {
    a: () => bar.ask("approve"), r: () => bar.ask("reject"), e: () => bar.ask("edit"),
    n: () => next().catch(toastFailure),
  });
  return h("article", "action stack",
    h("a", { href: list.address, rel: "up", class: "back" }, icon("back"), list.title),
    view.content, bar.element);
}
