/* The policy in force, or an earlier one, and the reload that failed since, if any. */
#include "approvals/ledger/record_load.h"
#include "gateway/api/api.h"

static enum status put_reload_error(const struct transaction *transaction, json_t *reply,
                                    struct error *error)
{
    if (transaction->head.reload_record == 0) {
        return json_put(reply, "reload_error", json_null(), error);
    }
    AUTO_ENTRY struct audit_entry refusal = {0};
    TRY(record_load(transaction->store, transaction->head.reload_record, &refusal, error));
    return json_put(reply, "reload_error",
                    json_pack("{sO sO?}", "at", json_object_get(refusal.record, "time"), "message",
                              json_object_get(refusal.contents, "cause")),
                    error);
}

enum status api_policy(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    int64_t index = transaction.head.policy_record;
    TRY(request_query_integer(request, "record", 0, transaction.head.size - 1, &index, error));
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(record_load(transaction.store, index, &entry, error));
    if (!audit_entry_is(&entry, RECORD_POLICY_LOADED)) {
        return fail(error, STATUS_NOT_FOUND, "that record holds no policy");
    }
    const json_t *record = entry.record;
    const json_t *file = json_object_get(entry.contents, "policy");
    AUTO_JSON json_t *reply = json_pack(
        "{sI sb sO sO sO? sO* sO? sO*}", "record", (json_int_t)index, "in_force",
        index == transaction.head.policy_record, "hash", json_object_get(record, "hash"),
        "loaded_at", json_object_get(record, "time"), "text", json_object_get(file, "text"),
        "base64", json_object_get(file, "base64"), "previous", json_object_get(record, "previous"),
        "approved_as", json_object_get(record, "approved_as"));
    TRY(put_reload_error(&transaction, reply, error));
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}
