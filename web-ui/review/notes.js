// Notes on the lines of a diff: those that this person is writing, and those that came with a rejection.
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { button, textarea } from "../parts/controls.js";
import { badge } from "../parts/layout.js";
import { toast } from "../parts/toast.js";
import { lineWords } from "./notes-list.js";
import { sendable } from "./notes-quotes.js";
import { keepNotes, keptNotes, onNotesChange, unsentNotes } from "./notes-store.js";

/** Within the gateway's limits, in any script. */
const [MOST_NOTES, LONGEST_TEXT] = [200, 4000];

/** The action as last fetched. A review outlasts the one that it was built from. @type {Action | undefined} */
let newest;
const votes = new EventTarget();

/** @param {Action} action */
export function followVotes(action) {
  newest = action;
  if (action.args === null && keptNotes(action).length > 0) {
    keepNotes(action, []); // they are about what has been erased
  }
  votes.dispatchEvent(new Event("change"));
}

/** @param {Action} action */
const current = (action) => newest?.id === action.id ? newest : action;

/** @param {Action} action */
const maySend = (action) => Boolean(current(action).choices?.reject.allowed);

class UnsentView {
  element = h("div", { class: "note", role: "group" });
  /** What it said when its editor opened; undefined while that is closed. @type {string | undefined} */
  before;
  /** Where the focus was. @type {Element | null} */
  origin = null;
  drawn = "";

  /** @param {Action} action @param {UnsentNote} kept */
  constructor(action, { key, note }) {
    this.action = action;
    this.key = key;
    this.note = note;
    this.element.ariaLabel = `Your note on ${lineWords(note)}`;
  }

  /** @param {string | null} text Null removes it. */
  store(text) {
    const [key, note] = [this.key, { ...this.note, text: sendable(text ?? "") }];
    const all = keptNotes(this.action);
    const at = all.findIndex((kept) => kept.key === key);
    all.splice(at < 0 ? all.length : at, 1, ...text === null ? [] : [{ key, note }]);
    return keepNotes(this.action, all);
  }

  /** @param {string} text */
  close(text) {
    const file = this.element.closest(".file");
    this.before = undefined;
    this.drawn = "";
    if (!this.store(text.trim() || null)) {
      toast("This browser stores nothing, so your notes will not outlast a reload.", true);
    }
    const places = [this.origin, this.element.querySelector("button"), file?.querySelector("button")];
    /** @type {HTMLElement | undefined} */ (places.find((place) => place?.isConnected))?.focus({ preventScroll: true });
    this.origin = null;
  }

  edit() {
    const before = (this.before ??= this.note.text);
    const box = textarea("note", this.note.text, {
      maxlength: LONGEST_TEXT, "aria-label": `Note on ${lineWords(this.note)}`,
      placeholder: `${this.action.agent} gets this if you reject.`, oninput: () => this.store(box.value),
    });
    box.addEventListener("keydown", (event) => {
      const ends = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
      if (ends && !event.isComposing) {
        event.preventDefault();
        event.stopPropagation();
        this.close(box.value);
      }
    });
    fill(this.element, box, h("div", "buttons end",
      button("Cancel", () => this.close(before), "small"),
      button("Keep note", () => this.close(box.value), "small primary")));
    box.focus();
  }

  /** @param {Note} note */
  show(note) {
    this.note = note;
    const [isOpen, where] = [maySend(this.action), lineWords(note)];
    const state = JSON.stringify([note.text, isOpen]);
    if (this.before === undefined && state !== this.drawn) {
      this.drawn = state;
      fill(this.element,
        h("div", "note-head", h("b", {}, "You"), h("small", {}, `on ${where}`),
          isOpen ? badge("warn", "Sent when you reject") : badge("neutral", "Never sent"),
          h("span", "buttons",
            isOpen && button("Edit", () => this.edit(), "quiet small", { "aria-label": `Edit your note on ${where}` }),
            button("Remove", () => this.close(""), "quiet small", { "aria-label": `Remove your note on ${where}` }))),
        h("p", "prose", note.text));
    }
  }
}

/** @param {string} user @param {Note} note */
function sentView(user, note) {
  return h("div", "note",
    h("div", "note-head", h("b", {}, user), h("small", {}, `on ${lineWords(note)}`)), h("p", "prose", note.text));
}

/**
 * @param {Action} action
 * @param {string} [part] The list of changes, if it is not the set's own.
 * @returns {NotesHook}
 */
export function notesFor(action, part) {
  /** @type {Map<string, UnsentView>} */
  const unsent = new Map();
  /** @type {{note: Note, element: HTMLElement}[]} */
  let sent = [];
  /** @type {Set<(path: string) => void>} */
  const listeners = new Set();
  const all = () => [...sent, ...unsent.values()];

  function catchUp() {
    const before = all();
    const kept = keptNotes(action).filter(({ key, note }) =>
      note.part === part && (note.text.trim() || unsent.get(key)?.before !== undefined));
    [...unsent.keys()].filter((key) => !kept.some((each) => each.key === key)).forEach((key) => unsent.delete(key));
    for (const each of kept) {
      const view = unsent.get(each.key) ?? new UnsentView(action, each);
      unsent.set(each.key, view);
      view.show(each.note);
    }
    const { user = "", notes = [] } = current(action).votes.find((vote) => vote.notes) ?? {};
    const here = notes.filter((note) => note.part === part);
    sent = here.length === sent.length ? sent : here.map((note) => ({ note, element: sentView(user, note) }));
    const after = all();
    const moved = [...before, ...after].filter((each) => before.includes(each) !== after.includes(each));
    new Set(moved.map(({ note }) => note.path)).forEach((path) => listeners.forEach((listener) => listener(path)));
  }

  /** @param {LinePlace} place */
  function start(place) {
    const there = [...unsent.values()].find(({ note }) =>
      note.path === place.path && note.line === place.line && note.side === place.side);
    if (!maySend(action)) {
      return toast("You can no longer vote on this, so a note could not be sent.", true);
    }
    if (!there && unsentNotes(action).length >= MOST_NOTES) {
      return toast(`A rejection takes up to ${plural(MOST_NOTES, "note")}.`, true);
    }
    const note = { ...place, part, text: "" };
    const key = JSON.stringify([part, place.path, place.side, place.line]);
    const view = there ?? new UnsentView(action, { key, note });
    view.origin = document.activeElement === document.body ? null : document.activeElement;
    view.before ??= view.note.text;
    unsent.set(view.key, view);
    view.store(view.note.text);
    listeners.forEach((listener) => listener(place.path));
    view.edit();
  }

  catchUp();
  return {
    get start() {
      return maySend(action) ? start : undefined;
    },
    on: (path) => all().filter(({ note }) => note.path === path)
      .map(({ note: { line, side }, element }) => ({ line, side, element })),
    watch(listener, signal) {
      listeners.add(listener);
      onNotesChange(signal, catchUp);
      votes.addEventListener("change", catchUp, { signal });
    },
  };
}
