#include <inttypes.h>

#include "approvals/audit/keys.h"
#include "approvals/audit/verify/check_chain.h"
#include "approvals/audit/verify/verify.h"
#include "base/encoding.h"

static enum status read_proof(const json_t *hashes, struct audit_path *proof, struct error *error)
{
    proof->count = json_array_size(hashes);
    if (proof->count > COUNT_OF(proof->hashes)) {
        return fail(error, STATUS_MALFORMED, "its proof is too long");
    }
    for (size_t at = 0; at < proof->count; at++) {
        if (!base64_decode_exactly(json_slice(json_array_get(hashes, at)), proof->hashes[at].bytes,
                                   HASH_SIZE)) {
            return fail(error, STATUS_MALFORMED, "its proof holds something other than hashes");
        }
    }
    return STATUS_OK;
}

static enum status attach_payloads(const json_t *payloads, struct audit_entry *entry,
                                   size_t *attached, struct error *error)
{
    for (; *attached < json_array_size(payloads); *attached += 1) {
        struct audit_payload payload;
        TRY(audit_payload_from_json(json_array_get(payloads, *attached), &payload, error));
        if (payload.record != audit_entry_index(entry)) {
            break;
        }
        TRY(audit_entry_attach(entry, &payload, error));
    }
    return STATUS_OK;
}

struct receipt_check {
    const json_t *receipt;
    const char *origin;
    struct replay_tally *tally;
    struct audit_checkpoint checkpoint;
    struct action action;
    size_t attached;
    bool lacks_content;
};

static void receipt_check_release(struct receipt_check *check)
{
    action_release(&check->action);
}

static enum status check_record(struct receipt_check *check, const json_t *proven,
                                struct error *error)
{
    static const struct json_field fields[] = {
        {"index", KIND_INTEGER, true, 0},
        {"leaf", KIND_STRING, true, 0},
        {"proof", KIND_ARRAY, true, 0},
    };
    TRY(json_check_fields(proven, fields, COUNT_OF(fields), error));
    struct slice leaf = json_get_slice(proven, "leaf");
    int64_t index = json_get_integer(proven, "index");
    struct audit_path proof;
    TRY(read_proof(json_object_get(proven, "proof"), &proof, error));
    if (!audit_inclusion_holds(leaf, index, check->checkpoint.size, &proof,
                               &check->checkpoint.root)) {
        return fail(error, STATUS_INVALID, "its proof does not lead to the signed root");
    }
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(audit_entry_parse(leaf, &entry, error));
    if (audit_entry_index(&entry) != index ||
        !json_same(json_object_get(entry.record, "action"),
                   json_object_get(check->receipt, "action")) ||
        json_get_integer(entry.record, "previous") != action_last_record(&check->action)) {
        return fail(error, STATUS_INVALID, "it is not the next record of this action");
    }
    TRY(attach_payloads(json_object_get(check->receipt, "payloads"), &entry, &check->attached,
                        error));
    check->lacks_content |= !audit_entry_is_whole(&entry);
    const struct chain_before before = chain_before_of(&check->action);
    enum status status = chain_extend(&check->action, &entry, error);
    status =
        status == STATUS_OK ? chain_check(check->origin, &before, &check->action, error) : status;
    if (status != STATUS_CONFLICT) {
        return status;
    }
    check->tally->counts[REPLAY_DISAGREED] = 1;
    return replay_note(check->tally, index, json_get_text(check->receipt, "action"), error->message,
                       error);
}

/* The records that lead from the log's first key to the one that signed the checkpoint. */
static enum status find_signer(const json_t *receipt, const struct audit_key *key,
                               struct verify_report *report, struct error *error)
{
    AUTO_KEY_CHAIN struct key_chain keys = {0};
    size_t place = 0;
    json_t *leaf = NULL;
    json_array_foreach (json_object_get(receipt, "keys"), place, leaf) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(audit_entry_parse(json_slice(leaf), &entry, error));
        TRY(key_chain_extend(&keys, entry.record, error));
    }
    report->signer = key_chain_has(&keys, key) ? *key_chain_at(&keys, INT64_MAX) : *key;
    report->rotations = keys.count == 0 ? 0 : keys.count - 1;
    return STATUS_OK;
}

static enum status read_receipt(struct slice text, json_t **receipt, struct error *error)
{
    static const struct json_field fields[] = {
        {"v", KIND_INTEGER, true, 0},
        {"action", KIND_STRING, true, 0},
        {"checkpoint", KIND_STRING, true, AUDIT_CHECKPOINT_LIMIT},
        {"records", KIND_ARRAY, true, 0},
        {"payloads", KIND_ARRAY, true, 0},
        {"keys", KIND_ARRAY, false, 0},
    };
    enum status status = json_parse_stored(text, receipt, error);
    if (status == STATUS_OK) {
        status = json_check_fields(*receipt, fields, COUNT_OF(fields), error);
    }
    if (status == STATUS_OK && json_get_integer(*receipt, "v") != AUDIT_RECORD_VERSION) {
        status = fail(error, STATUS_INVALID, "its \"v\" is not %d", AUDIT_RECORD_VERSION);
    }
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "this is not a receipt");
}

enum status verify_receipt(struct slice text, const struct audit_key *key,
                           struct verify_report *report, struct error *error)
{
    AUTO_JSON json_t *receipt = NULL;
    TRY(read_receipt(text, &receipt, error));
    CLEANUP(receipt_check_release)
    struct receipt_check check = {.receipt = receipt, .origin = key->name, .tally = &report->tally};
    TRY(find_signer(receipt, key, report, error));
    enum status opened = audit_checkpoint_open(json_get_slice(receipt, "checkpoint"),
                                               &report->signer, &check.checkpoint, error);
    if (opened != STATUS_OK) {
        return fail_within(error, opened,
                           "the receipt is forged, or older than this key, or another log's");
    }

    size_t place = 0;
    json_t *proven = NULL;
    json_array_foreach (json_object_get(receipt, "records"), place, proven) {
        enum status status = check_record(&check, proven, error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "record %" PRId64, json_get_integer(proven, "index"));
        }
        report->records++;
        if (report->tally.findings.count > 0) {
            report->is_intact = true; /* as far as that record */
            return STATUS_OK;
        }
    }
    if (report->records == 0 ||
        check.attached < json_array_size(json_object_get(receipt, "payloads"))) {
        return fail(error, STATUS_INVALID,
                    "the receipt has no records, or a payload of none of them");
    }
    const struct action *action = &check.action;
    if (!action_status_is_final(action->status) ||
        (action->status == ACTION_AUTHORIZED && !action->is_reported)) {
        report->open_status = action->status;
    }
    report->tally.counts[REPLAY_WITHHELD] = check.lacks_content;
    report->is_intact = true;
    return STATUS_OK;
}
