/* The `changes` of a commit, a ref or the index, described as those of files are. */
#include "sandbox/changes/describe.h"
#include "sandbox/changes/git/blobs.h"
#include "sandbox/git/ids.h"
#include "sandbox/review/patch.h"

static json_t *unless_absent(struct slice mode, struct slice value)
{
    return slice_is(mode, "000000") ? json_null() : json_stringn(value.data, value.length);
}

static enum status take_entry(struct plan *plan, const struct diff_record *record,
                              enum diff_kind kind, json_t *changes, struct error *error)
{
    const struct slice old = record->modes[OLD_END];
    const struct slice new = record->modes[NEW_END];
    struct file_path path;
    TRY(plan_path(plan, "", slice_of(record->path), &path, error));
    if (kind != DIFF_NET && hidden_covers(plan->hidden, path.text)) {
        return fail(error, STATUS_FORBIDDEN, "it changes %s, which is hidden by the profile",
                    path.text);
    }
    if (kind != DIFF_NET && hidden_lies_behind(plan->hidden, path.text) &&
        strtoul(new.data, NULL, 8) != PATCH_GITLINK) {
        return fail(error, STATUS_FORBIDDEN, "%s leads to a path that is hidden by the profile",
                    path.text);
    }
    if (++plan->path_count > GIT_PATH_LIMIT) {
        return fail(error, STATUS_TOO_LARGE,
                    "the commits change more than %d paths in all; clone or fetch with --depth",
                    GIT_PATH_LIMIT);
    }
    const char *how = slice_ends_with(record->summary, "A") ? "added" : "modified";
    json_t *entry = json_pack("{ss ss so so so so}", "path", path.text, "kind",
                              slice_ends_with(record->summary, "D") ? "deleted" : how, "old_mode",
                              unless_absent(old, old), "new_mode", unless_absent(new, new),
                              "old_hash", unless_absent(old, record->ids[OLD_END]), "new_hash",
                              unless_absent(new, record->ids[NEW_END]));
    TRY(json_push(changes, entry, error));
    return json_push(plan->undescribed,
                     json_pack("{sO sO si}", "entry", entry, "list", changes, "kind", (int)kind),
                     error);
}

enum status diffs_take(struct plan *plan, struct slice *records, enum diff_kind kind,
                       json_t *changes, struct error *error)
{
    for (struct diff_record record; git_raw_diff_next(records, &record);) {
        TRY(take_entry(plan, &record, kind, changes, error));
    }
    return STATUS_OK;
}

enum status diffs_between(struct plan *plan, const char *old, const char *new, enum diff_kind kind,
                          json_t *item, struct error *error)
{
    AUTO_BUFFER struct buffer output = buffer_make(GIT_LISTING_LIMIT / 8);
    TRY(git_run(
        &plan->full,
        &(struct git_call){.words = GIT_WORDS(DIFF_TREE_WORDS, old, new), .output = &output},
        error));
    struct slice records = buffer_slice(&output);
    TRY(json_put(item, "changes", json_array(), error));
    return diffs_take(plan, &records, kind, json_object_get(item, "changes"), error);
}

struct side_keys {
    const char *mode;
    const char *hash;
    const char *bytes;
};

static const struct side_keys SIDES[] = {{"old_mode", "old_hash", "old_bytes"},
                                         {"new_mode", "new_hash", "new_bytes"}};

static mode_t mode_of(const json_t *entry, const struct side_keys *keys)
{
    return (mode_t)strtoul(json_get_slice(entry, keys->mode).data, NULL, 8);
}

static void list_blobs(const struct plan *plan, struct buffer *names)
{
    for (size_t i = 0; i < json_array_size(plan->undescribed); i++) {
        const json_t *entry = json_object_get(json_array_get(plan->undescribed, i), "entry");
        for (size_t side = 0; side < COUNT_OF(SIDES); side++) {
            const mode_t mode = mode_of(entry, &SIDES[side]);
            if (mode != 0 && mode != PATCH_GITLINK) {
                buffer_printf(names, "%s\n", json_get_slice(entry, SIDES[side].hash).data);
            }
        }
    }
}

