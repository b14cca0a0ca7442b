#include "sandbox/changes/describe/entry.h"

#include "base/text.h"
#include "sandbox/changes/describe/excerpt.h"
#include "sandbox/changes/describe/source_names.h"
#include "sandbox/changes/git.h"
#include "sandbox/review/patch.h"

/* One side of a comparison. */
struct version {
    const char *path;
    const struct describe_side *side;
    const struct content *content;
};

struct comparison {
    struct version old;
    struct version new;
    bool is_same;   /* in content */
    bool is_split;  /* shown as a deletion and an addition */
    bool hides_old; /* as binary */
    bool hides_new;
    struct diff diff; /* of what is not hidden */
};

static void comparison_release(struct comparison *comparison)
{
    diff_release(&comparison->diff);
}
#define AUTO_COMPARISON CLEANUP(comparison_release)

static mode_t type_of(const struct describe_side *side)
{
    if (!change_has_content(&side->state)) {
        return 0;
    }
    return side->place == DESCRIBE_AS_GITLINK ? PATCH_GITLINK : side->state.mode & S_IFMT;
}

static enum status compare(struct describer *describer, struct version old, struct version new,
                           struct comparison *comparison, struct error *error)
{
    const bool is_same_type = type_of(old.side) == type_of(new.side);
    *comparison = (struct comparison){.old = old, .new = new};
    comparison->is_same =
        is_same_type &&
        (type_of(old.side) == 0 || hash_equal(&old.side->state.hash, &new.side->state.hash));
    if (comparison->is_same) {
        return STATUS_OK;
    }
    /* A NUL in a comment must not be a way to keep these from being read. */
    const bool is_always_shown = git_is_steered_by(new.path) || source_name_is_known(new.path) ||
                                 slice_starts_with(new.content->bytes, "#!");
    const bool was_binary = old.content->binary_type != NULL;
    const bool gets_binary = new.content->binary_type != NULL;
    /* Nor must a binary file that stood there before. */
    const bool becomes_text = was_binary && !gets_binary && (new.content->bytes.length > 0);
    const bool is_binary = (was_binary || gets_binary) && !is_always_shown;
    comparison->is_split =
        !is_same_type || becomes_text || !old.content->is_known || !new.content->is_known;
    comparison->hides_old = is_binary || becomes_text;
    comparison->hides_new = is_binary && !becomes_text;
    const struct slice removed = comparison->hides_old ? slice_of("") : old.content->bytes;
    const struct slice added = comparison->hides_new ? slice_of("") : new.content->bytes;
    return comparison->is_split
               ? diff_replace(removed, added, &comparison->diff, error)
               : diff_find(removed, added, &describer->comparing_steps, &comparison->diff, error);
}

static struct patch_side patch_side_of(struct version version)
{
    const mode_t mode = type_of(version.side) | (version.side->state.mode & ALLPERMS);
    return (struct patch_side){version.path, mode, version.content->bytes, version.side->id};
}

/* The deletion or the addition of one side. */
static enum status write_half(const struct comparison *comparison, bool is_old,
                              struct text_sink sink, struct error *error)
{
    const struct version version = is_old ? comparison->old : comparison->new;
    if (!version.content->is_known) {
        return STATUS_OK;
    }
    const struct patch_side none = {version.path, 0, slice_of(""), NULL};
    const bool is_hidden = is_old ? comparison->hides_old : comparison->hides_new;
    AUTO_DIFF struct diff diff = {0};
    const struct patch patch = {is_old ? patch_side_of(version) : none,
                                is_old ? none : patch_side_of(version), 0,
                                is_hidden ? NULL : &diff};
    TRY(is_hidden ? STATUS_OK : diff_replace(patch.old.content, patch.new.content, &diff, error));
    return patch_write(&patch, sink, error);
}

static enum status put_review(struct review_writer *writer, const struct comparison *comparison,
                              const struct describe_item *item, struct error *error)
{
    struct review_stored pieces[] = {[REVIEW_OLD] = comparison->old.content->stored,
                                     [REVIEW_NEW] = comparison->new.content->stored,
                                     [REVIEW_PATCH] = {0}};
    if (!writer->is_on || pieces[REVIEW_OLD].offset + pieces[REVIEW_NEW].offset == 0) {
        return STATUS_OK;
    }
    const struct text_sink sink = review_start_piece(writer);
    if (comparison->is_split) {
        TRY(write_half(comparison, true, sink, error));
        TRY(write_half(comparison, false, sink, error));
    } else {
        const struct patch patch = {patch_side_of(comparison->old), patch_side_of(comparison->new),
                                    item->similarity,
                                    comparison->hides_new ? NULL : &comparison->diff};
        TRY(patch_write(&patch, sink, error));
    }
    TRY(review_end_piece(writer, &pieces[REVIEW_PATCH], error));
    return review_add_entry(writer, pieces, item->entry, error);
}

