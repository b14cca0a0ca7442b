#include "tests/fuzz/log_script.h"

#include "approvals/audit/keys.h"
#include "approvals/model/action.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/fuzz.h"

#define ORIGIN "example.org/fuzz"
#define MOST_RECORDS 64
#define TREE_LEVELS 7

struct signer {
    struct signed_log *log;
    size_t key_number;
    int64_t policy_record;
    int64_t people_record;
    json_t *chains; /* by action, subject or else type: {index, digest?, submitted?} */
    json_t *receipt;
    struct hash subtrees[TREE_LEVELS][MOST_RECORDS];
};

static void signer_release(struct signer *signer)
{
    json_decref(signer->chains);
    json_decref(signer->receipt);
}

void signed_log_release(struct signed_log *log)
{
    buffer_release(&log->records);
    buffer_release(&log->payloads);
    buffer_release(&log->checkpoint);
    buffer_release(&log->receipt);
}

static bool has_text(const json_t *record, const char *field, const char *text)
{
    return slice_is(json_get_slice(record, field), text);
}

static void put(json_t *object, const char *key, json_t *value)
{
    insist(json_object_set_new(object, key, value) == 0);
}

/* Takes over `value`. */
static void fill(json_t *record, const char *field, json_t *value)
{
    if (value != NULL && has_text(record, field, "auto")) {
        put(record, field, value);
    } else {
        json_decref(value);
    }
}

static struct audit_key key_of(size_t number)
{
    struct error error;
    struct audit_key key;
    insist_ok(audit_key_make(ORIGIN, &fixture_key(number)->public_key, &key, &error));
    return key;
}

static void fill_key(struct signer *signer, json_t *record)
{
    struct error error;
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    if (has_text(record, "type", RECORD_KEY_ROTATED) && signer->log->tree.size > 0) {
        const struct signing_key *old_key = fixture_key(signer->key_number);
        json_t *fields = NULL;
        signer->key_number = (signer->key_number + 1) % FIXTURE_KEY_COUNT;
        insist_ok(keys_sign_rotation(ORIGIN, old_key, fixture_key(signer->key_number),
                                     &signer->log->tree, &fields, &error));
        insist(json_object_update_new(record, fields) == 0);
    } else {
        audit_key_append(&text, &signer->log->key);
        put(record, "key", json_string(buffer_text(&text)));
    }
}

static json_t *chain_of(struct signer *signer, const json_t *record)
{
    bool is_of_action = slice_starts_with(json_get_slice(record, "type"), "action.");
    const char *name = json_get_text(record, is_of_action ? "action" : "subject");
    name = name != NULL ? name : json_get_slice(record, "type").data;
    if (json_object_get(signer->chains, name) == NULL) {
        put(signer->chains, name, json_object());
    }
    return json_object_get(signer->chains, name);
}

/* For a record at which an action comes to a gate. */
static void note_digest(json_t *chain, const json_t *record)
{
    const json_t *submitted = json_object_get(chain, "submitted");
    const json_t *request = json_object_get(json_object_get(submitted, "payloads"), "request");
    const json_t *changes = json_object_get(json_object_get(record, "payloads"), "changes");
    const struct digest_input input = {
        .origin = ORIGIN,
        .id = json_get_slice(record, "action").data,
        .agent = json_get_slice(submitted, "agent").data,
        .tool = json_get_slice(submitted, "tool").data,
        .args = json_object_get(request, "args"),
        .context = json_object_get(request, "context"),
        .changes = json_object_get(changes, "entries"),
        .salt = json_get_text(changes != NULL ? changes : request, "salt"),
    };
    struct hash_text digest;
    struct error ignored;
    if (action_digest(&input, &digest, &ignored) == STATUS_OK) {
        put(chain, "digest", json_string(digest.text));
    }
}

static void fill_record(struct signer *signer, json_t *record)
{
    const struct audit_tree *tree = &signer->log->tree;
    json_t *chain = chain_of(signer, record);
    if (has_text(record, "type", RECORD_SUBMITTED)) {
        put(chain, "submitted", json_copy(record));
    }
    if (has_text(record, "type", RECORD_SUBMITTED) || has_text(record, "type", RECORD_STAGED)) {
        note_digest(chain, record);
    }
    const json_t *policy = json_object_get(json_object_get(record, "payloads"), "policy");
    struct hash policy_hash = hash_of(json_get_slice(policy, "text"));
    fill(record, "hash", json_string(hash_format(&policy_hash).text));
    fill(record, "digest", json_incref(json_object_get(chain, "digest")));
    fill(record, "previous", json_incref(json_object_get(chain, "index")));
    fill(record, "policy", json_integer(signer->policy_record));
    fill(record, "people", json_integer(signer->people_record));
    if (has_text(record, "key", "auto")) {
        fill_key(signer, record);
    }
    put(record, "v", json_integer(AUDIT_RECORD_VERSION));
    put(record, "index", json_integer(tree->size));
    if (tree->size > 0) {
        put(record, "follows", json_string(hash_format(&tree->last_leaf).text));
    }
    put(chain, "index", json_integer(tree->size));
    if (has_text(record, "type", RECORD_POLICY_LOADED)) {
        signer->policy_record = tree->size;
    } else if (has_text(record, "type", RECORD_AGENT_SET) ||
               has_text(record, "type", RECORD_USER_SET)) {
        signer->people_record = tree->size;
    }
}

