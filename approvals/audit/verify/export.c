/* Threads take batches of lines in turn, parse them side by side, and replay them in order. */
#include <inttypes.h>

#include "approvals/audit/verify/export_reader.h"
#include "approvals/audit/verify/prescan.h"
#include "approvals/audit/verify/verify.h"
#include "base/file.h"
#include "base/thread.h"

#define BATCH_RECORDS 32
#define BATCH_BYTES (256 * KIB) /* it ends with the record that passes this */
#define MOST_THREADS 4
#define RECORDS_PER_BOOKMARK 16

struct batch {
    int64_t ticket;
    struct buffer text;
    struct item {
        struct export_place place;
        size_t end; /* within the text */
        struct audit_entry entry;
        struct hash leaf_hash;
    } items[BATCH_RECORDS];
    size_t count;

    /* What went wrong with the record after those. */
    enum status status;
    struct error error;
};

struct verifier {
    const struct verify_options *options;
    struct verify_report *report;
    struct export_prescan prescan;
    struct audit_checkpoint checkpoint;
    struct audit_checkpoint older;

    pthread_mutex_t reading; /* guards these */
    struct export_reader reader;
    int64_t next_ticket;
    bool has_read_all;

    pthread_mutex_t replaying; /* and this one the rest */
    pthread_cond_t turn_ended;
    int64_t turn;
    struct audit_tree tree;
    struct replay *replay;
    struct export_reader rereader;
    struct export_place *bookmarks;
    size_t bookmark_count;
    enum status status;
    struct error error;
};

void verify_report_release(struct verify_report *report)
{
    string_list_release(&report->tally.findings);
}

static void verifier_free(struct verifier *verifier)
{
    export_prescan_release(&verifier->prescan);
    export_reader_release(&verifier->reader);
    export_reader_release(&verifier->rereader);
    replay_free(verifier->replay);
    free(verifier->bookmarks);
    free(verifier);
}
DEFINE_CLEANUP(cleanup_verifier, struct verifier, verifier_free)

static struct buffer make_text(void)
{
    return buffer_make(SIZE_MAX / 2);
}

/* A replay_loader. */
static enum status read_again(void *source, int64_t index, struct audit_entry *entry,
                              struct error *error)
{
    struct verifier *verifier = source;
    struct export_reader *reader = &verifier->rereader;
    AUTO_BUFFER struct buffer text = make_text();
    export_reader_seek(reader, verifier->bookmarks[index / RECORDS_PER_BOOKMARK]);
    struct export_place place;
    do {
        place = reader->place;
        buffer_reset(&text);
        TRY(export_reader_next(reader, &text, error));
    } while (place.records.number < index && text.length > 0);
    return export_parse(buffer_slice(&text), place, true, entry, error);
}

/* False if there is nothing more to read. */
static bool read_batch(struct verifier *verifier, struct batch *batch)
{
    HOLD_LOCK(&verifier->reading);
    if (verifier->has_read_all) {
        return false;
    }
    batch->ticket = verifier->next_ticket++;
    batch->count = 0;
    buffer_reset(&batch->text);
    while (!verifier->has_read_all && batch->count < BATCH_RECORDS &&
           batch->text.length < BATCH_BYTES) {
        struct export_place place = verifier->reader.place;
        size_t start = batch->text.length;
        batch->status = export_reader_next(&verifier->reader, &batch->text, &batch->error);
        bool is_found = batch->text.length > start;
        if (batch->status == STATUS_OK &&
            is_found != (place.records.number < verifier->checkpoint.size)) {
            batch->status = fail(&batch->error, STATUS_INVALID,
                                 "it is %s; the checkpoint signs %" PRId64 " records",
                                 is_found ? "one too many" : "missing", verifier->checkpoint.size);
        }
        verifier->has_read_all = batch->status != STATUS_OK || !is_found;
        if (!verifier->has_read_all) {
            batch->items[batch->count++] = (struct item){.place = place, .end = batch->text.length};
        }
    }
    return true;
}

static struct slice text_of(const struct batch *batch, size_t at)
{
    return slice_from(slice_upto(buffer_slice(&batch->text), batch->items[at].end),
                      at == 0 ? 0 : batch->items[at - 1].end);
}

