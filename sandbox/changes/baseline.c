#include "sandbox/changes/baseline.h"

#include <errno.h>
#include <sys/mman.h>

#include "sandbox/changes/git.h"
#include "sandbox/paths/named.h"

#define NAMES_PER_STEP 200
#define LAST_NANOSECOND 999999999
#define STAMP_PAUSE_US 200
#define STAMP_TRIES 10000

/* A name in a folder; or, with the empty name, the fact that all of the folder's are recorded. */
struct baseline_record {
    uint64_t key;
    uint64_t identity; /* of a folder */
    mode_t mode;       /* of a folder that had not changed by then; else 0 */
};

/* FNV-1a, of the folder and the name with a NUL between them. */
static uint64_t key_of(struct slice folder, const char *name)
{
    const struct slice parts[] = {folder, slice_make("", 1), slice_of(name)};
    uint64_t key = 0xCBF29CE484222325;
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (size_t i = 0; i < parts[part].length; i++) {
            key = (key ^ (unsigned char)parts[part].data[i]) * 0x100000001B3;
        }
    }
    return key;
}

static bool is_later(struct timespec left, struct timespec right)
{
    return left.tv_sec != right.tv_sec ? left.tv_sec > right.tv_sec : left.tv_nsec > right.tv_nsec;
}