/* The agent reads these diffs too. It knows the ids of hidden blobs, and may name one anywhere. */
static bool is_withheld(const struct plan *plan, const struct blobs *blobs, const char *path,
                        const char *id, enum diff_kind kind)
{
    return json_object_get(blobs->sizes, id) == NULL || hidden_covers(plan->hidden, path) ||
           (plan->hidden->paths.count > 0 && kind != DIFF_MERGED &&
            !git_ids_have(&blobs->seen, slice_of(id)));
}

/* A blob that may be shown is DESCRIBE_UNREAD for now. */
static struct describe_side side_of(const struct plan *plan, const struct blobs *blobs,
                                    const json_t *entry, const struct side_keys *keys,
                                    enum diff_kind kind)
{
    const char *id = json_get_text(entry, keys->hash);
    struct describe_side side = {.state = {mode_of(entry, keys), hash_of(slice_of(id)), 0},
                                 .id = id};
    if (side.state.mode == PATCH_GITLINK) {
        side.state.mode = S_IFREG;
        side.place = DESCRIBE_AS_GITLINK;
    } else if (id != NULL && is_withheld(plan, blobs, json_get_text(entry, "path"), id, kind)) {
        side.place = DESCRIBE_WITHHELD;
    } else if (id != NULL) {
        side.state.bytes = json_get_integer(blobs->sizes, id);
        side.place = DESCRIBE_UNREAD;
    }
    return side;
}

static enum status make_item(const struct plan *plan, const struct blobs *blobs,
                             const json_t *undescribed, struct describe_item *item, json_t *wanted,
                             struct error *error)
{
    json_t *entry = json_object_get(undescribed, "entry");
    const enum diff_kind kind = (enum diff_kind)json_get_integer(undescribed, "kind");
    *item = (struct describe_item){.entry = entry,
                                   .path = json_get_text(entry, "path"),
                                   .list = json_object_get(undescribed, "list"),
                                   .old = side_of(plan, blobs, entry, &SIDES[OLD_END], kind),
                                   .new = side_of(plan, blobs, entry, &SIDES[NEW_END], kind),
                                   .is_there_already = kind == DIFF_NET};
    if (item->new.place == DESCRIBE_WITHHELD && kind != DIFF_NET) {
        return fail(error, STATUS_FORBIDDEN,
                    "what git is to hold for %s is missing, or hidden by the profile", item->path);
    }
    const struct describe_side *sides[] = {&item->old, &item->new};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const bool is_wanted = sides[i]->place == DESCRIBE_UNREAD;
        TRY(json_put(entry, SIDES[i].bytes,
                     is_wanted ? json_integer(sides[i]->state.bytes) : json_null(), error));
        TRY(is_wanted ? json_put(wanted, sides[i]->id, json_true(), error) : STATUS_OK);
    }
    return STATUS_OK;
}

static void locate(const struct blobs *blobs, struct describe_side *side)
{
    const json_t *at =
        side->place == DESCRIBE_UNREAD ? json_object_get(blobs->places, side->id) : NULL;
    if (at != NULL) {
        side->place = DESCRIBE_IN_FILE;
        side->extent = (struct extent){blobs->fd, json_integer_value(at), side->state.bytes};
    }
}

enum status diffs_describe(struct plan *plan, bool only_checks, struct error *error)
{
    const size_t count = json_array_size(plan->undescribed);
    if (count == 0) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer ids = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BLOBS struct blobs blobs = {0};
    list_blobs(plan, &ids);
    TRY(blobs_find(plan, &ids, &blobs, error));
    AUTO_JSON json_t *wanted = json_object();
    AUTO_FREE struct describe_item *items = calloc(count, sizeof *items);
    if (items == NULL) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(make_item(plan, &blobs, json_array_get(plan->undescribed, i), &items[i], wanted,
                      error));
    }
    if (!only_checks) {
        TRY(blobs_read(plan, wanted, &blobs, error));
        for (size_t i = 0; i < count; i++) {
            locate(&blobs, &items[i].old);
            locate(&blobs, &items[i].new);
        }
        struct describer describer =
            describer_make(plan->work->job, plan->review, count,
                           CHANGES_ALL_DIFFS_LIMIT / plan->work->git_folders->count);
        TRY(describe_items(&describer, items, count, error));
    }
    json_array_clear(plan->undescribed);
    return STATUS_OK;
}
