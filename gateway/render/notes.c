#include "gateway/render/notes.h"

#include <inttypes.h>

#include "approvals/model/notes.h"
#include "base/text.h"
#include "gateway/render/change_set.h"

#define SHORT_ID 12

enum status render_notes(const struct viewer *viewer, const struct action *action,
                         const struct vote *vote, json_t **notes, struct error *error)
{
    if (vote->notes == NULL) {
        return STATUS_OK;
    }
    bool shows_quotes = false;
    TRY(render_shows_diffs(viewer, action, &shows_quotes, error));
    shows_quotes = shows_quotes && !render_withholds(viewer, action) &&
                   !(viewer_is_agent(viewer) && action->previews != NULL);
    TRY(json_yield(notes, json_deep_copy(vote->notes), error));
    for (size_t at = 0; at < json_array_size(*notes) && !shows_quotes; at++) {
        json_object_del(json_array_get(*notes, at), "quote");
    }
    return STATUS_OK;
}

static void append_part(struct buffer *out, const struct action *action, struct slice part)
{
    const json_t *item = notes_git_item(action, part);
    struct slice list;
    slice_cut(&part, '/', &list);
    if (slice_is(list, "commits")) {
        buffer_append_text(out, ", in commit ");
        buffer_append(out, text_prefix(json_get_slice(item, "id"), SHORT_ID));
    } else if (slice_is(list, "refs")) {
        buffer_append_text(out, ", in the move of ");
        text_append_visible(out, json_get_slice(item, "name"), TEXT_ONE_LINE);
    } else if (slice_is(list, "staged")) {
        buffer_append_text(out, ", in git's index");
    } else if (slice_is(list, "previews")) {
        buffer_append_text(out, ", in step ");
        buffer_append(out, part);
    }
}

static void append_note(struct buffer *out, const struct action *action, const json_t *note)
{
    buffer_append_text(out, "\n- ");
    text_append_visible(out, json_get_slice(note, "path"), TEXT_ONE_LINE);
    if (json_get_integer(note, "line") != 0) {
        buffer_printf(out, ":%" PRId64 "%s", json_get_integer(note, "line"),
                      slice_is(json_get_slice(note, "side"), "old") ? " (before your change)" : "");
    }
    append_part(out, action, json_get_slice(note, "part"));
    /* A submission is merged with people's edits, so its line numbers may not be the draft's. */
    struct slice quote = slice_trim(json_get_slice(note, "quote"));
    if (quote.length > 0) {
        buffer_append_text(out, "\n  > ");
        text_append_visible(out, quote, TEXT_ONE_LINE);
    }
    for (struct slice rest = json_get_slice(note, "text"); rest.length > 0;) {
        struct slice line;
        slice_cut(&rest, '\n', &line);
        buffer_append_text(out, "\n  ");
        buffer_append(out, line);
    }
}

enum status render_append_notes(struct buffer *out, const struct viewer *viewer,
                                const struct action *action, const struct vote *vote,
                                struct error *error)
{
    size_t count = json_array_size(vote->notes);
    if (count == 0) {
        return STATUS_OK;
    }
    if (!viewer_is_agent(viewer)) {
        buffer_printf(out, " (%zu note%s)", count, count == 1 ? "" : "s");
        return STATUS_OK;
    }
    AUTO_JSON json_t *notes = NULL;
    TRY(render_notes(viewer, action, vote, &notes, error));
    buffer_append_text(out, "\nTheir notes:");
    for (size_t at = 0; at < count; at++) {
        append_note(out, action, json_array_get(notes, at));
    }
    return STATUS_OK;
}
