// Buttons, fields and forms.
import { fill, h } from "../lib/dom.js";
import { icon } from "./icons.js";
import { notice } from "./layout.js";
import { messageOf, toast, toastFailure } from "./toast.js";

/** @import { Attributes } from "../lib/dom.js" */
/** @typedef {Record<string, string>} Values */

/**
 * Runs one piece of work at a time for an element. It is not disabled meanwhile, as that drops focus.
 * @param {HTMLElement} element
 * @param {() => unknown} work
 * @param {(error: unknown) => void} onFailure
 */
async function whileBusy(element, work, onFailure) {
  if (element.ariaBusy === "true") {
    return;
  }
  element.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    onFailure(error);
  }
  element.ariaBusy = null;
}

/**
 * A button whose failure is shown as a toast.
 * @param {Child} label
 * @param {() => unknown} work
 * @param {string} style
 * @param {Attributes} attributes
 */
export function button(label, work, style = "", attributes = {}) {
  const element = h("button", { type: "button", class: `button ${style}`, ...attributes }, label);
  // The second half of a double click could land on a button that the first half brought up. One whose style has
  // "rapid" is harmless, and is meant to be pressed in quick succession.
  element.addEventListener("click", ({ detail }) =>
    (detail < 2 || element.matches(".rapid")) && whileBusy(element, work, toastFailure));
  return element;
}

/** @param {Child} label @param {string} style */
export const submit = (label, style = "primary") => h("button", `button ${style}`, label);

/** @param {string} text @param {string} what */
export function copyButton(text, what) {
  return button(icon("copy"), async () => {
    if (!navigator.clipboard) {
      throw new Error("copying needs HTTPS; select the text instead");
    }
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}.`);
  }, "quiet square", { "aria-label": `Copy ${what}`, title: `Copy ${what}` });
}

/** @param {string} text @param {string} what */
export const copyable = (text, what) => h("div", "copyable", h("pre", "code", text), copyButton(text, what));

/** @param {string} label @param {HTMLElement} control @param {Child} [hint] */
export function field(label, control, hint) {
  return h("div", "field", h("label", {}, h("span", {}, label), control), hint && h("small", {}, hint));
}

/** @param {string} name @param {Attributes} attributes */
export function input(name, attributes = {}) {
  return h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

/** @param {string} name @param {string} value @param {Attributes} attributes */
export function textarea(name, value = "", attributes = {}) {
  const element = h("textarea", { name, rows: 3, ...attributes });
  element.value = value;
  return element;
}

/** @param {string} name @param {string[][]} options Each a value and its label. @param {string} [chosen] */
export function select(name, options, chosen) {
  return h("select", { name },
    options.map(([value, label = value]) => h("option", { value, selected: value === chosen }, label)));
}

/** @param {string} name @param {Child} label @param {boolean} checked */
export function checkbox(name, label, checked = false) {
  return h("label", "check", h("input", { type: "checkbox", name, checked }), h("span", {}, label));
}

/** @param {HTMLFormElement} element */
export const valuesOf = (element) => /** @type {Values} */ (Object.fromEntries(new FormData(element)));

/**
 * A form whose failure is shown within it, with all that was typed still there.
 * @param {Child} fields
 * @param {Child} buttons
 * @param {(values: Values, pressed: string) => unknown} work `pressed` is the button's value.
 */
export function form(fields, buttons, work) {
  const problem = h("div", { role: "alert", class: "region" });
  const element = h("form", "stack", fields, problem, h("div", "buttons", buttons));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(problem);
    whileBusy(element, () => work(valuesOf(element), event.submitter?.getAttribute("value") ?? ""),
      (error) => fill(problem, notice("bad", messageOf(error))));
  });
  element.addEventListener("keydown", (event) => {
    const senders = element.querySelectorAll("button:not([type=button])");
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && senders.length === 1) {
      element.requestSubmit();
    }
  });
  return element;
}

/** @param {string} text @returns {Record<string, unknown>} */
export function parseArguments(text) {
  try {
    return JSON.parse(text, (_key, value) => {
      if (Number.isInteger(value) && !Number.isSafeInteger(value)) {
        throw new Error("a number is too large to be sent exactly");
      }
      return value;
    });
  } catch (error) {
    throw new Error(`the arguments are not usable JSON: ${messageOf(error)}`);
  }
}
