#include "gateway/notify/card_changes.h"

#include <inttypes.h>

#include "gateway/render/change_list.h"
#include "gateway/render/change_set.h"
#include "gateway/render/change_words.h"
#include "gateway/render/diff_lines.h"
#include "gateway/render/git_text.h"
#include "sandbox/review/hunks.h"

#define MOST_LEFT_OUT 5
#define MOST_FLAGGED 3
#define MOST_LISTED 8
#define LISTED_BYTES 400
#define MOVE_STEPS (DIFF_STEPS / 1000)

struct listing {
    struct buffer *lines;
    size_t folded_bytes; /* of the whole files, old and new, that moves stand for */
    bool omits;
};

static void append_diff_line(void *lines, const struct diff_line *line)
{
    buffer_append(lines, slice_make(&line->sign, line->sign != 0));
    text_append_visible(lines, line->text, line->layout);
    buffer_append_text(lines, line->has_odd_return ? "<U+000D>\n" : "\n");
}

static enum status append_diff(struct listing *listing, struct slice diff, struct error *error)
{
    AUTO_DIFF_READER struct diff_reader reader = {.visit = append_diff_line,
                                                  .context = listing->lines};
    listing->omits |= diff.length > CARD_GATHERED_BYTES;
    TRY(diff_reader_feed(&reader, text_prefix(diff, CARD_GATHERED_BYTES), error));
    return diff_reader_finish(&reader, error);
}

/* The file that a diff removes or adds as a whole. */
static void append_whole_file(struct buffer *out, struct slice diff)
{
    for (bool has_begun = false; diff.length > 0;) {
        struct slice line = diff_take_line(&diff);
        if (slice_starts_with(line, "\\")) {
            buffer_truncate(out, out->length - slice_ends_with(buffer_slice(out), "\n"));
        } else if (has_begun) {
            buffer_append(out, slice_from(line, 1));
        }
        has_begun |= slice_starts_with(line, "@@ ");
    }
}

/* Leaves `hunks` empty where the log does not have both files exactly. */
static enum status compare_move(const json_t *twin, const json_t *change, struct buffer *hunks,
                                struct error *error)
{
    const json_t *sides[] = {twin, change};
    AUTO_BUFFER struct buffer old = buffer_make(AUDIT_PAYLOAD_LIMIT);
    AUTO_BUFFER struct buffer new = buffer_make(AUDIT_PAYLOAD_LIMIT);
    for (size_t at = 0; at < COUNT_OF(sides); at++) {
        struct buffer *file = at == 0 ? &old : &new;
        append_whole_file(file, json_get_slice(sides[at], "diff"));
        TRY(buffer_check(file, error));
        if (json_get_boolean(sides[at], "truncated") ||
            (int64_t)file->length !=
                json_get_integer(sides[at], at == 0 ? "old_bytes" : "new_bytes")) {
            return STATUS_OK;
        }
    }
    AUTO_DIFF struct diff edits = {0};
    TRY(diff_find(buffer_slice(&old), buffer_slice(&new), &(int64_t){MOVE_STEPS}, &edits, error));
    hunks_append(&edits, CARD_GATHERED_BYTES, hunks);
    return buffer_check(hunks, error);
}

/* The log has a move as a whole removal and a whole addition. `twin` is the removal, or NULL. */
static enum status append_change(struct listing *listing, const json_t *change, const json_t *twin,
                                 const json_t *above, struct error *error)
{
    change_words_append_title(listing->lines, change);
    if (twin == NULL && git_text_repeats(change, above)) {
        buffer_append_text(listing->lines, " [as above]\n");
        return STATUS_OK;
    }
    bool is_unshown = json_get_boolean(change, "binary") || json_get_boolean(change, "folded") ||
                      json_get_boolean(change, "withheld") || json_get_boolean(twin, "binary");
    listing->omits |=
        is_unshown || json_get_boolean(change, "truncated") || json_get_boolean(twin, "truncated");
    buffer_append_text(listing->lines, is_unshown ? " [content not shown]\n" : "\n");
    bool is_folded = change_is_plain_move(change);
    if (twin != NULL && !is_folded && !is_unshown) {
        AUTO_BUFFER struct buffer hunks = buffer_make(CARD_GATHERED_BYTES + KIB);
        TRY(compare_move(twin, change, &hunks, error));
        TRY(append_diff(listing, buffer_slice(&hunks), error));
        is_folded = hunks.length > 0;
    }
    const struct slice diffs[] = {json_get_slice(twin, "diff"), json_get_slice(change, "diff")};
    /* A file that is moved to where it will run is shown as the new one that it is there. */
    const bool folds[] = {is_folded, is_folded && json_get_text(change, "runs_later") == NULL};
    for (size_t at = 0; at < COUNT_OF(diffs); at++) {
        listing->folded_bytes += folds[at] ? diffs[at].length : 0;
        TRY(folds[at] ? STATUS_OK : append_diff(listing, diffs[at], error));
    }
    return STATUS_OK;
}

static const json_t *twin_of(const json_t *change, const json_t *changes)
{
    struct slice from = json_get_slice(change, "renamed_from");
    for (size_t at = 0; from.length > 0 && at < json_array_size(changes); at++) {
        if (slice_equal(json_get_slice(json_array_get(changes, at), "path"), from)) {
            return json_array_get(changes, at);
        }
    }
    return NULL;
}

