// The inbox's rows, with what is selected and where the keyboard is.
import { actionRow } from "../action/row.js";
import { wayWords } from "../action/words.js";
import { withStyles } from "../app/assets.js";
import { bindKeys } from "../app/keys.js";
import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { panel } from "../parts/layout.js";
import { toastFailure } from "../parts/toast.js";

const FOR_OTHERS = "Waiting for others";

/** The heading for an action that this person cannot approve here. @param {Summary} action */
function whoseTurn({ you }) {
  if (you?.stale) {
    return "Can no longer be approved, since the policy or the agent has changed";
  }
  const ways = you?.elsewhere;
  if (!ways) {
    return FOR_OTHERS;
  }
  return ways.includes("dashboard") ? "Sent before your invite, so this session cannot approve them" :
    `Yours to approve only ${wayWords(ways)}${ways.includes("passkey") ? ". A passkey must predate the action" : ""}`;
}

export class InboxList {
  element = h("div", "region");
  #count = h("div", "standing");
  bar = h("div", { class: "decision", hidden: true }, this.#count, h("div", "buttons verdicts",
    button("Clear", () => this.#selectAll(false)), button("Review", () => this.#review(), "primary")));
  /** @type {Summary[]} */
  #yours = [];
  #selected;
  #signal;
  #shown = "";
  #all = h("input", { type: "checkbox", "aria-label": "Select all" });

  /** @param {AbortSignal} signal @param {Set<string>} selected The ids, which this keeps current. */
  constructor(signal, selected) {
    this.#selected = selected;
    this.#signal = signal;
    this.#all.addEventListener("change", () => this.#selectAll(this.#all.checked));
    bindKeys(signal, {
      j: () => this.#move(1),
      k: () => this.#move(-1),
      x: () => this.#focusedRow()?.querySelector("input")?.click(),
      v: () => this.#review().catch(toastFailure),
    });
  }

  /** @param {Summary[]} actions */
  show(actions) {
    const key = JSON.stringify(actions);
    if (key === this.#shown) {
      return;
    }
    this.#shown = key;
    this.#yours = actions.filter((action) => action.you?.can_decide);
    const rest = actions.filter((action) => !action.you?.can_decide);
    const headings = [...new Set(rest.map(whoseTurn))]
      .sort((a, b) => Number(a === FOR_OTHERS) - Number(b === FOR_OTHERS));
    const focused = this.#focusedRow()?.dataset.id;
    fill(this.element,
      this.#yours.length > 0 && panel([h("label", "pick", this.#all), "Yours to decide"], null,
        h("ul", {}, this.#yours.map((action) => actionRow(action, true, this.#box(action))))),
      headings.map((heading) => panel(heading, null,
        h("ul", {}, rest.map((action) => whoseTurn(action) === heading && actionRow(action, true))))));
    this.#rows().find((row) => row.dataset.id === focused)?.querySelector("a")?.focus({ preventScroll: true });
    this.#showSelection();
  }

  #rows() {
    return [...this.element.querySelectorAll("li")];
  }

  #focusedRow() {
    return this.#rows().find((row) => row.contains(document.activeElement));
  }

  /** @param {number} step */
  #move(step) {
    const rows = this.#rows();
    const at = rows.findIndex((row) => row.contains(document.activeElement));
    rows[Math.max(0, at + step)]?.querySelector("a")?.focus();
  }

  /** @param {Summary} action */
  #box({ id, summary }) {
    const onchange = () => {
      if (!this.#selected.delete(id)) {
        this.#selected.add(id);
      }
      this.#showSelection();
    };
    return h("label", "pick", h("input", { type: "checkbox", value: id, "aria-label": `Select ${summary}`, onchange }));
  }

  /** @param {boolean} selects */
  #selectAll(selects) {
    this.#selected.clear();
    this.#yours.forEach(({ id }) => selects && this.#selected.add(id));
    this.#showSelection();
  }

  #chosen() {
    return this.#yours.filter(({ id }) => this.#selected.has(id));
  }

  async #review() {
    if (this.#chosen().length === 0) {
      return;
    }
    const { review } = await withStyles(import("../action/review.js"), "action", "review", "drafts");
    // While that loaded, they may have left, or asked a second time.
    if (!this.#signal.aborted && !document.querySelector("dialog[open]")) {
      await review(this.#chosen(), () => this.#selectAll(false));
    }
  }

  #showSelection() {
    const count = this.#chosen().length;
    this.element.querySelectorAll("input").forEach((box) => (box.checked = this.#selected.has(box.value)));
    this.#all.checked = count > 0 && count === this.#yours.length;
    this.#all.indeterminate = count > 0 && !this.#all.checked;
    this.bar.hidden = count === 0;
    fill(this.#count, `${number(count)} selected. You will see each before you decide.`);
  }
}
