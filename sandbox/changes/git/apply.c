/* Writes a set's objects, refs, index and other files to a repository. No git runs for it. */
#include "sandbox/changes/git/apply.h"

#include <stdio.h>
#include <time.h>

#include "sandbox/changes/git.h"
#include "sandbox/changes/git/folders.h"
#include "sandbox/changes/git/stored.h"
#include "sandbox/changes/temp_files.h"
#include "sandbox/git/view.h"

#define LOG_WORDS "assent: apply"

static struct git_view_name new_name_of(const struct git_target *target)
{
    return git_view_name_of(json_get_slice(target->stored, "folder").data);
}

/* A new repository is put together in the set's temporary folder, and appears whole. */
static enum status make_repository(struct git_target *target, int temp_files_fd,
                                   struct error *error)
{
    static const char *const FOLDERS[] = {"objects",    "objects/info", "objects/pack", "refs",
                                          "refs/heads", "refs/tags",    "hooks",        "info"};
    const struct git_view_name name = new_name_of(target);
    TRY(temp_files_remove_one(temp_files_fd, name.text, error));
    target->is_being_made = true;
    bool is_made = mkdirat(temp_files_fd, name.text, BENEATH_FOLDER_MODE) == 0;
    target->folders.own_fd = beneath_open(temp_files_fd, name.text, BENEATH_FOLDER);
    target->folders.common_fd = beneath_open(temp_files_fd, name.text, BENEATH_FOLDER);
    for (size_t i = 0; i < COUNT_OF(FOLDERS) && is_made; i++) {
        is_made = mkdirat(target->folders.own_fd, FOLDERS[i], BENEATH_FOLDER_MODE) == 0;
    }
    return is_made && target->folders.common_fd >= 0 ? STATUS_OK
                                                     : fail_errno(error, "cannot make it");
}

enum status git_application_recover(const struct git_application *application, struct error *error)
{
    for (size_t i = 0; i < application->count; i++) {
        const struct git_target *target = &application->targets[i];
        if (target->folders.own_fd >= 0) {
            TRY(git_target_blame(target, git_transaction_recover(target->folders, error), error));
        }
    }
    return STATUS_OK;
}

static enum status lock(struct git_target *target, const char *path, const char *link_target,
                        struct git_lock **taken, struct error *error)
{
    struct git_transaction *transaction = &target->transaction;
    TRY(git_transaction_lock(transaction, path, link_target, error));
    *taken = &transaction->locks[transaction->count - 1];
    return STATUS_OK;
}

static enum status sync_file(int fd, const char *path, struct error *error)
{
    return fsync(fd) == 0 ? STATUS_OK : fail_errno(error, "cannot write %s", path);
}

static enum status write_text(struct git_target *target, struct git_lock *taken, struct slice text,
                              struct error *error)
{
    const struct git_transaction *transaction = &target->transaction;
    AUTO_CLOSE int fd = -1;
    TRY(git_transaction_open(transaction, taken, git_transaction_mode(transaction), &fd, error));
    TRY(file_write_fd(fd, text, error));
    return sync_file(fd, taken->path, error);
}

static enum status write_file(struct git_target *target, struct extent record, const json_t *file,
                              struct error *error)
{
    struct change change;
    struct hash hash;
    struct git_lock *taken = NULL;
    TRY(stored_read_file(file, &change, error));
    const struct extent content = {record.fd, record.offset + change.stored_at, change.new.bytes};
    AUTO_BUFFER struct buffer link_target = buffer_make(PATH_MAX);
    TRY(S_ISLNK(change.new.mode) ? extent_read(content, &link_target, error) : STATUS_OK);
    TRY(lock(target, change.path, link_target.data, &taken, error));
    taken->fate = change.new.mode == 0 ? GIT_REMOVE : GIT_REPLACE;
    hash = hash_of(buffer_slice(&link_target));
    if (S_ISREG(change.new.mode)) {
        AUTO_CLOSE int fd = -1;
        TRY(git_transaction_open(&target->transaction, taken, change.new.mode, &fd, error));
        TRY(extent_copy(content, fd, &hash, error));
        TRY(sync_file(fd, change.path, error));
    }
    return change.new.mode == 0 || hash_equal(&hash, &change.new.hash)
               ? STATUS_OK
               : fail(error, STATUS_CORRUPT, "what was stored for %s is damaged", change.path);
}

static bool is_removal(const json_t *move)
{
    return json_get_text(move, "new") == NULL;
}

