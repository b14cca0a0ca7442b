/* The `changes` of a commit, a ref or the index, described as those of files are. */
#include "sandbox/changes/describe.h"
#include "sandbox/changes/git/plan.h"
#include "sandbox/git/ids.h"

#define GITLINK 0160000
#define READ_LIMIT (512 * MIB) /* of all the blobs that are compared */

static json_t *unless_absent(struct slice mode, struct slice value)
{
    return slice_is(mode, "000000") ? json_null() : json_stringn(value.data, value.length);
}

/* A record is ":MODE MODE ID ID STATUS", and then the path. */
static enum status take_entry(struct plan *plan, struct slice *records, enum diff_kind kind,
                              json_t *changes, struct error *error)
{
    struct slice record;
    struct slice name;
    struct slice words[4];
    slice_cut(records, '\0', &record);
    slice_cut(records, '\0', &name);
    record = slice_from(record, 1);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        slice_cut(&record, ' ', &words[i]);
    }
    struct file_path path;
    TRY(plan_path(plan, "", name, &path, error));
    if (kind != DIFF_NET && hidden_covers(plan->hidden, path.text)) {
        return fail(error, STATUS_FORBIDDEN, "it changes %s, which is hidden by the profile",
                    path.text);
    }
    if (kind != DIFF_NET && hidden_lies_behind(plan->hidden, path.text) &&
        strtoul(words[1].data, NULL, 8) != GITLINK) {
        return fail(error, STATUS_FORBIDDEN, "%s leads to a path that is hidden by the profile",
                    path.text);
    }
    if (++plan->path_count > GIT_PATH_LIMIT) {
        return fail(error, STATUS_TOO_LARGE,
                    "the commits change more than %d paths in all; clone or fetch with --depth",
                    GIT_PATH_LIMIT);
    }
    const char *how = slice_is(record, "A") ? "added" : "modified";
    json_t *entry = json_pack(
        "{ss ss so so so so}", "path", path.text, "kind", slice_is(record, "D") ? "deleted" : how,
        "old_mode", unless_absent(words[0], words[0]), "new_mode",
        unless_absent(words[1], words[1]), "old_hash", unless_absent(words[0], words[2]),
        "new_hash", unless_absent(words[1], words[3]));
    TRY(json_push(changes, entry, error));
    return json_push(plan->undescribed, json_pack("[Oi]", entry, (int)kind), error);
}

