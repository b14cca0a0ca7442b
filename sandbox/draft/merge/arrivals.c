#include "sandbox/draft/merge/arrivals.h"

#include "sandbox/draft/merge/differences.h"
#include "sandbox/draft/tree/copy.h"

/* What arrives counts towards `disk`, and a person's build must not use that up. */
#define LEFT_OUT_SHARE 4

/* In the journal, the view and the base. */
#define COPIES 3

struct search {
    const struct trees *trees;
    struct git_ignore *ignore;
    struct arrivals *found;
    int64_t bytes;
    int64_t left_out_bytes;
};

static void search_release(struct search *search)
{
    cleanup_git_ignore(&search->ignore);
}

void arrivals_release(struct arrivals *arrivals)
{
    for (size_t i = 0; i < arrivals->count; i++) {
        free(arrivals->items[i].path);
    }
    free(TAKE(arrivals->items));
    arrivals->count = 0;
}

/* A repository that has gone from the workspace may hold the draft's commits, and so stays whole.
 */
static enum status is_in_orphaned_git(const struct trees *trees, const char *path, bool *is_within,
                                      struct error *error)
{
    struct file_path git;
    TRY(file_path_format(&git, error, "/%s/", path));
    char *found = strstr(git.text, "/.git/");
    if (found == NULL) {
        return STATUS_OK;
    }
    found[strlen("/.git")] = '\0';
    struct stat theirs;
    struct stat written;
    TRY(beneath_stat(trees->workspace.fd, git.text + 1, &theirs, error));
    TRY(beneath_stat(trees->view_upper_fd, git.text + 1, &written, error));
    *is_within = !S_ISDIR(theirs.st_mode) && S_ISDIR(written.st_mode);
    return STATUS_OK;
}

/* One that cannot be read just now is taken to differ. */
static bool is_as_in_base(const struct trees *trees, const struct walk_entry *entry,
                          const struct change_state *base)
{
    struct change_state state;
    struct stat about;
    struct error ignored;
    if (walk_copied_mode(entry->found.st_mode) != base->mode ||
        (!S_ISDIR(base->mode) && entry->found.st_size != base->bytes) ||
        change_state_read(trees->workspace.fd, entry->path, &state, &about, &ignored) !=
            STATUS_OK) {
        return false;
    }
    state.mode = walk_copied_mode(state.mode);
    return change_state_equal(&state, base);
}

static enum status weigh(struct search *search, const struct walk_entry *entry, bool *is_left_out,
                         struct error *error)
{
    const int64_t limit = search->trees->job->limits.disk_bytes;
    const char *reason = NULL;
    TRY(differences_reason(search->trees, search->ignore, entry->path, entry->found.st_mode, 0,
                           &reason, error));
    *is_left_out = reason != NULL;
    const int64_t bytes = copy_bytes_of(&entry->found);
    if (*is_left_out) {
        search->found->lacks_left_out |= bytes > limit / LEFT_OUT_SHARE - search->left_out_bytes;
        search->left_out_bytes += search->found->lacks_left_out ? 0 : bytes;
        return STATUS_OK;
    }
    if (bytes > limit - search->bytes) {
        return fail(error, STATUS_TOO_LARGE,
                    "with %s, what has changed in the workspace passes the profile's `disk` limit, "
                    "so nothing was taken in. Submit what you can, and go on in a new draft",
                    entry->path);
    }
    search->bytes += bytes;
    return STATUS_OK;
}

