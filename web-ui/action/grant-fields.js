// The terms of a standing grant, as an approver gives them.
import { h } from "../lib/dom.js";
import { names } from "../lib/format.js";
import { checkbox, field, input, parseArguments, select, textarea } from "../parts/controls.js";
import { notice } from "../parts/layout.js";
import { choiceOf, offerOn } from "./vote.js";
import { grantWords, isConnection } from "./words.js";

/** @typedef {import("../parts/controls.js").Values} Values */
/** @typedef {{label: string, fields: Child, read: (values: Values) => Record<string, unknown>}} Widening */

const SPANS = [["15m", "15 minutes"], ["1h", "1 hour"], ["8h", "8 hours"], ["24h", "1 day"], ["168h", "7 days"]];

/** @param {Action} action */
export function offerNotice(action) {
  const offer = offerOn(action);
  return offer && notice("info", h("b", {}, `${names(offer.by)} also offered a grant: `), grantWords(offer.terms),
    ". It is given only if you agree.");
}

/** @param {string} text */
const patternBox = (text) =>
  textarea("pattern", text, { rows: Math.min(10, text.split("\n").length + 1), class: "mono", spellcheck: "false" });

/** @param {Record<string, any>} match What the gateway suggests. @returns {Widening} */
function widening({ command, path, host, method, url_path: urlPath, args }) {
  if (command) {
    return {
      label: "Commands that match a pattern",
      fields: field("Pattern", patternBox([command].flat().join("\n")),
        "One a line, with * as a wildcard. Each is allowed alone, in any order, and piped into the others."),
      read({ pattern }) {
        const lines = pattern.split("\n").map((line) => line.trim()).filter(Boolean);
        return { command: lines.length === 1 ? lines[0] : lines };
      },
    };
  }
  if (args) {
    return {
      label: "Arguments that meet conditions",
      fields: field("Conditions", patternBox(JSON.stringify(args, null, 2)),
        'Each is a value, a list, or such as {"max": 50} or {"glob": "A-*"}. An argument left out may be anything.'),
      read: ({ pattern }) => ({ args: parseArguments(pattern) }),
    };
  }
  const key = host ? "host" : "path";
  return {
    label: `${host ? "Hosts" : "Paths"} that match a pattern`,
    fields: [
      field("Pattern", input("pattern", { value: host ?? path, class: "mono" }), host ? "" : "* is a wildcard."),
      urlPath && field("URL path", input("url_path", { value: urlPath, class: "mono" }),
        "* stops at a slash, and ** does not. Empty is any path."),
      method && checkbox("method", `Only ${method} requests`, true),
    ],
    read: (values) =>
      ({ [key]: values.pattern, url_path: values.url_path || undefined, method: values.method && method }),
  };
}

/** @param {Action} action @returns {{fields: Child, read: (values: Values) => GrantOffer | undefined}} */
export function grantFields(action) {
  const { match, new_terms: takesNewTerms } = choiceOf(action, "grant");
  const [offer, wider] = [offerOn(action), match && widening(match)];
  const scope = select("scope", [
    ...offer ? [["offered", `What ${names(offer.by)} offered`]] : [],
    ...takesNewTerms ?
      [["same", isConnection(action) ? "This host and port, in any run" : "Exactly these arguments"]] : [],
    ...wider ? [["pattern", wider.label]] : [],
  ]);
  const [offered, pattern] = [h("p", "prose", offer && grantWords(offer.terms)), h("div", "stack", wider?.fields)];
  const limits = h("div", "fields", field("For", select("span", SPANS, "1h")),
    field("Uses at most", input("uses", { type: "number", min: 1, max: 100_000, value: 10, placeholder: "No limit" })));
  function adapt() {
    pattern.hidden = scope.value !== "pattern";
    limits.hidden = scope.value === "offered";
    offered.hidden = !limits.hidden;
  }
  scope.addEventListener("change", adapt);
  adapt();
  const hint = takesNewTerms && !wider && action.tool === "shell" &&
    "No pattern covers a command line that sets a variable or redirects to a file.";
  return {
    fields: [
      h("p", "muted", `${action.agent} may then do this again without asking, once every approver has agreed ` +
        "to the same terms. You can revoke it under your name."),
      field("Also allow", scope, hint), offered, pattern, limits,
    ],
    read: (values) => values.scope === "offered" ? offer?.terms : {
      for: values.span,
      uses: Number(values.uses) || undefined,
      match: values.scope === "pattern" ? wider?.read(values) : undefined,
    },
  };
}