/* A time in the future comes from another clock, and says nothing about this run. */
bool baseline_is_unchanged(const struct baseline *baseline, const struct stat *about)
{
    if (!is_later(about->st_ctim, baseline->start)) {
        return true;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return is_later(about->st_ctim, now);
}

/*
 * Files are stamped by a clock that moves in ticks, so this returns once a file gets a stamp past
 * the start. Since Linux 6.13, asking for one moves that clock on; before, this waits out the tick.
 */
static enum status mark_start(struct baseline *baseline, struct error *error)
{
    struct stat about;
    AUTO_CLOSE int probe = memfd_create("clock", MFD_CLOEXEC);
    if (probe < 0 || fstat(dirfd(baseline->top), &about) != 0) {
        return fail_errno(error, "cannot read the clock of files");
    }
    clock_gettime(CLOCK_REALTIME, &baseline->start);
    if (about.st_ctim.tv_nsec == 0) {
        baseline->start.tv_nsec = LAST_NANOSECOND; /* this file system keeps whole seconds */
    }
    for (int tries = 0; tries < STAMP_TRIES && futimens(probe, NULL) == 0; tries++) {
        if (fstat(probe, &about) == 0 && is_later(about.st_ctim, baseline->start)) {
            return STATUS_OK;
        }
        if (tries > 1) {
            usleep(STAMP_PAUSE_US);
        }
    }
    return fail(error, STATUS_SYSTEM, "the clock was set back just now; try again");
}

static enum status add_record(struct baseline *baseline, struct baseline_record record,
                              struct error *error)
{
    struct baseline_record *added = LIST_PUSH(baseline->records, baseline->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = record;
    baseline->is_sorted = false;
    return STATUS_OK;
}

/* Until the run can see anything, the present is as good as the start. */
static bool is_as_at_start(const struct baseline *baseline, const struct stat *about)
{
    return !baseline->is_running || baseline_is_unchanged(baseline, about);
}

static void hold_index(struct baseline *baseline, const char *folder)
{
    struct file_path path;
    struct error ignored;
    if (baseline->index_count == BASELINE_INDEX_LIMIT ||
        beneath_join(folder, slice_of(GIT_INDEX_NAME), &path, &ignored) != STATUS_OK ||
        !git_is_index(path.text)) {
        return;
    }
    struct baseline_index index = {.key = key_of(slice_of(folder), GIT_INDEX_NAME)};
    AUTO_CLOSE int fd = beneath_open_file(dirfd(baseline->listing), GIT_INDEX_NAME, &index.about);
    if (fd >= 0 && is_as_at_start(baseline, &index.about)) {
        index.fd = fd_take(&fd);
        baseline->indexes[baseline->index_count++] = index;
    }
}

static enum status record_name(struct baseline *baseline, const char *folder,
                               const struct dirent *entry, struct error *error)
{
    struct baseline_record record = {.key = key_of(slice_of(folder), entry->d_name)};
    bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
    if (strcmp(entry->d_name, GIT_INDEX_NAME) == 0) {
        hold_index(baseline, folder);
    }
    struct file_path path;
    if ((baseline->is_running && !may_be_folder) ||
        beneath_join(folder, slice_of(entry->d_name), &path, error) != STATUS_OK) {
        return add_record(baseline, record, error);
    }
    if (!baseline->is_running && baseline->count < BASELINE_EARLY_NAMES) {
        TRY(string_list_add(&baseline->early, slice_of(path.text), error));
    }
    struct stat about;
    record.identity = may_be_folder ? beneath_identity(dirfd(baseline->listing), entry->d_name) : 0;
    if (record.identity != 0 &&
        fstatat(dirfd(baseline->listing), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISDIR(about.st_mode)) {
        record.mode = is_as_at_start(baseline, &about) ? about.st_mode : 0;
        const struct string_list named = {baseline->folders.items, baseline->named_count};
        if (!string_list_has(&named, slice_of(path.text))) {
            TRY(string_list_add(&baseline->folders, slice_of(path.text), error));
        }
    }
    return add_record(baseline, record, error);
}

static void close_listing(DIR **listing)
{
    if (*listing != NULL) {
        closedir(TAKE(*listing));
    }
}

/* Opens a folder, reads a name or closes the folder. One that cannot be read stays unknown. */
static enum status step(struct baseline *baseline, struct error *error)
{
    if (baseline->listing == NULL) {
        baseline->listing =
            beneath_open_listing(dirfd(baseline->top), baseline->folders.items[baseline->next++]);
        return STATUS_OK;
    }
    const char *folder = baseline->folders.items[baseline->next - 1];
    errno = 0;
    const struct dirent *entry = readdir(baseline->listing);
    if (entry != NULL) {
        return beneath_is_plain(slice_of(entry->d_name))
                   ? record_name(baseline, folder, entry, error)
                   : STATUS_OK;
    }
    struct stat about;
    bool is_whole = errno == 0 && fstat(dirfd(baseline->listing), &about) == 0 &&
                    is_as_at_start(baseline, &about);
    close_listing(&baseline->listing);
    const struct baseline_record mark = {.key = key_of(slice_of(folder), "")};
    return is_whole ? add_record(baseline, mark, error) : STATUS_OK;
}

static bool walk(struct baseline *baseline, size_t names)
{
    struct error ignored;
    for (size_t until = baseline->count + names; baseline->count < until;) {
        if ((baseline->listing == NULL && baseline->next == baseline->folders.count) ||
            baseline->count == BASELINE_NAME_LIMIT || step(baseline, &ignored) != STATUS_OK) {
            close_listing(&baseline->listing);
            baseline->next = baseline->folders.count;
            return false;
        }
    }
    return true;
}

bool baseline_extend(struct baseline *baseline)
{
    return walk(baseline, NAMES_PER_STEP);
}

static bool is_due_early(const struct baseline *baseline)
{
    size_t finished = baseline->next - (baseline->listing != NULL);
    return baseline->count <
           (finished < baseline->named_count ? BASELINE_EARLY_NAMED_LIMIT : BASELINE_EARLY_NAMES);
}

enum status baseline_start(struct baseline *baseline, const struct sandbox_job *job,
                           struct error *error)
{
    baseline->host_workspace = job->host_workspace;
    baseline->top = opendir(job->workspace);
    if (baseline->top == NULL) {
        return fail_errno(error, "cannot open the workspace %s", job->host_workspace);
    }
    baseline->identity = beneath_identity_of(dirfd(baseline->top));
    TRY(mark_start(baseline, error));

    /* What the run names comes first, and then the rest, level by level. */
    TRY(named_paths_find(job->args, dirfd(baseline->top), &baseline->early, error));
    TRY(string_list_add(&baseline->folders, slice_of(""), error));
    TRY(string_list_merge(&baseline->folders, &baseline->early, error));
    baseline->named_count = baseline->folders.count;
    while (is_due_early(baseline) && walk(baseline, 1)) {
    }
    baseline->is_running = true;
    return STATUS_OK;
}

void baseline_release(struct baseline *baseline)
{
    close_listing(&baseline->top);
    close_listing(&baseline->listing);
    string_list_release(&baseline->early);
    string_list_release(&baseline->folders);
    free(baseline->records);
    for (size_t i = 0; i < baseline->index_count; i++) {
        close(baseline->indexes[i].fd);
    }
    *baseline = (struct baseline){0};
}

static int by_key(const void *left, const void *right)
{
    uint64_t first = ((const struct baseline_record *)left)->key;
    uint64_t second = ((const struct baseline_record *)right)->key;
    return (first > second) - (first < second);
}

static const struct baseline_record *find(struct baseline *baseline, const char *path,
                                          const char *name)
{
    if (baseline->count == 0) {
        return NULL;
    }
    if (!baseline->is_sorted) {
        qsort(baseline->records, baseline->count, sizeof *baseline->records, by_key);
        baseline->is_sorted = true;
    }
    const struct baseline_record wanted = {.key = key_of(beneath_folder(path), name)};
    return bsearch(&wanted, baseline->records, baseline->count, sizeof wanted, by_key);
}

mode_t baseline_folder_mode(struct baseline *baseline, const char *path)
{
    const struct baseline_record *record = find(baseline, path, beneath_name(path));
    return record == NULL ? 0 : record->mode;
}

uint64_t baseline_index_digest(const struct baseline *baseline, const char *path, mode_t mode)
{
    for (size_t i = 0; i < baseline->index_count; i++) {
        const struct baseline_index *index = &baseline->indexes[i];
        struct stat about;
        /* Its time tells if another program has written to it in place. */
        if (index->key == key_of(beneath_folder(path), beneath_name(path)) &&
            index->about.st_mode == mode && fstat(index->fd, &about) == 0 &&
            memcmp(&about.st_mtim, &index->about.st_mtim, sizeof about.st_mtim) == 0) {
            return git_index_digest_of(index->fd);
        }
    }
    return 0;
}

static enum status changed(const char *path, const char *how, struct error *error)
{
    return fail(error, STATUS_CONFLICT, "%s was %s from outside during the run", path, how);
}

enum status baseline_check_workspace(const struct baseline *baseline, struct error *error)
{
    AUTO_CLOSE int fd = open(baseline->host_workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return beneath_identity_of(fd) == baseline->identity
               ? STATUS_OK
               : changed("the workspace", "moved or replaced", error);
}

/* One part of a path, in a folder that is the one that was there at the start. */
struct part {
    const char *path;
    struct stat about;
    bool is_folder_unchanged;
    bool needs_mode; /* the set gives this folder another */
};

/* For what is absent, or is a folder that has changed. `is_new`: it was absent at the start. */
static enum status check_part(struct baseline *baseline, int workspace_fd, const struct part *part,
                              bool *is_new, struct error *error)
{
    *is_new = part->about.st_mode == 0;
    if (part->is_folder_unchanged && (*is_new || !part->needs_mode)) {
        return STATUS_OK;
    }
    const struct baseline_record *was = find(baseline, part->path, beneath_name(part->path));
    bool has_mode = was != NULL && was->mode != 0;
    if (!has_mode &&
        (find(baseline, part->path, "") == NULL || (was != NULL && part->needs_mode))) {
        return fail(
            error, STATUS_CONFLICT,
            "%s may have been changed from outside: its folder was, just as the run started. Name "
            "that folder in the command or code",
            part->path);
    }
    if (was == NULL) {
        *is_new = true;
        return STATUS_OK;
    }
    if (*is_new) {
        return changed(part->path, "moved or deleted", error);
    }
    if (was->identity != beneath_identity(workspace_fd, part->path)) {
        return changed(part->path, "replaced", error);
    }
    return part->needs_mode && was->mode != part->about.st_mode
               ? changed(part->path, "changed", error)
               : STATUS_OK;
}

enum status baseline_check(struct baseline *baseline, int workspace_fd, const char *path,
                           bool stays, struct error *error)
{
    struct file_path way;
    struct part part = {.path = way.text};
    bool is_new = false;
    for (const char *end = path; *end != '\0';) {
        end = strchrnul(end + 1, '/');
        TRY(file_path_format(&way, error, "%.*s", (int)(end - path), path));
        part.needs_mode = *end == '\0' && stays;
        struct stat folder;
        struct file_path folder_path;
        TRY(file_path_format(&folder_path, error, "%.*s", SLICE_PRINT(beneath_folder(way.text))));
        /* In this order, so that the folder's time covers what was found in it. */
        TRY(beneath_stat(workspace_fd, way.text, &part.about, error));
        TRY(beneath_stat(workspace_fd, folder_path.text, &folder, error));
        part.is_folder_unchanged = baseline_is_unchanged(baseline, &folder);
        bool is_there = part.about.st_mode != 0;
        bool is_passed = S_ISDIR(part.about.st_mode) && (*end != '\0' || stays);
        if (is_there && !is_new && baseline_is_unchanged(baseline, &part.about)) {
            if (!S_ISDIR(part.about.st_mode)) {
                return STATUS_OK; /* nothing lay beneath it */
            }
            continue;
        }
        if (is_there && !is_passed) {
            uint64_t digest = baseline_index_digest(baseline, way.text, part.about.st_mode);
            return digest != 0 && digest == git_index_digest_at(workspace_fd, way.text)
                       ? STATUS_OK
                       : changed(way.text, "changed", error);
        }
        if (!is_new) {
            TRY(check_part(baseline, workspace_fd, &part, &is_new, error));
        }
        if (is_new && is_there && *end == '\0') {
            return changed(way.text, "made", error);
        }
    }
    return STATUS_OK;
}
