#include "gateway/render/change_listing.h"

#include "gateway/render/change_list.h"

#define PATHS_PER_BLOCK 200

json_t *change_listing_places_of(const json_t *places, const char *path)
{
    const struct hash hash = hash_of(slice_of(path));
    size_t count = json_array_size(places);
    return count == 0 ? NULL
                      : json_array_get(places, (hash.bytes[0] * 256U + hash.bytes[1]) % count);
}

static json_t *append_block(struct buffer *out, const json_t *block)
{
    size_t start = out->length;
    json_append(out, block);
    buffer_append_byte(out, '\n');
    const struct hash hash = hash_of(slice_from(buffer_slice(out), start));
    return json_pack("{sI sI ss}", "at", (json_int_t)start, "bytes",
                     (json_int_t)(out->length - start), "hash", hash_format(&hash).text);
}

struct making {
    struct buffer *out;
    json_t *parts;
};

/* A name that a file has now counts for more than one that a file had. */
static enum status append_places(struct buffer *out, const json_t *ordered, json_t *addresses,
                                 struct error *error)
{
    static const char *const KEYS[] = {"renamed_from", "path"};
    AUTO_JSON json_t *places = json_array();
    for (size_t at = 0; at < json_array_size(ordered); at += PATHS_PER_BLOCK) {
        TRY(json_push(places, json_object(), error));
    }
    for (size_t key = 0; key < COUNT_OF(KEYS); key++) {
        for (size_t at = 0; at < json_array_size(ordered); at++) {
            const char *path = json_get_text(json_array_get(ordered, at), KEYS[key]);
            TRY(path == NULL ? STATUS_OK
                             : json_put(change_listing_places_of(places, path), path,
                                        json_integer((json_int_t)at), error));
        }
    }
    for (size_t at = 0; at < json_array_size(places); at++) {
        TRY(json_push(addresses, append_block(out, json_array_get(places, at)), error));
    }
    return STATUS_OK;
}

static enum status append_part(void *context, const struct change_part *part, struct error *error)
{
    const struct making *making = context;
    AUTO_JSON json_t *ordered = NULL;
    TRY(change_list_order(part->entries, &ordered, error));
    AUTO_JSON json_t *pages = json_array();
    AUTO_JSON json_t *page = json_array();
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (ordered, index, change) {
        json_object_del(change, "diff");
        json_object_del(change, CHANGE_TWIN_DIFF);
        TRY(json_push(page, json_incref(change), error));
        if (json_array_size(page) == CHANGE_LISTING_PAGE || index + 1 == json_array_size(ordered)) {
            TRY(json_push(pages, append_block(making->out, page), error));
            json_array_clear(page);
        }
    }
    AUTO_JSON json_t *places = json_array();
    TRY(append_places(making->out, ordered, places, error));
    return json_put(
        making->parts, part->name,
        json_pack("{sO sO sO}", "totals", part->totals, "pages", pages, "places", places), error);
}

enum status change_listing_make(const json_t *set, struct buffer *out, json_t **root,
                                struct error *error)
{
    AUTO_JSON json_t *parts = json_object();
    struct making making = {out, parts};
    TRY(change_list_visit(set, append_part, &making, error));
    TRY(json_yield(root, append_block(out, parts), error));
    return buffer_check(out, error);
}

enum status change_listing_read(struct review_source listing, const json_t *address, json_t **block,
                                struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(CHANGE_LISTING_LIMIT);
    TRY(listing.read(listing.context, json_get_integer(address, "at"),
                     (size_t)json_get_integer(address, "bytes"), &text, error));
    const struct hash hash = hash_of(buffer_slice(&text));
    if (!slice_is(json_get_slice(address, "hash"), hash_format(&hash).text)) {
        return fail(error, STATUS_CORRUPT,
                    "the list of changes is not what the log says was stored");
    }
    return json_parse_stored(buffer_slice(&text), block, error);
}
