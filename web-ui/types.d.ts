// The shapes that the API sends, as far as the dashboard reads them.

type Child = Node | string | number | false | null | undefined | Child[];

interface Session {
  name: string; roles: string[]; groups: string[]; method: string; csrf_token: string;
  expires_at: string; fresh: boolean; passkeys: number;
  has_password: boolean; may_set_password: boolean; needs_current_password: boolean;
  may_add_passkey: boolean; may_remove_passkey: boolean; ways_in: string[]; ways_to_add: string[];
}

interface GrantOffer { for: string; uses?: number; match?: Record<string, unknown> }
interface Outlook { id: string; after: string[]; uses: string[]; effect: string | null; reason: string | null }
interface Decision { effect: string; rules: string[]; reason: string; steps?: Outlook[] }
interface EarlierCall { id: string; status: string; ran: boolean; args: Record<string, any> | null }
interface Need {
  groups: string[]; quorum: number; via?: string[];
  escalate?: { at: string; groups: string[]; done: boolean };
}
interface Vote {
  user: string; verdict: string; gate: string; via: string; at: string;
  comment?: string; notes?: Note[]; grant?: GrantOffer; counts?: false;
}
interface Change {
  path: string; kind: string; diff: string | null;
  old_mode?: string; new_mode?: string; old_bytes?: number; new_bytes?: number;
  binary?: boolean; truncated?: boolean; folded?: boolean; files?: number; renamed_from?: string;
  old_hash?: string; new_hash?: string; old_media_type?: string; new_media_type?: string; new_lines?: number;
  added_lines?: number; removed_lines?: number; diff_bytes?: number; coarse?: boolean; withheld?: boolean;
  category?: string; ignored?: boolean; runs_later?: string; hidden_characters?: boolean;
}
interface ChangeTotals {
  files: number; added_lines: number; removed_lines: number; runs_later: Record<string, number>;
  hidden_characters: number; whole: boolean; folders?: number;
}
interface GitItem { repository?: string; message?: string; change_totals?: ChangeTotals; truncated?: boolean }
interface GitRef extends GitItem { name: string; old: string | null; new: string | null; removed_commits?: number }
interface Commit extends GitItem { ref: string; id: string; author: string }
interface LeftOut {
  count: number; at_least?: boolean;
  paths: { path: string; reason: string; count: number; at_least?: boolean }[];
}
interface Step { record: number; at: string; type: string; status: string; by: string; comment?: string }
interface Artifact { name: string; media_type: string; bytes: number }
interface Context {
  workspace?: string; writes?: string; network?: string | string[]; hide?: string[];
  secrets?: string[]; mounts?: Record<string, string>; files?: Record<string, string>;
  steps?: Record<string, Context>; draft?: { id?: string; name: string };
  other_hosts?: "ask"; env_secrets?: Record<string, string>; placeholders?: string[];
}
interface MadeBy {
  id: string; tool: string; status: string; summary: string; draft?: string;
  args?: Record<string, any> | null; reason?: string;
}
interface HeldRequest { id: string; summary: string }
interface ListedRequest {
  method: string; url: string; status?: number; action?: string; refused?: string; count?: number; waiting?: true;
}

