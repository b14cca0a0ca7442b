// The signed log: its checkpoint and key, exports, and receipts checked in this browser.
import { outcomeBadge } from "../action/words.js";
import { address, getText, route } from "../app/api.js";
import { hasRole } from "../app/session.js";
import { openCheckpoint } from "../audit/checkpoint.js";
import { verifyReceipt } from "../audit/receipt.js";
import { fill, h } from "../lib/dom.js";
import { date, number, plural } from "../lib/format.js";
import { jsonBlock } from "../parts/code.js";
import { copyable, field, form, input, submit, textarea, valuesOf } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { card, notice, pageHead, panel, table } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";

/** @param {string} href @param {string} name @param {string} label */
const download = (href, name, label) => h("a", { href, download: name, class: "button" }, icon("download"), label);

/** @param {string} note @param {string} key */
async function checkpointCard(note, key) {
  const verdict = await openCheckpoint(note, key).then(
    ({ size }) =>
      notice("good", h("b", {}, `${plural(size, "record")}, signed. `), "This browser checked the signature."),
    (error) => notice("bad", h("b", {}, "Not verified. "), messageOf(error)));
  return card("Checkpoint and key", verdict,
    h("div", "field", h("h3", {}, "Newest checkpoint"), copyable(note, "the checkpoint"),
      h("small", {}, "Keep a copy elsewhere: with it, any later rewriting of the log shows.")),
    h("div", "field", h("h3", {}, "Verifier key"), copyable(key, "the key")));
}

function exportCard() {
  if (!hasRole("auditor")) {
    return card("Export", h("p", "muted", "Exporting the log takes the auditor role."));
  }
  const link = download("/v1/audit/export", "assent-export.tar", "Export the log");
  const period = h("form", "fields",
    field("From (UTC)", input("from", { type: "date" })), field("To (UTC)", input("to", { type: "date" })));
  period.addEventListener("change", () => (link.href = address("/v1/audit/export", valuesOf(period))));
  return card("Export",
    h("p", "muted",
      "Every record, with the contents of the period that you choose. Unpack it, then check it anywhere:"),
    copyable("assent audit verify FOLDER --key KEY", "the command"), period, h("div", "buttons", link));
}

/** @param {string} text @param {string} key @param {boolean} isGatewaysKey */
async function report(text, key, isGatewaysKey) {
  const { action, checkpoint, records, args, withheld } = await verifyReceipt(text, key);
  return [
    notice("good", h("b", {}, "The receipt holds. "),
      `${plural(records.length, "record")} of ${action}, in a log of ${number(checkpoint.size)} signed by ` +
      `${isGatewaysKey ? "this gateway’s key" : "the key that you gave"}.`,
      withheld > 0 && ` The receipt leaves out ${plural(withheld, "piece")} of content.`),
    panel("What it proves", h("code", "chip", records[0].tool), args && jsonBlock(args),
      table(["Record", "Time", "Status"], records.map((record) => [
        h("code", {}, `${record.index} ${record.type.replace("action.", "")}`), h("small", {}, date(record.time)),
        outcomeBadge(record),
      ]))),
  ];
}

/** @param {string} key @param {string} id */
function receiptForm(key, id) {
  const outcome = h("div", { class: "region", role: "status" });
  const file = input("file", { type: "file", accept: ".json,application/json" });
  const element = form([
    field("Action", input("id", { value: id, placeholder: "act_…", class: "mono", oninput: () => (file.value = "") })),
    field("Or a saved receipt", file),
    field("Key to check against", textarea("key", key, { rows: 2, class: "mono", required: true, spellcheck: "false" }),
      "Filled in by this gateway. Paste a copy that you kept, and the result no longer rests on its word."),
  ], submit("Check the receipt"), async (values) => {
    fill(outcome);
    const [saved, action] = [file.files?.[0], values.id.trim()];
    if (!saved && !action) {
      throw new Error("give an action’s id, or choose a file");
    }
    const path = route`/v1/actions/${action}/receipt`;
    fill(outcome, await report(await (saved?.text() ?? getText(path)), values.key, values.key.trim() === key),
      !saved && h("div", "buttons", download(path, `${action}.receipt.json`, "Save the receipt")));
  });
  if (id) {
    element.dispatchEvent(new SubmitEvent("submit", { cancelable: true }));
  }
  return [element, outcome];
}

/** @param {Visit} visit */
export async function auditPage({ query }) {
  const [note, keyLine] = await Promise.all([getText("/v1/audit/checkpoint"), getText("/v1/audit/key")]);
  const key = keyLine.trim();
  return [
    pageHead("Audit", "Every decision is in a signed log that anybody can check."),
    h("div", "columns",
      card("Check a receipt", receiptForm(key, query.get("action") ?? "")),
      h("div", "stack", await checkpointCard(note, key), exportCard())),
  ];
}
