#include "sandbox/git/copy.h"

#include <strings.h>
#include <sys/sendfile.h>

#include "base/glob.h"
#include "sandbox/git/config.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/view.h"

/* What is put before a line of the config that does not hold in a view. */
#define SET_ASIDE "#assent# "

/* Other programs keep their databases in `.git`, which git does not need. */
#define FOREIGN_FILE_LIMIT ((off_t)(8 * MIB))

/* Large or many, or another working tree's, or of use only to a process that runs now. */
static const char *const NEVER_COPIED[] = {
    "objects",           "lfs",       "annex",  "modules", "worktrees",      "svn",
    "commondir",         "gitdir",    "locked", "gc.pid",  "hooks/*.sample", "**/*.lock",
    "logs/refs/remotes", "info/refs",
};

/* Not COMMIT_EDITMSG, which can hold a diff, nor rr-cache or rebase-apply, nor what we do not know.
 */
static const char *const WITHOUT_CONTENTS[] = {
    "HEAD",        "*_HEAD",          "AUTO_MERGE",   "BISECT_*", "MERGE_AUTOSTASH",
    "MERGE_MODE",  "MERGE_MSG",       "SQUASH_MSG",   "config",   "config.worktree",
    "description", "index",           "packed-refs",  "shallow",  "sharedindex.*",
    "branches/**", "hooks/**",        "info/**",      "logs/**",  "refs/**",
    "remotes/**",  "rebase-merge/**", "sequencer/**",
};

struct progress {
    const struct git_copy *copy;
    struct stat state_folder;
    struct string_list folders; /* those that are made, and still to be filled from `next` on */
    struct string_list files;
    struct hasher *hasher; /* or NULL */
};

static void progress_release(struct progress *progress)
{
    string_list_release(&progress->folders);
    string_list_release(&progress->files);
}

static bool matches_any(const char *const *patterns, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++) {
        if (glob_matches(slice_of(patterns[i]), slice_of(path), GLOB_PATH)) {
            return true;
        }
    }
    return false;
}

bool git_holds_no_contents(const char *path)
{
    return strcmp(path, GIT_REBASE_PATCH) != 0 &&
           matches_any(WITHOUT_CONTENTS, COUNT_OF(WITHOUT_CONTENTS), path);
}

static bool is_wanted(const struct git_copy *copy, const char *path)
{
    if (matches_any(NEVER_COPIED, COUNT_OF(NEVER_COPIED), path)) {
        return false;
    }
    const char *folder = copy->repository->folder;
    struct file_path shown;
    struct error ignored;
    return copy->hidden->paths.count == 0 ||
           (git_holds_no_contents(path) &&
            file_path_format(&shown, &ignored, "%s%s.git/%s", folder, folder[0] == '\0' ? "" : "/",
                             path) == STATUS_OK &&
            !hidden_covers(copy->hidden, shown.text));
}

void git_view_restore_config(struct slice config, struct buffer *out)
{
    for (struct git_config reader = {.rest = config}; git_config_next(&reader);) {
        bool was_set_aside = slice_starts_with(reader.line, SET_ASIDE);
        buffer_append(out, slice_from(reader.line, was_set_aside ? strlen(SET_ASIDE) : 0));
    }
}

/*
 * The first two would send git to another working tree, or none. The key for signing is a person's,
 * and is not there. A cone cannot leave a file out.
 */
static bool is_set_aside(const struct git_config *line, const struct git_copy *copy)
{
    const bool is_true = strcasecmp(line->value.text, "true") == 0;
    return git_config_is(line, "core", "worktree") ||
           (is_true && git_config_is(line, "core", "bare")) ||
           git_config_is(line, "commit", "gpgSign") || git_config_is(line, "tag", "gpgSign") ||
           git_config_is(line, "tag", "forceSignAnnotated") ||
           (is_true && copy->hidden->paths.count > 0 &&
            git_config_is(line, "core", "sparseCheckoutCone"));
}

static enum status copy_config(const struct git_copy *copy, int from_fd, int to_fd,
                               struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_CONFIG_LIMIT);
    AUTO_BUFFER struct buffer changed = buffer_make(2 * GIT_CONFIG_LIMIT);
    TRY(file_read_fd(from_fd, &text, error));
    for (struct git_config reader = {.rest = buffer_slice(&text)}; git_config_next(&reader);) {
        buffer_append_text(&changed, is_set_aside(&reader, copy) ? SET_ASIDE : "");
        buffer_append(&changed, reader.line);
    }
    TRY(buffer_check(&changed, error));
    return file_write_fd(to_fd, buffer_slice(&changed), error);
}

static enum status copy_link(int holder_fd, int git_fd, const char *path, struct error *error)
{
    struct file_path target;
    TRY(beneath_read_link(holder_fd, path, &target, error));
    return symlinkat(target.text, git_fd, path) == 0 ? STATUS_OK
                                                     : fail_errno(error, "cannot copy %s", path);
}

/* The index may have megabytes, and is copied for each run. This passes through no memory of ours.
 */
static enum status copy_bytes(struct extent from, int to_fd, struct hash *hash, struct error *error)
{
    off_t sent = 0;
    while (hash == NULL && sent < from.length &&
           sendfile(to_fd, from.fd, &sent, (size_t)(from.length - sent)) > 0) {
        /* what stops it is met again below */
    }
    return hash == NULL && sent == from.length
               ? STATUS_OK
               : extent_copy((struct extent){from.fd, sent, from.length - sent}, to_fd, hash,
                             error);
}

