// A plan: its steps as a graph, and each of them whole.
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { codeBlock, jsonBlock } from "../parts/code.js";
import { badge, panel } from "../parts/layout.js";
import { previewFiles } from "./changes.js";
import { editDetails } from "./edit.js";
import { holdsPlaceholder, isPlaceholder, jsonPieces, textPieces } from "./placeholders.js";
import { mainArgument } from "./request.js";
import { outcomeBadge } from "./words.js";

const SVG = "http://www.w3.org/2000/svg";
/** In pixels. The style sheet gives a node the same size. */
const NODE = { width: 150, height: 74, across: 166, down: 106 };

const FORM_WORDS = new Map([
  ["text", "as text"], ["trim", "trimmed"], ["json", "as JSON"], ["shell", "quoted"], ["url", "escaped for a URL"],
]);

/** The gateway's forecast for a step that has not begun. @param {Action} plan @param {number} at */
function outlookBadge(plan, at) {
  const { action, forecast } = plan.steps?.[at] ?? {};
  if (action) {
    return action.status === "pending" ? badge("warn", "Waits for a vote") : outcomeBadge(action);
  }
  if (!forecast) {
    return plan.decision?.steps?.[at].effect === "deny" ? badge("bad", "Denied") : badge("neutral", "Not run");
  }
  if (forecast.may_ask) {
    return badge("warn", forecast.outcome === "allowed" ? "May ask" : "May ask again");
  }
  const isYoursAlone = plan.choices?.approve.allowed && plan.needs.length === 1 && plan.needs[0].quorum === 1;
  const covered = plan.status !== "pending" ? "Approved" : isYoursAlone ? "Your vote covers it" : "The votes cover it";
  /** @type {Record<string, [import("../parts/layout.js").Tone, string]>} */
  const badges = {
    covered: ["info", covered], granted: ["neutral", "A grant covers it"], allowed: ["neutral", "Allowed"],
    asks: ["warn", "Needs approval"], denied: ["bad", "Will be denied"], later: ["neutral", "Decided later"],
  };
  return badge(...badges[forecast.outcome]);
}

/** Each step lies one row below the lowest that it depends on. @param {Outlook[]} steps */
function layOut(steps) {
  /** @type {Map<string, {x: number, y: number, row: number}>} */
  const places = new Map();
  /** @type {number[]} */
  const filled = [];
  /** @type {(id: string) => number} */
  const rowOf = (id) => {
    if (!places.has(id)) {
      const row = Math.max(-1, ...steps.find((step) => step.id === id)?.after.map(rowOf) ?? []) + 1;
      filled[row] = (filled[row] ?? 0) + 1;
      places.set(id, { x: (filled[row] - 1) * NODE.across, y: row * NODE.down, row });
    }
    return places.get(id)?.row ?? 0;
  };
  steps.forEach(({ id }) => rowOf(id));
  return {
    /** @param {string} id */
    placeOf: (id) => places.get(id) ?? { x: 0, y: 0, row: 0 },
    width: (Math.max(...filled) - 1) * NODE.across + NODE.width + 20,
    height: (filled.length - 1) * NODE.down + NODE.height,
  };
}

/** @typedef {{x: number, y: number, row: number}} Place */

/** One that skips a row runs down the gap beside the nodes. @param {Place} from @param {Place} to */
function edgePath(from, to) {
  const [startX, startY, endX] = [from.x + NODE.width / 2, from.y + NODE.height, to.x + NODE.width / 2];
  const gapX = from.x + (NODE.width + NODE.across) / 2;
  const curve = to.row - from.row === 1 ? `C${startX} ${to.y - 10} ${endX} ${startY + 10} ${endX} ${to.y}` :
    `Q${gapX} ${startY + 4} ${gapX} ${startY + 24}V${to.y - 30}` +
    `C${gapX} ${to.y - 8} ${endX} ${to.y - 22} ${endX} ${to.y}`;
  return `M${startX} ${startY}${curve}`;
}

/** @param {Action} plan @param {Outlook[]} steps @param {HTMLElement[]} sections */
function graph(plan, steps, sections) {
  const { placeOf, width, height } = layOut(steps);
  const edges = document.createElementNS(SVG, "svg");
  edges.setAttribute("aria-hidden", "true");
  const nodes = steps.map(({ id, after, uses }, at) => {
    for (const parent of after) {
      const edge = edges.appendChild(document.createElementNS(SVG, "path"));
      edge.setAttribute("d", edgePath(placeOf(parent), placeOf(id)));
      edge.setAttribute("class", uses.includes(parent) ? "feeds" : "precedes");
    }
    const waits = plan.steps?.[at]?.action?.status === "pending";
    const node = h("button", { class: waits ? "node waits" : "node", onclick: () => sections[at].scrollIntoView() },
      h("b", {}, id), h("code", {}, plan.args?.steps[at].tool), outlookBadge(plan, at));
    Object.assign(node.style, { left: `${placeOf(id).x}px`, top: `${placeOf(id).y}px` });
    return node;
  });
  const canvas = h("div", {}, edges, nodes);
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  return h("div", "graph", canvas);
}

