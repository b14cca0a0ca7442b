/* What comes before an apply, and needs git itself. */
#include <sys/mman.h>

#include "sandbox/changes/contents.h"
#include "sandbox/changes/git.h"
#include "sandbox/changes/git/apply.h"
#include "sandbox/changes/git/folders.h"
#include "sandbox/changes/git/listing.h"
#include "sandbox/changes/git/stored.h"
#include "sandbox/git/ids.h"

#define REAL "/real"
#define PREPARE_SECONDS 300

struct preparing {
    const struct git_target *target;
    int indexes_fd;
};

void git_application_release(struct git_application *application)
{
    for (size_t i = 0; i < application->count; i++) {
        json_decref((json_t *)application->targets[i].stored);
        json_decref(application->targets[i].moves);
        git_fds_close(&application->targets[i].folders);
    }
    free(application->targets);
    fd_close(&application->indexes_fd);
    json_decref(application->other_changes);
    *application = GIT_NO_APPLICATION;
}

/* `git gc` may have removed them, once people deleted the branch that had them. */
static enum status check_needs(const struct git *git, const json_t *needs, struct error *error)
{
    AUTO_BUFFER struct buffer names = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list found = {0};
    for (size_t i = 0; i < json_array_size(needs); i++) {
        buffer_printf(&names, "%s\n", json_slice(json_array_get(needs, i)).data);
    }
    TRY(git_ids_find(git, &names, NULL, &found, error));
    for (size_t i = 0; i < json_array_size(needs); i++) {
        const struct slice id = json_slice(json_array_get(needs, i));
        if (!git_ids_have(&found, id)) {
            return fail(error, STATUS_CONFLICT, "it has lost %.12s meanwhile", id.data);
        }
    }
    return STATUS_OK;
}

/* Answers with the hash and digest of the index that it started from, and appends the new one. */
static enum status prepare(void *context, json_t **answer, struct error *error)
{
    const struct preparing *preparing = context;
    const json_t *stored = preparing->target->stored;
    const bool is_sha256 = json_get_boolean(stored, "is_sha256");
    struct git landed;
    TRY(git_make(&landed, is_sha256, error));
    TRY(git_borrow(&landed, REAL "/objects", error));
    TRY(check_needs(&landed, json_object_get(stored, "needs"), error));
    const json_t *updates = json_object_get(stored, "index");
    if (json_array_size(updates) == 0) {
        return STATUS_OK;
    }
    struct git git;
    AUTO_CLOSE int git_fd = -1;
    struct change_state basis;
    struct stat about;
    TRY(git_listing_adopt(&landed, preparing->target->folders.own_fd, &git, error));
    TRY(path_map_open_root(git.folder, &git_fd, error));
    TRY(change_state_read(git_fd, GIT_INDEX_NAME, &basis, &about, error));
    AUTO_CLOSE int old_fd = beneath_open_file(git_fd, GIT_INDEX_NAME, &about);
    TRY(json_yield(answer,
                   json_pack("{sb ss so}", "was_there", basis.mode != 0, "hash",
                             hash_format(&basis.hash).text, "digest",
                             json_sprintf("%jx", (uintmax_t)git_index_digest_of(old_fd))),
                   error));
    TRY(git_listing_update(&git, updates, error));
    AUTO_CLOSE int new_fd = beneath_open_file(git_fd, GIT_INDEX_NAME, &about);
    return new_fd < 0 ? fail_errno(error, "git wrote no index")
                      : extent_copy((struct extent){new_fd, 0, about.st_size},
                                    preparing->indexes_fd, NULL, error);
}

static enum status prepare_target(struct git_target *target, const struct sandbox_job *job,
                                  struct owner owner, int indexes_fd, struct error *error)
{
    if (target->folders.own_fd < 0 && !json_get_boolean(target->stored, "is_new")) {
        return fail(error, STATUS_CONFLICT, "it has been removed meanwhile");
    }
    if (json_array_size(json_object_get(target->stored, "needs")) == 0 &&
        json_array_size(json_object_get(target->stored, "index")) == 0) {
        return STATUS_OK;
    }
    struct preparing preparing = {target, indexes_fd};
    const int kept_fds[] = {target->folders.own_fd, indexes_fd};
    const struct git_phase phase = {
        .owner = owner,
        .function = prepare,
        .context = &preparing,
        .folders = &(struct isolated_folder){REAL, target->folders.common_fd, false},
        .folder_count = 1,
        .lenders = git_fds_lenders(target->folders, job),
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .seconds = PREPARE_SECONDS,
    };
    AUTO_JSON json_t *answer = NULL;
    const off_t start = lseek(indexes_fd, 0, SEEK_END);
    TRY(git_confine(&phase, &answer, error));
    target->index = (struct extent){indexes_fd, start, lseek(indexes_fd, 0, SEEK_END) - start};
    target->basis_digest = strtoull(json_get_slice(answer, "digest").data, NULL, 16);
    if (json_get_boolean(answer, "was_there") &&
        hash_parse(json_get_slice(answer, "hash"), &target->basis.hash)) {
        target->basis.mode = S_IFREG;
    }
    return STATUS_OK;
}

