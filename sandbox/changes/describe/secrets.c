#include "sandbox/changes/describe/secrets.h"

#include "sandbox/changes/describe/content.h"

/* Of all the contents that are scrubbed for one set. Further ones are withheld. */
#define SCRUBBED_LIMIT (64 * MIB)

void scrubbed_sides_release(struct scrubbed_sides *scrubbed)
{
    for (size_t i = 0; i < scrubbed->count; i++) {
        buffer_release(&scrubbed->texts[i]);
    }
    free(scrubbed->texts);
}

static enum status scrub_side(const struct scrubber *scrubber, const char *path,
                              struct describe_side *side, struct scrubbed_sides *scrubbed,
                              struct error *error)
{
    if (scrubbed->bytes + (size_t)side->state.bytes > SCRUBBED_LIMIT) {
        side->place = DESCRIBE_WITHHELD;
        return STATUS_OK;
    }
    AUTO_CONTENT struct content content = {0};
    TRY(content_load(path, side, NULL, &content, error));
    struct buffer *text = LIST_PUSH(scrubbed->texts, scrubbed->count);
    if (text == NULL) {
        return fail_memory(error);
    }
    *text = buffer_make(content.bytes.length * sizeof SCRUB_MARK);
    TRY(scrub(scrubber, content.bytes, SIZE_MAX, text, error));
    scrubbed->bytes += text->length;
    side->place = DESCRIBE_IN_MEMORY;
    side->text = buffer_slice(text);
    return STATUS_OK;
}

enum status describe_without_secrets(const struct sandbox_job *job, struct describe_item *item,
                                     struct scrubbed_sides *scrubbed, struct error *error)
{
    const struct scrubber *scrubber = &job->scrubber;
    if (scrubber_is_empty(scrubber)) {
        return STATUS_OK;
    }
    const bool is_shown = job->task == SANDBOX_SHOW_DRAFT;
    bool is_in_path = false;
    TRY(scrubber_finds(scrubber, slice_of(item->path), &is_in_path, error));
    if (is_in_path && !is_shown) {
        return fail(error, STATUS_FORBIDDEN, "the name %s " DESCRIBE_HOLDS_SECRET, item->path);
    }
    struct describe_side *const sides[] = {&item->new, &item->old};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        bool is_found = false;
        if (is_in_path) {
            sides[i]->place = DESCRIBE_WITHHELD; /* since a patch would name it */
        }
        TRY(content_find_secret(scrubber, item->path, sides[i], &is_found, error));
        if (is_found && sides[i] == &item->new && !is_shown && !item->is_there_already) {
            return fail(error, STATUS_FORBIDDEN, "%s%s " DESCRIBE_HOLDS_SECRET,
                        sides[i]->id == NULL ? "" : "what is committed or staged for ", item->path);
        }
        TRY(is_found ? scrub_side(scrubber, item->path, sides[i], scrubbed, error) : STATUS_OK);
    }
    return STATUS_OK;
}

enum status describe_finds_secret(const struct scrubber *scrubber, json_t *value, bool *is_found,
                                  struct error *error)
{
    TRY(scrubber_finds(scrubber, json_slice(value), is_found, error));
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        TRY(*is_found ? STATUS_OK : describe_finds_secret(scrubber, member, is_found, error));
    }
    return STATUS_OK;
}
