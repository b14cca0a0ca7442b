/* Shows each new commit and tag, with all that its object says. */
#include "sandbox/changes/git/history.h"

#include "base/text.h"
#include "sandbox/git/ids.h"
#include "sandbox/git/replay.h"

static void history_release(struct history *history)
{
    json_decref(history->commits);
    json_decref(history->tags);
    buffer_release(&history->kept);
}

static enum status list_commits(struct history *history, const struct git_refs *known,
                                struct error *error)
{
    AUTO_BUFFER struct buffer range = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer output = buffer_make(GIT_LISTING_LIMIT);
    TRY(objects_list_range(history->plan, history->git, known, &range, error));
    TRY(git_run(history->git,
                &(struct git_call){.words = GIT_WORDS("rev-list", "--topo-order", "--reverse",
                                                      "--parents", "--stdin"),
                                   .input = buffer_slice(&range),
                                   .output = &output},
                error));
    struct slice rest = buffer_slice(&output);
    for (struct slice line; slice_cut(&rest, '\n', &line);) {
        AUTO_STRINGS struct string_list ids = {0};
        TRY(git_ids_scan(line, &ids, error));
        if (json_object_size(history->commits) == GIT_COMMIT_LIMIT || ids.count == 0) {
            return fail(error, STATUS_TOO_LARGE,
                        "there are more than %d new commits; clone or fetch with --depth",
                        GIT_COMMIT_LIMIT);
        }
        const struct string_list parents = {ids.items + 1, ids.count - 1};
        TRY(json_put(history->commits, ids.items[0],
                     json_pack("{so}", "parents", json_from_strings(&parents)), error));
    }
    return STATUS_OK;
}

/* A merge is shown against its first parent: all that it brings to the branch. */
static enum status diff_commits(struct history *history, struct error *error)
{
    struct plan *plan = history->plan;
    AUTO_BUFFER struct buffer ids = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer pairs = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer output = buffer_make(GIT_LISTING_LIMIT / 8);
    AUTO_STRINGS struct string_list codes_own = {0};
    const char *id = NULL;
    json_t *commit = NULL;
    json_object_foreach (history->commits, id, commit) {
        const char *parent = history_first_parent(commit);
        buffer_printf(&pairs, "%s%s%s\n", id, parent == NULL ? "" : " ", slice_of(parent).data);
        buffer_printf(&ids, "%s\n", id);
    }
    TRY(buffer_check(&pairs, error));
    TRY(plan->is_replayed ? git_ids_find(&plan->seen, &ids, NULL, &codes_own, error) : STATUS_OK);
    TRY(git_run(
        history->git,
        &(struct git_call){.words = GIT_WORDS(DIFF_TREE_WORDS, "--stdin", "--always", "--root"),
                           .input = buffer_slice(&pairs),
                           .output = &output},
        error));
    struct slice records = buffer_slice(&output);
    json_object_foreach (history->commits, id, commit) {
        struct slice heading;
        if (!slice_cut(&records, '\0', &heading) || !slice_is(heading, id)) {
            return fail(error, STATUS_INVALID, "git gave no diff for commit %.12s", id);
        }
        const bool is_merged = plan->is_replayed && !git_ids_have(&codes_own, heading);
        TRY(json_put(commit, "changes", json_array(), error));
        enum status status = diffs_take(plan, &records, is_merged ? DIFF_MERGED : DIFF_OF_CODE,
                                        json_object_get(commit, "changes"), error);
        TRY(status == STATUS_OK ? status : fail_within(error, status, "commit %.12s", id));
    }
    return STATUS_OK;
}

enum status history_check(struct plan *plan, struct error *error)
{
    CLEANUP(history_release)
    struct history history = {.plan = plan, .git = &plan->seen, .commits = json_object()};
    TRY(list_commits(&history, &plan->before.refs, error));
    TRY(diff_commits(&history, error));
    plan->path_count = 0;
    return diffs_describe(plan, true, error);
}

/* Without the date. */
static struct slice person_of(struct slice value)
{
    const char *end = memrchr(value.data, '>', value.length);
    return end == NULL ? value : slice_upto(value, (size_t)(end - value.data) + 1);
}

/* `git log` shows no header that it does not know, so every other one goes under `headers`. */
static enum status show_object(struct slice object, json_t *item, struct error *error)
{
    static const char *const PEOPLE[] = {"author", "committer", "tagger"};
    static const char *const STRUCTURE[] = {"tree", "parent", "object", "type", "tag"};
    AUTO_BUFFER struct buffer others = buffer_make(GIT_MESSAGES_LIMIT);
    bool is_past_people = false;
    for (struct slice name, value; git_next_header(&object, &name, &value);) {
        const int person = text_index_of(name, PEOPLE, COUNT_OF(PEOPLE));
        const bool is_one_line = memchr(value.data, '\n', value.length) == NULL;
        if (person >= 0 && is_one_line && json_object_get(item, PEOPLE[person]) == NULL) {
            TRY(json_put(item, PEOPLE[person], json_from_bytes(person_of(value)), error));
            is_past_people = true;
        } else if (slice_is(name, "tag") && is_one_line && !is_past_people &&
                   json_object_get(item, "tag") == NULL) {
            TRY(json_put(item, "tag", json_from_bytes(value), error));
        } else if (is_past_people || json_object_get(item, "tag") != NULL ||
                   text_index_of(name, STRUCTURE, COUNT_OF(STRUCTURE)) < 0) {
            buffer_printf(&others, "%.*s %.*s\n", SLICE_PRINT(name), SLICE_PRINT(value));
        }
    }
    TRY(buffer_check(&others, error));
    if (json_equal(json_object_get(item, "author"), json_object_get(item, "committer"))) {
        json_object_del(item, "committer");
    }
    TRY(others.length == 0
            ? STATUS_OK
            : json_put(item, "headers", json_from_bytes(buffer_slice(&others)), error));
    return json_put(item, "message", json_from_bytes(object), error);
}

