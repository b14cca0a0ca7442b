// A plan: its steps as a graph, and each of them whole.
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { codeBlock, jsonBlock } from "../parts/code.js";
import { badge, panel } from "../parts/layout.js";
import { previewFiles } from "./changes.js";
import { mainArgument } from "./request.js";
import { outcomeBadge, writesOneFile } from "./words.js";

const SVG = "http://www.w3.org/2000/svg";
/** In pixels. The style sheet gives a node the same size. */
const NODE = { width: 150, height: 74, across: 166, down: 106 };

/** Whether it is a write whose diff is asked about later. @param {Action} plan @param {number} at */
function lacksDiff(plan, at) {
  const { id, tool } = plan.args?.steps[at] ?? {};
  return writesOneFile(tool) && plan.decision?.steps?.[at].effect === "ask" &&
    Boolean(plan.context?.steps?.[id]?.workspace) && !Object.hasOwn(plan.preview_totals ?? {}, id);
}

/** @param {Action} plan @param {number} at */
function outlookBadge(plan, at) {
  const action = plan.steps?.[at]?.action;
  const effect = plan.decision?.steps?.[at].effect;
  if (action) {
    return outcomeBadge(action);
  }
  if (effect === "ask") {
    // Whether a vote covers a call depends on what else its interpreter will have run.
    const isCovered = plan.status === "pending" && !plan.args?.steps[at].args.interpreter && !lacksDiff(plan, at);
    return badge("warn", isCovered ? "Your vote covers it" : "Needs approval");
  }
  return effect === "deny" ? badge("bad", "Denied") : badge("neutral", effect ? "Allowed" : "Decided later");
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
    const node = h("button", { class: "node", onclick: () => sections[at].scrollIntoView() },
      h("b", {}, id), h("code", {}, plan.args?.steps[at].tool), outlookBadge(plan, at));
    Object.assign(node.style, { left: `${placeOf(id).x}px`, top: `${placeOf(id).y}px` });
    return node;
  });
  const canvas = h("div", {}, edges, nodes);
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  return h("div", "graph", canvas);
}

/** @param {Action} plan @param {Outlook} outlook @param {number} at @param {HTMLElement[]} [diffs] */
function section(plan, { id, after, reason }, at, diffs) {
  const step = plan.args?.steps[at];
  const action = plan.steps?.[at]?.action;
  const main = mainArgument(step);
  return panel([`${id} `, h("code", "chip", step.tool)],
    h("span", "inline", action && h("a", { href: `/actions/${action.id}` }, "Open"), outlookBadge(plan, at)),
    diffs,
    main && codeBlock(main.text, main.language),
    (!main || Object.keys(main.others).length > 0) && jsonBlock(main?.others ?? step.args),
    action?.error && h("p", "file-note prose", action.error),
    h("p", "file-note prose", after.length > 0 && `After ${after.join(", ")}. `,
      reason ?? "It is decided with its real values, and a vote on the plan does not cover it.",
      lacksDiff(plan, at) && " Its diff is not known yet, so it is asked about by itself.",
      diffs?.length === 0 && " The file holds this already.",
      step.reason && [" The agent claims: ", h("q", {}, h("bdi", {}, step.reason))]));
}

/** @param {Action} plan */
export function planCards(plan) {
  const steps = plan.decision?.steps;
  if (!steps) {
    return panel("Steps", null, jsonBlock(plan.args));
  }
  const diffs = previewFiles(plan);
  const sections = steps.map((outlook, at) => section(plan, outlook, at, diffs.get(outlook.id)));
  return [
    panel(`A plan of ${plural(steps.length, "step")}`, h("small", {}, "Solid lines carry results"),
      graph(plan, steps, sections)),
    sections,
  ];
}
