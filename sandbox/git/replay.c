#include "sandbox/git/replay.h"

#include "base/text.h"
#include "sandbox/git/ids.h"

#define COMMIT_LIMIT (16 * MIB)

static const char *const KEPT_HEADERS[] = {"author", "committer", "encoding"};

bool git_next_header(struct slice *object, struct slice *name, struct slice *value)
{
    const struct slice start = *object;
    struct slice line;
    slice_cut(object, '\n', &line);
    if (line.length == 0) {
        return false;
    }
    while (slice_starts_with(*object, " ")) {
        slice_cut(object, '\n', &line);
    }
    *value = slice_upto(start, (size_t)(line.data - start.data) + line.length);
    slice_cut(value, ' ', name);
    return true;
}

enum status git_is_ancestor(const struct git *git, const char *ancestor, const char *commit,
                            bool *is_ancestor, struct error *error)
{
    int code = 0;
    TRY(git_run(
        git,
        &(struct git_call){.words = GIT_WORDS("merge-base", "--is-ancestor", ancestor, commit),
                           .exit_code = &code},
        error));
    *is_ancestor = code == 0;
    return STATUS_OK;
}

enum status git_find_line_start(const struct git *git, const char *base, const char *tip,
                                struct git_id *start, struct error *error)
{
    AUTO_BUFFER struct buffer list = buffer_make(GIT_LISTING_LIMIT);
    const struct git_call call = {
        .words = GIT_WORDS("rev-list", "--first-parent", "--reverse", tip, "--not", base),
        .output = &list};
    TRY(git_run(git, &call, error));
    return git_id_parse(slice_upto(buffer_slice(&list), strlen(tip)), start) || list.length == 0
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "git rev-list gave no id");
}

