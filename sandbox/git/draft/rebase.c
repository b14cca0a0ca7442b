#include "sandbox/git/draft/rebase.h"

#define TEXT_LIMIT (16 * MIB)

static struct git_id id_of(const char *text)
{
    struct git_id id = {""};
    return git_id_parse(slice_of(text), &id) ? id : (struct git_id){""};
}

/* Lines of a commit and its parents, oldest first. */
static enum status list_line(const struct git *git, struct git_replay line, struct buffer *list,
                             bool *follows, struct error *error)
{
    const struct git_call call = {.words = GIT_WORDS("rev-list", "--first-parent", "--reverse",
                                                     "--parents", line.tip, "--not", line.base),
                                  .output = list};
    TRY(git_run(git, &call, error));
    const size_t digits = strlen(line.base);
    *follows = slice_is(slice_upto(slice_from(buffer_slice(list), digits + 1), digits), line.base);
    return STATUS_OK;
}

static enum status take_commits(const struct git *git, struct slice list, json_t *moved,
                                struct rebased *result, struct error *error)
{
    for (size_t count = 0; list.length > 0 && count < GIT_REPLAY_LIMIT; count++) {
        struct slice words;
        struct slice word;
        struct git_id commit;
        struct git_id tip;
        slice_cut(&list, '\n', &words);
        slice_cut(&words, ' ', &word);
        if (!git_id_parse(word, &commit)) {
            return fail(error, STATUS_INVALID, "git rev-list gave no id");
        }
        /* Git also refuses where it would need the blob of a hidden path. */
        const struct git_replay step = {result->last.text, commit.text, result->tip.text};
        enum status status = git_replay(git, &step, &tip, error);
        if (status != STATUS_OK) {
            return status_is_fault(status) ? status : STATUS_OK;
        }
        TRY(json_put(moved, commit.text, json_string(tip.text), error));
        result->last = commit;
        result->tip = tip;
    }
    result->is_whole = list.length == 0;
    return STATUS_OK;
}

/* Whether code has merged the workspace's commits itself, and people have not just taken some back.
 */
static enum status is_on_top(const struct git *git, struct git_replay line, bool *on_top,
                             struct error *error)
{
    bool is_older = false;
    TRY(git_is_ancestor(git, line.onto, line.tip, on_top, error));
    if (*on_top && line.base != NULL) {
        TRY(git_is_ancestor(git, line.onto, line.base, &is_older, error));
    }
    *on_top = *on_top && !is_older;
    return STATUS_OK;
}

enum status draft_rebase(const struct git *git, struct git_replay line, json_t *moved,
                         struct rebased *result, struct error *error)
{
    const struct git_id base = id_of(line.base);
    const struct git_id tip = id_of(line.tip);
    const struct git_id onto = id_of(line.onto);
    const struct rebased stays = {true, true, tip, tip};
    const struct rebased has_landed = {true, true, tip, onto};
    *result = (struct rebased){.last = base, .tip = onto};
    if (strcmp(base.text, onto.text) == 0) {
        *result = stays;
    } else if (strcmp(base.text, tip.text) == 0 || strcmp(onto.text, tip.text) == 0) {
        *result = has_landed;
    }
    if (result->is_whole || line.tip == NULL || line.onto == NULL) {
        return STATUS_OK;
    }
    TRY(is_on_top(git, line, &result->is_whole, error));
    if (result->is_whole) {
        *result = stays;
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer list = buffer_make(TEXT_LIMIT);
    bool is_within = false;
    TRY(line.base == NULL ? STATUS_OK : list_line(git, line, &list, &result->follows, error));
    TRY(result->follows ? git_is_ancestor(git, line.tip, line.onto, &is_within, error) : STATUS_OK);
    if (is_within) {
        *result = has_landed;
        return STATUS_OK;
    }
    return result->follows ? take_commits(git, buffer_slice(&list), moved, result, error)
                           : STATUS_OK;
}

enum status draft_rebase_value(const struct git *git, const char *value, const json_t *moved,
                               struct git_id *result, struct error *error)
{
    if (git_id_parse(json_get_slice(moved, value), result)) {
        return STATUS_OK;
    }
    *result = id_of(value);
    AUTO_BUFFER struct buffer old = buffer_make(TEXT_LIMIT);
    enum status status = git_run(
        git, &(struct git_call){.words = GIT_WORDS("cat-file", "tag", value), .output = &old},
        error);
    struct slice rest = buffer_slice(&old);
    struct slice name;
    struct slice object;
    struct git_id target;
    if (status != STATUS_OK || !git_next_header(&rest, &name, &object) ||
        !git_id_parse(object, &target) || json_object_get(moved, target.text) == NULL) {
        return status_is_fault(status) ? status : STATUS_OK;
    }
    AUTO_BUFFER struct buffer new = buffer_make(TEXT_LIMIT);
    buffer_printf(&new, "object %s\n", json_get_text(moved, target.text));
    buffer_append(&new, rest);
    TRY(buffer_check(&new, error));
    const struct git_call call = {.words = GIT_WORDS("hash-object", "-w", "-t", "tag", "--stdin"),
                                  .input = buffer_slice(&new)};
    return git_run_for_id(git, &call, result, error);
}
