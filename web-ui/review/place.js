// Keeping the reader's place while what stands around it loads and changes its height.

/** Ends the hold, of which there is one at a time. */
let holding = new AbortController();

/** @type {Element | null} */
let held = null;

/** The element that was last jumped to, unless the reader has scrolled since. */
export const heldElement = () => held;

export function letGo() {
  holding.abort();
  held = null;
}

/**
 * Scrolls to an element, and holds it there until the reader does something.
 * @param {HTMLElement} element
 * @param {ScrollLogicalPosition} block
 * @param {AbortSignal} ended
 */
export function jumpTo(element, block, ended) {
  letGo();
  const { signal } = (holding = new AbortController());
  held = element;
  const scroller = () => element.closest("dialog") ?? document.documentElement;
  const where = () => [element.getBoundingClientRect().top, scroller().scrollTop];
  let last = [0, 0];
  function align() {
    element.scrollIntoView({ block, behavior: "instant" });
    last = where();
  }
  const observer = new ResizeObserver(align);
  for (let around = element.parentElement; around; around = around.parentElement) {
    observer.observe(around);
  }
  signal.addEventListener("abort", () => observer.disconnect());
  ended.addEventListener("abort", letGo, { signal });
  for (const type of ["wheel", "touchmove", "pointerdown", "input"]) {
    addEventListener(type, letGo, { signal, capture: true, passive: true });
  }
  // A change of layout moves the element or the scroll bar. Scrolling moves both.
  addEventListener("scroll", () => where().every((value, at) => Math.abs(value - last[at]) > 1) && letGo(),
    { signal, capture: true, passive: true });
  align();
}

/** Takes the reader, and the focus, to a part of the page. @param {HTMLElement} card @param {AbortSignal} ended */
export function goToCard(card, ended) {
  card.tabIndex = -1;
  card.focus({ preventScroll: true });
  jumpTo(card, "start", ended);
}
