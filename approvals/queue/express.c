#include "approvals/queue/express.h"

#include <stdio.h>

#include "approvals/queue/outbox.h"
#include "approvals/queue/queue.h"
#include "approvals/run/interpreters.h"
#include "approvals/store/actions.h"

void express_release(struct express *express)
{
    buffer_release(&express->args);
    buffer_release(&express->decision);
    buffer_release(&express->request);
    buffer_release(&express->rules);
    buffer_release(&express->hashes);
    *express = (struct express){0};
}

static bool is_plain(const struct submission *submission)
{
    const struct policy_decision *decision = &submission->decision;
    const enum policy_enforcement *expected = submission->asked.enforcement;
    bool is_final =
        decision->effect == POLICY_DENY ||
        (decision->effect == POLICY_ALLOW && decision->enforcement == POLICY_ENFORCED_BY_CALLER);
    return is_final && decision->charge_count == 0 && decision->exhausted.count == 0 &&
           (expected == NULL || *expected == decision->enforcement) &&
           submission->on_behalf_of == NULL && submission->edit == NULL &&
           submission->step.plan == NULL && !plan_is_tool(submission->asked.tool) &&
           interpreters_name_in(submission) == NULL &&
           json_object_get(submission->context, "verifiers") == NULL &&
           !snapshot_is_frozen(submission->snapshot, submission->agent->id.text);
}

static enum status write_request(const struct ledger *ledger, const struct submission *submission,
                                 struct express *express, struct error *error)
{
    struct digest_salt salt;
    TRY(action_make_salt(&salt, error));
    const struct digest_input input = {
        ledger_origin(ledger),  submission->id.text,    submission->agent->id.text,
        submission->asked.tool, submission->asked.args, submission->context,
        .salt = salt.text,
    };
    TRY(action_digest(&input, &express->digest, error));
    json_append(&express->args, submission->asked.args);
    TRY(buffer_check(&express->args, error));
    const struct json_written members[] = {
        {"args", .json = buffer_slice(&express->args)},
        {"context", .value = submission->context},
        {submission->reason == NULL ? NULL : "reason", .text = submission->reason},
        {submission->conversation == NULL ? NULL : "conversation",
         .text = submission->conversation},
        {"salt", .text = salt.text},
    };
    json_append_members(&express->request, members, COUNT_OF(members));
    return buffer_check(&express->request, error);
}

static enum status write_decision(const struct submission *submission, struct express *express,
                                  struct error *error)
{
    AUTO_JSON json_t *decision =
        policy_decision_to_json(submission->snapshot->policy, &submission->decision);
    json_append(&express->decision, decision);
    json_append(&express->rules, json_object_get(decision, "rules"));
    TRY(buffer_check(&express->decision, error));
    return buffer_check(&express->rules, error);
}

static enum status seal_payloads(struct express *express, struct error *error)
{
    express->payloads[0] =
        (struct audit_payload){.name = "decision", .data = buffer_slice(&express->decision)};
    express->payloads[1] =
        (struct audit_payload){.name = "request", .data = buffer_slice(&express->request)};
    struct hash_text texts[COUNT_OF(express->payloads)];
    struct json_written members[COUNT_OF(express->payloads)];
    for (size_t at = 0; at < COUNT_OF(members); at++) {
        struct audit_payload *payload = &express->payloads[at];
        TRY(random_draw(payload->salt, sizeof payload->salt, error));
        struct hash hash = audit_payload_hash(payload);
        texts[at] = hash_format(&hash);
        members[at] = (struct json_written){payload->name, .text = texts[at].text};
    }
    json_append_members(&express->hashes, members, COUNT_OF(members));
    return buffer_check(&express->hashes, error);
}

