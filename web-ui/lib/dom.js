// Building the page. A string is only ever a text node, with its invisible characters marked.
import { reveal } from "./invisible.js";

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @param {Child[]} children
 * @param {Node[]} nodes
 */
function toNodes(children, nodes = []) {
  for (const child of children) {
    if (Array.isArray(child)) {
      toNodes(child, nodes);
    } else if (child instanceof Node) {
      nodes.push(child);
    } else if (child || child === 0) {
      nodes.push(reveal(String(child)));
    }
  }
  return nodes;
}

/**
 * Replaces an element's children. Falsy ones, apart from 0, are left out. One that is there already is not
 * moved, so it keeps its focus and its place on the screen.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const nodes = toNodes(children);
  if (element.firstChild) {
    const kept = new Set(nodes);
    [...element.childNodes].filter((child) => !kept.has(child)).forEach((child) => child.remove());
  }
  let next = element.firstChild;
  for (const node of nodes) {
    if (node === next) {
      next = next.nextSibling;
    } else {
      element.insertBefore(node, next);
    }
  }
}

/**
 * Makes an element. An attribute that is a function listens: `onclick`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice(2), value);
    } else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  fill(element, children);
  return element;
}

/**
 * A part of the page that is rebuilt only when its data changes, so that a live update leaves
 * focus, selection and open folds alone.
 * @param {string} className
 * @param {"div" | "span"} tag
 */
export function region(className = "region", tag = "div") {
  const element = h(tag, className);
  let shown = "";
  return {
    element,
    /** @type {(data: unknown, build: () => Child) => void} */
    show(data, build) {
      const key = JSON.stringify([data]);
      if (key !== shown) {
        shown = key;
        fill(element, build());
      }
    },
  };
}