/** @param {import("./placeholders.js").Piece[]} pieces */
function piecesBlock(pieces) {
  return h("pre", "code", pieces.map((piece) => typeof piece === "string" ? piece :
    h("span", "placeholder", `${piece.field || "the result"} of step `, h("b", {}, piece.step),
      piece.forms.map((form) => `, ${FORM_WORDS.get(form) ?? form}`))));
}

/** @param {string} tool @param {Record<string, any>} args @param {boolean} isAsWritten */
function argumentBlocks(tool, args, isAsWritten) {
  /** @param {unknown} value */
  const json = (value) => isAsWritten && holdsPlaceholder(value) ? piecesBlock(jsonPieces(value)) : jsonBlock(value);
  const isOpen = (/** @type {unknown} */ value) => isAsWritten && isPlaceholder(value);
  const blanked = Object.fromEntries(Object.entries(args).map(([name, value]) => [name, isOpen(value) ? "" : value]));
  const main = mainArgument({ tool, args: blanked });
  if (!main) {
    return json(args);
  }
  const { [main.name]: text, ...others } = args;
  const block = isOpen(text) ? piecesBlock(textPieces(text)) : codeBlock(main.shown, main.language);
  const rest = Object.keys(others).length > 0 && json(others);
  return tool === "write_file" ? [rest, h("h3", "block-label", main.title), block] :
    [block, rest && [h("h3", "block-label", "Other arguments"), rest]];
}

/** @param {Outlook} outlook @param {PlanStep} [step] */
function reasonOf({ reason }, { action, forecast } = { id: "", action: null }) {
  if (action) {
    const cover = action.grant ? "A grant" : action.covered && "The vote on the plan";
    const held = action.changes_decision?.effect === "ask" && action.changes_decision.reason;
    const reasons = new Set([action.decision?.reason, cover && `${cover} covered running it.`, held]);
    return [...reasons].filter(Boolean).join(" ");
  }
  const own = forecast?.outcome === "denied" ? "The policy now denies it." :
    reason ?? "It is decided with its real values, and a vote on the plan does not cover it.";
  const cover = { covered: "The vote on the plan covers running it.", granted: "A grant covers running it." };
  return [own, cover[/** @type {keyof cover} */ (forecast?.outcome)], forecast?.because, forecast?.may_ask]
    .filter(Boolean).join(" ");
}

/**
 * Once a step has begun, this shows what it really became.
 * @param {Action} plan
 * @param {Outlook} outlook
 * @param {number} at
 * @param {Child} preview
 */
function section(plan, outlook, at, preview) {
  const [written, action] = [plan.args?.steps[at], plan.steps?.[at]?.action];
  const isAsWritten = !action?.args || JSON.stringify(action.args) === JSON.stringify(written.args);
  const hasOwnDiff = action && !(action.covered && action.votes.length === 0 && action.status !== "pending");
  const diff = !hasOwnDiff && Boolean(plan.preview_totals?.[outlook.id]?.files) && preview;
  const args = argumentBlocks(written.tool, action?.args ?? written.args, isAsWritten);
  return panel([`${outlook.id} `, h("code", "chip", written.tool)],
    h("span", "inline", action && h("a", { href: `/actions/${action.id}` }, "Open"),
      action?.edited_by && badge("info", `Edited by ${action.edited_by}`), outlookBadge(plan, at)),
    diff ? [diff, h("details", {}, h("summary", "file-note", "Its arguments"), args)] : args,
    action?.edited_by ? [h("h3", "block-label", `What ${action.edited_by} changed`), editDetails(action)] :
      !isAsWritten && holdsPlaceholder(written.args) && h("details", {},
        h("summary", "file-note", "As the plan has it"), argumentBlocks(written.tool, written.args, true)),
    action?.error && h("p", "file-note prose", action.error),
    h("p", "file-note prose", outlook.after.length > 0 && `After ${outlook.after.join(", ")}. `,
      reasonOf(outlook, plan.steps?.[at]),
      !action && plan.preview_totals?.[outlook.id]?.files === 0 && " The file holds this already.",
      written.reason && [" The agent claims: ", h("q", {}, h("bdi", {}, written.reason))]));
}

/** @param {Action} plan @param {AbortSignal} signal */
export function planCards(plan, signal) {
  const steps = plan.decision?.steps;
  if (!steps) {
    return panel("Steps", null, jsonBlock(plan.args));
  }
  const diffs = previewFiles(plan, signal);
  const sections = steps.map((outlook, at) => section(plan, outlook, at, diffs.get(outlook.id)));
  return [
    panel(`A plan of ${plural(steps.length, "step")}`, h("small", {}, "Solid lines carry results"),
      graph(plan, steps, sections)),
    sections,
  ];
}

/** A step that was never put to the policy still has its placeholders. @param {Action} step */
export const skippedStepCard = ({ skipped, tool, args }) =>
  skipped && args && panel("As the plan has it", h("code", "chip", tool), argumentBlocks(tool, args, true));
