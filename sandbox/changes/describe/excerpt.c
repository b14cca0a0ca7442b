#include "sandbox/changes/describe/excerpt.h"

#include "base/text.h"
#include "sandbox/changes/describe/content.h"
#include "sandbox/changes/git.h"

#define HEADING_LIMIT (32 * KIB) /* two paths, with every byte marked */
#define CUT_MARK "\\ The diff is cut here: the rest of this change is not shown\n"

/* A smaller file is not bulk data, whatever its name. */
#define BULK_BYTES ((int64_t)(16 * KIB))

enum claim {
    CLAIM_STEERING, /* git's configuration and hooks */
    CLAIM_SOURCE,
    CLAIM_BULK,
    CLAIM_MOVED, /* both ends of a move that changes nothing */
};

static bool is_bulk(const struct describe_item *item)
{
    static const char *const ENDINGS[] = {".csv", ".tsv",  ".json",   ".jsonl",  ".ndjson",
                                          ".xml", ".svg",  ".log",    ".dat",    ".txt",
                                          ".map", ".lock", ".min.js", ".min.css"};
    bool is_data = false;
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        is_data |= slice_ends_with(slice_of(item->path), ENDINGS[i]);
    }
    return json_get_boolean(item->entry, "ignored") ||
           (is_data && (item->old.state.bytes > BULK_BYTES || item->new.state.bytes > BULK_BYTES));
}

static enum claim claim_of(const struct describe_item *item)
{
    if (git_is_steered_by(item->path)) {
        return CLAIM_STEERING;
    }
    if (item->similarity == 100) {
        return CLAIM_MOVED;
    }
    return is_bulk(item) ? CLAIM_BULK : CLAIM_SOURCE;
}

/* Among equal claims, what looks like the smaller change goes first. */
int64_t excerpt_rank(const struct describe_item *item)
{
    const int64_t growth = llabs(item->new.state.bytes - item->old.state.bytes);
    return claim_of(item) * (int64_t)CHANGES_ALL_DIFFS_LIMIT +
           (growth < (int64_t)CHANGES_DIFF_LIMIT ? growth : (int64_t)CHANGES_DIFF_LIMIT);
}

/* Turns each NUL into a byte that is not UTF-8, and so is shown as U+FFFD. */
static void mark_nuls(struct buffer *diff)
{
    for (size_t i = 0; i < diff->length; i++) {
        if (diff->data[i] == '\0') {
            diff->data[i] = '\xFF';
        }
    }
}

static void append_heading(const char *prefix, const char *side, const char *path,
                           const struct change_state *state, struct buffer *out)
{
    buffer_append_text(out, prefix);
    if (change_has_content(state)) {
        buffer_append_text(out, side);
        text_append_visible(out, slice_of(path), TEXT_ONE_LINE);
    } else {
        buffer_append_text(out, "/dev/null");
    }
    buffer_append_byte(out, '\n');
}

/* Ends the text at a line's end within the limit, or in mid-line if that would lose too much. */
static void cut(struct buffer *diff, size_t limit)
{
    struct slice kept = text_prefix(buffer_slice(diff), limit);
    const char *newline = memrchr(kept.data, '\n', kept.length);
    size_t whole_lines = newline == NULL ? 0 : (size_t)(newline - kept.data) + 1;
    if (whole_lines >= kept.length / 2) {
        buffer_truncate(diff, whole_lines);
    } else {
        buffer_truncate(diff, kept.length);
        buffer_append_byte(diff, '\n');
    }
    buffer_append_text(diff, CUT_MARK);
}

/* The old side of a file of git's own, which has no id, is withheld as a matter of course. */
static bool is_lacking(const struct describe_side *side)
{
    return side->place == DESCRIBE_UNREAD || side->place == DESCRIBE_ONLY_COUNTED ||
           (side->place == DESCRIBE_WITHHELD && side->id != NULL);
}

enum status excerpt_put(struct describer *describer, const struct describe_item *item,
                        const struct diff *diff, struct error *error)
{
    size_t limit = describer->bytes_left - describer->entries_left * describer->reserved_bytes;
    limit = limit < CHANGES_DIFF_LIMIT ? limit : CHANGES_DIFF_LIMIT;
    AUTO_BUFFER struct buffer text = buffer_make(limit + HEADING_LIMIT);
    append_heading("--- ", "a/", item->path, &item->old.state, &text);
    append_heading("+++ ", "b/", item->path, &item->new.state, &text);
    hunks_append(diff, limit, &text);
    if (is_lacking(&item->old) || is_lacking(&item->new) || text.length > limit) {
        cut(&text, limit);
        TRY(json_put(item->entry, "truncated", json_true(), error));
    }
    TRY(buffer_check(&text, error));
    mark_nuls(&text);
    describer->bytes_left -= text.length < limit ? text.length : limit;
    return json_put(item->entry, "diff", json_from_bytes(buffer_slice(&text)), error);
}
