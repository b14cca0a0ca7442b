// What the review of a set of changes is given, and what its parts share.

/** A list of changes on the gateway: the set's own files or, with `part`, those of a commit, ref, index or step. */
interface ChangeList { base: string; part?: string }

/** Without `line`, the whole file. `side` is "old" only on a removed line. */
interface LinePlace { path: string; line?: number; side?: "old" | "new" }

/** What a link in the address's fragment names. */
interface FileLink { path: string; line?: number; part?: string }

interface NotesHook {
  /** Absent where no note can be written. */
  start?(place: LinePlace): void;
  /** The elements move in and out of the page, so they must be the same ones each time. */
  on(path: string): { line?: number; side?: "old" | "new"; element: HTMLElement }[];
  /** The listener is to be called once `on(path)` has changed, and places the elements at once. */
  watch(listener: (path: string) => void, signal: AbortSignal): void;
}

interface SinceHook {
  label: string;
  /** Null if the entry is as it was then. */
  differs(change: Change): "changed" | "new" | null;
  /** Hunks from its content then to its content now, or null to show its ordinary diff. */
  diff(change: Change): Promise<string | null>;
  /** The paths that were in the set then, and are not now. */
  gone(changes: Change[]): string[];
  earlierNotes?(path: string): HTMLElement | null;
}

interface ReviewOptions extends ChangeList {
  totals: ChangeTotals;
  signal: AbortSignal;
  /** Null for a review that stands within another card. */
  title?: string | null;
  /** Stands beside the title. */
  status?: Child;
  /** Whose seen marks these are. */
  seenKey?: string;
  notes?: NotesHook;
  since?: Promise<SinceHook | null>;
  opensAt?: FileLink | null;
}

/** One review, as its files see it. */
interface Review extends ChangeList {
  signal: AbortSignal;
  /** False where the gateway has only the log's excerpts. */
  isWhole: boolean;
  isSplit: boolean;
  notes?: NotesHook;
  since?: SinceHook;
  showsSince: boolean;
  seen?: { has(change: Change): boolean; set(change: Change, isSeen: boolean): void };
  /** A file's mark or its notes have changed. */
  onFileChange(path: string): void;
  /** A diff has been drawn, or has failed. */
  onLoad(): void;
}

/** A part of a change, and what is said of it at the top of the page. */
interface ChangeCard { card: HTMLElement; label: Child; loses?: boolean }
