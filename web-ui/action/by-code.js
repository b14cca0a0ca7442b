// A request or a connection that code made in its sandbox, beside the run that made it.
import { route } from "../app/api.js";
import { h } from "../lib/dom.js";
import { plural, shortHash, size } from "../lib/format.js";
import { codeBlock, plainBlock } from "../parts/code.js";
import { icon } from "../parts/icons.js";
import { badge, chips, notice, panel } from "../parts/layout.js";
import { mainArgument } from "./request.js";
import { marked } from "./requests.js";
import { isConnection, statusBadge } from "./words.js";

/** @typedef {{name: string, old?: string, new?: string}} PushedRef */

/** @param {string} title @param {Child} content */
const part = (title, content) => [h("h3", "block-label", title), content];

/** @param {PushedRef} ref */
function refLine({ name, old: before, new: after }) {
  const kind = !after ? badge("bad", "Deleted") : before ? badge("warn", "Moved") : badge("good", "New");
  return marked(kind, h("code", {}, name),
    h("small", "mono", [before, after].flatMap((id) => id ? shortHash(id) : []).join(" → ")));
}

/** What can be lost comes first. @param {PushedRef[]} refs */
function pushed(refs) {
  /** @param {PushedRef} ref */
  const rank = (ref) => !ref.new ? 0 : ref.old ? 1 : 2;
  return part(`It pushes ${plural(refs.length, "ref")}`,
    h("ul", "entries", refs.toSorted((a, b) => rank(a) - rank(b)).map(refLine)));
}

/** Only the body of a request that was held is kept. @param {Action} action @param {Record<string, any>} args */
function storedBody({ id, timeline }, { body_sha256: hash, body_bytes: bytes }) {
  const wasHeld = timeline.some(({ status }) => status === "pending");
  return h("ul", "entries",
    h("li", "inline", `${size(bytes)}, not shown here`,
      wasHeld && [icon("download"), h("a", { href: route`/v1/actions/${id}/body`, download: "" }, "Download")]),
    h("li", {}, h("small", {}, "SHA-256 ", h("code", {}, hash))));
}

/** @param {MadeBy} run */
function runLine({ id, summary, tool, status, draft }) {
  return h("ul", "entries", marked(statusBadge(status),
    h("a", { href: `/actions/${id}`, class: "mono" }, summary || tool), draft && h("small", {}, `in draft ${draft}`)));
}

/** The line that names it says all of a short command. @param {MadeBy} run */
function runCard({ tool, args = null, summary }) {
  const main = mainArgument({ tool, args });
  return main && main.text.trim() !== summary &&
    panel(`The ${main.name} that made it`, null, codeBlock(main.shown, main.language));
}

/** @param {Action} action @param {Record<string, any>} args */
export function byCodeCards(action, args) {
  const { made_by: run, used_by: user, approving, context: { secrets } = {} } = action;
  const { method, url, headers = {}, body, refs = [], push_options: options = [] } = args;
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return [
    approving && notice(isConnection(action) ? "warn" : "info", approving),
    user && notice("info", "Its approval was used by ", h("a", { href: `/actions/${user}` }, "a later run"), "."),
    panel(isConnection(action) ? "Connection" : "Request",
      secrets && h("span", "inline", icon("key"), h("small", {}, "Sent with"), chips(secrets)),
      plainBlock(isConnection(action) ? url.replace("tcp://", "") : `${method} ${url}`),
      refs.length > 0 && pushed(refs),
      options.length > 0 && part("With the options", plainBlock(options.join("\n"))),
      run && part("Made by", runLine(run)),
      body && part("Body", codeBlock(body, /^\s*[[{]/.test(body) ? "json" : "")),
      args.body_sha256 && part("Body", storedBody(action, args)),
      lines.length > 0 && part("Headers", plainBlock(lines.join("\n")))),
    run && runCard(run),
  ];
}