static enum status note_arrival(void *context, const struct walk_entry *entry, struct error *error)
{
    struct search *search = context;
    struct arrivals *found = search->found;
    bool is_orphaned = false;
    TRY(is_in_orphaned_git(search->trees, entry->path, &is_orphaned, error));
    struct arrival arrival = {.workspace.state.mode = entry->found.st_mode};
    struct stat about;
    TRY(change_state_read(search->trees->base_fd, entry->path, &arrival.base, &about, error));
    if (is_orphaned || is_as_in_base(search->trees, entry, &arrival.base)) {
        return STATUS_OK;
    }
    TRY(entry->found.st_mode == 0 ? STATUS_OK : weigh(search, entry, &arrival.is_left_out, error));
    if (arrival.is_left_out && found->lacks_left_out) {
        return STATUS_OK;
    }
    AUTO_FREE char *path = strdup(entry->path);
    struct arrival *added = path == NULL ? NULL : LIST_PUSH(found->items, found->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = arrival;
    added->path = TAKE(path);
    return STATUS_OK;
}

static enum status keep_content(const struct trees *trees, struct journal *journal,
                                struct arrival *arrival, bool *is_kept, struct error *error)
{
    struct version *version = &arrival->workspace;
    const mode_t type = version->state.mode & S_IFMT;
    if (type != 0) {
        enum status status =
            journal_keep(journal, trees->workspace.fd, arrival->path, version, error);
        bool has_changed =
            status == STATUS_CONFLICT ||
            (status == STATUS_SYSTEM && (walk_is_out_of_reach(errno) || errno == EINVAL));
        if (status != STATUS_OK) {
            return has_changed ? STATUS_OK : status;
        }
    }
    version->state.mode = walk_copied_mode(version->state.mode);
    version->looks_old = arrival->is_left_out;
    *is_kept = (version->state.mode & S_IFMT) == type;
    return STATUS_OK;
}

static enum status keep_contents(const struct trees *trees, struct journal *journal,
                                 struct arrivals *arrivals, struct error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < arrivals->count; i++) {
        struct arrival *arrival = &arrivals->items[i];
        bool is_kept = false;
        if (!arrival->is_left_out || !arrivals->lacks_left_out) {
            TRY(keep_content(trees, journal, arrival, &is_kept, error));
        }
        char *path = TAKE(arrival->path);
        if (is_kept) {
            arrivals->items[count] = *arrival;
            arrivals->items[count++].path = path;
        } else {
            free(path);
        }
    }
    arrivals->count = count;
    return STATUS_OK;
}

enum status arrivals_find(const struct trees *trees, const struct stamps *stamps,
                          struct journal *journal, struct arrivals *arrivals, struct error *error)
{
    CLEANUP(search_release) struct search search = {.trees = trees, .found = arrivals};
    TRY(git_ignore_open(trees->workspace.fd, &search.ignore, error));
    struct walk walk = {
        .tree_fd = trees->workspace.fd,
        .base_fd = trees->base_fd,
        .layer_fds = {trees->own_fd, trees->base_upper_fd},
        .stamps = stamps,
        .passed_over = &trees->workspace.passed_over,
        .visit = note_arrival,
        .context = &search,
    };
    TRY(walk_all(&walk, error));
    const int64_t bytes = search.bytes + (arrivals->lacks_left_out ? 0 : search.left_out_bytes);
    TRY(bytes == 0 ? STATUS_OK : copy_check_room(journal->fd, COPIES * bytes, error));
    return keep_contents(trees, journal, arrivals, error);
}

/* What has come or gone, with each one's place among the arrivals as `stored_at`. */
static enum status list_ends(const struct arrivals *arrivals, struct change_set *ends,
                             struct error *error)
{
    for (size_t i = 0; i < arrivals->count; i++) {
        const struct arrival *arrival = &arrivals->items[i];
        const struct change end = {.path = arrival->path,
                                   .old = arrival->base,
                                   .new = arrival->workspace.state,
                                   .stored_at = (int64_t)i};
        if (!arrival->is_left_out && (end.old.mode == 0 || end.new.mode == 0)) {
            TRY(change_set_add(ends, &end, error));
        }
    }
    return change_set_complete(ends, error);
}

enum status arrivals_find_moves(const struct trees *trees, const struct change_set *own,
                                struct arrivals *arrivals, struct error *error)
{
    AUTO_CHANGE_SET struct change_set ends = {0};
    enum status status = list_ends(arrivals, &ends, error);
    if (status != STATUS_OK) {
        return status == STATUS_TOO_LARGE ? STATUS_OK : status; /* they become conflicts */
    }
    for (size_t i = 0; i < own->count; i++) {
        const struct change *gone = change_set_find(&ends, own->items[i].path);
        const struct change *added = gone != NULL && S_ISREG(own->items[i].new.mode)
                                         ? differences_renamed(&ends, gone)
                                         : NULL;
        if (added == NULL) {
            continue;
        }
        struct stat about;
        TRY(beneath_stat(trees->view_fd, added->path, &about, error));
        if (about.st_mode == 0) {
            arrivals->items[gone->stored_at].has_moved = true;
            arrivals->items[added->stored_at].moved_from = &arrivals->items[gone->stored_at];
        }
    }
    return STATUS_OK;
}