static void parse_batch(struct batch *batch)
{
    struct error error;
    for (size_t at = 0; at < batch->count; at++) {
        struct item *item = &batch->items[at];
        struct slice rest = text_of(batch, at);
        enum status status = export_parse(rest, item->place, false, &item->entry, &error);
        struct slice leaf;
        slice_cut(&rest, '\n', &leaf);
        item->leaf_hash = audit_leaf_hash(leaf);
        if (status != STATUS_OK) {
            audit_entry_release(&item->entry);
            batch->count = at;
            batch->status = status;
            batch->error = error;
        }
    }
}

static enum status explain_gaps(const struct verifier *verifier, const struct audit_entry *entry,
                                enum replay_class *lack, struct error *error)
{
    const char *name = NULL;
    json_t *hash = NULL;
    json_object_foreach (audit_entry_is_whole(entry) ? NULL
                                                     : json_object_get(entry->record, "payloads"),
                         name, hash) {
        if (json_object_get(entry->contents, name) != NULL) {
            continue;
        }
        if (erasures_cover(&verifier->prescan.erasures, audit_entry_index(entry), name)) {
            *lack = REPLAY_ERASED;
        } else if (audit_range_withholds(&verifier->prescan.range, entry)) {
            *lack = *lack == REPLAY_ERASED ? REPLAY_ERASED : REPLAY_WITHHELD;
        } else {
            return fail(error, STATUS_INVALID, "its payload \"%s\" is missing", name);
        }
    }
    return STATUS_OK;
}

static bool has_root(const struct audit_tree *tree, const struct audit_checkpoint *checkpoint)
{
    struct hash root = audit_tree_root(tree);
    return hash_equal(&root, &checkpoint->root);
}

/* `blamed` moves to the record before if that is the one which was changed. */
static enum status take_record(struct verifier *verifier, struct item *item, struct slice text,
                               int64_t *blamed, struct error *error)
{
    struct audit_tree *tree = &verifier->tree;
    if (tree->size > 0 && !slice_is(json_get_slice(item->entry.record, "follows"),
                                    hash_format(&tree->last_leaf).text)) {
        *blamed = tree->size - 1;
        return fail(error, STATUS_INVALID,
                    "it was changed, or the hash of it in the next record was");
    }
    if (tree->size % RECORDS_PER_BOOKMARK == 0) {
        struct export_place *bookmark = LIST_PUSH(verifier->bookmarks, verifier->bookmark_count);
        if (bookmark == NULL) {
            return fail_memory(error);
        }
        *bookmark = item->place;
    }
    audit_tree_append_hash(tree, item->leaf_hash, NULL);
    if (tree->size == verifier->older.size && !has_root(tree, &verifier->older)) {
        return fail(error, STATUS_INVALID,
                    "the log does not extend the older checkpoint: it was rewritten at or before "
                    "this record");
    }
    enum replay_class lack = REPLAY_AGREED;
    TRY(explain_gaps(verifier, &item->entry, &lack, error));
    TRY(replay_take(verifier->replay, &item->entry, lack, text.length, error));
    verifier->report->records++;
    return STATUS_OK;
}

static enum status take_batch(struct verifier *verifier, struct batch *batch, struct error *error)
{
    int64_t blamed = 0;
    enum status status = STATUS_OK;
    for (size_t at = 0; at <= batch->count && status == STATUS_OK; at++) {
        blamed = verifier->tree.size;
        if (at < batch->count) {
            status = take_record(verifier, &batch->items[at], text_of(batch, at), &blamed, error);
        } else if (batch->status != STATUS_OK) {
            status = batch->status;
            *error = batch->error;
        }
    }
    if (status != STATUS_OK) {
        return fail_within(error, status, "record %" PRId64 " (records.jsonl:%" PRId64 ")", blamed,
                           blamed + 1);
    }
    if (verifier->options->show_progress != NULL) {
        verifier->options->show_progress(verifier->tree.size, verifier->checkpoint.size);
    }
    return STATUS_OK;
}

/* False once any batch has failed. */
static bool replay_in_turn(struct verifier *verifier, struct batch *batch)
{
    HOLD_LOCK(&verifier->replaying);
    while (verifier->turn != batch->ticket) {
        pthread_cond_wait(&verifier->turn_ended, &verifier->replaying);
    }
    if (verifier->status == STATUS_OK) {
        verifier->status = take_batch(verifier, batch, &verifier->error);
    }
    verifier->turn++;
    pthread_cond_broadcast(&verifier->turn_ended);
    return verifier->status == STATUS_OK;
}

