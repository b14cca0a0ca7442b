// A file that has no lines: each side's type, size and hash, and the picture if it is one.
import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { failureNote } from "./failure.js";
import { fileAddress } from "./source.js";
import { hasContent } from "./words.js";

const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** A small file can hold a picture that takes gigabytes to draw. */
const MOST_PIXELS = 50_000_000;

/** @param {string} src @param {string} alt @param {HTMLElement} dimensions @param {AbortSignal} signal */
function picture(src, alt, dimensions, signal) {
  const frame = h("div", "picture");
  function show() {
    const image = h("img", { src, alt });
    image.onload = () => {
      const { naturalWidth: width, naturalHeight: height } = image;
      fill(dimensions, ` · ${width} × ${height}`);
      fill(frame, width * height <= MOST_PIXELS ? image :
        h("p", {}, "This picture is too large to show here. Download it to see it."));
    };
    image.onerror = () =>
      fill(frame, failureNote("This picture", "it is damaged, or did not arrive", show, signal));
    fill(frame);
  }
  show();
  return frame;
}

/** @param {Review} review @param {Change} change @param {"old" | "new"} side */
function binarySide(review, change, side) {
  const [type, title] = [change[`${side}_media_type`], side === "old" ? "Before" : "After"];
  const [alt, dimensions] = [`${change.path}, ${title.toLowerCase()}`, h("span")];
  return h("figure", `binary-side ${side}`,
    h("figcaption", {}, h("b", side === "old" ? "bad" : "good", title), " ",
      type && `${type} · `, size(change[`${side}_bytes`] ?? 0), dimensions),
    review.isWhole && PICTURES.includes(type ?? "") &&
      picture(fileAddress(review, change.path, side), alt, dimensions, review.signal),
    h("code", "muted", change[`${side}_hash`]));
}

/** @param {Review} review @param {Change} change */
export function binaryBody(review, change) {
  return h("div", "binary", /** @type {const} */ (["old", "new"])
    .map((side) => hasContent(change, side) && binarySide(review, change, side)));
}
