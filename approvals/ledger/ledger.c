#include "approvals/ledger/ledger.h"

#include <pthread.h>

#include "approvals/audit/keys.h"
#include "approvals/ledger/cluster_notify.h"
#include "approvals/ledger/rebuild.h"
#include "approvals/ledger/setbacks.h"
#include "approvals/store/location.h"
#include "approvals/store/log.h"
#include "approvals/store/marks.h"
#include "base/clock.h"
#include "base/thread.h"

#define IDLE_READERS_KEPT 8

struct ledger {
    char *database;
    char *key_path;
    const char *passphrase;
    char *origin;
    struct id node;
    bool is_shared;
    bool has_moved;
    ledger_describer *describe;
    const void *describer;
    const struct outbox_routes *routes;
    const struct queue_observer *const *observers;
    int64_t lease_ms;

    /* The writing thread's. */
    struct store *writing;
    struct signing_key secret;
    struct audit_key key;
    struct audit_tree committed_tree;
    struct store_head committed_head;
    struct audit_tree growing_tree;
    json_t *dedupe_hashes;

    pthread_mutex_t lock; /* guards the rest */
    struct snapshot *snapshot;
    bool holds_head; /* and so no other process can have changed that snapshot */
    struct store *idle_readers[IDLE_READERS_KEPT];
    size_t idle_reader_count;
};

static struct snapshot *hold_newest_snapshot(struct ledger *ledger)
{
    pthread_mutex_lock(&ledger->lock);
    struct snapshot *held = ledger->snapshot == NULL ? NULL : snapshot_hold(ledger->snapshot);
    pthread_mutex_unlock(&ledger->lock);
    return held;
}

/* Ed25519 gives one signature for a message. This one is no checkpoint's, and is never shown. */
enum status ledger_authenticate(struct ledger *ledger, const struct buffer *message,
                                struct hash *code, struct error *error)
{
    struct signature secret;
    TRY(signature_make(&ledger->secret, slice_of("assent.node-secret.v1"), &secret, error));
    enum status status = hmac_of(slice_make(secret.bytes, SIGNATURE_SIZE), message, code, error);
    explicit_bzero(&secret, sizeof secret);
    return status;
}

struct snapshot *ledger_hold_certain_snapshot(struct ledger *ledger)
{
    HOLD_LOCK(&ledger->lock);
    return ledger->holds_head ? snapshot_hold(ledger->snapshot) : NULL;
}

static void note_head(struct ledger *ledger, bool is_held)
{
    HOLD_LOCK(&ledger->lock);
    ledger->holds_head = is_held;
}

/* Only what is committed may be published: a generation that rolls back is used again. */
static void publish_snapshot(struct ledger *ledger, struct snapshot *snapshot)
{
    AUTO_SNAPSHOT struct snapshot *replaced = NULL;
    pthread_mutex_lock(&ledger->lock);
    if (ledger->snapshot == NULL || ledger->snapshot->generation < snapshot->generation) {
        replaced = ledger->snapshot;
        ledger->snapshot = snapshot_hold(snapshot);
    }
    pthread_mutex_unlock(&ledger->lock);
}

static enum status begin(struct transaction *transaction, enum store_access access,
                         struct error *error)
{
    TRY(store_begin(transaction->store, access, error));
    TRY(store_head_read(transaction->store, &transaction->head, error));
    TRY(store_now(transaction->store, &transaction->now_ms, error));

    AUTO_SNAPSHOT struct snapshot *known = hold_newest_snapshot(transaction->ledger);
    if (known != NULL && known->generation == transaction->head.generation) {
        transaction->snapshot = TAKE(known);
        return STATUS_OK;
    }
    TRY(rebuild_snapshot(transaction->store, &transaction->head, known, &transaction->snapshot,
                         error));
    publish_snapshot(transaction->ledger, transaction->snapshot);
    return STATUS_OK;
}

enum status transaction_begin_reading(struct ledger *ledger, struct transaction *transaction,
                                      struct error *error)
{
    transaction->ledger = ledger;
    pthread_mutex_lock(&ledger->lock);
    if (ledger->idle_reader_count > 0) {
        transaction->store = ledger->idle_readers[--ledger->idle_reader_count];
    }
    pthread_mutex_unlock(&ledger->lock);
    if (transaction->store == NULL) {
        TRY(store_open(ledger->database, STORE_READ, &transaction->store, error));
    }
    return begin(transaction, STORE_READ, error);
}

