// A file that has no lines: each side's type, size and hash, and the picture if it is one.
import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { fileAddress } from "./source.js";

const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** @param {string} src @param {string} alt @param {HTMLElement} dimensions */
function picture(src, alt, dimensions) {
  const frame = h("div", "picture");
  function show() {
    const image = h("img", { src, alt });
    image.onload = () => fill(dimensions, ` · ${image.naturalWidth} × ${image.naturalHeight}`);
    image.onerror = () =>
      fill(frame, h("p", "inline bad", "This picture could not be shown.", button("Try again", show, "small")));
    fill(frame, image);
  }
  show();
  return frame;
}

/** @param {Review} review @param {Change} change @param {"old" | "new"} side */
function binarySide(review, change, side) {
  const [type, title] = [change[`${side}_media_type`], side === "old" ? "Before" : "After"];
  const dimensions = h("span");
  return h("figure", `binary-side ${side}`,
    h("figcaption", {}, h("b", side === "old" ? "bad" : "good", title), " ",
      type && `${type} · `, size(change[`${side}_bytes`] ?? 0), dimensions),
    review.isWhole && PICTURES.includes(type ?? "") &&
      picture(fileAddress(review, change.path, side), `${change.path}, ${title.toLowerCase()}`, dimensions),
    h("code", "muted", change[`${side}_hash`]));
}

/** @param {Review} review @param {Change} change */
export function binaryBody(review, change) {
  return h("div", "binary",
    change.kind !== "added" || change.renamed_from ? binarySide(review, change, "old") : null,
    change.kind !== "deleted" && binarySide(review, change, "new"));
}