enum status git_line_is_known(const struct git *git, const char *base, const char *tip,
                              const struct git_refs *refs, bool *is_known, struct error *error)
{
    struct git_id start;
    *is_known = false;
    TRY(git_find_line_start(git, base, tip, &start, error));
    if (start.text[0] == '\0') {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer range = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer unknown = buffer_make(KIB);
    buffer_printf(&range, "%s\n", start.text);
    git_ids_exclude(refs, &range);
    TRY(buffer_check(&range, error));
    const struct git_call call = {
        .words = GIT_WORDS("rev-list", "--max-count=1", "--ignore-missing", "--stdin"),
        .input = buffer_slice(&range),
        .output = &unknown};
    TRY(git_run(git, &call, error));
    *is_known = unknown.length == 0;
    return STATUS_OK;
}

static enum status tree_of(const struct git *git, const char *commit, struct git_id *tree,
                           struct error *error)
{
    struct file_path name;
    TRY(file_path_format(&name, error, "%s^{tree}", commit));
    return git_run_for_id(
        git, &(struct git_call){.words = GIT_WORDS("rev-parse", "--verify", name.text)}, tree,
        error);
}

struct step {
    struct git_id commit;
    struct git_id parent;
    struct slice other_parents;
};

/* Before 2.40, merge-tree takes no base. A stand-in that descends from the parent gives it one. */
static enum status merge(const struct git *git, const struct step *step, const char *onto_tree,
                         struct git_id *tree, struct error *error)
{
    struct git_id stand_in;
    TRY(git_run_for_id(git,
                       &(struct git_call){.words = GIT_WORDS("commit-tree", "-m", "onto", "-p",
                                                             step->parent.text, onto_tree)},
                       &stand_in, error));
    int code = 0;
    AUTO_BUFFER struct buffer output = buffer_make(COMMIT_LIMIT);
    const struct git_call call = {
        .words = GIT_WORDS("-c", "merge.directoryRenames=false", "merge-tree", "--write-tree",
                           "--name-only", "--no-messages", stand_in.text, step->commit.text),
        .output = &output,
        .exit_code = &code};
    TRY(git_run(git, &call, error));
    struct slice rest = buffer_slice(&output);
    struct slice line;
    slice_cut(&rest, '\n', &line);
    if (code == 0 && git_id_parse(line, tree)) {
        return STATUS_OK;
    }
    slice_cut(&rest, '\n', &line);
    return fail(error, STATUS_CONFLICT, "commit %.12s conflicts with newer commits%s%.*s",
                step->commit.text, line.length == 0 ? "" : " in ", SLICE_PRINT(line));
}

static enum status write_commit(const struct git *git, const struct step *step, const char *tree,
                                struct git_id *head, struct error *error)
{
    AUTO_BUFFER struct buffer old = buffer_make(COMMIT_LIMIT);
    TRY(git_run(git,
                &(struct git_call){.words = GIT_WORDS("cat-file", "commit", step->commit.text),
                                   .output = &old},
                error));
    AUTO_BUFFER struct buffer new = buffer_make(COMMIT_LIMIT + KIB);
    buffer_printf(&new, "tree %s\nparent %s\n", tree, head->text);
    struct slice name;
    struct slice value;
    for (struct slice others = step->other_parents; others.length > 0;) {
        slice_cut(&others, ' ', &value);
        buffer_printf(&new, "parent %.*s\n", SLICE_PRINT(value));
    }
    struct slice rest = buffer_slice(&old);
    while (git_next_header(&rest, &name, &value)) {
        if (text_index_of(name, KEPT_HEADERS, COUNT_OF(KEPT_HEADERS)) >= 0) {
            buffer_printf(&new, "%.*s %.*s\n", SLICE_PRINT(name), SLICE_PRINT(value));
        }
    }
    buffer_append_byte(&new, '\n');
    buffer_append(&new, rest);
    TRY(buffer_check(&new, error));
    return git_run_for_id(
        git,
        &(struct git_call){.words = GIT_WORDS("hash-object", "-w", "-t", "commit", "--stdin"),
                           .input = buffer_slice(&new)},
        head, error);
}

static enum status take_step(const struct git *git, const struct step *step, struct git_id *head,
                             struct error *error)
{
    struct git_id onto_tree;
    struct git_id tree;
    TRY(tree_of(git, head->text, &onto_tree, error));
    TRY(merge(git, step, onto_tree.text, &tree, error));
    if (strcmp(tree.text, onto_tree.text) == 0 && step->other_parents.length == 0) {
        struct git_id before;
        struct git_id after;
        TRY(tree_of(git, step->parent.text, &before, error));
        TRY(tree_of(git, step->commit.text, &after, error));
        if (strcmp(before.text, after.text) != 0) {
            return STATUS_OK;
        }
    }
    return write_commit(git, step, tree.text, head, error);
}

enum status git_replay(const struct git *git, const struct git_replay *replay,
                       struct git_id *result, struct error *error)
{
    const bool stays = strcmp(replay->base, replay->onto) == 0;
    struct git_id last;
    if (!git_id_parse(slice_of(stays ? replay->tip : replay->onto), result) ||
        !git_id_parse(slice_of(replay->base), &last)) {
        return fail(error, STATUS_INVALID, "there is no commit to replay on");
    }
    if (stays) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer list = buffer_make(COMMIT_LIMIT);
    TRY(git_run(git,
                &(struct git_call){.words = GIT_WORDS("rev-list", "--first-parent", "--reverse",
                                                      "--parents", replay->tip, "--not", last.text),
                                   .output = &list},
                error));
    struct slice rest = buffer_slice(&list);
    for (size_t count = 0; rest.length > 0; count++) {
        struct step step;
        struct slice commit;
        struct slice parent;
        slice_cut(&rest, '\n', &step.other_parents);
        slice_cut(&step.other_parents, ' ', &commit);
        slice_cut(&step.other_parents, ' ', &parent);
        if (!git_id_parse(commit, &step.commit) || !slice_is(parent, last.text)) {
            break;
        }
        if (count == GIT_REPLAY_LIMIT) {
            return fail(error, STATUS_CONFLICT, "more than %d commits would have to be replayed",
                        GIT_REPLAY_LIMIT);
        }
        step.parent = last;
        TRY(take_step(git, &step, result, error));
        last = step.commit;
    }
    return strcmp(last.text, replay->tip) == 0
               ? STATUS_OK
               : fail(error, STATUS_CONFLICT, "the history under newer commits was rewritten");
}
