#include "sandbox/changes/describe.h"

#include "sandbox/changes/conflicts.h"
#include "sandbox/changes/contents.h"
#include "sandbox/changes/describe/entry.h"
#include "sandbox/changes/describe/excerpt.h"
#include "sandbox/changes/describe/renames.h"
#include "sandbox/changes/describe/secrets.h"
#include "sandbox/git/ignore.h"
#include "sandbox/review/reader.h"

/* Kept back for each entry still to come, so that early ones cannot crowd it out altogether. */
#define RESERVED_BYTES 200

/* A set about which nobody is asked gets this share of the steps. */
#define UNATTENDED_DIVISOR 20

struct describer describer_make(const struct sandbox_job *job, struct review_file review,
                                size_t entry_count, size_t bytes)
{
    const size_t share = bytes / 2 / (entry_count + 1);
    const int64_t divisor = review.fd >= 0 && review.is_optional ? UNATTENDED_DIVISOR : 1;
    return (struct describer){.job = job,
                              .review = review,
                              .bytes_left = bytes,
                              .entries_left = entry_count,
                              .reserved_bytes = share < RESERVED_BYTES ? share : RESERVED_BYTES,
                              .comparing_steps = DIFF_STEPS / divisor,
                              .pairing_steps = RENAMES_STEPS / divisor};
}

struct turn {
    int64_t rank;
    const struct describe_item *item;
};

static int by_rank(const void *left, const void *right)
{
    const struct turn *first = left;
    const struct turn *second = right;
    if (first->rank != second->rank) {
        return first->rank < second->rank ? -1 : 1;
    }
    return (first->item > second->item) - (first->item < second->item);
}

static void content_store_release(struct content_store *store)
{
    review_writer_release(&store->writer);
    json_decref(store->pieces);
}

enum status describe_items(struct describer *describer, struct describe_item *items, size_t count,
                           struct error *error)
{
    AUTO_SCRUBBED_SIDES struct scrubbed_sides scrubbed = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(describe_without_secrets(describer->job, &items[i], &scrubbed, error));
    }
    for (size_t first = 0, end = 1; end <= count; end++) {
        if (end == count || items[end].list != items[first].list) {
            TRY(renames_find(items + first, end - first, &describer->pairing_steps, error));
            first = end;
        }
    }
    CLEANUP(content_store_release) struct content_store store = {.pieces = json_object()};
    AUTO_FREE struct turn *turns = calloc(count + 1, sizeof *turns);
    if (turns == NULL) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        turns[i] = (struct turn){excerpt_rank(&items[i]), &items[i]};
    }
    qsort(turns, count, sizeof *turns, by_rank);
    TRY(review_writer_open(describer->review, &store.writer, error));
    for (size_t i = 0; i < count; i++) {
        const enum status status = describe_entry(describer, &store, turns[i].item, error);
        if (status != STATUS_OK) {
            return status == STATUS_CONFLICT
                       ? conflicts_report(turns[i].item->path, error)
                       : fail_within(error, status, "%s", turns[i].item->path);
        }
    }
    return STATUS_OK;
}

/* Once a rule cannot be read, nothing more is ignored, since it may have made an exception. */
static bool is_ignored(struct git_ignore **rules, const struct change *change)
{
    const mode_t mode = change->new.mode != 0 ? change->new.mode : change->old.mode;
    struct error unread;
    bool is = false;
    if (*rules != NULL && review_patch_can_carry(change->path) &&
        git_ignore_test(*rules, change->path, S_ISDIR(mode), &is, &unread) != STATUS_OK) {
        git_ignore_close(TAKE(*rules));
    }
    return is;
}

enum status describe_set(const struct sandbox_job *job, const struct change_set *set,
                         int workspace_fd, int contents_fd, struct review_file review,
                         json_t **entries, struct error *error)
{
    AUTO_GIT_IGNORE struct git_ignore *rules = NULL;
    TRY(git_ignore_open(workspace_fd, &rules, error));
    TRY(json_yield(entries, json_array(), error));
    AUTO_FREE struct describe_item *items = calloc(set->count + 1, sizeof *items);
    if (items == NULL) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < set->count; i++) {
        const struct change *change = &set->items[i];
        const bool is_read =
            !review.is_optional || change->old.bytes <= (int64_t)CONTENT_COPIED_LIMIT;
        items[i] = (struct describe_item){
            .entry = change_to_json(change),
            .path = change->path,
            .old = {change->old, is_read ? DESCRIBE_IN_FOLDER : DESCRIBE_ONLY_COUNTED,
                    .extent.fd = workspace_fd},
            .new = {change->new, DESCRIBE_IN_FILE, .extent = contents_of(contents_fd, change)},
        };
        TRY(json_push(*entries, items[i].entry, error));
        TRY(is_ignored(&rules, change) ? json_put(items[i].entry, "ignored", json_true(), error)
                                       : STATUS_OK);
    }
    struct describer describer = describer_make(job, review, set->count, CHANGES_ALL_DIFFS_LIMIT);
    return describe_items(&describer, items, set->count, error);
}