/* Another process may have rotated it. */
static enum status follow_key(struct transaction *transaction, struct error *error)
{
    struct ledger *ledger = transaction->ledger;
    const struct key_file file = {ledger->key_path, ledger->passphrase};
    bool has_log = transaction->head.size > 0;
    struct audit_key logged;
    TRY(has_log ? keyring_logged_key(transaction->store, false, &logged, error) : STATUS_OK);
    if (ledger->secret.secret != NULL &&
        (!has_log ||
         memcmp(&logged.public_key, &ledger->key.public_key, sizeof logged.public_key) == 0)) {
        return STATUS_OK;
    }
    signing_key_release(&ledger->secret);
    TRY(keyring_load(&file, has_log ? &logged : NULL, &ledger->secret, error));
    return audit_key_make(ledger->origin, &ledger->secret.public_key, &ledger->key, error);
}

enum status transaction_begin_writing(struct ledger *ledger, struct transaction *transaction,
                                      struct error *error)
{
    transaction->ledger = ledger;
    transaction->store = ledger->writing;
    TRY(begin(transaction, STORE_WRITE, error));
    note_head(ledger, true);
    if (transaction->head.size != ledger->committed_tree.size ||
        strcmp(transaction->head.checkpoint, ledger->committed_head.checkpoint) != 0) {
        /* Another process has written, this one has only just started, or the log was replaced. */
        TRY(follow_key(transaction, error));
        TRY(rebuild_tree(ledger->writing, &transaction->head, &ledger->key, &ledger->committed_tree,
                         error));
        ledger->committed_head = transaction->head;
    }
    ledger->growing_tree = ledger->committed_tree;
    transaction->tree = &ledger->growing_tree;
    if (ledger->dedupe_hashes == NULL) {
        TRY(json_yield(&ledger->dedupe_hashes, json_object(), error));
    }
    transaction->dedupe_hashes = ledger->dedupe_hashes;
    transaction->writes_before = store_write_count(transaction->store);
    return store_mark_read(transaction->store, MARK_CLOCK, &transaction->marked_ms, error);
}

static void keep_or_close_reader(struct ledger *ledger, struct store *reader)
{
    CLEANUP(cleanup_store) struct store *surplus = reader;
    pthread_mutex_lock(&ledger->lock);
    if (ledger->idle_reader_count < IDLE_READERS_KEPT) {
        ledger->idle_readers[ledger->idle_reader_count++] = TAKE(surplus);
    }
    pthread_mutex_unlock(&ledger->lock);
}

void transaction_end(struct transaction *transaction)
{
    if (transaction->store != NULL) {
        if (transaction->store == transaction->ledger->writing) {
            note_head(transaction->ledger, false);
        }
        store_rollback(transaction->store);
        if (transaction->store != transaction->ledger->writing) {
            keep_or_close_reader(transaction->ledger, transaction->store);
        }
    }
    cleanup_snapshot(&transaction->snapshot);
    string_list_release(&transaction->moved_actions);
    string_list_release(&transaction->spent_sets);
    string_list_release(&transaction->woken_plans);
    string_list_release(&transaction->started_drafts);
    *transaction = (struct transaction){0};
}

int64_t transaction_lease_end_ms(const struct transaction *transaction)
{
    return transaction->now_ms + ledger_lease_ms(transaction->ledger);
}

enum status transaction_sign(const struct transaction *transaction, struct buffer *note,
                             struct error *error)
{
    const struct ledger *ledger = transaction->ledger;
    return audit_checkpoint_sign(transaction->tree, &ledger->key, &ledger->secret, note, error);
}

enum status transaction_force_write(struct transaction *transaction, struct error *error)
{
    /* SQLite skips an update that changes nothing. The commit puts the checkpoint back. */
    transaction->head.checkpoint[0] = '\0';
    transaction->head_changed = true;
    return store_head_write(transaction->store, &transaction->head, error);
}

enum status transaction_commit(struct transaction *transaction, struct error *error)
{
    struct store_head *head = &transaction->head;
    if (transaction->head_changed) {
        TRY(ledger_check_home(transaction->ledger, error));
        AUTO_BUFFER struct buffer note = buffer_make(sizeof head->checkpoint - 1);
        TRY(transaction_sign(transaction, &note, error));
        slice_copy_into(buffer_slice(&note), head->checkpoint, sizeof head->checkpoint);
        TRY(store_head_write(transaction->store, head, error));
    }
    if (store_write_count(transaction->store) != transaction->writes_before) {
        TRY(setbacks_mark_time(transaction, error));
    }
    TRY(cluster_notify_send(transaction, &transaction->ledger->node, error));
    note_head(transaction->ledger, false);
    TRY(store_commit(transaction->store, error));
    transaction->ledger->committed_tree = *transaction->tree;
    transaction->ledger->committed_head = *head;
    publish_snapshot(transaction->ledger, transaction->snapshot);
    return STATUS_OK;
}

