/* What an approval is given for. */
#include "approvals/model/action.h"
#include "base/encoding.h"
#include "base/list.h"

#define DIGEST_LABEL "assent action digest v1\n"
#define DIGEST_LABEL_WITH_GIT "assent action digest v2\n"

enum status action_make_salt(struct digest_salt *salt, struct error *error)
{
    unsigned char bytes[AUDIT_SALT_SIZE];
    TRY(random_draw(bytes, sizeof bytes, error));
    hex_encode(slice_make(bytes, sizeof bytes), salt->text);
    return STATUS_OK;
}

/* Diffs are for reading. What is applied is fixed by paths, modes and hashes. */
static enum status bind_changes(const json_t *changes, json_t **entries, struct error *error)
{
    static const char *const fields[] = {"path", "old_mode", "new_mode", "old_hash", "new_hash"};
    TRY(json_yield(entries, json_array(), error));
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (changes, index, change) {
        json_t *entry = json_object();
        TRY(json_push(*entries, entry, error));
        for (size_t at = 0; at < COUNT_OF(fields); at++) {
            json_t *value = json_object_get(change, fields[at]);
            TRY(json_put(entry, fields[at], value == NULL ? json_null() : json_incref(value),
                         error));
        }
    }
    return STATUS_OK;
}

/* A commit's id fixes its author, its message and its files, and `stored` all else that lands. */
static enum status bind_git(const json_t *git, json_t **bound, struct error *error)
{
    static const char *const fields[] = {"repository", "name", "old", "new", "id"};
    TRY(json_yield(bound, json_pack("{sO*}", "stored", json_object_get(git, "stored")), error));
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        json_t *items = json_array();
        TRY(json_put(*bound, ACTION_GIT_PARTS[part], items, error));
        size_t index = 0;
        json_t *item = NULL;
        json_array_foreach (json_object_get(git, ACTION_GIT_PARTS[part]), index, item) {
            json_t *entry = json_object();
            TRY(json_push(items, entry, error));
            for (size_t at = 0; at < COUNT_OF(fields); at++) {
                json_t *value = json_object_get(item, fields[at]);
                TRY(value == NULL ? STATUS_OK
                                  : json_put(entry, fields[at], json_incref(value), error));
            }
        }
    }
    return STATUS_OK;
}

enum status action_digest(const struct digest_input *input, struct hash_text *digest,
                          struct error *error)
{
    unsigned char salt[AUDIT_SALT_SIZE];
    if (!hex_decode(slice_of(input->salt), salt, sizeof salt)) {
        return fail(error, STATUS_CORRUPT, "the digest's salt is malformed");
    }
    AUTO_JSON json_t *changes = NULL;
    TRY(input->changes == NULL ? STATUS_OK : bind_changes(input->changes, &changes, error));
    AUTO_JSON json_t *git = NULL;
    TRY(input->git == NULL ? STATUS_OK : bind_git(input->git, &git, error));
    if (input->args == NULL || input->context == NULL) {
        return fail(error, STATUS_CORRUPT, "it has no content for its digest to bind");
    }
    AUTO_JSON json_t *bound =
        json_pack("{ss ss sO sO* sO ss sO* ss ss}", "action", input->id, "agent", input->agent,
                  "args", input->args, "changes", changes, "context", input->context, "gate",
                  ACTION_GATE_NAMES[changes == NULL ? GATE_RUN : GATE_CHANGES], "git", git,
                  "origin", input->origin, "tool", input->tool);
    if (bound == NULL) {
        return fail_memory(error);
    }
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    buffer_append_text(&text, git == NULL ? DIGEST_LABEL : DIGEST_LABEL_WITH_GIT);
    buffer_append(&text, slice_make(salt, sizeof salt));
    json_append_canonical(&text, bound);
    TRY(buffer_check(&text, error));
    struct hash hash = hash_of(buffer_slice(&text));
    *digest = hash_format(&hash);
    return STATUS_OK;
}
