#include "gateway/render/change_list.h"

#include "approvals/model/action.h"
#include "base/text.h"
#include "gateway/render/change_class.h"
#include "gateway/render/moves.h"
#include "sandbox/review/format.h"

#include <sys/stat.h>

#define PART_NAME_LIMIT KIB

static bool has(const json_t *change, const char *key)
{
    return json_object_get(change, key) != NULL;
}

bool change_is_whole(const json_t *change)
{
    return has(change, REVIEW_MEMBER);
}

bool change_is_concealed(const json_t *change)
{
    return !has(change, "new_mode") && !has(change, "old_mode");
}

bool change_is_plain_move(const json_t *change)
{
    return has(change, "renamed_from") &&
           slice_equal(json_get_slice(change, "old_hash"), json_get_slice(change, "new_hash")) &&
           slice_equal(json_get_slice(change, "old_mode"), json_get_slice(change, "new_mode"));
}

enum status change_list_gather(json_t *changes, const json_t *git, json_t **set,
                               struct error *error)
{
    TRY(json_yield(set, json_pack("{sO}", "changes", changes), error));
    for (size_t at = 0; at < COUNT_OF(ACTION_GIT_PARTS); at++) {
        json_t *items = json_object_get(git, ACTION_GIT_PARTS[at]);
        TRY(items == NULL ? STATUS_OK
                          : json_put(*set, ACTION_GIT_PARTS[at], json_incref(items), error));
    }
    return STATUS_OK;
}

enum status change_list_visit(const json_t *set, change_part_visitor *visit, void *context,
                              struct error *error)
{
    struct change_part part = {"", json_object_get(set, "changes"),
                               json_object_get(set, "change_totals")};
    TRY(part.entries == NULL ? STATUS_OK : visit(context, &part, error));
    AUTO_BUFFER struct buffer name = buffer_make(PART_NAME_LIMIT);
    for (size_t list = 0; list < COUNT_OF(ACTION_GIT_PARTS); list++) {
        size_t index = 0;
        json_t *item = NULL;
        json_array_foreach (json_object_get(set, ACTION_GIT_PARTS[list]), index, item) {
            buffer_reset(&name);
            buffer_printf(&name, "%s/%zu", ACTION_GIT_PARTS[list], index);
            TRY(buffer_check(&name, error));
            part = (struct change_part){name.data, json_object_get(item, "changes"),
                                        json_object_get(item, "change_totals")};
            TRY(part.entries == NULL ? STATUS_OK : visit(context, &part, error));
        }
    }
    const char *step = NULL;
    json_t *entries = NULL;
    json_object_foreach (json_object_get(set, "previews"), step, entries) {
        buffer_reset(&name);
        buffer_printf(&name, "previews/%s", step);
        TRY(buffer_check(&name, error));
        part = (struct change_part){name.data, entries,
                                    json_object_get(json_object_get(set, "preview_totals"), step)};
        TRY(visit(context, &part, error));
    }
    return STATUS_OK;
}

/* Marking. */

/* Such as the two that a moved folder leaves. */
static bool is_folder_that_comes_or_goes(const json_t *change)
{
    const char *before = json_get_text(change, "old_mode");
    const char *after = json_get_text(change, "new_mode");
    return (before == NULL) != (after == NULL) &&
           S_ISDIR((mode_t)strtoul(before == NULL ? after : before, NULL, 8));
}

/* An entry from before sets had counts has only its excerpt to go by. */
static enum status count_excerpt(json_t *change, struct error *error)
{
    struct slice rest = json_get_slice(change, "diff");
    bool is_moved = has(change, "renamed_from") || has(change, "renamed_to");
    json_int_t added = 0;
    json_int_t removed = 0;
    bool hides = false;
    bool is_at_top = false;
    for (size_t number = 1; rest.length > 0 && !is_moved; number++) {
        const struct slice start = rest;
        struct slice line;
        slice_cut(&rest, '\n', &line);
        bool is_added = number > 2 && slice_starts_with(line, "+");
        struct slice text =
            text_of_file_line(slice_from(slice_upto(start, line.length + 1), 1), is_at_top);
        is_at_top = slice_starts_with(line, "@@")
                        ? memmem(line.data, line.length, " +1,", 4) != NULL ||
                              memmem(line.data, line.length, " +1 ", 4) != NULL
                        : is_at_top && slice_starts_with(line, "-");
        added += is_added;
        removed += number > 2 && slice_starts_with(line, "-");
        hides = hides || (is_added && text_has_hidden(text, TEXT_MANY_LINES));
    }
    TRY(json_put(change, "added_lines", json_integer(added), error));
    TRY(json_put(change, "removed_lines", json_integer(removed), error));
    return hides ? json_put(change, "hidden_characters", json_true(), error) : STATUS_OK;
}