static void *work(void *verifier)
{
    struct batch batch = {.text = make_text()};
    for (bool goes_on = true; goes_on && read_batch(verifier, &batch);) {
        parse_batch(&batch);
        goes_on = replay_in_turn(verifier, &batch);
        for (size_t at = 0; at < batch.count; at++) {
            audit_entry_release(&batch.items[at].entry);
        }
    }
    buffer_release(&batch.text);
    return NULL;
}

/* A thread that cannot be started leaves its share to the others. */
static enum status check_records(struct verifier *verifier, struct error *error)
{
    pthread_t helpers[MOST_THREADS - 1];
    size_t count = 0;
    while (count < COUNT_OF(helpers) && (long)count + 1 < sysconf(_SC_NPROCESSORS_ONLN) &&
           thread_start(&helpers[count], "verify", work, verifier, error) == STATUS_OK) {
        count++;
    }
    work(verifier);
    for (size_t at = 0; at < count; at++) {
        pthread_join(helpers[at], NULL);
    }
    *error = verifier->error;
    return verifier->status;
}

static enum status open_checkpoints(struct verifier *verifier, const char *folder,
                                    struct error *error)
{
    const struct verify_options *options = verifier->options;
    struct verify_report *report = verifier->report;
    const struct key_chain *keys = &verifier->prescan.keys;
    struct file_path path;
    AUTO_BUFFER struct buffer note = buffer_make(AUDIT_CHECKPOINT_LIMIT);
    TRY(file_path_resolve(&path, folder, "checkpoint", error));
    TRY(file_read(path.text, &note, error));
    if (keys->count == 0) {
        return fail(error, STATUS_INVALID, "record 0 (records.jsonl:1): it does not begin a log");
    }
    if (!key_chain_has(keys, options->key)) {
        return fail(error, STATUS_INVALID,
                    "record 0 (records.jsonl:1): the log is not signed by this key, and never was");
    }
    /* By the newest key, whatever its size: an older one must not vouch for later records. */
    report->signer = *key_chain_at(keys, INT64_MAX);
    report->rotations = keys->count - 1;
    report->range = verifier->prescan.range;
    TRY(audit_checkpoint_open(buffer_slice(&note), &report->signer, &verifier->checkpoint, error));
    slice_copy_into(buffer_slice(&note), report->checkpoint, sizeof report->checkpoint);
    enum status status = options->older.length == 0
                             ? STATUS_OK
                             : key_chain_open(keys, options->older, &verifier->older, error);
    return status == STATUS_OK
               ? STATUS_OK
               : fail_within(
                     error, status,
                     "the log does not extend the older checkpoint, or that is of another log");
}

static enum status check_end(const struct verifier *verifier, struct error *error)
{
    int64_t size = verifier->tree.size;
    if (!has_root(&verifier->tree, &verifier->checkpoint) || size == 0) {
        return fail(error, STATUS_INVALID,
                    "record %" PRId64 " (records.jsonl:%" PRId64
                    "): the records do not lead to the "
                    "signed root; this one was changed, or an earlier one and all that follow it",
                    size - 1, size);
    }
    if (verifier->reader.has_payload) {
        return fail(error, STATUS_INVALID, "payloads.jsonl:%" PRId64 ": it belongs to no record",
                    verifier->reader.payloads.place.number);
    }
    if (verifier->older.size > size) {
        return fail(error, STATUS_INVALID,
                    "record %" PRId64 " is missing: the log does not extend the older checkpoint, "
                    "which signs %" PRId64 " records",
                    size, verifier->older.size);
    }
    return STATUS_OK;
}

enum status verify_export(const char *folder, const struct verify_options *options,
                          struct verify_report *report, struct error *error)
{
    CLEANUP(cleanup_verifier) struct verifier *verifier = calloc(1, sizeof *verifier);
    if (verifier == NULL) {
        return fail_memory(error);
    }
    verifier->options = options;
    verifier->report = report;
    pthread_mutex_init(&verifier->reading, NULL);
    pthread_mutex_init(&verifier->replaying, NULL);
    pthread_cond_init(&verifier->turn_ended, NULL);
    TRY(export_prescan(folder, &verifier->prescan, error));
    TRY(open_checkpoints(verifier, folder, error));
    TRY(export_reader_open(folder, &verifier->reader, error));
    TRY(export_reader_open(folder, &verifier->rereader, error));
    const struct replay_options replay_options = {options->key->name, read_again, verifier,
                                                  options->observer, &report->tally};
    TRY(replay_new(&replay_options, &verifier->replay, error));
    TRY(check_records(verifier, error));
    TRY(check_end(verifier, error));
    report->is_intact = true;
    return STATUS_OK;
}
