// The signed log: its checkpoint and key, exports, and receipts checked in this browser.
import { outcomeBadge } from "../action/words.js";
import { address, getText, route } from "../app/api.js";
import { keepCurrent } from "../app/live.js";
import { hasRole } from "../app/session.js";
import { openCheckpoint } from "../audit/checkpoint.js";
import { parseReceipt, readText } from "../audit/receipt-file.js";
import { checkReceipt } from "../audit/verdict.js";
import { periodOf, timeZone } from "../lib/days.js";
import { fill, h, region } from "../lib/dom.js";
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
    field("From", input("from", { type: "date" })), field("To", input("to", { type: "date" })));
  const problem = h("div", { class: "region", role: "alert" });
  period.addEventListener("change", () => {
    try {
      link.href = address("/v1/audit/export", periodOf(valuesOf(period)));
      fill(problem);
    } catch (error) {
      link.removeAttribute("href");
      fill(problem, notice("bad", messageOf(error)));
    }
  });
  return card("Export",
    h("p", "muted",
      `Every record, with the contents of the days that you choose, in ${timeZone()}. `,
      "Unpack it, then check it anywhere:"),
    copyable("assent audit verify FOLDER --key KEY", "the command"), period, problem, h("div", "buttons", link));
}

/** @param {string} text @param {string} key @param {string | null} logged @param {boolean} isGatewaysKey */
async function report(text, key, logged, isGatewaysKey) {
  const { tone, title, words, action, checkpoint, keys, signer, records, args, withheld } =
    await checkReceipt(text, key, logged);
  const whose = isGatewaysKey ? "this gateway’s key" : "the key that you gave";
  return [
    notice(tone, h("b", {}, title), " ", words && h("p", {}, words),
      `${plural(records.length, "record")} of ${action}, in a log of ${number(checkpoint.size)} signed by `,
      signer === key ? `${whose}.` : `a key that signed rotations tie to ${whose}.`,
      withheld > 0 && ` The receipt leaves out ${plural(withheld, "piece")} of content.`,
      !keys.includes(key) && h("p", {}, "It is older than that key. Away from this gateway, check it with:")),
    !keys.includes(key) && copyable(`assent audit verify RECEIPT --key ${signer}`, "the command for this receipt"),
    panel("What it proves", h("code", "chip", records[0].tool), args && jsonBlock(args),
      table(["Record", "Time", "Status"], records.map((record) => [
        h("code", {}, `${record.index} ${record.type.replace("action.", "")}`), h("small", {}, date(record.time)),
        outcomeBadge(record),
      ]))),
  ];
}

/** @param {string} action */
const receiptPath = (action) => route`/v1/actions/${action}/receipt`;

/** @param {File} file @param {string} key @param {boolean} isGatewaysKey */
async function reportOnFile(file, key, isGatewaysKey) {
  const text = await readText(file);
  // It may be another gateway's, and is then checked by itself.
  const logged = await getText(receiptPath(parseReceipt(text).action)).catch(() => null);
  return report(text, key, logged, isGatewaysKey);
}

/** @param {string} action @param {string} key @param {boolean} isGatewaysKey */
async function reportOnAction(action, key, isGatewaysKey) {
  if (!action) {
    throw new Error("give an action’s id, or choose a file");
  }
  const text = await getText(receiptPath(action));
  return [
    await report(text, key, text, isGatewaysKey),
    h("div", "buttons", download(receiptPath(action), `${action}.receipt.json`, "Save the receipt")),
  ];
}

/** @param {string} key @param {string} id */
function receiptForm(key, id) {
  const outcome = h("div", { class: "region", role: "status" });
  const file = input("file", { type: "file", accept: ".json,application/json" });
  let edits = 0;
  const element = form([
    field("Action", input("id", { value: id, placeholder: "act_…", class: "mono", oninput: () => (file.value = "") })),
    field("Or a saved receipt", file),
    field("Key to check against", textarea("key", key, { rows: 2, class: "mono", required: true, spellcheck: "false" }),
      "Filled in by this gateway. Paste a copy that you kept, and the result no longer rests on its word."),
  ], submit("Check the receipt"), async (values) => {
    fill(outcome);
    const [saved, trusted, turn] = [file.files?.[0], values.key.trim(), edits];
    const content = await (saved ? reportOnFile(saved, trusted, trusted === key) :
      reportOnAction(values.id.trim(), trusted, trusted === key));
    fill(outcome, turn === edits && content);
  });
  element.addEventListener("input", () => {
    edits++;
    fill(outcome);
  });
  if (id) {
    element.dispatchEvent(new SubmitEvent("submit", { cancelable: true }));
  }
  return [element, outcome];
}

/** @param {Visit} visit */
export async function auditPage({ query, signal }) {
  const newest = region();
  let key = "";
  // Heartbeats count too, since some records, such as a rotation's, make no event.
  await keepCurrent(signal, () => true, async () => {
    const [note, keyLine] = await Promise.all([getText("/v1/audit/checkpoint"), getText("/v1/audit/key")]);
    key = keyLine.trim();
    const built = await checkpointCard(note, key);
    newest.show([note, key], () => built);
  });
  return [
    pageHead("Audit", "Every decision is in a signed log that anybody can check."),
    h("div", "columns",
      card("Check a receipt", receiptForm(key, query.get("action") ?? "")),
      h("div", "stack", newest.element, exportCard())),
  ];
}