enum status express_prepare(const struct ledger *ledger, struct submission *submission,
                            struct error *error)
{
    enum action_status status =
        submission->decision.effect == POLICY_DENY ? ACTION_DENIED : ACTION_AUTHORIZED;
    if (!is_plain(submission) || outbox_may_want(ledger_routes(ledger), status)) {
        return STATUS_OK;
    }
    struct express *express = &submission->express;
    const struct buffer empty = buffer_make(AUDIT_PAYLOAD_LIMIT);
    *express = (struct express){
        .args = empty, .decision = empty, .request = empty, .rules = empty, .hashes = empty};
    TRY(write_request(ledger, submission, express, error));
    TRY(write_decision(submission, express, error));
    TRY(seal_payloads(express, error));
    express->status = status;
    return STATUS_OK;
}

static void write_leaf(const struct transaction *transaction, const struct submission *submission,
                       struct buffer *leaf)
{
    const struct express *express = &submission->express;
    const struct snapshot *snapshot = transaction->snapshot;
    bool is_authorized = express->status == ACTION_AUTHORIZED;
    const struct principal *owner =
        is_authorized ? snapshot_owner_of(snapshot, submission->agent) : NULL;
    char barred[sizeof owner->id.text + 4] = "";
    if (owner != NULL) {
        snprintf(barred, sizeof barred, "[\"%s\"]", owner->id.text);
    }
    const struct hash_text follows = hash_format(&transaction->tree->last_leaf);
    const struct clock_text time = clock_format(express->time_ms);
    const struct clock_text expiry = clock_format(express->expires_ms);
    const struct json_written sorted[] = {
        {"action", .text = submission->id.text},
        {"actor", .text = submission->agent->id.text},
        {"agent", .text = submission->agent->id.text},
        {owner == NULL ? NULL : "barred", .json = slice_of(barred)},
        {"digest", .text = express->digest.text},
        {"effect", .text = POLICY_EFFECT_NAMES[submission->decision.effect]},
        {"enforcement", .text = POLICY_ENFORCEMENT_NAMES[submission->decision.enforcement]},
        {"evaluator", .integer = POLICY_EVALUATOR_VERSION},
        {is_authorized ? "expires_at" : NULL, .text = expiry.text},
        {"follows", .text = follows.text},
        {"gate", .text = ACTION_GATE_NAMES[GATE_RUN]},
        {"index", .integer = express->record},
        {"payloads", .json = buffer_slice(&express->hashes)},
        {"people", .integer = snapshot->people_record},
        {"policy", .integer = snapshot->policy_record},
        {"rules", .json = buffer_slice(&express->rules)},
        {"status", .text = ACTION_STATUS_NAMES[express->status]},
        {"time", .text = time.text},
        {"tool", .text = submission->asked.tool},
        {"type", .text = RECORD_SUBMITTED},
        {"v", .integer = AUDIT_RECORD_VERSION},
    };
    json_append_members(leaf, sorted, COUNT_OF(sorted));
}

enum status express_record(struct transaction *transaction, struct submission *submission,
                           const struct hash *idempotency, struct error *error)
{
    struct express *express = &submission->express;
    express->record = transaction->head.size;
    express->time_ms = transaction->now_ms;
    if (express->status == ACTION_AUTHORIZED) {
        express->expires_ms = transaction->now_ms + submission->asked.profile->approval.expires_ms;
    }
    AUTO_BUFFER struct buffer leaf = buffer_make(AUDIT_RECORD_LIMIT);
    write_leaf(transaction, submission, &leaf);
    TRY(buffer_check(&leaf, error));
    for (size_t at = 0; at < COUNT_OF(express->payloads); at++) {
        express->payloads[at].record = express->record;
        TRY(store_payload_add(transaction->store, at, &express->payloads[at], error));
    }
    TRY(transaction_append_leaf(transaction, buffer_slice(&leaf), error));
    transaction->arrivals[express->status]++;
    const struct store_action row = {
        .id = submission->id.text,
        .agent = submission->agent->id.text,
        .tool = submission->asked.tool,
        .status = ACTION_STATUS_NAMES[express->status],
        .record = express->record,
        .idempotency = idempotency,
    };
    return store_action_add(transaction->store, &row, error);
}