struct tally {
    json_int_t files;
    json_int_t folders; /* among them */
    json_int_t added_lines;
    json_int_t removed_lines;
    json_int_t hidden_characters;
    json_int_t runs_later[RUNS_LATER_NOT + 1];
    bool has_excerpts;
};

/* A folder has nothing to lack. */
static bool is_lacking(const json_t *change)
{
    bool has_content =
        json_get_text(change, "old_hash") != NULL || json_get_text(change, "new_hash") != NULL;
    return change_is_concealed(change) || json_get_boolean(change, "withheld") ||
           (has_content && !change_is_whole(change));
}

static enum status mark_entry(json_t *change, struct tally *tally, struct error *error)
{
    const struct change_class class = change_class_of(change);
    bool hides = text_has_hidden(json_get_slice(change, "path"), TEXT_ONE_LINE) ||
                 text_has_hidden(json_get_slice(change, "renamed_from"), TEXT_ONE_LINE);
    if (!change_is_concealed(change)) {
        TRY(has(change, "added_lines") ? STATUS_OK : count_excerpt(change, error));
        TRY(hides ? json_put(change, "hidden_characters", json_true(), error) : STATUS_OK);
        const struct json_text texts[] = {
            {"runs_later",
             class.runs_later == RUNS_LATER_NOT ? NULL : RUNS_LATER_NAMES[class.runs_later]},
            {"category", CHANGE_CATEGORY_NAMES[class.category]},
        };
        TRY(json_put_texts(change, texts, COUNT_OF(texts), error));
    }
    if (!has(change, "renamed_to")) {
        tally->files++;
        tally->folders += is_folder_that_comes_or_goes(change);
        tally->added_lines += json_get_integer(change, "added_lines");
        tally->removed_lines += json_get_integer(change, "removed_lines");
        tally->hidden_characters += hides || json_get_boolean(change, "hidden_characters");
        tally->runs_later[class.runs_later]++;
        tally->has_excerpts |= is_lacking(change);
    }
    return STATUS_OK;
}

static enum status make_totals(const struct tally *tally, json_t **totals, struct error *error)
{
    AUTO_JSON json_t *reasons = json_object();
    for (size_t at = 0; at < RUNS_LATER_NOT; at++) {
        if (tally->runs_later[at] > 0) {
            TRY(json_put(reasons, RUNS_LATER_NAMES[at], json_integer(tally->runs_later[at]),
                         error));
        }
    }
    return json_yield(totals,
                      json_pack("{sI so* sI sI sO sI sb}", "files", tally->files, "folders",
                                tally->folders == 0 ? NULL : json_integer(tally->folders),
                                "added_lines", tally->added_lines, "removed_lines",
                                tally->removed_lines, "runs_later", reasons, "hidden_characters",
                                tally->hidden_characters, "whole", !tally->has_excerpts),
                      error);
}

/* Replaces the list under `key` with a marked copy. */
static enum status mark_part(json_t *holder, const char *key, bool has_review, json_t **totals,
                             struct error *error)
{
    AUTO_JSON json_t *marked = json_array();
    struct tally tally = {0};
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (json_object_get(holder, key), index, change) {
        json_t *copy = json_copy(change);
        TRY(json_push(marked, copy, error));
        if (!has_review) {
            json_object_del(copy, REVIEW_MEMBER);
        }
        TRY(mark_entry(copy, &tally, error));
    }
    TRY(json_put(holder, key, TAKE(marked), error));
    return make_totals(&tally, totals, error);
}

static enum status mark_changes(json_t *holder, bool has_review, struct error *error)
{
    if (!has(holder, "changes")) {
        return STATUS_OK;
    }
    json_t *totals = NULL;
    TRY(mark_part(holder, "changes", has_review, &totals, error));
    return json_put(holder, "change_totals", totals, error);
}

static enum status mark_previews(json_t *set, bool has_review, struct error *error)
{
    AUTO_JSON json_t *shared = json_incref(json_object_get(set, "previews"));
    if (shared == NULL) {
        return STATUS_OK;
    }
    json_t *own = json_copy(shared);
    TRY(json_put(set, "previews", own, error));
    json_t *by_step = json_object();
    TRY(json_put(set, "preview_totals", by_step, error));
    const char *step = NULL;
    json_t *entries = NULL;
    json_object_foreach (shared, step, entries) {
        json_t *totals = NULL;
        TRY(mark_part(own, step, has_review, &totals, error));
        TRY(json_put(by_step, step, totals, error));
    }
    return STATUS_OK;
}

