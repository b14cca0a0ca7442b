#include "approvals/queue/objections.h"

enum status objection_log(struct transaction *transaction, const struct objection *objection,
                          struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss sO ss* ss* ss*}", "action", objection->action, "agent",
                  objection->agent, "tool", objection->tool, "verifiers", objection->verdicts,
                  "plan", objection->plan, "joined", objection->joined, "edits", objection->edits),
        json_object(),
    };
    return transaction_append(transaction, RECORD_VERIFIER_OBJECTED, ACTOR_GATEWAY, &entry, error);
}
