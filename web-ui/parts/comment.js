// The box for a comment. It cuts nothing off, and says at once when the gateway would refuse what it holds.
import { fill, h } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { field, textarea } from "./controls.js";

/** In characters, as API_COMMENT_LIMIT in gateway/api/api.h. */
const LONGEST = 4096;

/** @param {string} [hint] @param {string} [text] */
export function commentField(hint, text = "") {
  const box = textarea("comment", text);
  const excess = h("span", { class: "bad", role: "status" });
  function check() {
    const over = [...box.value].length - LONGEST;
    const problem = over > 0 ? `${plural(over, "character")} too many: a comment has at most ${number(LONGEST)}.` : "";
    box.setCustomValidity(problem);
    fill(excess, problem);
  }
  box.addEventListener("input", check);
  check();
  return field("Comment", box, [hint && `${hint} `, excess]);
}
