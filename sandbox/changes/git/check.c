/* Compares what a set expects of a repository with how it is now. Changes nothing. */
#include "sandbox/changes/conflicts.h"
#include "sandbox/changes/git.h"
#include "sandbox/changes/git/apply.h"
#include "sandbox/changes/git/folders.h"
#include "sandbox/changes/git/stored.h"
#include "sandbox/changes/git/worktrees.h"

static enum status moved(const char *name, struct error *error)
{
    return fail(error, STATUS_CONFLICT, "%s has moved meanwhile", name);
}

static enum status check_refs(const struct git_target *target, bool accepts_done,
                              struct error *error)
{
    AUTO_GIT_REFS struct git_refs refs = {0};
    AUTO_STRINGS struct string_list elsewhere = {0};
    TRY(git_refs_read(target->folders, &refs, error));
    TRY(git_branches_elsewhere(target->folders, &elsewhere, error));
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach (json_object_get(target->stored, "pins"), name, item) {
        TRY(git_same(git_refs_value(&refs, name), json_string_value(item)) ? STATUS_OK
                                                                           : moved(name, error));
    }
    json_object_foreach (target->moves, name, item) {
        if (strchr(name, '{') != NULL && git_is_stash(name)) {
            continue; /* the stash's list is one of the files */
        }
        const char *present = git_refs_value(&refs, name);
        if (!git_same(present, json_get_text(item, "old")) &&
            !(accepts_done && git_same(present, json_get_text(item, "new")))) {
            return moved(name, error);
        }
        TRY(git_check_move(&refs, &elsewhere, target->moves, name, error));
    }
    return STATUS_OK;
}

static enum status check_files(const struct git_target *target, bool accepts_done,
                               struct error *error)
{
    const json_t *files = json_object_get(target->stored, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        struct change change;
        struct change_state present;
        struct stat about;
        TRY(stored_read_file(json_array_get(files, i), &change, error));
        if (file_path_within(change.path, "objects")) {
            continue; /* a pack is named after what it holds */
        }
        TRY(change_state_read(git_fds_holder(target->folders, change.path), change.path, &present,
                              &about, error));
        if (!change_state_equal(&present, &change.old) &&
            !(accepts_done && change_state_equal(&present, &change.new))) {
            return conflicts_report(change.path, error);
        }
    }
    return STATUS_OK;
}

/* The new index was made a moment ago, and nothing kept people from staging in between. */
static enum status check_index(const struct git_target *target, struct error *error)
{
    struct change_state present;
    struct stat about;
    TRY(change_state_read(target->folders.own_fd, GIT_INDEX_NAME, &present, &about, error));
    present.mode &= S_IFMT;
    AUTO_CLOSE int fd = beneath_open_file(target->folders.own_fd, GIT_INDEX_NAME, &about);
    return change_state_equal(&present, &target->basis) ||
                   (target->basis_digest != 0 && git_index_digest_of(fd) == target->basis_digest)
               ? STATUS_OK
               : conflicts_report("the index", error);
}

enum status git_target_check(const struct git_target *target, bool accepts_done,
                             struct error *error)
{
    if (target->folders.own_fd < 0) {
        return STATUS_OK;
    }
    if (!accepts_done && json_get_boolean(target->stored, "is_new")) {
        return fail(error, STATUS_CONFLICT, "it has appeared meanwhile");
    }
    TRY(check_refs(target, accepts_done, error));
    TRY(check_files(target, accepts_done, error));
    return accepts_done && target->index.length > 0 ? check_index(target, error) : STATUS_OK;
}

enum status git_application_check(const struct git_application *application, struct error *error)
{
    for (size_t i = 0; i < application->count; i++) {
        const struct git_target *target = &application->targets[i];
        TRY(git_target_blame(target, git_target_check(target, false, error), error));
    }
    return STATUS_OK;
}
