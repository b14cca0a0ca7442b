#include "approvals/model/notes.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define PATH_LIMIT (4 * KIB)
#define PART_LIMIT 128
#define QUOTED_PATH_BYTES 300

const json_t *notes_git_item(const struct action *action, struct slice part)
{
    struct slice list;
    slice_cut(&part, '/', &list);
    if (text_index_of(list, ACTION_GIT_PARTS, COUNT_OF(ACTION_GIT_PARTS)) < 0) {
        return NULL;
    }
    const json_t *items = json_object_getn(action->git, list.data, list.length);
    for (size_t at = 0; at < json_array_size(items); at++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", at);
        if (slice_is(part, number)) {
            return json_array_get(items, at);
        }
    }
    return NULL;
}

static enum status find_list(const struct action *action, const char *part, const json_t **changes,
                             struct error *error)
{
    static const char PREVIEWS[] = "previews/";
    if (part == NULL) {
        *changes = action->changes;
        return STATUS_OK;
    }
    *changes = slice_starts_with(slice_of(part), PREVIEWS)
                   ? json_object_get(action->previews, part + sizeof PREVIEWS - 1)
                   : json_object_get(notes_git_item(action, slice_of(part)), "changes");
    return *changes != NULL ? STATUS_OK
                            : fail(error, STATUS_INVALID,
                                   "the action has no files under the \"part\" \"%s\"; parts are "
                                   "commits/N, refs/N and staged/N, from 0, and previews/STEP",
                                   part);
}

static const json_t *find_entry(const json_t *changes, struct slice path)
{
    for (size_t at = 0; at < json_array_size(changes); at++) {
        if (slice_equal(json_get_slice(json_array_get(changes, at), "path"), path)) {
            return json_array_get(changes, at);
        }
    }
    return NULL;
}

static enum status check_line(const json_t *changes, const json_t *entry, bool is_old, int64_t line,
                              struct error *error)
{
    const char *side = is_old ? "old" : "new";
    const char *other_name = json_get_text(entry, is_old ? "renamed_from" : "renamed_to");
    entry = other_name == NULL ? entry : find_entry(changes, slice_of(other_name));
    const json_t *most = json_object_get(entry, is_old ? "old_lines" : "new_lines");
    if (json_get_text(entry, is_old ? "old_hash" : "new_hash") == NULL ||
        (json_get_boolean(entry, "binary") && most == NULL)) {
        return fail(error, STATUS_INVALID,
                    "it has no lines on the %s side; without \"line\", a note is on the whole file",
                    side);
    }
    /* Where the lines were not counted, there are no more of them than bytes. */
    most = most != NULL ? most : json_object_get(entry, is_old ? "old_bytes" : "new_bytes");
    return json_is_integer(most) && line > json_integer_value(most)
               ? fail(error, STATUS_INVALID, "its %s side ends before line %" PRId64, side, line)
               : STATUS_OK;
}

/* Gives the side, which for a file that is deleted need not be said. */
static enum status check_place(const struct action *action, const json_t *note, const char **side,
                               struct error *error)
{
    const char *part = json_get_text(note, "part");
    struct slice path = json_get_slice(note, "path");
    const json_t *changes = NULL;
    TRY(find_list(action, part, &changes, error));
    const json_t *entry = find_entry(changes, path);
    /* A tool that its caller runs has no change set, but may name a file. */
    bool is_named = changes == NULL && slice_equal(json_get_slice(action->args, "path"), path);
    if (entry == NULL && !is_named) {
        return fail(error, STATUS_INVALID, "it is not among the files that %s changes",
                    part == NULL ? "the action" : part);
    }
    int64_t line = json_get_integer(note, "line");
    if (line == 0) {
        return STATUS_OK;
    }
    if (*side == NULL) {
        *side = slice_is(json_get_slice(entry, "kind"), "deleted") ? "old" : "new";
    }
    return is_named ? STATUS_OK
                    : check_line(changes, entry, slice_is(slice_of(*side), "old"), line, error);
}

static enum status check_form(const json_t *note, struct error *error)
{
    static const struct json_field fields[] = {
        {"path", KIND_STRING, true, PATH_LIMIT},  {"text", KIND_TEXT, true, NOTE_TEXT_LIMIT},
        {"line", KIND_INTEGER, false, 0},         {"side", KIND_STRING, false, 0},
        {"part", KIND_STRING, false, PART_LIMIT}, {"quote", KIND_STRING, false, NOTE_QUOTE_LIMIT},
    };
    TRY(json_check_fields(note, fields, COUNT_OF(fields), error));
    bool has_line = json_is_integer(json_object_get(note, "line"));
    const char *side = json_get_text(note, "side");
    if (json_get_slice(note, "path").length == 0 ||
        slice_trim(json_get_slice(note, "text")).length == 0) {
        return fail(error, STATUS_INVALID, "\"path\" and \"text\" cannot be empty");
    }
    if (has_line && json_get_integer(note, "line") < 1) {
        return fail(error, STATUS_INVALID, "\"line\" counts from 1");
    }
    if (side != NULL && strcmp(side, "old") != 0 && strcmp(side, "new") != 0) {
        return fail(error, STATUS_INVALID, "\"side\" is \"old\" or \"new\"");
    }
    return has_line || (side == NULL && json_get_text(note, "quote") == NULL)
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "\"side\" and \"quote\" need a \"line\"");
}

static enum status push_note(const struct action *action, const json_t *note, json_t *notes,
                             struct error *error)
{
    TRY(check_form(note, error));
    const char *side = json_get_text(note, "side");
    enum status status = check_place(action, note, &side, error);
    if (status != STATUS_OK) {
        struct slice path = text_prefix(json_get_slice(note, "path"), QUOTED_PATH_BYTES);
        return fail_within(error, status, "%.*s", (int)path.length, path.data);
    }
    return json_push(notes,
                     json_pack("{ss* ss ss* sO* ss* ss}", "part", json_get_text(note, "part"),
                               "path", json_get_text(note, "path"), "side", side, "line",
                               side == NULL ? NULL : json_object_get(note, "line"), "quote",
                               json_get_text(note, "quote"), "text", json_get_text(note, "text")),
                     error);
}

enum status notes_read(const struct action *action, const json_t *sent, json_t **notes,
                       struct error *error)
{
    size_t count = json_array_size(sent);
    if (count == 0) {
        return STATUS_OK;
    }
    if (count > NOTES_MOST) {
        return fail(error, STATUS_INVALID, "a rejection takes up to %d notes, and this has %zu",
                    NOTES_MOST, count);
    }
    AUTO_JSON json_t *read = json_array();
    size_t text_bytes = 0;
    for (size_t at = 0; at < count; at++) {
        enum status status = push_note(action, json_array_get(sent, at), read, error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "note %zu", at + 1);
        }
        text_bytes += json_get_slice(json_array_get(sent, at), "text").length;
    }
    if (text_bytes > NOTES_TEXT_LIMIT) {
        return fail(error, STATUS_INVALID, "the notes have more than %zu KB of text in all",
                    NOTES_TEXT_LIMIT / KIB);
    }
    *notes = TAKE(read);
    return STATUS_OK;
}
