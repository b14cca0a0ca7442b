// What stands in the place of something that could not be fetched.
import { listen } from "../app/live.js";
import { h } from "../lib/dom.js";
import { button } from "../parts/controls.js";
import { messageOf } from "../parts/toast.js";

/**
 * It also tries again by itself when the gateway comes back.
 * @param {string} what
 * @param {unknown} error
 * @param {() => unknown} retry
 * @param {AbortSignal} signal
 */
export function failureNote(what, error, retry, signal) {
  const waiting = new AbortController();
  const again = button("Try again", () => {
    waiting.abort();
    return retry();
  }, "small");
  listen(AbortSignal.any([signal, waiting.signal]), ({ name }) => name === "sync" && again.click());
  return h("div", { class: "file-failure inline", role: "alert" },
    h("span", {}, h("b", {}, `${what} could not be loaded. `), messageOf(error)), again);
}