enum status diffs_take(struct plan *plan, struct slice *records, enum diff_kind kind,
                       json_t *changes, struct error *error)
{
    while (slice_starts_with(*records, ":")) {
        TRY(take_entry(plan, records, kind, changes, error));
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

struct blobs {
    json_t *found; /* by id: {bytes, at?}, where `at` is its place in `fd` */
    struct string_list seen;
    int fd;
};

static void blobs_release(struct blobs *blobs)
{
    json_decref(blobs->found);
    string_list_release(&blobs->seen);
    fd_close(&blobs->fd);
}

static mode_t mode_of(const json_t *entry, const struct side_keys *keys)
{
    return (mode_t)strtoul(json_get_slice(entry, keys->mode).data, NULL, 8);
}

static void list_blobs(const struct plan *plan, struct buffer *names)
{
    for (size_t i = 0; i < json_array_size(plan->undescribed); i++) {
        const json_t *entry = json_array_get(json_array_get(plan->undescribed, i), 0);
        for (size_t side = 0; side < COUNT_OF(SIDES); side++) {
            const mode_t mode = mode_of(entry, &SIDES[side]);
            if (mode != 0 && mode != GITLINK) {
                buffer_printf(names, "%s\n", json_get_slice(entry, SIDES[side].hash).data);
            }
        }
    }
}

/* Finds them all, and has git write out as many as there is room for, each with a line before it.
 */
static enum status find_blobs(const struct plan *plan, bool only_checks, struct blobs *blobs,
                              struct error *error)
{
    AUTO_BUFFER struct buffer names = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer answers = buffer_make(GIT_LISTING_LIMIT);
    list_blobs(plan, &names);
    TRY(buffer_check(&names, error));
    TRY(plan->hidden->paths.count == 0
            ? STATUS_OK
            : git_ids_find(&plan->seen, &names, "blob", &blobs->seen, error));
    struct git_call call = {.words = GIT_WORDS("cat-file", "--buffer", "--batch-check"),
                            .input = buffer_slice(&names),
                            .output = &answers};
    TRY(git_run(&plan->full, &call, error));
    AUTO_BUFFER struct buffer wanted = buffer_make(GIT_LISTING_LIMIT);
    uint64_t at = 0;
    struct slice rest = buffer_slice(&answers);
    for (struct slice line; slice_cut(&rest, '\n', &line);) {
        const size_t heading = line.length + 1;
        struct slice word;
        struct git_id id;
        uint64_t bytes = 0;
        if (!slice_cut(&line, ' ', &word) || !git_id_parse(word, &id) ||
            !slice_cut(&line, ' ', &word) || !slice_is(word, "blob") ||
            !slice_to_unsigned(line, INT64_MAX / 2, &bytes) ||
            json_object_get(blobs->found, id.text) != NULL) {
            continue;
        }
        json_t *blob = json_pack("{sI}", "bytes", (json_int_t)bytes);
        TRY(json_put(blobs->found, id.text, blob, error));
        if (!only_checks && at + heading + bytes < READ_LIMIT) {
            TRY(json_put(blob, "at", json_integer((json_int_t)(at + heading)), error));
            buffer_printf(&wanted, "%s\n", id.text);
            at += heading + bytes + 1;
        }
    }
    TRY(buffer_check(&wanted, error));
    call = (struct git_call){.words = GIT_WORDS("cat-file", "--buffer", "--batch"),
                             .input = buffer_slice(&wanted),
                             .output_fd = blobs->fd};
    return wanted.length == 0 ? STATUS_OK : git_run(&plan->full, &call, error);
}

struct loaded {
    struct change_state state;
    struct describe_side side;
    struct file_path line;
    bool is_missing;
};

/* The agent reads these diffs too. It knows the ids of hidden blobs, and may name one anywhere. */
static enum status load(const struct plan *plan, const struct blobs *blobs, const json_t *item,
                        const struct side_keys *keys, struct loaded *loaded, struct error *error)
{
    json_t *entry = json_array_get(item, 0);
    const struct slice id = json_get_slice(entry, keys->hash);
    const json_t *blob = json_object_get(blobs->found, id.data);
    loaded->state = (struct change_state){mode_of(entry, keys), hash_of(id), 0};
    if (loaded->state.mode == GITLINK) {
        loaded->state.mode = S_IFREG;
        TRY(file_path_format(&loaded->line, error, "Subproject commit %s\n", id.data));
        loaded->side.text = slice_of(loaded->line.text);
    } else if (loaded->state.mode != 0) {
        const bool is_withheld = plan->hidden->paths.count > 0 &&
                                 json_integer_value(json_array_get(item, 1)) != DIFF_MERGED &&
                                 !git_ids_have(&blobs->seen, id);
        loaded->is_missing = blob == NULL || is_withheld ||
                             hidden_covers(plan->hidden, json_get_slice(entry, "path").data);
        loaded->side.is_unread = loaded->is_missing || json_object_get(blob, "at") == NULL;
        loaded->state.bytes = json_get_integer(blob, "bytes");
        if (!loaded->side.is_unread) {
            loaded->side.extent =
                (struct extent){blobs->fd, json_get_integer(blob, "at"), loaded->state.bytes};
        }
        if (!loaded->is_missing) {
            return json_put(entry, keys->bytes, json_integer(loaded->state.bytes), error);
        }
    }
    return json_put(entry, keys->bytes, json_null(), error);
}

enum status diffs_describe(struct plan *plan, bool only_checks, struct error *error)
{
    const size_t count = json_array_size(plan->undescribed);
    if (count == 0) {
        return STATUS_OK;
    }
    CLEANUP(blobs_release)
    struct blobs blobs = {json_object(), {0}, open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)};
    if (blobs.fd < 0) {
        return fail_errno(error, "cannot make a file for git");
    }
    TRY(find_blobs(plan, only_checks, &blobs, error));
    struct describer describer =
        describer_make(count, CHANGES_ALL_DIFFS_LIMIT / plan->work->git_folders->count);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(plan->undescribed, i);
        json_t *entry = json_array_get(item, 0);
        struct loaded old = {0};
        struct loaded new = {0};
        TRY(load(plan, &blobs, item, &SIDES[0], &old, error));
        TRY(load(plan, &blobs, item, &SIDES[1], &new, error));
        const struct change change = {
            .path = (char *)json_get_slice(entry, "path").data, .old = old.state, .new = new.state};
        if (new.is_missing && json_integer_value(json_array_get(item, 1)) != DIFF_NET) {
            return fail(error, STATUS_FORBIDDEN,
                        "what git is to hold for %s is missing, or hidden by the profile",
                        change.path);
        }
        TRY(only_checks ? STATUS_OK
                        : describe_entry(&describer, &change, &old.side, &new.side, entry, error));
    }
    json_array_clear(plan->undescribed);
    return STATUS_OK;
}