interface ActionBase {
  id: string; created_at: string; agent: string; tool: string; reason: string | null;
  status: string; gate: string; enforcement: string; expires_at: string | null; plan?: string;
  applied?: boolean; http_status?: number; draft?: string; parent?: string; made_by?: MadeBy;
  needs: Need[]; votes: Vote[]; progress?: { approvals: number; eligible: number }[];
  you?: { may_vote: boolean; can_decide?: boolean; because?: string; elsewhere?: string[]; stale?: boolean };
}
interface Summary extends ActionBase {
  summary: string; rules: string[]; changed_files: number; changed_folders?: number;
  voters: { user: string; verdict: string; how: "vote" | "grant" | "plan"; through?: string }[];
  added_lines?: number; removed_lines?: number; runs_later?: Record<string, number>; run_failed?: true;
  new_commits?: number; moved_refs?: number; staged_files?: number;
}
interface Action extends ActionBase {
  digest: string; change_totals?: ChangeTotals; timeline: Step[];
  refs?: GitRef[]; commits?: Commit[]; staged?: GitItem[]; left_out?: LeftOut; conflicts?: string[];
  /** Null once erased. */
  args: Record<string, any> | null;
  /** For a caller tool, whatever the agent reported. */
  result: any;
  decision: Decision | null; changes_decision?: Decision; context?: Context;
  hosts?: { contacted: string[]; refused: string[]; requests?: ListedRequest[]; requests_more?: number };
  held_requests?: HeldRequest[]; approving?: string; used_by?: string;
  joined?: true;
  choices?: Record<ChoiceName, Choice>; quorum_met?: true; stopped_by?: string; waits_for?: string;
  approved_under?: { action: string; by: string[] };
  original?: { args: Record<string, any> | null; comment?: string; edited?: true };
  warning?: string; error?: string; before_edit?: string; on_behalf_of?: string; conversation?: string;
  grant?: string; granted?: string; supersedes?: string; superseded_by?: string; edited_by?: string;
  verifiers?: { name: string; verdict: string; finding: string | null }[]; withheld?: boolean;
  steps?: PlanStep[]; step?: string; covered?: boolean; skipped?: true; untrusted?: boolean;
  preview_totals?: Record<string, ChangeTotals>; repeats?: string;
  interpreter?: string; earlier_calls?: EarlierCall[]; earlier_calls_cut?: boolean;
}

interface Tally { name: string; count: number }
interface Inbox {
  actions: Summary[]; next_cursor: string | null; has_history: boolean;
  totals: { pending: number; yours: number; matching: number }; agents: Tally[]; tools: Tally[];
}
interface Stats {
  total: number; held: number; asked: number; partial: boolean; counted_from?: string;
  outcomes: Record<string, number>;
  volume: { at: string; total: number; outcomes: Record<string, number> }[];
  decision_time: {
    count: number; median_seconds: number | null; p90_seconds: number | null;
    histogram: { up_to_seconds: number | null; count: number }[];
  };
  rules: { rule: string | null; asked: number; approved: number; rejected: number }[];
}
interface Names { agents: string[]; users: string[]; groups: string[]; profiles: string[] }

interface Principal { name: string; state: string; disabled: boolean; version: number }
interface Agent extends Principal {
  profile: string | null; stored_profile: string | null; profile_defined: boolean; owner: string | null;
}
interface User extends Principal {
  roles: string[]; groups: string[]; email?: string; chat?: Record<string, string>;
  single_sign_on: boolean; erased: boolean;
}
interface Freeze { agent: string | null; by?: string; at?: string; comment?: string }
interface Frozen { all: boolean; agents: string[]; freezes: Freeze[] }
interface Group { name: string; members: string[]; approvers: number; in_policy: boolean }
interface Grant {
  id: string; agent: string; tool: string; match?: object; args?: object; expires_at: string;
  uses_left: number | null; used: number; action: string; granted_by: string[]; scripts: string[]; reason?: string;
}
interface Channel { name: string; type: string; waiting: number; failed: number; dropped: number; paused: boolean }
interface Delivery {
  id: string; channel: string; event: string; action: string | null; status: string;
  attempts: number; error: string | null; created_at: string;
}

/** A server-sent event, or one of the dashboard's own: online, offline, sync and session. */
interface LiveEvent { name: string; type?: string; action?: Summary; draft?: string }

/** What a page has again when one comes back to it. The router keeps `scroll`, and the `row` that had the focus. */
interface Kept { scroll?: number; row?: string; rows?: number; selected?: Set<string> }

/** One showing of a page. `signal` ends it. */
interface Visit { id: string; query: URLSearchParams; signal: AbortSignal; kept: Kept }
