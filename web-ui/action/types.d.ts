// What the API says that a person may do with an action, and of a plan's steps.

type ChoiceName = "approve" | "reject" | "edit" | "grant" | "cancel";
interface Choice {
  allowed: boolean; because?: string; passkey?: "needed" | "optional";
  offer?: GrantOffer; new_terms?: true; match?: Record<string, unknown>;
}
interface PlanStep {
  id: string; action: Action | null;
  forecast?: { outcome: string; because?: string; may_ask?: string };
}