static bool adds_hidden_characters(const struct comparison *comparison)
{
    const struct diff *diff = &comparison->diff;
    if (S_ISLNK(comparison->new.side->state.mode)) {
        return diff->count > 0 && text_has_hidden(diff->new, TEXT_ONE_LINE);
    }
    for (size_t at = 0; at < diff->count; at++) {
        for (struct slice rest = diff->edits[at].added; rest.length > 0;) {
            const struct slice line = diff_take_line(&rest);
            if (text_has_hidden(text_of_file_line(line, line.data == diff->new.data),
                                TEXT_MANY_LINES)) {
                return true;
            }
        }
    }
    return false;
}

static enum status put_flag(json_t *entry, const char *key, bool is_set, struct error *error)
{
    return is_set ? json_put(entry, key, json_true(), error) : STATUS_OK;
}

static enum status put_kind(json_t *entry, const struct content *content, bool is_shown,
                            const char *type_key, const char *lines_key, struct error *error)
{
    if (content->binary_type != NULL && !is_shown) {
        return json_put(entry, type_key, json_string(content->binary_type), error);
    }
    return content->is_known
               ? json_put(entry, lines_key,
                          json_integer((json_int_t)diff_count_lines(content->bytes)), error)
               : STATUS_OK;
}

static enum status put_facts(json_t *entry, const struct comparison *comparison,
                             struct error *error)
{
    const struct diff *diff = &comparison->diff;
    const enum describe_place old = comparison->old.side->place;
    const enum describe_place new = comparison->new.side->place;
    const size_t uncompared =
        comparison->is_same || comparison->hides_old ? 0 : comparison->old.content->counted_lines;
    if (old != DESCRIBE_UNREAD && new != DESCRIBE_UNREAD) {
        TRY(json_put(entry, "added_lines", json_integer((json_int_t)diff->added_lines), error));
        TRY(json_put(entry, "removed_lines",
                     json_integer((json_int_t)(diff->removed_lines + uncompared)), error));
    }
    TRY(put_kind(entry, comparison->old.content, diff->old.length > 0, "old_media_type",
                 "old_lines", error));
    TRY(put_kind(entry, comparison->new.content, diff->new.length > 0, "new_media_type",
                 "new_lines", error));
    TRY(put_flag(entry, "coarse", diff->is_coarse || (uncompared > 0 && diff->added_lines > 0),
                 error));
    TRY(put_flag(entry, "withheld", old == DESCRIBE_WITHHELD || new == DESCRIBE_WITHHELD, error));
    return put_flag(entry, "hidden_characters", adds_hidden_characters(comparison), error);
}

/* Its `diff` is still a whole addition, so that it quotes no other file than the entry's own. */
static enum status describe_renamed(struct describer *describer, struct content_store *store,
                                    const struct describe_item *item, struct version new,
                                    struct error *error)
{
    const struct describe_item *twin = item->twin;
    AUTO_CONTENT struct content old = {0};
    AUTO_COMPARISON struct comparison comparison = {0};
    TRY(content_load(twin->path, &twin->old, store, &old, error));
    TRY(compare(describer, (struct version){twin->path, &twin->old, &old}, new, &comparison,
                error));
    TRY(json_put(item->entry, "renamed_from", json_string(twin->path), error));
    TRY(json_put(item->entry, "similarity", json_integer(item->similarity), error));
    TRY(put_facts(item->entry, &comparison, error));
    return put_review(&store->writer, &comparison, item, error);
}

enum status describe_entry(struct describer *describer, struct content_store *store,
                           const struct describe_item *item, struct error *error)
{
    AUTO_CONTENT struct content old = {0};
    AUTO_CONTENT struct content new = {0};
    AUTO_COMPARISON struct comparison comparison = {0};
    TRY(content_load(item->path, &item->old, store, &old, error));
    TRY(content_load(item->path, &item->new, store, &new, error));
    TRY(compare(describer, (struct version){item->path, &item->old, &old},
                (struct version){item->path, &item->new, &new}, &comparison, error));
    describer->entries_left--;
    TRY(json_put(item->entry, "diff", json_null(), error));
    TRY(json_put(item->entry, "binary", json_boolean(comparison.hides_old), error));
    TRY(json_put(item->entry, "folded", json_false(), error));
    TRY(comparison.is_same || comparison.hides_new
            ? STATUS_OK
            : excerpt_put(describer, item, &comparison.diff, error));
    if (item->twin == NULL) {
        TRY(put_facts(item->entry, &comparison, error));
        return put_review(&store->writer, &comparison, item, error);
    }
    if (new.is_known) {
        return describe_renamed(describer, store, item, comparison.new, error);
    }
    TRY(put_facts(item->entry, &comparison, error));
    TRY(json_put(item->entry, "removed_lines", json_integer(0), error));
    return json_put(item->entry, "renamed_to", json_string(item->twin->path), error);
}