enum status ledger_write(struct ledger *ledger, writer_step *apply, void *context,
                         struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_writing(ledger, &transaction, error));
    TRY(setbacks_notice(&transaction, error));
    TRY(apply(&transaction, context, error));
    return transaction_commit(&transaction, error);
}

enum status transaction_change_snapshot(struct transaction *transaction, struct error *error)
{
    transaction->head.generation++;
    transaction->head_changed = true;
    transaction->schedule_changed = true;
    struct snapshot *changed = NULL;
    TRY(rebuild_snapshot(transaction->store, &transaction->head, transaction->snapshot, &changed,
                         error));
    snapshot_drop(transaction->snapshot);
    transaction->snapshot = changed;
    return STATUS_OK;
}

static enum status store_payloads(struct transaction *transaction, struct audit_entry *entry,
                                  struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    const char *name = NULL;
    json_t *content = NULL;
    json_object_foreach (entry->contents, name, content) {
        TRY(string_list_add(&names, slice_of(name), error));
    }
    if (names.count > AUDIT_MOST_PAYLOADS) {
        return fail(error, STATUS_SYSTEM, "a record has too many payloads");
    }
    string_list_sort(&names);

    AUTO_JSON json_t *hashes = json_object();
    AUTO_BUFFER struct buffer data = buffer_make(AUDIT_PAYLOAD_LIMIT);
    for (size_t at = 0; at < names.count; at++) {
        buffer_reset(&data);
        json_append(&data, json_object_get(entry->contents, names.items[at]));
        TRY(buffer_check(&data, error));
        struct audit_payload payload = {
            .record = transaction->head.size, .name = names.items[at], .data = buffer_slice(&data)};
        TRY(random_draw(payload.salt, sizeof payload.salt, error));
        struct hash hash = audit_payload_hash(&payload);
        TRY(json_put(hashes, payload.name, json_string(hash_format(&hash).text), error));
        TRY(store_payload_add(transaction->store, at, &payload, error));
    }
    return names.count == 0 ? STATUS_OK : json_put(entry->record, "payloads", TAKE(hashes), error);
}

static enum status append(struct transaction *transaction, const char *type, const char *actor,
                          struct audit_entry *entry, struct error *error)
{
    json_t *record = entry->record;
    int64_t index = transaction->head.size;
    TRY(json_put(record, "v", json_integer(AUDIT_RECORD_VERSION), error));
    TRY(json_put(record, "index", json_integer(index), error));
    TRY(json_put(record, "time", json_string(clock_format(transaction->now_ms).text), error));
    TRY(json_put(record, "type", json_string(type), error));
    TRY(json_put(record, "actor", json_string(actor), error));
    if (index > 0) {
        struct hash_text follows = hash_format(&transaction->tree->last_leaf);
        TRY(json_put(record, "follows", json_string(follows.text), error));
    }
    TRY(store_payloads(transaction, entry, error));

    AUTO_BUFFER struct buffer leaf = buffer_make(AUDIT_RECORD_LIMIT);
    json_append_canonical(&leaf, record);
    TRY(buffer_check(&leaf, error));
    struct audit_path completed;
    audit_tree_append(transaction->tree, buffer_slice(&leaf), &completed);
    transaction->head_changed = true;
    return store_record_add(transaction->store, transaction->head.size++, buffer_slice(&leaf),
                            completed.hashes, completed.count, error);
}

enum status transaction_append(struct transaction *transaction, const char *type, const char *actor,
                               struct audit_entry *entry, struct error *error)
{
    if (entry->record == NULL || entry->contents == NULL) {
        return fail_memory(error);
    }
    enum status status = append(transaction, type, actor, entry, error);
    /* Half a record must never be committed, and only a fault rolls a transaction back. */
    if (status != STATUS_OK && !status_is_fault(status)) {
        return fail_within(error, STATUS_SYSTEM, "cannot write a %s record", type);
    }
    return status;
}

static enum status begin_log(struct transaction *transaction, struct error *error)
{
    AUTO_BUFFER struct buffer key = buffer_make(KIB);
    audit_key_append(&key, &transaction->ledger->key);
    TRY(buffer_check(&key, error));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss}", "origin", transaction->ledger->origin, "key", key.data),
        json_object(),
    };
    TRY(transaction_append(transaction, RECORD_LOG_CREATED, ACTOR_OPERATOR, &entry, error));
    return transaction_commit(transaction, error);
}

