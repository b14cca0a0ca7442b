#include "sandbox/changes/git.h"

#include "base/text.h"

/* A folder such as refs/heads/x can be made to serve as a git folder, so these count anywhere. */
static const char *const STEERING[] = {
    "config", "config.worktree", "hooks", "commondir", "gitdir", "attributes", "alternates", ".git",
};

/* What follows the first `.git` part of the path, or NULL if it has none. */
static const char *within_git(const char *path)
{
    struct slice rest = slice_of(path);
    for (bool more = true; more;) {
        struct slice part;
        more = slice_cut(&rest, '/', &part);
        if (slice_is(part, ".git")) {
            return more ? rest.data : "";
        }
    }
    return NULL;
}

static bool has_dangerous_part(const char *path)
{
    struct slice rest = slice_of(path);
    while (rest.length > 0) {
        struct slice part;
        slice_cut(&rest, '/', &part);
        if (text_index_of(part, STEERING, COUNT_OF(STEERING)) >= 0) {
            return true;
        }
    }
    return false;
}

bool git_is_steered_by(const char *path)
{
    const char *inner = within_git(path);
    return inner != NULL && (inner[0] == '\0' || has_dangerous_part(inner));
}

bool git_is_history(const char *path)
{
    static const char *const HISTORY[] = {"HEAD",     "index",        "objects",   "packed-refs",
                                          "refs",     "modules",      "worktrees", "commondir",
                                          "reftable", GIT_TEMP_FOLDER};
    struct slice rest = slice_of(within_git(path));
    struct slice first;
    slice_cut(&rest, '/', &first);
    return text_index_of(first, HISTORY, COUNT_OF(HISTORY)) >= 0 ||
           slice_starts_with(first, "sharedindex.") || slice_is(first, "logs");
}

bool git_is_index(const char *path)
{
    const char *inner = within_git(path);
    return inner != NULL && strcmp(beneath_name(inner), GIT_INDEX_NAME) == 0 &&
           !has_dangerous_part(inner) &&
           (strcmp(inner, GIT_INDEX_NAME) == 0 || file_path_within(inner, "modules") ||
            file_path_within(inner, "worktrees"));
}

uint64_t git_index_digest_of(int fd)
{
    struct stat about;
    struct error ignored;
    AUTO_BUFFER struct buffer index = buffer_make(GIT_INDEX_LIMIT);
    return fd >= 0 && fstat(fd, &about) == 0 &&
                   extent_read((struct extent){fd, 0, about.st_size}, &index, &ignored) == STATUS_OK
               ? git_index_digest(buffer_slice(&index))
               : 0;
}

uint64_t git_index_digest_at(int folder_fd, const char *path)
{
    struct stat about;
    AUTO_CLOSE int fd = git_is_index(path) ? beneath_open_file(folder_fd, path, &about) : -1;
    return git_index_digest_of(fd);
}