/* The time is kept, since git doubts each entry of an index that is not older than the index. */
static enum status copy_file(struct progress *progress, const char *path, struct error *error)
{
    const struct git_copy *copy = progress->copy;
    const int holder_fd = git_repository_holder(copy->repository, path);
    struct stat about;
    AUTO_CLOSE int from = beneath_open_file(holder_fd, path, &about);
    if (from < 0 && errno == ELOOP) {
        return copy_link(holder_fd, copy->git_fd, path, error);
    }
    if (from < 0) {
        return errno == ENOENT
                   ? STATUS_OK
                   : fail(error, STATUS_FORBIDDEN, "cannot read its %s: %s", path, strerror(errno));
    }
    if (*copy->bytes + about.st_size > (int64_t)GIT_COPY_BYTES_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "besides its objects it holds more than %zu MB",
                    GIT_COPY_BYTES_LIMIT / MIB);
    }
    *copy->bytes += about.st_size;
    AUTO_CLOSE int to = openat(copy->git_fd, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0) {
        return fail_errno(error, "cannot copy %s", path);
    }
    struct hash hash = {0};
    TRY(strcmp(path, "config") == 0 || strcmp(path, "config.worktree") == 0
            ? copy_config(copy, from, to, error)
            : copy_bytes((struct extent){from, 0, about.st_size}, to,
                         progress->hasher == NULL ? NULL : &hash, error));
    if (progress->hasher != NULL) {
        hasher_add(progress->hasher, slice_make(path, strlen(path) + 1));
        hasher_add(progress->hasher, hash_slice(&hash));
    }
    const struct timespec times[] = {about.st_atim, about.st_mtim};
    return fchmod(to, about.st_mode & ACCESSPERMS) == 0 && futimens(to, times) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot copy %s", path);
}

static enum status take_name(struct progress *progress, int from_fd, const char *path,
                             struct error *error)
{
    const struct git_copy *copy = progress->copy;
    struct stat about;
    TRY(beneath_stat(from_fd, path, &about, error));
    if (progress->files.count + progress->folders.count > GIT_COPY_COUNT_LIMIT) {
        return fail(error, STATUS_TOO_LARGE,
                    "besides its objects it holds more than %d files; run `git gc`",
                    GIT_COPY_COUNT_LIMIT);
    }
    const bool is_held = git_repository_holder(copy->repository, path) == from_fd;
    if (S_ISREG(about.st_mode) || S_ISLNK(about.st_mode)) {
        const bool is_bulk = about.st_size > FOREIGN_FILE_LIMIT && !git_holds_no_contents(path);
        return is_held && !is_bulk ? string_list_add(&progress->files, slice_of(path), error)
                                   : STATUS_OK;
    }
    /* A folder that one of the two holds can have files of the other's within it. */
    bool is_mixed = file_path_within(path, "logs") || file_path_within(path, "refs") ||
                    strcmp(path, "info") == 0;
    if (!S_ISDIR(about.st_mode) || !(is_held || is_mixed) ||
        (about.st_dev == progress->state_folder.st_dev &&
         about.st_ino == progress->state_folder.st_ino)) {
        return STATUS_OK;
    }
    if (mkdirat(copy->git_fd, path, S_IRWXU) != 0) {
        return errno == EEXIST ? STATUS_OK : fail_errno(error, "cannot copy %s", path);
    }
    return fchmodat(copy->git_fd, path, S_IRWXU | (about.st_mode & ACCESSPERMS), 0) == 0
               ? string_list_add(&progress->folders, slice_of(path), error)
               : fail_errno(error, "cannot copy %s", path);
}

static enum status take_folder(struct progress *progress, int from_fd, const char *folder,
                               struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    enum status status = beneath_list(from_fd, folder, GIT_COPY_COUNT_LIMIT, &names, error);
    if (status == STATUS_SYSTEM && (beneath_is_absent(errno) || errno == EACCES)) {
        return errno == EACCES ? STATUS_FORBIDDEN : STATUS_OK;
    }
    TRY(status);
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        TRY(beneath_join(folder, slice_of(names.items[i]), &path, error));
        if (is_wanted(progress->copy, path.text)) {
            TRY(take_name(progress, from_fd, path.text, error));
        }
    }
    return STATUS_OK;
}

enum status git_copy_small_files(const struct git_copy *copy, struct hash *digest,
                                 struct error *error)
{
    struct hasher hasher;
    hasher_start(&hasher);
    CLEANUP(progress_release)
    struct progress progress = {.copy = copy, .hasher = digest == NULL ? NULL : &hasher};
    stat(copy->state_folder, &progress.state_folder);
    const struct git_repository *repository = copy->repository;
    const bool has_two =
        beneath_identity_of(repository->own_fd) != beneath_identity_of(repository->common_fd);
    struct git_repository single = *repository;
    struct git_copy from_one = *copy;
    if (!has_two) {
        single.own_fd = single.common_fd;
        from_one.repository = &single;
        progress.copy = &from_one;
    }
    TRY(string_list_add(&progress.folders, slice_of(""), error));
    for (size_t next = 0; next < progress.folders.count; next++) {
        const char *folder = progress.folders.items[next];
        TRY(take_folder(&progress, repository->common_fd, folder, error));
        TRY(has_two ? take_folder(&progress, repository->own_fd, folder, error) : STATUS_OK);
    }
    /* Loose refs before packed-refs, so that one which git packs meanwhile is not missed. */
    for (size_t i = 0; i < progress.files.count; i++) {
        const char *path = progress.files.items[i];
        TRY(strcmp(path, "packed-refs") == 0 ? STATUS_OK : copy_file(&progress, path, error));
    }
    TRY(is_wanted(copy, "packed-refs") ? copy_file(&progress, "packed-refs", error) : STATUS_OK);
    if (digest != NULL) {
        *digest = hasher_finish(&hasher);
    }
    return STATUS_OK;
}