static enum status check_or_begin_log(struct ledger *ledger, const char *new_origin,
                                      struct error *error)
{
    TRY(rebuild_origin(ledger->writing, &ledger->origin, error));
    if (ledger->origin == NULL && new_origin == NULL) {
        return fail(error, STATUS_NOT_FOUND, "%s holds no log; run: assent init",
                    store_location_name(ledger->database).text);
    }
    if (ledger->origin == NULL && (ledger->origin = strdup(new_origin)) == NULL) {
        return fail_memory(error);
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_writing(ledger, &transaction, error));
    int64_t moved_ms = 0;
    TRY(store_mark_read(transaction.store, MARK_MOVED, &moved_ms, error));
    ledger->has_moved = moved_ms != 0;
    return transaction.head.size == 0 ? begin_log(&transaction, error) : STATUS_OK;
}

enum status ledger_open(const struct ledger_options *options,
                        const struct queue_observer *const *observers, struct ledger **ledger,
                        struct error *error)
{
    AUTO_LEDGER struct ledger *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return fail_memory(error);
    }
    pthread_mutex_init(&opened->lock, NULL);
    opened->describe = options->describe;
    opened->describer = options->describer;
    opened->routes = options->routes;
    opened->observers = observers;
    opened->lease_ms = options->lease_ms;
    opened->committed_tree.size = -1;
    opened->database = strdup(options->database);
    opened->key_path = strdup(options->key_path);
    opened->passphrase = options->key_passphrase;
    if (opened->database == NULL || opened->key_path == NULL) {
        return fail_memory(error);
    }
    TRY(store_open(options->database, options->new_origin == NULL ? STORE_WRITE : STORE_CREATE,
                   &opened->writing, error));
    opened->is_shared = store_is_shared(opened->writing);
    TRY(id_generate(ID_NODE, &opened->node, error));
    TRY(check_or_begin_log(opened, options->new_origin, error));
    *ledger = TAKE(opened);
    return STATUS_OK;
}

void ledger_close(struct ledger *ledger)
{
    for (size_t at = 0; at < ledger->idle_reader_count; at++) {
        store_close(ledger->idle_readers[at]);
    }
    cleanup_store(&ledger->writing);
    cleanup_snapshot(&ledger->snapshot);
    signing_key_release(&ledger->secret);
    pthread_mutex_destroy(&ledger->lock);
    json_decref(ledger->dedupe_hashes);
    free(ledger->database);
    free(ledger->key_path);
    free(ledger->origin);
    free(ledger);
}

const char *ledger_origin(const struct ledger *ledger)
{
    return ledger->origin;
}

const struct id *ledger_node(const struct ledger *ledger)
{
    return &ledger->node;
}

bool ledger_is_shared(const struct ledger *ledger)
{
    return ledger->is_shared;
}

enum status ledger_check_home(const struct ledger *ledger, struct error *error)
{
    return ledger->has_moved
               ? fail(error, STATUS_INVALID,
                      "this log has moved to PostgreSQL; name that as `database` in assent.yaml")
               : STATUS_OK;
}

enum status ledger_rotate_key(struct ledger *ledger, struct error *error)
{
    const struct key_file file = {ledger->key_path, ledger->passphrase};
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_SIGNING_KEY struct signing_key next = {0};
    AUTO_ENTRY struct audit_entry entry = {.contents = json_object()};
    TRY(transaction_begin_writing(ledger, &transaction, error));
    TRY(keyring_prepare_next(&file, &next, error));
    TRY(keys_sign_rotation(ledger->origin, &ledger->secret, &next, transaction.tree, &entry.record,
                           error));
    TRY(store_rotation_add(transaction.store, transaction.head.size, error));
    TRY(transaction_append(&transaction, RECORD_KEY_ROTATED, ACTOR_OPERATOR, &entry, error));
    const struct signing_key old = ledger->secret;
    ledger->secret = next;
    next = old;
    ledger->key.public_key = ledger->secret.public_key;
    TRY(transaction_commit(&transaction, error));
    signing_key_release(&next);
    return keyring_load(&file, &ledger->key, &next, error);
}

int64_t ledger_lease_ms(const struct ledger *ledger)
{
    return ledger->lease_ms;
}

const struct outbox_routes *ledger_routes(const struct ledger *ledger)
{
    return ledger->routes;
}

const struct queue_observer *const *ledger_observers(const struct ledger *ledger)
{
    return ledger->observers;
}

enum status ledger_describe(const struct ledger *ledger, const struct policy_action *action,
                            struct run_context *context, struct error *error)
{
    if (ledger->describe == NULL) {
        return fail(error, STATUS_UNAVAILABLE, "only a serving gateway knows where actions run");
    }
    return ledger->describe(ledger->describer, action, context, error);
}
