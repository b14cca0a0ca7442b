#include "sandbox/changes/describe.h"

#include "base/clock.h"
#include "base/text.h"
#include "sandbox/changes/contents.h"
#include "sandbox/changes/diff.h"
#include "sandbox/changes/git.h"

/* Kept back for each entry still to come, so that early ones cannot crowd it out altogether. */
#define RESERVED_BYTES 200

/* After this long, modified files are shown as replaced whole. */
#define COMPARING_MS (20 * SECOND_MS)

#define HEADING_LIMIT (32 * KIB) /* two paths, with every byte marked */
#define CUT_MARK "\\ The diff is cut here: the rest of this change is not shown\n"

struct sides {
    struct buffer old;
    struct buffer new;
    bool partial;
};

static void sides_release(struct sides *sides)
{
    buffer_release(&sides->old);
    buffer_release(&sides->new);
}

static enum status load_start(struct describe_side side, struct buffer *out, bool *partial,
                              struct error *error)
{
    struct extent from = side.extent;
    *partial |= side.is_unread || (size_t)from.length > out->limit || side.text.length > out->limit;
    from.length = (size_t)from.length > out->limit ? (int64_t)out->limit : from.length;
    buffer_append(out, slice_upto(side.text, out->limit));
    return from.length == 0 ? buffer_check(out, error) : extent_read(from, out, error);
}

static bool has_nul(const struct buffer *bytes)
{
    return memchr(buffer_text(bytes), '\0', bytes->length) != NULL;
}