static enum status write_packed_refs(struct git_target *target, struct error *error)
{
    AUTO_STRINGS struct string_list removed = {0};
    const char *name = NULL;
    json_t *move = NULL;
    json_object_foreach (target->moves, name, move) {
        TRY(is_removal(move) ? string_list_add(&removed, slice_of(name), error) : STATUS_OK);
    }
    if (removed.count == 0) {
        return STATUS_OK;
    }
    struct git_lock *taken = NULL;
    AUTO_BUFFER struct buffer kept = buffer_make(GIT_REF_LIST_LIMIT);
    bool has_any = false;
    TRY(lock(target, GIT_PACKED_REFS, NULL, &taken, error));
    TRY(git_packed_refs_without(target->folders.common_fd, &removed, &kept, &has_any, error));
    return has_any ? write_text(target, taken, buffer_slice(&kept), error) : STATUS_OK;
}

static enum status write_ref(struct git_target *target, const char *name, const char *value,
                             struct error *error)
{
    if (git_is_stash(name) && strcmp(name, GIT_STASH) != 0) {
        return STATUS_OK;
    }
    if (strcmp(name, GIT_HEAD) != 0 && !git_is_ref_name(name)) {
        return fail(error, STATUS_CORRUPT, "%s is not the name of a ref", name);
    }
    struct git_lock *taken = NULL;
    TRY(lock(target, name, NULL, &taken, error));
    if (value == NULL) {
        taken->fate = GIT_REMOVE;
        return STATUS_OK;
    }
    struct file_path line;
    TRY(file_path_format(&line, error, "%s%s\n", git_is_id(slice_of(value)) ? "" : "ref: ", value));
    return write_text(target, taken, slice_of(line.text), error);
}

/* It keeps the old one's time, since git doubts only those entries that are not older than that. */
static enum status write_index(struct git_target *target, struct error *error)
{
    struct git_lock *taken = NULL;
    struct stat old;
    AUTO_CLOSE int fd = -1;
    TRY(lock(target, GIT_INDEX_NAME, NULL, &taken, error));
    TRY(beneath_stat(target->folders.own_fd, GIT_INDEX_NAME, &old, error));
    const mode_t mode = old.st_mode != 0 ? old.st_mode : git_transaction_mode(&target->transaction);
    TRY(git_transaction_open(&target->transaction, taken, mode, &fd, error));
    TRY(extent_copy(target->index, fd, NULL, error));
    if (old.st_mode != 0) {
        futimens(fd, (struct timespec[]){old.st_atim, old.st_mtim});
    }
    return sync_file(fd, GIT_INDEX_NAME, error);
}

/* In the order in which they are put in place: the pack first, so that no ref leads nowhere. */
static enum status lock_target(struct git_target *target, struct extent record, struct error *error)
{
    TRY(git_transaction_begin(&target->transaction, target->folders, error));
    const json_t *files = json_object_get(target->stored, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        TRY(write_file(target, record, json_array_get(files, i), error));
    }
    const char *name = NULL;
    json_t *item = NULL;
    TRY(write_packed_refs(target, error));
    for (int pass = 0; pass < 2; pass++) {
        json_object_foreach (target->moves, name, item) {
            if (is_removal(item) == (pass == 0)) {
                TRY(write_ref(target, name, json_get_text(item, "new"), error));
            }
        }
    }
    TRY(target->index.length > 0 ? write_index(target, error) : STATUS_OK);
    json_object_foreach (json_object_get(target->stored, "pins"), name, item) {
        TRY(git_transaction_lock(&target->transaction, name, NULL, error));
    }
    return git_target_check(target, true, error);
}

enum status git_application_lock(struct git_application *application, int temp_files_fd,
                                 struct error *error)
{
    for (size_t i = 0; i < application->count; i++) {
        struct git_target *target = &application->targets[i];
        enum status status =
            target->folders.own_fd < 0 ? make_repository(target, temp_files_fd, error) : STATUS_OK;
        status = status == STATUS_OK ? lock_target(target, application->record, error) : status;
        TRY(git_target_blame(target, status, error));
    }
    return STATUS_OK;
}