enum status change_list_mark(json_t *set, bool has_review, struct error *error)
{
    TRY(moves_mark(set, error));
    TRY(mark_changes(set, has_review, error));
    for (size_t list = 0; list < COUNT_OF(ACTION_GIT_PARTS); list++) {
        AUTO_JSON json_t *shared = json_incref(json_object_get(set, ACTION_GIT_PARTS[list]));
        json_t *own = shared == NULL ? NULL : json_array();
        TRY(shared == NULL ? STATUS_OK : json_put(set, ACTION_GIT_PARTS[list], own, error));
        for (size_t at = 0; at < json_array_size(shared); at++) {
            TRY(json_push(own, json_copy(json_array_get(shared, at)), error));
            TRY(mark_changes(json_array_get(own, at), has_review, error));
        }
    }
    return mark_previews(set, has_review, error);
}

static enum status publish_part(void *outlines, const struct change_part *part, struct error *error)
{
    (void)error;
    if (*(bool *)outlines) {
        json_array_clear(part->entries);
    }
    for (size_t at = 0; at < json_array_size(part->entries); at++) {
        json_object_del(json_array_get(part->entries, at), REVIEW_MEMBER);
    }
    return STATUS_OK;
}

enum status change_list_publish(json_t *set, bool outlines, struct error *error)
{
    return change_list_visit(set, publish_part, &outlines, error);
}

/* Ordering. */

struct ranked {
    int rank;
    const char *path;
    json_t *change;
};

static int rank_of(const json_t *change)
{
    int category = text_index_of(json_get_slice(change, "category"), CHANGE_CATEGORY_NAMES,
                                 COUNT_OF(CHANGE_CATEGORY_NAMES));
    bool runs_later = has(change, "runs_later");
    if (!runs_later && (change_is_plain_move(change) || is_folder_that_comes_or_goes(change))) {
        return 2 * (int)COUNT_OF(CHANGE_CATEGORY_NAMES);
    }
    return 2 * (category < 0 ? CATEGORY_SOURCE : category) + !runs_later;
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *first = left;
    const struct ranked *second = right;
    return first->rank != second->rank ? first->rank - second->rank
                                       : strcmp(first->path, second->path);
}

static enum status join_twins(const json_t *entries, struct error *error)
{
    static const char *const OLD[] = {"old_mode", "old_hash", "old_bytes", "old_media_type"};
    AUTO_JSON json_t *gone = NULL;
    TRY(json_yield(&gone, json_object(), error));
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (entries, index, change) {
        if (has(change, "renamed_to")) {
            TRY(json_put(gone, json_get_slice(change, "path").data, json_incref(change), error));
        }
    }
    json_array_foreach (entries, index, change) {
        const json_t *twin = json_object_get(gone, json_get_slice(change, "renamed_from").data);
        for (size_t at = 0; at < COUNT_OF(OLD) && twin != NULL; at++) {
            json_t *value = json_object_get(twin, OLD[at]);
            TRY(value == NULL ? STATUS_OK : json_put(change, OLD[at], json_incref(value), error));
        }
        if (twin != NULL && !change_is_whole(change)) {
            TRY(json_put(change, CHANGE_TWIN_DIFF, json_incref(json_object_get(twin, "diff")),
                         error));
            TRY(json_get_boolean(twin, "truncated")
                    ? json_put(change, "truncated", json_true(), error)
                    : STATUS_OK);
        }
    }
    return STATUS_OK;
}

enum status change_list_order(const json_t *entries, json_t **ordered, struct error *error)
{
    TRY(join_twins(entries, error));
    AUTO_FREE struct ranked *ranked = calloc(json_array_size(entries) + 1, sizeof *ranked);
    if (ranked == NULL) {
        return fail_memory(error);
    }
    size_t count = 0;
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (entries, index, change) {
        if (!has(change, "renamed_to")) {
            ranked[count++] =
                (struct ranked){rank_of(change), json_get_slice(change, "path").data, change};
        }
    }
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    TRY(json_yield(ordered, json_array(), error));
    for (size_t at = 0; at < count; at++) {
        TRY(json_push(*ordered, json_incref(ranked[at].change), error));
    }
    return STATUS_OK;
}
