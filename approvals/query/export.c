#include "approvals/query/export.h"

#include "approvals/store/log.h"
#include "base/clock.h"

static enum status put_time(json_t *record, const char *field, int64_t wall_ms, struct error *error)
{
    return wall_ms == 0 ? STATUS_OK
                        : json_put(record, field, json_string(clock_format(wall_ms).text), error);
}

enum status export_begin(struct transaction *transaction, void *context, struct error *error)
{
    struct audit_export *extract = context;
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_object()};
    TRY(put_time(entry.record, "from", extract->range.from_ms, error));
    TRY(put_time(entry.record, "to", extract->range.to_ms, error));
    TRY(transaction_append(transaction, RECORD_LOG_EXPORTED, extract->actor, &entry, error));

    AUTO_BUFFER struct buffer note = buffer_make(sizeof extract->checkpoint - 1);
    TRY(transaction_sign(transaction, &note, error));
    slice_copy_into(buffer_slice(&note), extract->checkpoint, sizeof extract->checkpoint);
    extract->size = transaction->head.size;
    return STATUS_OK;
}

static enum status refuse_erasure(void *context, struct slice leaf, struct error *error)
{
    (void)context;
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(audit_entry_parse(leaf, &entry, error));
    return audit_entry_is(&entry, RECORD_CONTENT_ERASED)
               ? fail(error, STATUS_CONFLICT,
                      "content was erased just as the export began; export again")
               : STATUS_OK;
}

enum status export_check(const struct transaction *transaction, const struct audit_export *extract,
                         struct error *error)
{
    return store_records_read(transaction->store, extract->size, transaction->head.size,
                              refuse_erasure, NULL, error);
}

enum status export_key(const struct transaction *transaction, bool is_first, struct buffer *text,
                       struct error *error)
{
    struct audit_key key;
    TRY(keyring_logged_key(transaction->store, is_first, &key, error));
    audit_key_append(text, &key);
    return buffer_check(text, error);
}

static enum status write_line(void *out, struct slice line, struct error *error)
{
    if (fwrite(line.data, 1, line.length, out) != line.length || fputc('\n', out) == EOF) {
        return fail_errno(error, "cannot write the export");
    }
    return STATUS_OK;
}

enum status export_write_records(const struct transaction *transaction,
                                 const struct audit_export *extract, FILE *out, struct error *error)
{
    return store_records_read(transaction->store, 0, extract->size, write_line, out, error);
}

static enum status write_payload(void *out, const struct audit_payload *payload,
                                 struct error *error)
{
    AUTO_JSON json_t *object = audit_payload_to_json(payload);
    AUTO_BUFFER struct buffer line = buffer_make(AUDIT_LINE_LIMIT);
    json_append_canonical(&line, object);
    TRY(buffer_check(&line, error));
    return write_line(out, buffer_slice(&line), error);
}

struct payload_export {
    struct store *store;
    const struct audit_range *range;
    FILE *out;
    int64_t next;
};

static enum status write_payloads_of(void *context, struct slice leaf, struct error *error)
{
    struct payload_export *walk = context;
    int64_t index = walk->next++;
    if (walk->range->from_ms != 0 || walk->range->to_ms != 0) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(audit_entry_parse(leaf, &entry, error));
        if (audit_range_withholds(walk->range, &entry)) {
            return STATUS_OK;
        }
    }
    return store_payloads_read(walk->store, index, write_payload, walk->out, error);
}

enum status export_write_payloads(const struct transaction *transaction,
                                  const struct audit_export *extract, FILE *out,
                                  struct error *error)
{
    struct payload_export walk = {transaction->store, &extract->range, out, 0};
    return store_records_read(transaction->store, 0, extract->size, write_payloads_of, &walk,
                              error);
}

static enum status put_path(json_t *object, const struct audit_path *path, struct error *error)
{
    json_t *hashes = json_array();
    TRY(json_put(object, "proof", hashes, error));
    for (size_t at = 0; at < path->count; at++) {
        TRY(json_push(hashes, json_from_base64_of(hash_slice(&path->hashes[at])), error));
    }
    return STATUS_OK;
}

static enum status put_leaf(void *object, struct slice leaf, struct error *error)
{
    return json_put(object, "leaf", json_from_bytes(leaf), error);
}

struct receipt_payloads {
    json_t *array;
    const struct string_list *withheld;
};

static enum status push_payload(void *context, const struct audit_payload *payload,
                                struct error *error)
{
    const struct receipt_payloads *payloads = context;
    return string_list_has(payloads->withheld, slice_of(payload->name))
               ? STATUS_OK
               : json_push(payloads->array, audit_payload_to_json(payload), error);
}

static enum status push_leaf(void *leaves, struct slice leaf, struct error *error)
{
    return json_push(leaves, json_from_bytes(leaf), error);
}

/* So that it verifies with any key that the log has had. */
static enum status put_keys(struct store *store, json_t *receipt, struct error *error)
{
    AUTO_INDEXES struct store_indexes rotations = {0};
    TRY(store_rotations_read(store, &rotations, error));
    if (rotations.count == 0) {
        return STATUS_OK;
    }
    json_t *leaves = json_array();
    TRY(json_put(receipt, "keys", leaves, error));
    for (size_t at = 0; at <= rotations.count; at++) {
        int64_t record = at == 0 ? 0 : rotations.items[at - 1];
        TRY(store_records_read(store, record, record + 1, push_leaf, leaves, error));
    }
    return STATUS_OK;
}

enum status export_receipt(const struct transaction *transaction, const struct action *action,
                           const struct string_list *withheld, json_t **receipt,
                           struct error *error)
{
    struct store *store = transaction->store;
    AUTO_JSON json_t *built =
        json_pack("{si ss ss s[] s[]}", "v", AUDIT_RECORD_VERSION, "action", action->id.text,
                  "checkpoint", transaction->head.checkpoint, "records", "payloads");
    struct receipt_payloads payloads = {json_object_get(built, "payloads"), withheld};
    for (size_t at = 0; at < action->entries.count; at++) {
        int64_t index = audit_entry_index(&action->entries.items[at]);
        json_t *proven = json_pack("{sI}", "index", (json_int_t)index);
        TRY(json_push(json_object_get(built, "records"), proven, error));
        TRY(store_records_read(store, index, index + 1, put_leaf, proven, error));

        struct audit_path path;
        TRY(audit_prove_inclusion(&(struct audit_subtrees){store_subtree_read, store}, index,
                                  transaction->head.size, &path, error));
        TRY(put_path(proven, &path, error));
        TRY(store_payloads_read(store, index, push_payload, &payloads, error));
    }
    TRY(put_keys(store, built, error));
    *receipt = TAKE(built);
    return STATUS_OK;
}

enum status export_consistency_proof(const struct transaction *transaction, int64_t old_size,
                                     json_t **proof, struct error *error)
{
    struct audit_path path;
    TRY(audit_prove_consistency(&(struct audit_subtrees){store_subtree_read, transaction->store},
                                old_size, transaction->head.size, &path, error));
    TRY(json_yield(proof,
                   json_pack("{sI ss}", "old_size", (json_int_t)old_size, "checkpoint",
                             transaction->head.checkpoint),
                   error));
    return put_path(*proof, &path, error);
}
