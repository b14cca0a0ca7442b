// What came of an action: output and artifacts.
import { route } from "../app/api.js";
import { h } from "../lib/dom.js";
import { number, size } from "../lib/format.js";
import { jsonBlock, plainBlock } from "../parts/code.js";
import { icon } from "../parts/icons.js";
import { badge, chips, panel } from "../parts/layout.js";
import { isSubmission } from "./words.js";

/** Anything else, SVG and HTML included, is only ever a download. */
const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** @param {Action} action @param {Artifact} artifact */
function artifactOf({ id }, { name, media_type: type, bytes }) {
  const address = route`/v1/actions/${id}/artifacts/${name}`;
  return h("li", {},
    PICTURES.includes(type) && h("img", { src: address, alt: `The artifact ${name}`, loading: "lazy" }),
    h("div", "inline", icon("download"), h("a", { href: address, download: name }, name), h("small", {}, size(bytes))));
}

/** @param {string} title @param {Child} content */
const part = (title, content) => [h("h3", "block-label", title), content];

/** @param {Action} action */
function runCard(action) {
  const { exit_code: code, duration_ms: ms, limit, truncated, stdout, stderr } = action.result;
  /** @type {Artifact[]} */
  const artifacts = action.result.artifacts ?? [];
  /** @type {{ name: string, reason: string }[]} */
  const skipped = action.result.artifacts_skipped ?? [];
  const { contacted = [], refused = [] } = action.hosts ?? {};
  return panel("Output",
    h("span", "inline",
      limit && badge("bad", `Hit the ${limit} limit`), truncated && badge("warn", "Cut short"),
      code !== null && badge(code === 0 ? "neutral" : "bad", `Exit ${code}`), h("small", {}, `${number(ms ?? 0)} ms`)),
    stdout && plainBlock(stdout),
    stderr && part("Standard error", plainBlock(stderr)),
    !stdout && !stderr && h("p", "file-note", "It printed nothing."),
    action.result.notice && part("Notice", h("p", "file-note prose", action.result.notice)),
    artifacts.length > 0 && part("Artifacts", h("ul", "artifacts", artifacts.map((item) => artifactOf(action, item)))),
    skipped.length > 0 &&
      part("Artifacts not kept", plainBlock(skipped.map(({ name, reason }) => `${name}: ${reason}`).join("\n"))),
    contacted.length > 0 && part("Hosts contacted", h("p", "file-note", chips(contacted))),
    refused.length > 0 && part("Hosts refused", h("p", "file-note", chips(refused))));
}

/** @param {Action} action */
function mergeCard({ result: { merged = [], notice }, conflicts = [] }) {
  return (merged.length + conflicts.length > 0 || Boolean(notice)) && panel("Merging with the workspace", null,
    notice && h("p", "file-note prose", notice),
    conflicts.length > 0 && part("In conflict, so nobody was asked", h("p", "file-note", chips(conflicts))),
    merged.length > 0 &&
      part("A person changed these too. The diffs show the merged result.", h("p", "file-note", chips(merged))));
}

/** @param {Action} action */
export function resultCard(action) {
  const { result, enforcement } = action;
  if (result === null || action.parent) {
    return null;
  }
  if (enforcement === "caller") {
    return panel("Result", badge("warn", "The agent’s report, not verified"), jsonBlock(result));
  }
  if (isSubmission(action)) {
    return mergeCard(action);
  }
  if (enforcement === "sandbox" && "exit_code" in result) {
    return runCard(action);
  }
  const name = ["content", "body"].find((key) => typeof result[key] === "string");
  if (!name) {
    return panel("Result", null, jsonBlock(result));
  }
  const { [name]: text, ...others } = result;
  return panel("Result", null, Object.keys(others).length > 0 && jsonBlock(others), part(name, plainBlock(text)));
}