static enum status add_target(struct git_application *application, json_t *stored,
                              const json_t *git, struct error *error)
{
    if (application->count == GIT_REPOSITORY_LIMIT) {
        return fail(error, STATUS_CORRUPT, "what was stored for git is damaged");
    }
    struct git_target *target = LIST_PUSH(application->targets, application->count);
    if (target == NULL) {
        return fail_memory(error);
    }
    *target = (struct git_target){.stored = json_incref(stored),
                                  .moves = json_object(),
                                  .folders = GIT_NO_FDS,
                                  .transaction = GIT_NO_TRANSACTION};
    const json_t *refs = json_object_get(git, "refs");
    for (size_t i = 0; i < json_array_size(refs); i++) {
        json_t *move = json_array_get(refs, i);
        if (slice_equal(json_get_slice(move, "repository"), json_get_slice(stored, "folder"))) {
            TRY(json_put(target->moves, json_get_slice(move, "name").data, json_incref(move),
                         error));
        }
    }
    return STATUS_OK;
}

static enum status not_approved(const char *what, struct error *error)
{
    return fail(error, STATUS_CORRUPT, "what was stored for %s is not what was approved", what);
}

/* Notes the stored files by their paths in the workspace. */
static enum status index_files(const json_t *stored, json_t *by_path, struct error *error)
{
    const json_t *files = json_object_get(stored, "files");
    const char *folder = json_get_slice(stored, "folder").data;
    for (size_t i = 0; i < json_array_size(files); i++) {
        json_t *file = json_array_get(files, i);
        struct file_path path;
        TRY(file_path_format(&path, error, "%s%s.git/%s", folder, folder[0] == '\0' ? "" : "/",
                             json_get_slice(file, "path").data));
        TRY(json_object_get(by_path, path.text) == NULL
                ? json_put(by_path, path.text, json_incref(file), error)
                : not_approved(path.text, error));
    }
    return STATUS_OK;
}

/* A set without `git` has no hash for the list, which may then hold only what `changes` has. */
static bool has_only_files(const json_t *stored)
{
    return json_array_size(json_object_get(stored, "files")) > 0 &&
           json_array_size(json_object_get(stored, "index")) == 0 &&
           json_object_size(json_object_get(stored, "pins")) == 0;
}

static enum status split_changes(struct git_application *application, const json_t *changes,
                                 bool has_git, struct error *error)
{
    AUTO_JSON json_t *by_path = json_object();
    for (size_t i = 0; i < application->count; i++) {
        const json_t *stored = application->targets[i].stored;
        TRY(has_git || has_only_files(stored) ? index_files(stored, by_path, error)
                                              : not_approved("git", error));
    }
    AUTO_JSON json_t *others = json_array();
    for (size_t i = 0; i < json_array_size(changes); i++) {
        json_t *entry = json_array_get(changes, i);
        const json_t *file = json_object_get(by_path, json_get_slice(entry, "path").data);
        struct change approved = {0};
        struct change stored = {0};
        if (file == NULL) {
            TRY(json_push(others, json_incref(entry), error));
        } else if (!change_states_from_json(entry, &approved) ||
                   !change_states_from_json(file, &stored) ||
                   !change_state_equal(&approved.old, &stored.old) ||
                   !change_state_equal(&approved.new, &stored.new)) {
            return not_approved(json_get_slice(entry, "path").data, error);
        }
    }
    if (!has_git &&
        json_array_size(others) + json_object_size(by_path) != json_array_size(changes)) {
        return not_approved("git", error);
    }
    json_decref(application->other_changes);
    application->other_changes = TAKE(others);
    return STATUS_OK;
}

enum status git_target_blame(const struct git_target *target, enum status status,
                             struct error *error)
{
    const char *folder = json_get_slice(target->stored, "folder").data;
    return status == STATUS_OK
               ? status
               : fail_within(error, status, "%s%s.git", folder, folder[0] == '\0' ? "" : "/");
}

enum status git_application_open(const struct sandbox_job *job, struct owner owner, int contents_fd,
                                 struct git_application *application, struct error *error)
{
    const json_t *git = json_object_get(job->args, "git");
    application->other_changes = json_incref(json_object_get(job->args, "changes"));
    AUTO_CHANGE_SET struct change_set located = {0};
    TRY(contents_locate(contents_fd, &located, error));
    if (located.git.length == 0 && git == NULL) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *repositories = NULL;
    application->record = located.git;
    struct hash hash;
    TRY(stored_read(application->record, &repositories, &hash, error));
    if (git != NULL && !slice_is(json_get_slice(git, "stored"), hash_format(&hash).text)) {
        return not_approved("git", error);
    }
    for (size_t i = 0; i < json_array_size(repositories); i++) {
        TRY(add_target(application, json_array_get(repositories, i), git, error));
    }
    TRY(split_changes(application, json_object_get(job->args, "changes"), git != NULL, error));
    for (size_t i = 0; i < application->count; i++) {
        struct git_target *target = &application->targets[i];
        const char *folder = json_get_slice(target->stored, "folder").data;
        bool is_outside = false;
        TRY(git_target_blame(
            target, git_fds_open_real(job, owner, folder, &target->folders, &is_outside, error),
            error));
    }
    application->indexes_fd = memfd_create("indexes", MFD_CLOEXEC);
    if (application->indexes_fd < 0) {
        return fail_errno(error, "cannot make a file for git");
    }
    for (size_t i = 0; i < application->count; i++) {
        struct git_target *target = &application->targets[i];
        TRY(git_target_blame(
            target, prepare_target(target, job, owner, application->indexes_fd, error), error));
    }
    return STATUS_OK;
}
