#include "gateway/cli/show_fetch.h"

#include "base/url.h"
#include "gateway/render/change_list.h"
#include "sandbox/review/reader.h"

#define ENTRIES_A_PAGE 2000
#define FEWEST_FETCHED_AT_ONCE 8
#define FETCHED_AT_ONCE_BYTES (64 * MIB)
#define PATCH_START "patch_start" /* of an entry whose diff is in `patches` */

struct buffer show_address_of(const struct showing *showing, const char *route, const char *part,
                              const json_t *change)
{
    struct buffer address = buffer_make(CLIENT_URL_LIMIT);
    if (showing->base != NULL) {
        buffer_printf(&address, "%s/%s?", showing->base, route);
    } else {
        buffer_printf(&address, "/v1/actions/%s/%s?", showing->id, route);
    }
    const char *const pairs[][2] = {
        {"unfold", showing->unfolds ? "1" : NULL},
        {"part", part[0] == '\0' ? NULL : part},
        {"path", json_get_text(change, "path")},
    };
    for (size_t at = 0; at < COUNT_OF(pairs); at++) {
        if (pairs[at][1] != NULL) {
            buffer_printf(&address, "%s=", pairs[at][0]);
            url_append_escaped(&address, slice_of(pairs[at][1]));
            buffer_append_byte(&address, '&');
        }
    }
    buffer_truncate(&address, address.length - slice_ends_with(buffer_slice(&address), "&"));
    return address;
}

static bool is_at_or_under(struct slice path, struct slice wanted)
{
    while (slice_starts_with(wanted, "./")) {
        wanted = slice_from(wanted, strlen("./"));
    }
    wanted.length -= slice_ends_with(wanted, "/");
    return path.length > 0 && (wanted.length == 0 || slice_is(wanted, ".") ||
                               (slice_equal(slice_upto(path, wanted.length), wanted) &&
                                (path.length == wanted.length || path.data[wanted.length] == '/')));
}

struct loading {
    const struct showing *showing;
    bool *was_found; /* for each of its paths */
};

static bool is_wanted(const struct loading *loading, const json_t *change)
{
    bool is = !showing_has_paths(loading->showing);
    for (size_t at = 0; showing_has_paths(loading->showing) && at < loading->showing->paths->count;
         at++) {
        struct slice wanted = slice_of(loading->showing->paths->items[at]);
        if (is_at_or_under(json_get_slice(change, "path"), wanted) ||
            is_at_or_under(json_get_slice(change, "renamed_from"), wanted)) {
            is = loading->was_found[at] = true;
        }
    }
    return is;
}

static enum status load_part(void *context, const struct change_part *part, struct error *error)
{
    const struct loading *loading = context;
    if (part->totals == NULL || json_get_integer(part->totals, "files") == 0) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer address =
        show_address_of(loading->showing, "changes", part->name, NULL);
    TRY(buffer_check(&address, error));
    AUTO_JSON json_t *page = NULL;
    do {
        const char *cursor = json_get_text(page, "next_cursor");
        TRY(client_call(loading->showing->client, NULL, &page, error, "%s%slimit=%d%s%s",
                        address.data, slice_ends_with(buffer_slice(&address), "?") ? "" : "&",
                        ENTRIES_A_PAGE, cursor == NULL ? "" : "&cursor=", slice_of(cursor).data));
        size_t index = 0;
        json_t *change = NULL;
        json_array_foreach (json_object_get(page, "changes"), index, change) {
            TRY(is_wanted(loading, change) ? json_push(part->entries, json_incref(change), error)
                                           : STATUS_OK);
        }
    } while (json_get_text(page, "next_cursor") != NULL);
    return STATUS_OK;
}

enum status show_load_changes(const struct showing *showing, json_t *action, struct error *error)
{
    size_t count = showing_has_paths(showing) ? showing->paths->count : 0;
    AUTO_FREE bool *was_found = calloc(count + 1, sizeof *was_found);
    if (was_found == NULL) {
        return fail_memory(error);
    }
    TRY(change_list_visit(action, load_part, &(struct loading){showing, was_found}, error));
    for (size_t at = 0; at < count; at++) {
        if (!was_found[at]) {
            return fail(error, STATUS_NOT_FOUND,
                        "it changes nothing at \"%s\"; --stat lists what it does change",
                        showing->paths->items[at]);
        }
    }
    return STATUS_OK;
}

/*
 * A list's whole patch is its entries' diffs in order, so one request can stand for thousands. It
 * is not used if anything is to be left out, or if it is not just as long as they are.
 */
enum status show_fetch_whole_patch(struct showing *showing, const char *part, const json_t *changes,
                                   struct error *error)
{
    size_t size = 0;
    size_t count = 0;
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (changes, index, change) {
        if (change_is_concealed(change) ||
            !review_patch_can_carry(json_get_slice(change, "path").data)) {
            return STATUS_OK;
        }
        size += (size_t)json_get_integer(change, "diff_bytes");
        count += json_get_integer(change, "diff_bytes") > 0;
    }
    if (showing->client == NULL || showing->only_lists || showing_has_paths(showing) ||
        count < FEWEST_FETCHED_AT_ONCE || showing->patches.length + size > FETCHED_AT_ONCE_BYTES) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer address = show_address_of(showing, "patch", part, NULL);
    TRY(buffer_check(&address, error));
    struct slice patch;
    /* A patch that breaks off cannot say why. The request for the file at fault will. */
    if (client_get(showing->client, address.data, &patch, error) != STATUS_OK ||
        patch.length != size) {
        return STATUS_OK;
    }
    size_t start = showing->patches.length;
    if (start == 0) {
        showing->patches = buffer_make(FETCHED_AT_ONCE_BYTES);
    }
    buffer_append(&showing->patches, patch);
    TRY(buffer_check(&showing->patches, error));
    json_array_foreach (changes, index, change) {
        TRY(json_put(change, PATCH_START, json_integer((json_int_t)start), error));
        start += (size_t)json_get_integer(change, "diff_bytes");
    }
    return STATUS_OK;
}

enum status show_fetch_piece(const struct showing *showing, const char *part, const json_t *change,
                             size_t offset, size_t length, struct slice *bytes, struct error *error)
{
    if (json_object_get(change, PATCH_START) != NULL) {
        size_t start = (size_t)json_get_integer(change, PATCH_START) + offset;
        *bytes = slice_upto(slice_from(buffer_slice(&showing->patches), start), length);
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer address = show_address_of(showing, "patch", part, change);
    TRY(buffer_check(&address, error));
    return client_get_range(showing->client, address.data, offset, length, bytes, error);
}