/* A NUL in a comment must not be a way to keep these from being read. */
static bool is_always_shown(const struct change *change, const struct sides *sides)
{
    return git_is_steered_by(change->path) || slice_starts_with(buffer_slice(&sides->new), "#!");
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

static void append_heading(const char *prefix, const char *side, const struct change *change,
                           const struct change_state *state, struct buffer *out)
{
    buffer_append_text(out, prefix);
    if (change_has_content(state)) {
        buffer_append_text(out, side);
        text_append_visible(out, slice_of(change->path), TEXT_ONE_LINE);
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

static enum status put_diff(struct describer *describer, const struct change *change,
                            const struct sides *sides, size_t limit, json_t *entry,
                            struct error *error)
{
    struct slice old = buffer_slice(&sides->old);
    struct slice new = buffer_slice(&sides->new);
    AUTO_BUFFER struct buffer diff = buffer_make(limit + HEADING_LIMIT + DIFF_OVERSHOOT);
    append_heading("--- ", "a/", change, &change->old, &diff);
    append_heading("+++ ", "b/", change, &change->new, &diff);
    bool comparable = old.length > 0 && new.length > 0 && S_ISREG(change->old.mode) &&
                      S_ISREG(change->new.mode) && clock_steady_ms() < describer->compare_until_ms;
    bool differs = !slice_equal(old, new) || (!comparable && !sides->partial && old.length > 0);
    if (differs && !(comparable && diff_compare(old, new, limit, &diff))) {
        diff_replace(old, new, limit, &diff);
    }
    if (sides->partial || diff.length > limit) {
        cut(&diff, limit);
        TRY(json_put(entry, "truncated", json_true(), error));
    }
    TRY(buffer_check(&diff, error));
    mark_nuls(&diff);
    describer->bytes_left -= diff.length < limit ? diff.length : limit;
    return json_put(entry, "diff", json_from_bytes(buffer_slice(&diff)), error);
}

static bool content_differs(const struct change *change)
{
    struct change_state old_with_new_mode = change->old;
    old_with_new_mode.mode = (change->old.mode & S_IFMT) | (change->new.mode &ALLPERMS);
    return (change_has_content(&change->old) || change_has_content(&change->new)) &&
           !change_state_equal(&old_with_new_mode, &change->new);
}

struct describer describer_make(size_t entry_count, size_t bytes)
{
    const size_t share = bytes / 2 / (entry_count + 1);
    return (struct describer){bytes, entry_count, share < RESERVED_BYTES ? share : RESERVED_BYTES,
                              clock_steady_ms() + COMPARING_MS};
}

enum status describe_entry(struct describer *describer, const struct change *change,
                           const struct describe_side *old, const struct describe_side *new,
                           json_t *entry, struct error *error)
{
    describer->entries_left--;
    TRY(json_put(entry, "diff", json_null(), error));
    TRY(json_put(entry, "binary", json_false(), error));
    TRY(json_put(entry, "folded", json_false(), error));
    if (!content_differs(change)) {
        return STATUS_OK;
    }
    size_t limit = describer->bytes_left - describer->entries_left * describer->reserved_bytes;
    limit = limit < CHANGES_DIFF_LIMIT ? limit : CHANGES_DIFF_LIMIT;
    bool two_sided = change_has_content(&change->old) && change_has_content(&change->new);
    size_t loaded = two_sided ? DESCRIBE_COMPARED_LIMIT : CHANGES_DIFF_LIMIT;
    CLEANUP(sides_release) struct sides sides = {buffer_make(loaded), buffer_make(loaded), false};
    TRY(load_start(*old, &sides.old, &sides.partial, error));
    TRY(load_start(*new, &sides.new, &sides.partial, error));

    if (has_nul(&sides.old) && !has_nul(&sides.new) && sides.new.length > 0) {
        /* Text that replaces a binary file is shown as if it were new. */
        TRY(json_put(entry, "binary", json_true(), error));
        buffer_reset(&sides.old);
        sides.partial = (size_t)change->new.bytes > sides.new.length;
    } else if ((has_nul(&sides.old) || has_nul(&sides.new)) && !is_always_shown(change, &sides)) {
        return json_put(entry, "binary", json_true(), error);
    }
    return put_diff(describer, change, &sides, limit, entry, error);
}

static enum status describe(struct describer *describer, const struct change *change,
                            int workspace_fd, struct extent content, json_t *entry,
                            struct error *error)
{
    struct describe_side old = {0};
    struct file_path target;
    AUTO_CLOSE int fd = -1;
    if (S_ISLNK(change->old.mode)) {
        TRY(beneath_read_link(workspace_fd, change->path, &target, error));
        old.text = slice_of(target.text);
    } else if (S_ISREG(change->old.mode) && content_differs(change)) {
        struct stat about;
        fd = beneath_open_file(workspace_fd, change->path, &about);
        if (fd < 0) {
            return fail_errno(error, "cannot read it");
        }
        old.extent = (struct extent){fd, 0, change->old.bytes};
    }
    content.length = change_has_content(&change->new) ? content.length : 0;
    return describe_entry(describer, change, &old, &(struct describe_side){.extent = content},
                          entry, error);
}

enum status describe_set(const struct change_set *set, int workspace_fd, int contents_fd,
                         json_t **entries, struct error *error)
{
    struct describer describer = describer_make(set->count, CHANGES_ALL_DIFFS_LIMIT);
    TRY(json_yield(entries, json_array(), error));
    for (size_t i = 0; i < set->count; i++) {
        TRY(json_push(*entries, change_to_json(&set->items[i]), error));
    }
    /* Git's configuration and hooks have first call on the space. */
    static const bool GIT_FIRST[] = {true, false};
    for (size_t pass = 0; pass < COUNT_OF(GIT_FIRST); pass++) {
        for (size_t i = 0; i < set->count; i++) {
            const struct change *change = &set->items[i];
            enum status status =
                git_is_steered_by(change->path) == GIT_FIRST[pass]
                    ? describe(&describer, change, workspace_fd, contents_of(contents_fd, change),
                               json_array_get(*entries, i), error)
                    : STATUS_OK;
            if (status != STATUS_OK) {
                return fail_within(error, status, "%s", change->path);
            }
        }
    }
    return STATUS_OK;
}