/* So that `git reflog` leads back to what a move has taken from a branch. Git needs none. */
static void log_move(const struct git_target *target, const char *name, const char *old,
                     const char *new, const char *words)
{
    struct file_path path;
    struct error ignored;
    AUTO_CLOSE int parent_fd = -1;
    if (file_path_format(&path, &ignored, "logs/%s", name) != STATUS_OK ||
        git_transaction_open_parent(&target->transaction, path.text, &parent_fd, &ignored) !=
            STATUS_OK) {
        return;
    }
    unlinkat(parent_fd, beneath_name(name), AT_REMOVEDIR);
    if (new == NULL) {
        unlinkat(parent_fd, beneath_name(name), 0);
        return;
    }
    AUTO_CLOSE int fd = openat(parent_fd, beneath_name(name),
                               O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                               git_transaction_mode(&target->transaction));
    struct file_path zeros;
    if (fd >= 0 && file_path_format(&zeros, &ignored, "%0*d", (int)strlen(new), 0) == STATUS_OK) {
        dprintf(fd, "%s %s Assent <assent@localhost> %jd +0000\t%s\n",
                old == NULL ? zeros.text : old, new, (intmax_t)time(NULL), words);
    }
}

static const char *short_name(const char *value)
{
    return slice_starts_with(slice_of(value), GIT_BRANCHES) ? value + strlen(GIT_BRANCHES) : value;
}

/* `git switch -` finds the branch before by these very words. */
static void log_head(const struct git_target *target, const struct git_refs *old,
                     const struct git_refs *new)
{
    const char *left = git_refs_value(old, GIT_HEAD);
    const char *entered = git_refs_value(new, GIT_HEAD);
    const char *from = git_refs_resolve(old, GIT_HEAD);
    const char *to = git_refs_resolve(new, GIT_HEAD);
    const bool switches = left != NULL && !git_same(left, entered) &&
                          !(git_is_id(slice_of(left)) && git_is_id(slice_of(entered)));
    struct file_path words = {LOG_WORDS};
    struct error ignored;
    if (to != NULL &&
        (switches ? file_path_format(&words, &ignored, "checkout: moving from %s to %s",
                                     short_name(left), short_name(entered)) == STATUS_OK
                  : !git_same(from, to))) {
        log_move(target, GIT_HEAD, from, to, words.text);
    }
}

static enum status commit_target(const struct git_target *target, struct error *error)
{
    const struct git_transaction *transaction = &target->transaction;
    AUTO_GIT_REFS struct git_refs old = {0};
    AUTO_GIT_REFS struct git_refs new = {0};
    TRY(git_refs_read(target->folders, &old, error));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < transaction->count; i++) {
            const struct git_lock *taken = &transaction->locks[i];
            if (file_path_within(taken->path, "objects") == (pass == 0)) {
                TRY(git_transaction_commit(transaction, taken, error));
            }
        }
    }
    TRY(git_refs_read(target->folders, &new, error));
    const char *name = NULL;
    json_t *move = NULL;
    json_object_foreach (target->moves, name, move) {
        const char *from = git_refs_resolve(&old, name);
        const char *to = git_refs_resolve(&new, name);
        if (!git_same(from, to) && (slice_starts_with(slice_of(name), GIT_BRANCHES) ||
                                    slice_starts_with(slice_of(name), "refs/remotes/"))) {
            log_move(target, name, from, to, LOG_WORDS);
        }
    }
    log_head(target, &old, &new);
    return STATUS_OK;
}

static enum status put_in_place(const struct git_target *target, int workspace_fd,
                                int temp_files_fd, struct error *error)
{
    struct file_path path;
    AUTO_CLOSE int parent_fd = -1;
    TRY(beneath_join(json_get_slice(target->stored, "folder").data, slice_of(".git"), &path,
                     error));
    TRY(beneath_open_parent(workspace_fd, path.text, BENEATH_MAKE_PARENTS, &parent_fd, error));
    return syncfs(target->folders.own_fd) == 0 &&
                   renameat(temp_files_fd, new_name_of(target).text, parent_fd, ".git") == 0 &&
                   syncfs(target->folders.own_fd) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot put it in place");
}

enum status git_application_commit(struct git_application *application, int workspace_fd,
                                   int temp_files_fd, struct error *error)
{
    for (size_t i = 0; i < application->count; i++) {
        struct git_target *target = &application->targets[i];
        TRY(git_target_blame(target, commit_target(target, error), error));
        TRY(git_target_blame(target, git_transaction_end(&target->transaction, error), error));
        if (target->is_being_made) {
            TRY(git_target_blame(target, put_in_place(target, workspace_fd, temp_files_fd, error),
                                 error));
        }
    }
    return STATUS_OK;
}

enum status git_application_unlock(struct git_application *application, struct error *error)
{
    enum status worst = STATUS_OK;
    for (size_t i = 0; i < application->count; i++) {
        enum status status = git_transaction_end(&application->targets[i].transaction, error);
        worst = status == STATUS_OK ? worst : status;
    }
    return worst;
}
