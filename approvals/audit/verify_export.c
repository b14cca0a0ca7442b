#include <inttypes.h>

#include "approvals/audit/lines.h"
#include "approvals/audit/redecide.h"
#include "approvals/audit/verify.h"
#include "base/file.h"

struct verifier {
    const struct audit_key *key;
    struct verify_report *report;
    struct audit_checkpoint checkpoint;
    struct audit_range range;
    struct audit_tree tree;
    struct authority *authority;
    struct lines records;
    struct lines payloads;
    json_t *next_payload; /* read ahead; NULL at the end of the file */
    struct buffer canonical;
};

static void verifier_free(struct verifier *verifier)
{
    lines_release(&verifier->records);
    lines_release(&verifier->payloads);
    json_decref(verifier->next_payload);
    cleanup_authority(&verifier->authority);
    buffer_release(&verifier->canonical);
    free(verifier);
}
DEFINE_CLEANUP(cleanup_verifier, struct verifier, verifier_free)

/* Each value has one spelling, so that no two readers can take a line differently. */
static enum status check_canonical(struct verifier *verifier, const json_t *value,
                                   struct slice line, struct error *error)
{
    buffer_reset(&verifier->canonical);
    json_append_canonical(&verifier->canonical, value);
    TRY(buffer_check(&verifier->canonical, error));
    if (!slice_equal(buffer_slice(&verifier->canonical), line)) {
        return fail(error, STATUS_MALFORMED, "the line is not in RFC 8785 form");
    }
    return STATUS_OK;
}

static enum status read_ahead(struct verifier *verifier, struct error *error)
{
    struct lines *lines = &verifier->payloads;
    bool found = false;
    json_decref(TAKE(verifier->next_payload));
    TRY(lines_next(lines, &found, error));
    if (!found) {
        return STATUS_OK;
    }
    struct audit_payload payload;
    enum status status =
        json_parse_stored(buffer_slice(&lines->line), &verifier->next_payload, error);
    if (status == STATUS_OK) {
        status =
            check_canonical(verifier, verifier->next_payload, buffer_slice(&lines->line), error);
    }
    if (status == STATUS_OK) {
        status = audit_payload_from_json(verifier->next_payload, &payload, error);
    }
    return status == STATUS_OK
               ? STATUS_OK
               : fail_within(error, status, "%s:%" PRId64, lines->name, lines->number);
}

static enum status attach_payloads(struct verifier *verifier, struct audit_entry *entry,
                                   struct error *error)
{
    int64_t index = audit_entry_index(entry);
    char last_name[128] = "";
    while (verifier->next_payload != NULL &&
           json_get_integer(verifier->next_payload, "record") <= index) {
        struct audit_payload payload;
        TRY(audit_payload_from_json(verifier->next_payload, &payload, error));
        if (payload.record < index || strcmp(payload.name, last_name) <= 0) {
            return fail(error, STATUS_INVALID, "%s:%" PRId64 " is repeated or out of order",
                        verifier->payloads.name, verifier->payloads.number);
        }
        slice_copy_into(slice_of(payload.name), last_name, sizeof last_name);
        TRY(audit_entry_attach(entry, &payload, error));
        TRY(read_ahead(verifier, error));
    }
    const char *name = NULL;
    json_t *hash = NULL;
    json_object_foreach (json_object_get(entry->record, "payloads"), name, hash) {
        if (json_object_get(entry->contents, name) == NULL &&
            !audit_range_withholds(&verifier->range, entry)) {
            return fail(error, STATUS_INVALID, "its payload \"%s\" is missing", name);
        }
    }
    return STATUS_OK;
}

static enum status check_first(const struct verifier *verifier, const struct audit_entry *entry,
                               struct error *error)
{
    AUTO_BUFFER struct buffer key = buffer_make(KIB);
    audit_key_append(&key, verifier->key);
    TRY(buffer_check(&key, error));
    if (!audit_entry_is(entry, RECORD_LOG_CREATED) ||
        !slice_is(json_get_slice(entry->record, "key"), key.data) ||
        !slice_is(json_get_slice(entry->record, "origin"), verifier->key->name)) {
        return fail(error, STATUS_INVALID, "it does not begin a log with this origin and key");
    }
    return STATUS_OK;
}

static enum status redecide(struct verifier *verifier, struct audit_entry *entry,
                            struct error *error)
{
    struct verify_report *report = verifier->report;
    int64_t index = audit_entry_index(entry);
    if (!audit_entry_is_whole(entry)) {
        report->withheld++;
        return STATUS_OK;
    }
    if (json_get_integer(entry->record, "evaluator") != POLICY_EVALUATOR_VERSION) {
        report->other_evaluator++;
        return STATUS_OK;
    }
    AUTO_ACTION struct action action = {0};
    TRY(action_absorb(&action, entry, error));
    enum status status =
        redecide_submission(verifier->authority, verifier->key->name, &action, error);
    if (status != STATUS_CONFLICT) {
        report->agreed += status == STATUS_OK;
        return status;
    }
    if (report->disagreed++ == 0) {
        error_set(&report->first_disagreement, "record %" PRId64 ", %s: %s", index, action.id.text,
                  error->message);
    }
    return STATUS_OK;
}

