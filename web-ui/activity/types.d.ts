interface ActionPage { actions: Summary[]; next_cursor: string | null; erased?: number; last_record: number }

/** What a search has found so far. */
interface Found {
  /** Newest first: every match from the newest back to `cursor`. */
  rows: Summary[];
  /** Empty before the first page, and null after the last. */
  cursor: string | null;
  /** How many rows to load before asking the person. */
  wanted: number;
  erased: number;
  /** The log's newest record when all of the rows were last read. */
  record: number;
  /** Rows that came in by themselves. Past a limit it `isBehind`, and takes no newer ones. */
  arrived: number;
  isBehind: boolean;
}

interface Activity { tools: string[]; first_at: string | null; last_at: string | null }
interface Figures { stats: Stats; hours: number }
interface Kept { search?: { address: string; found: Found } }