static void push(json_t *object, const char *key, json_t *value)
{
    insist(json_array_append_new(json_object_get(object, key), value) == 0);
}

static bool is_in_receipt(const struct signer *signer, const json_t *record)
{
    return slice_starts_with(json_get_slice(record, "type"), "action.") &&
           json_equal(json_object_get(record, "action"),
                      json_object_get(signer->receipt, "action"));
}

/* Puts hashes in place of the contents. A content of null is left out, as if it were erased. */
static void write_payloads(struct signer *signer, json_t *record)
{
    struct error error;
    AUTO_JSON json_t *contents = json_incref(json_object_get(record, "payloads"));
    AUTO_STRINGS struct string_list names = {0};
    const char *name = NULL;
    json_t *content = NULL;
    json_object_foreach (contents, name, content) {
        insist_ok(string_list_add(&names, slice_of(name), &error));
    }
    string_list_sort(&names);
    if (names.count > 0) {
        put(record, "payloads", json_object());
    }
    for (size_t at = 0; at < names.count; at++) {
        AUTO_BUFFER struct buffer data = buffer_make(FUZZ_OUTPUT_LIMIT);
        content = json_object_get(contents, names.items[at]);
        json_append(&data, content);
        const struct audit_payload payload = {
            .record = signer->log->tree.size, .name = names.items[at], .data = buffer_slice(&data)};
        struct hash hash = audit_payload_hash(&payload);
        put(json_object_get(record, "payloads"), payload.name,
            json_string(hash_format(&hash).text));
        if (json_is_null(content)) {
            continue;
        }
        AUTO_JSON json_t *line = audit_payload_to_json(&payload);
        json_append_canonical(&signer->log->payloads, line);
        buffer_append_byte(&signer->log->payloads, '\n');
        if (is_in_receipt(signer, record)) {
            push(signer->receipt, "payloads", TAKE(line));
        }
    }
}

static void write_record(struct signer *signer, json_t *record)
{
    struct signed_log *log = signer->log;
    if (has_text(record, "type", RECORD_SUBMITTED)) {
        put(signer->receipt, "action", json_string(json_get_slice(record, "action").data));
        put(signer->receipt, "records", json_array());
        put(signer->receipt, "payloads", json_array());
    }
    write_payloads(signer, record);

    int64_t index = log->tree.size;
    size_t start = log->records.length;
    struct audit_path completed = {0};
    json_append_canonical(&log->records, record);
    struct slice leaf = slice_from(buffer_slice(&log->records), start);
    audit_tree_append(&log->tree, leaf, &completed);
    for (size_t level = 0; level < completed.count; level++) {
        signer->subtrees[level][index >> level] = completed.hashes[level];
    }
    if (is_in_receipt(signer, record)) {
        push(signer->receipt, "records",
             json_pack("{sI so s[]}", "index", (json_int_t)index, "leaf", json_from_bytes(leaf),
                       "proof"));
    } else if (index == 0 || has_text(record, "type", RECORD_KEY_ROTATED)) {
        push(signer->receipt, "keys", json_from_bytes(leaf));
    }
    buffer_append_byte(&log->records, '\n');
}

static enum status read_subtree(void *source, unsigned level, int64_t position, struct hash *hash,
                                struct error *error)
{
    (void)error;
    *hash = ((const struct signer *)source)->subtrees[level][position];
    return STATUS_OK;
}

static void write_receipt(struct signer *signer)
{
    struct error error;
    struct signed_log *log = signer->log;
    const struct audit_subtrees subtrees = {read_subtree, signer};
    size_t place = 0;
    json_t *proven = NULL;
    json_array_foreach (json_object_get(signer->receipt, "records"), place, proven) {
        struct audit_path proof = {0};
        insist_ok(audit_prove_inclusion(&subtrees, json_get_integer(proven, "index"),
                                        log->tree.size, &proof, &error));
        for (size_t at = 0; at < proof.count; at++) {
            push(proven, "proof", json_from_base64_of(hash_slice(&proof.hashes[at])));
        }
    }
    if (place > 0) {
        put(signer->receipt, "checkpoint", json_string(buffer_text(&log->checkpoint)));
        json_append(&log->receipt, signer->receipt);
    }
}

bool log_script_sign(struct slice script, struct signed_log *log)
{
    struct error error;
    log->key = key_of(0);
    log->records = buffer_make(FUZZ_OUTPUT_LIMIT);
    log->payloads = buffer_make(FUZZ_OUTPUT_LIMIT);
    log->checkpoint = buffer_make(KIB);
    log->receipt = buffer_make(FUZZ_OUTPUT_LIMIT);
    CLEANUP(signer_release)
    struct signer signer = {
        .log = log,
        .chains = json_object(),
        .receipt = json_pack("{si s[]}", "v", 1, "keys"),
    };
    while (script.length > 0 && log->tree.size < MOST_RECORDS) {
        AUTO_JSON json_t *record = NULL;
        if (json_parse_stored(fuzz_next_line(&script), &record, &error) != STATUS_OK ||
            !json_is_object(record)) {
            return false;
        }
        fill_record(&signer, record);
        write_record(&signer, record);
    }
    struct audit_key key = key_of(signer.key_number);
    insist_ok(audit_checkpoint_sign(&log->tree, &key, fixture_key(signer.key_number),
                                    &log->checkpoint, &error));
    write_receipt(&signer);
    return true;
}