/* `blamed` moves to the record before if that is the one which was changed. */
static enum status check_record(struct verifier *verifier, struct slice leaf, int64_t *blamed,
                                struct error *error)
{
    int64_t index = verifier->tree.size;
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(audit_entry_parse(leaf, &entry, error));
    TRY(check_canonical(verifier, entry.record, leaf, error));
    if (audit_entry_index(&entry) != index) {
        return fail(error, STATUS_INVALID, "record %" PRId64 " stands in its place",
                    audit_entry_index(&entry));
    }
    if (index == 0) {
        TRY(check_first(verifier, &entry, error));
    } else if (!slice_is(json_get_slice(entry.record, "follows"),
                         hash_format(&verifier->tree.last_leaf).text)) {
        *blamed = index - 1;
        return fail(error, STATUS_INVALID,
                    "it was changed, or the hash of it in the next record was");
    }
    audit_tree_append(&verifier->tree, leaf, NULL);
    TRY(attach_payloads(verifier, &entry, error));
    TRY(authority_absorb(verifier->authority, &entry, error));
    return audit_entry_is(&entry, RECORD_SUBMITTED) ? redecide(verifier, &entry, error) : STATUS_OK;
}

static bool has_root(const struct audit_tree *tree, const struct audit_checkpoint *checkpoint)
{
    struct hash root = audit_tree_root(tree);
    return hash_equal(&root, &checkpoint->root);
}

static enum status check_records(struct verifier *verifier, const struct audit_checkpoint *older,
                                 struct error *error)
{
    const struct audit_tree *tree = &verifier->tree;
    for (;;) {
        if (older != NULL && tree->size == older->size && !has_root(tree, older)) {
            return fail(error, STATUS_INVALID,
                        "the log does not extend the older checkpoint: it was rewritten at or "
                        "before record %" PRId64,
                        older->size - 1);
        }
        int64_t blamed = tree->size;
        bool found = false;
        enum status status = lines_next(&verifier->records, &found, error);
        if (status == STATUS_OK && found != (tree->size < verifier->checkpoint.size)) {
            status =
                fail(error, STATUS_INVALID, "it is %s; the checkpoint signs %" PRId64 " records",
                     found ? "one too many" : "missing", verifier->checkpoint.size);
        }
        if (status == STATUS_OK && found) {
            status = check_record(verifier, buffer_slice(&verifier->records.line), &blamed, error);
        }
        if (status != STATUS_OK) {
            return fail_within(error, status, "record %" PRId64 " (records.jsonl:%" PRId64 ")",
                               blamed, blamed + 1);
        }
        if (!found) {
            return STATUS_OK;
        }
        verifier->report->records++;
    }
}

/* The last record names the period. Whether it is genuine shows when the root is checked. */
static enum status read_range(struct verifier *verifier, struct error *error)
{
    struct slice line;
    TRY(lines_peek_last(&verifier->records, &line, error));
    AUTO_ENTRY struct audit_entry last = {0};
    if (audit_entry_parse(line, &last, error) == STATUS_OK &&
        audit_entry_is(&last, RECORD_LOG_EXPORTED)) {
        verifier->range.from_ms = audit_time_of(last.record, "from");
        verifier->range.to_ms = audit_time_of(last.record, "to");
    }
    return STATUS_OK;
}

static enum status open_export(struct verifier *verifier, const char *folder, struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer note = buffer_make(AUDIT_CHECKPOINT_LIMIT);
    TRY(file_path_resolve(&path, folder, "checkpoint", error));
    TRY(file_read(path.text, &note, error));
    TRY(audit_checkpoint_open(buffer_slice(&note), verifier->key, &verifier->checkpoint, error));
    TRY(lines_open(folder, "records.jsonl", AUDIT_RECORD_LIMIT, &verifier->records, error));
    TRY(lines_open(folder, "payloads.jsonl", AUDIT_LINE_LIMIT, &verifier->payloads, error));
    TRY(authority_new(&verifier->authority, error));
    TRY(read_range(verifier, error));
    return read_ahead(verifier, error);
}

enum status verify_export(const char *folder, const struct audit_key *key,
                          const struct audit_checkpoint *older, struct verify_report *report,
                          struct error *error)
{
    CLEANUP(cleanup_verifier) struct verifier *verifier = calloc(1, sizeof *verifier);
    if (verifier == NULL) {
        return fail_memory(error);
    }
    verifier->key = key;
    verifier->report = report;
    verifier->canonical = buffer_make(AUDIT_LINE_LIMIT);
    TRY(open_export(verifier, folder, error));
    TRY(check_records(verifier, older, error));

    int64_t size = verifier->tree.size;
    if (size == 0 || !has_root(&verifier->tree, &verifier->checkpoint)) {
        return fail(error, STATUS_INVALID,
                    "record %" PRId64 " (records.jsonl:%" PRId64
                    "): the records do not lead to the "
                    "signed root; this one was changed, or an earlier one and all that follow it",
                    size - 1, size);
    }
    if (verifier->next_payload != NULL) {
        return fail(error, STATUS_INVALID, "payloads.jsonl:%" PRId64 ": it belongs to no record",
                    verifier->payloads.number);
    }
    if (older != NULL && older->size > size) {
        return fail(error, STATUS_INVALID,
                    "record %" PRId64 " is missing: the log does not extend the older checkpoint, "
                    "which signs %" PRId64 " records",
                    size, older->size);
    }
    return STATUS_OK;
}
