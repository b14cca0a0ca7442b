// Blocks that are drawn only near the screen, so that the page's size does not grow with a change's.
import { fill, h } from "../lib/dom.js";

/** @type {WeakMap<Element, {build: (shown: AbortSignal) => Child, showing?: AbortController}>} */
const blocks = new WeakMap();

/** Draws a block now, wherever it is. @param {HTMLElement} element */
export function draw(element) {
  const block = blocks.get(element);
  if (block && !block.showing) {
    block.showing = new AbortController();
    fill(element, block.build(block.showing.signal));
    element.style.height = "";
  }
}

/** Leaves a space of its height. @param {HTMLElement} element @param {number} height 0 if it is out of the page. */
function erase(element, height) {
  const block = blocks.get(element);
  if (block?.showing && !element.contains(document.activeElement)) {
    block.showing.abort();
    block.showing = undefined;
    if (height > 0) {
      element.style.setProperty("--height", `${height}px`);
    }
    element.style.height = "var(--height)";
    element.replaceChildren();
  }
}

/** @param {number} pixels @param {(element: HTMLElement, entry: IntersectionObserverEntry) => void} onCross */
function watchWithin(pixels, onCross) {
  // The scroll margin is what counts within a dialog or a list that scrolls by itself.
  const margins = { rootMargin: `${pixels}px 0px`, scrollMargin: `${pixels}px 0px` };
  return new IntersectionObserver((entries) =>
    entries.forEach((entry) => onCross(/** @type {HTMLElement} */ (entry.target), entry)), margins);
}

const near = watchWithin(600, (element, entry) => entry.isIntersecting && draw(element));
const far = watchWithin(2000, (element, { isIntersecting, boundingClientRect: { height } }) => {
  // What was drawn by hand may have been measured before it was put in the page.
  if (!isIntersecting && (height > 0 || element.offsetHeight === 0)) {
    erase(element, height);
  }
});

/**
 * @param {number} height A guess, in pixels.
 * @param {(shown: AbortSignal) => Child} build Called each time that it comes near. The signal ends that showing.
 */
export function lazy(height, build) {
  const element = h("div", "lazy");
  element.style.setProperty("--height", `${height}px`);
  element.style.height = "var(--height)";
  blocks.set(element, { build });
  near.observe(element);
  far.observe(element);
  return element;
}

/**
 * A long list, drawn a group at a time.
 * @template Entry
 * @param {HTMLElement} element
 * @param {number} groupSize
 * @param {(entry: Entry) => number} heightOf
 * @param {(group: Entry[], first: number) => Child} build
 */
export function lazyList(element, groupSize, heightOf, build) {
  /** @type {Entry[]} */
  let shown = [];
  /** @type {HTMLElement[]} */
  let groups = [];
  return {
    /** The groups at its start that are as they were stay in the page. @param {Entry[]} entries */
    show(entries) {
      const isLonger = shown.every((entry, at) => entry === entries[at]);
      const kept = isLonger ? Math[shown.length === entries.length ? "ceil" : "floor"](shown.length / groupSize) : 0;
      groups = groups.slice(0, kept);
      for (let first = kept * groupSize; first < entries.length; first += groupSize) {
        const group = entries.slice(first, first + groupSize);
        groups.push(lazy(group.reduce((sum, entry) => sum + heightOf(entry), 0), () => build(group, first)));
      }
      shown = entries;
      fill(element, groups);
      if (kept === 0 && groups.length > 0) {
        draw(groups[0]);
      }
    },
    /** Draws the group that has this entry. @param {Entry} entry */
    reach: (entry) => shown.includes(entry) && draw(groups[Math.floor(shown.indexOf(entry) / groupSize)]),
  };
}

/** Lets the arrow keys move among many controls, of which few are stops for Tab.
 * @param {HTMLElement} container @param {string} selector */
export function moveByArrows(container, selector) {
  container.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && event.target instanceof HTMLElement && event.target.matches(selector)) {
      event.preventDefault();
      const block = event.target.closest(".lazy");
      const neighbour = step > 0 ? block?.nextElementSibling : block?.previousElementSibling;
      if (neighbour instanceof HTMLElement) {
        draw(neighbour);
      }
      const all = /** @type {HTMLElement[]} */ ([...container.querySelectorAll(selector)]);
      all[all.indexOf(event.target) + step]?.focus();
    }
  });
}
