#include "gateway/render/change_listing.h"

#include "gateway/render/change_list.h"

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

static enum status append_part(void *context, const struct change_part *part, struct error *error)
{
    const struct making *making = context;
    AUTO_JSON json_t *ordered = NULL;
    TRY(change_list_order(part->entries, &ordered, error));
    AUTO_JSON json_t *places = json_object();
    AUTO_JSON json_t *pages = json_array();
    AUTO_JSON json_t *page = json_array();
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (ordered, index, change) {
        const char *from = json_get_text(change, "renamed_from");
        TRY(from == NULL || json_object_get(places, from) != NULL
                ? STATUS_OK
                : json_put(places, from, json_integer((json_int_t)index), error));
        TRY(json_put(places, json_get_slice(change, "path").data, json_integer((json_int_t)index),
                     error));
        json_object_del(change, "diff");
        json_object_del(change, CHANGE_TWIN_DIFF);
        TRY(json_push(page, json_incref(change), error));
        if (json_array_size(page) == CHANGE_LISTING_PAGE || index + 1 == json_array_size(ordered)) {
            TRY(json_push(pages, append_block(making->out, page), error));
            json_array_clear(page);
        }
    }
    return json_put(making->parts, part->name,
                    json_pack("{sO sO so}", "totals", part->totals, "pages", pages, "places",
                              append_block(making->out, places)),
                    error);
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
