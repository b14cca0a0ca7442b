#include "gateway/render/moves.h"

#include "approvals/model/action.h"
#include "base/text.h"

#define KEY_LIMIT (8 * KIB)

struct side {
    const char *kind;
    const char *mode;
    const char *hash;
    const char *bytes;
};

static const struct side GONE = {"deleted", "old_mode", "old_hash", "old_bytes"};
static const struct side ARRIVED = {"added", "new_mode", "new_hash", "new_bytes"};

/* What both ends of a move share. False for a link, which means something else in another folder.
 */
static bool find_key(const json_t *change, const struct side *side, bool by_name,
                     struct buffer *key)
{
    const char *mode = json_get_text(change, side->mode);
    const char *hash = json_get_text(change, side->hash);
    if (!slice_is(json_get_slice(change, "kind"), side->kind) || hash == NULL ||
        !slice_starts_with(slice_of(mode), "10") || json_object_get(change, "renamed_to") != NULL ||
        json_object_get(change, "renamed_from") != NULL ||
        (!by_name && json_get_integer(change, side->bytes) == 0)) {
        return false;
    }
    const char *path = json_get_slice(change, "path").data;
    const char *slash = strrchr(path, '/');
    const char *name = slash == NULL ? path : slash + 1;
    buffer_reset(key);
    buffer_printf(key, "%s %s %s", mode, hash, by_name ? name : "");
    return key->fault == STATUS_OK;
}

static enum status mark(json_t *changes, size_t at, const char *key, size_t other,
                        struct error *error)
{
    json_t *copy = json_copy(json_array_get(changes, at));
    if (json_array_set_new(changes, at, copy) != 0) {
        return fail_memory(error);
    }
    return json_put(copy, key, json_incref(json_object_get(json_array_get(changes, other), "path")),
                    error);
}

/* Among equal files, the first that has gone is paired with the first that has arrived. */
static enum status pair_up(json_t *changes, bool by_name, struct error *error)
{
    AUTO_BUFFER struct buffer key = buffer_make(KEY_LIMIT);
    AUTO_JSON json_t *gone = NULL; /* by key, their places, with the first one last */
    TRY(json_yield(&gone, json_object(), error));
    for (size_t at = json_array_size(changes); at-- > 0;) {
        if (!find_key(json_array_get(changes, at), &GONE, by_name, &key)) {
            continue;
        }
        if (json_object_get(gone, key.data) == NULL) {
            TRY(json_put(gone, key.data, json_array(), error));
        }
        TRY(json_push(json_object_get(gone, key.data), json_integer((json_int_t)at), error));
    }
    for (size_t at = 0; json_object_size(gone) > 0 && at < json_array_size(changes); at++) {
        json_t *places = find_key(json_array_get(changes, at), &ARRIVED, by_name, &key)
                             ? json_object_get(gone, key.data)
                             : NULL;
        size_t count = json_array_size(places);
        if (count > 0) {
            size_t from = (size_t)json_integer_value(json_array_get(places, count - 1));
            json_array_remove(places, count - 1);
            TRY(mark(changes, from, "renamed_to", at, error));
            TRY(mark(changes, at, "renamed_from", from, error));
            TRY(json_put(json_array_get(changes, at), "similarity", json_integer(100), error));
        }
    }
    return STATUS_OK;
}

/* Gives `holder` a list of its own under `key`, or NULL if there is nothing in it. */
static enum status own_list(json_t *holder, const char *key, json_t **list, struct error *error)
{
    json_t *shared = json_object_get(holder, key);
    if (json_array_size(shared) == 0) {
        *list = NULL;
        return STATUS_OK;
    }
    *list = json_copy(shared);
    return json_put(holder, key, *list, error);
}

static enum status mark_changes(json_t *holder, struct error *error)
{
    const json_t *first = json_array_get(json_object_get(holder, "changes"), 0);
    if (json_object_get(first, "added_lines") != NULL) {
        return STATUS_OK;
    }
    json_t *changes = NULL;
    TRY(own_list(holder, "changes", &changes, error));
    if (changes == NULL) {
        return STATUS_OK;
    }
    TRY(pair_up(changes, true, error));
    return pair_up(changes, false, error);
}

enum status moves_mark(json_t *holder, struct error *error)
{
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        json_t *items = NULL;
        TRY(own_list(holder, ACTION_GIT_PARTS[part], &items, error));
        for (size_t at = 0; at < json_array_size(items); at++) {
            json_t *item = json_copy(json_array_get(items, at));
            if (json_array_set_new(items, at, item) != 0) {
                return fail_memory(error);
            }
            TRY(mark_changes(item, error));
        }
    }
    return mark_changes(holder, error);
}

void moves_append_name(struct buffer *out, const json_t *change)
{
    struct slice from = json_get_slice(change, "renamed_from");
    text_append_visible(out, json_get_slice(change, "path"), TEXT_ONE_LINE);
    const bool is_edited = from.length > 0 && json_get_integer(change, "similarity") < 100;
    buffer_printf(out, " (%s%s", is_edited ? "edited and " : "",
                  from.length > 0 ? "moved from " : json_get_slice(change, "kind").data);
    text_append_visible(out, from, TEXT_ONE_LINE);
    buffer_append_byte(out, ')');
}
