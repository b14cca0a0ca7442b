#include "gateway/api/change_source.h"

#include "base/text.h"
#include "gateway/render/change_list.h"
#include "gateway/render/change_listing.h"

#define LONGEST_QUOTED 200

void change_source_release(struct change_source *source)
{
    json_decref(source->totals);
    json_decref(source->ordered);
    json_decref(source->addresses);
    json_decref(source->page);
    *source = (struct change_source){0};
}

static enum status fail_missing(const char *kind, const char *name, const char *advice,
                                struct error *error)
{
    AUTO_BUFFER struct buffer shown = buffer_make(4 * KIB);
    text_append_visible(&shown, text_prefix(slice_of(name), LONGEST_QUOTED), TEXT_ONE_LINE);
    return fail(error, STATUS_NOT_FOUND, "these changes have no %s \"%s\"%s", kind,
                buffer_text(&shown), advice);
}

static enum status fail_part(const char *part, struct error *error)
{
    return fail_missing("part", part,
                        "; a part is commits/N, refs/N or staged/N, counting from 0, or "
                        "previews/STEP",
                        error);
}

struct search {
    struct change_source *source;
    const char *part;
};

static enum status open_if_named(void *context, const struct change_part *part, struct error *error)
{
    const struct search *search = context;
    if (!slice_is(slice_of(search->part), part->name)) {
        return STATUS_OK;
    }
    search->source->totals = json_incref(part->totals);
    return change_list_order(part->entries, &search->source->ordered, error);
}

enum status change_source_open_set(struct change_source *source, const json_t *set,
                                   const char *part, struct error *error)
{
    struct search search = {source, part};
    TRY(change_list_visit(set, open_if_named, &search, error));
    source->count = json_array_size(source->ordered);
    return source->ordered == NULL ? fail_part(part, error) : STATUS_OK;
}

enum status change_source_open_listing(struct change_source *source, const json_t *root,
                                       const char *part, struct error *error)
{
    AUTO_JSON json_t *parts = NULL;
    TRY(change_listing_read(source->listing, root, &parts, error));
    source->addresses = json_incref(json_object_get(parts, slice_of(part).data));
    source->totals = json_incref(json_object_get(source->addresses, "totals"));
    source->count = (size_t)json_get_integer(source->totals, "files");
    return source->addresses == NULL ? fail_part(part, error) : STATUS_OK;
}

enum status change_source_get(struct change_source *source, size_t place, json_t **change,
                              struct error *error)
{
    if (source->ordered != NULL) {
        *change = json_array_get(source->ordered, place);
        return STATUS_OK;
    }
    size_t number = place / CHANGE_LISTING_PAGE;
    if (source->page == NULL || source->page_number != number) {
        json_decref(TAKE(source->page));
        TRY(change_listing_read(source->listing,
                                json_array_get(json_object_get(source->addresses, "pages"), number),
                                &source->page, error));
        source->page_number = number;
    }
    *change = json_array_get(source->page, place % CHANGE_LISTING_PAGE);
    return STATUS_OK;
}

static json_t *find_by(const json_t *entries, const char *key, const char *path)
{
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (entries, index, change) {
        if (path[0] != '\0' && slice_is(json_get_slice(change, key), path)) {
            return change;
        }
    }
    return NULL;
}

enum status change_source_find(struct change_source *source, const char *path, json_t **change,
                               struct error *error)
{
    *change = find_by(source->ordered, "path", path);
    *change = *change != NULL ? *change : find_by(source->ordered, "renamed_from", path);
    const json_t *address =
        change_listing_places_of(json_object_get(source->addresses, "places"), path);
    if (address != NULL) {
        AUTO_JSON json_t *places = NULL;
        TRY(change_listing_read(source->listing, address, &places, error));
        const json_t *place = json_object_get(places, path);
        TRY(place == NULL
                ? STATUS_OK
                : change_source_get(source, (size_t)json_integer_value(place), change, error));
    }
    return *change == NULL ? fail_missing("file", path, "", error) : STATUS_OK;
}
