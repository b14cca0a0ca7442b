// Drafts, their calls, and notes on lines, as the API sends them.

interface Note extends LinePlace { part?: string; quote?: string; text: string }
interface UnsentNote { key: string; note: Note }

interface DraftCall {
  id: string; tool: string; status: string; at: string;
  summary: string | null; text: string | null; reason: string | null; exit_code?: number; limit?: string;
  gate?: string; votes?: Pick<Vote, "user" | "verdict" | "gate" | "at">[];
}
interface DraftCalls {
  calls: DraftCall[]; next_cursor: string | null; since: { at: string; submission?: string };
  totals: { commands: number; failed_commands: number; files: number; failed_files: number };
}
interface DraftHosts { contacted: string[]; refused: string[]; incomplete?: boolean }

interface Draft {
  id: string; agent: string; name: string; workspace: string; state: string; opened_at: string; used_at: string;
  submissions: string[]; call?: DraftCall; stopped?: { by: string; at: string; comment?: string };
  you: { may_stop: boolean; may_discard: boolean };
}

/** A draft's changes at one moment. */
interface Look {
  id: string; base: string; taken_at: string; change_totals: ChangeTotals; commits: Commit[]; refs: GitRef[];
  left_out?: LeftOut; processes: { pid: number; command: string }[]; hosts?: DraftHosts; notice?: string;
}