/* `above` is the files that the card has already, or NULL. */
static enum status append_changes(struct listing *listing, const json_t *changes,
                                  const json_t *above, struct error *error)
{
    AUTO_JSON json_t *ordered = NULL;
    TRY(change_list_order(changes, &ordered, error));
    for (size_t at = 0;
         at < json_array_size(ordered) && listing->lines->length < CARD_GATHERED_BYTES; at++) {
        const json_t *change = json_array_get(ordered, at);
        TRY(append_change(listing, change, twin_of(change, changes), above, error));
    }
    return STATUS_OK;
}

/* What an agent wrote into a commit stands behind a bar, so that it cannot pass for a change. */
static enum status append_git(struct listing *listing, const json_t *set, const char *part,
                              const json_t *above, struct error *error)
{
    struct buffer *lines = listing->lines;
    const json_t *items = json_object_get(set, part);
    for (size_t at = 0; at < json_array_size(items) && lines->length < CARD_GATHERED_BYTES; at++) {
        const json_t *item = json_array_get(items, at);
        git_text_append_title(lines, part, item);
        buffer_append_byte(lines, '\n');
        AUTO_BUFFER struct buffer details = buffer_make(AUDIT_PAYLOAD_LIMIT);
        git_text_append_details(&details, item);
        listing->omits |= details.fault != STATUS_OK || json_get_boolean(item, "truncated");
        for (struct slice rest = text_prefix(buffer_slice(&details), CARD_GATHERED_BYTES), line;
             rest.length > 0;) {
            slice_cut(&rest, '\n', &line);
            buffer_printf(lines, "| %.*s\n", SLICE_PRINT(line));
        }
        TRY(append_changes(listing, json_object_get(item, "changes"), above, error));
    }
    return STATUS_OK;
}

static enum status append_set(struct listing *listing, const struct action *action,
                              const json_t *set, struct error *error)
{
    struct buffer *lines = listing->lines;
    const json_t *changes = json_object_get(set, "changes");
    git_text_append_left_out(lines, json_object_get(action->result, "left_out"), MOST_LEFT_OUT);
    TRY(append_git(listing, set, "refs", NULL, error));
    if (action->git != NULL && json_array_size(changes) > 0) {
        buffer_append_text(lines, "Files in the workspace:\n");
    }
    TRY(append_changes(listing, changes, NULL, error));
    TRY(append_git(listing, set, "commits", changes, error));
    TRY(append_git(listing, set, "staged", changes, error));
    const char *step = NULL;
    json_t *preview = NULL;
    json_object_foreach (json_object_get(set, "previews"), step, preview) {
        if (json_array_size(preview) > 0 && lines->length < CARD_GATHERED_BYTES) {
            buffer_printf(lines, "Step %s: ", step);
            TRY(append_changes(listing, preview, NULL, error));
        }
    }
    return buffer_check(lines, error);
}

/* Where the diffs will be cut, the first files are at least named. */
static enum status append_first_files(struct buffer *gist, const json_t *changes,
                                      struct error *error)
{
    AUTO_JSON json_t *ordered = NULL;
    TRY(change_list_order(changes, &ordered, error));
    size_t count = json_array_size(ordered);
    size_t at = 0;
    for (; count > 1 && at < count && at < MOST_LISTED && gist->length < LISTED_BYTES; at++) {
        const json_t *change = json_array_get(ordered, at);
        buffer_printf(gist, "+%" PRId64 " -%" PRId64 " ", json_get_integer(change, "added_lines"),
                      json_get_integer(change, "removed_lines"));
        change_words_append_title(gist, change);
        buffer_append_byte(gist, '\n');
    }
    if (at > 0 && at < count) {
        buffer_printf(gist, "and %zu more\n", count - at);
    }
    return STATUS_OK;
}

static enum status append_gist(struct buffer *gist, const json_t *set, bool lists_files,
                               struct error *error)
{
    const json_t *totals = json_object_get(set, "change_totals");
    size_t commits = json_array_size(json_object_get(set, "commits"));
    if (json_get_integer(totals, "files") > 0) {
        change_words_append_totals(gist, totals);
        buffer_append_text(gist, commits > 0 ? ", " : "\n");
    }
    if (commits > 0) {
        buffer_printf(gist, "%zu commit%s\n", commits, commits == 1 ? "" : "s");
    }
    TRY(change_words_append_flagged(gist, set, "runs_later", "Runs later: ", MOST_FLAGGED, error));
    TRY(change_words_append_flagged(gist, set, "hidden_characters", "Hidden characters: ", 1,
                                    error));
    return lists_files ? append_first_files(gist, json_object_get(set, "changes"), error)
                       : STATUS_OK;
}

enum status card_put_changes(struct card *card, const struct snapshot *snapshot,
                             const struct action *action, struct buffer *gist, bool *omits,
                             struct error *error)
{
    const struct viewer viewer = {.url = "", .snapshot = snapshot};
    AUTO_JSON json_t *set = NULL;
    TRY(render_readable_set(&viewer, action, false, &set, error));
    AUTO_BUFFER struct buffer lines = buffer_make(AUDIT_PAYLOAD_LIMIT);
    struct listing listing = {.lines = &lines};
    TRY(append_set(&listing, action, set, error));
    TRY(append_gist(gist, set, lines.length > card_room_for(card, CARD_CHANGES), error));
    TRY(card_put_lines(card, CARD_GIST, CARD_GIST_LABEL, gist, error));
    /* Folding makes a card easier to read. It does not let more be approved from one. */
    *omits |= listing.omits || (listing.folded_bytes > 0 && lines.length + listing.folded_bytes >
                                                                card_room_for(card, CARD_CHANGES));
    return card_put_lines(card, CARD_CHANGES, "Changes", &lines, error);
}