struct object {
    struct git_id id;
    struct slice type;
    struct slice body;
};

static bool next_object(struct slice *batch, struct object *object)
{
    struct slice line;
    struct slice id;
    uint64_t size = 0;
    if (!slice_cut(batch, '\n', &line) || !slice_cut(&line, ' ', &id) ||
        !git_id_parse(id, &object->id)) {
        return false;
    }
    slice_cut(&line, ' ', &object->type);
    if (slice_to_unsigned(line, SIZE_MAX, &size)) {
        object->body = slice_upto(*batch, size);
        *batch = slice_from(*batch, size + 1);
    }
    return true;
}

static enum status take_object(struct history *history, const struct object *object,
                               struct error *error)
{
    if (slice_is(object->type, "commit")) {
        json_t *commit = json_object_get(history->commits, object->id.text);
        return commit == NULL || json_object_get(commit, "message") != NULL
                   ? STATUS_OK
                   : show_object(object->body, commit, error);
    }
    struct slice body = object->body;
    struct slice name;
    struct slice target;
    struct slice type;
    if (!slice_is(object->type, "tag") || !git_next_header(&body, &name, &target) ||
        !git_next_header(&body, &name, &type) || !slice_is(type, "commit")) {
        return fail(error, STATUS_FORBIDDEN,
                    "a ref leads to %.12s, which is neither a commit nor a tag of one",
                    object->id.text);
    }
    json_t *tag = json_pack("{so}", "commit", json_from_bytes(target));
    TRY(json_put(history->tags, object->id.text, tag, error));
    return show_object(object->body, tag, error);
}

static enum status read_objects(struct history *history, struct error *error)
{
    AUTO_BUFFER struct buffer ids = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer output = buffer_make(GIT_MESSAGES_LIMIT);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (history->commits, key, value) {
        buffer_printf(&ids, "%s\n", key);
    }
    json_object_foreach (history->plan->moves, key, value) {
        const struct slice new = json_get_slice(value, "new");
        if (git_is_id(new) && json_object_get(history->commits, new.data) == NULL) {
            buffer_printf(&ids, "%s\n", new.data);
        }
    }
    TRY(buffer_check(&ids, error));
    TRY(git_run(history->git,
                &(struct git_call){.words = GIT_WORDS("cat-file", "--buffer", "--batch"),
                                   .input = buffer_slice(&ids),
                                   .output = &output},
                error));
    struct slice batch = buffer_slice(&output);
    for (struct object object = {0}; next_object(&batch, &object);) {
        TRY(take_object(history, &object, error));
    }
    return STATUS_OK;
}

/* Gives the name to each new commit that it leads to, and that has none. What was there is needed.
 */
static enum status label(struct history *history, const char *name, const char *tip,
                         struct error *error)
{
    AUTO_JSON json_t *waiting = json_array();
    TRY(git_is_id(slice_of(tip))
            ? json_push(waiting, json_string(history_peel(history, tip)), error)
            : STATUS_OK);
    for (size_t i = 0; i < json_array_size(waiting); i++) {
        json_t *id = json_array_get(waiting, i);
        json_t *commit = json_object_get(history->commits, json_string_value(id));
        if (commit == NULL) {
            TRY(json_push(json_object_get(history->plan->stored, "needs"), json_incref(id), error));
        } else if (json_object_get(commit, "ref") == NULL) {
            TRY(json_put(commit, "ref", json_string(name), error));
            TRY(json_array_extend(waiting, json_object_get(commit, "parents")) == 0
                    ? STATUS_OK
                    : fail_memory(error));
        }
    }
    return STATUS_OK;
}

static enum status show_commits(struct history *history, struct error *error)
{
    struct plan *plan = history->plan;
    const char *key = NULL;
    json_t *value = NULL;
    static const char *const FIRST[] = {GIT_BRANCHES, GIT_HEAD, ""};
    for (size_t i = 0; i < COUNT_OF(FIRST); i++) {
        json_object_foreach (plan->moves, key, value) {
            TRY(slice_starts_with(slice_of(key), FIRST[i])
                    ? label(history, key, json_get_text(value, "new"), error)
                    : STATUS_OK);
        }
    }
    for (size_t i = 0; i < json_array_size(plan->roots); i++) {
        const json_t *root = json_array_get(plan->roots, i);
        TRY(label(history, json_slice(json_array_get(root, 0)).data,
                  json_slice(json_array_get(root, 1)).data, error));
    }
    json_object_foreach (history->commits, key, value) {
        json_t *item = json_pack("{ss}", "id", key);
        TRY(plan_show(plan, "commits", item, error));
        TRY(json_object_update(item, value) == 0 ? STATUS_OK : fail_memory(error));
        if (json_array_size(json_object_get(item, "parents")) == 1) {
            json_object_del(item, "parents");
        }
    }
    return STATUS_OK;
}

enum status history_show(struct plan *plan, struct error *error)
{
    if (json_object_size(plan->moves) + json_array_size(plan->roots) == 0) {
        return STATUS_OK;
    }
    CLEANUP(history_release)
    struct history history = {
        plan, &plan->full, json_object(), json_object(), buffer_make(GIT_LISTING_LIMIT), -1};
    TRY(list_commits(&history, &plan->real.refs, error));
    TRY(read_objects(&history, error));
    TRY(diff_commits(&history, error));
    TRY(show_commits(&history, error));
    const char *name = NULL;
    json_t *move = NULL;
    json_object_foreach (plan->moves, name, move) {
        TRY(history_show_move(&history, name, move, error));
    }
    return STATUS_OK;
}
