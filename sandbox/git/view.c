#include "sandbox/git/view.h"

#include <stdio.h>

#include "base/encoding.h"
#include "sandbox/confine/confine.h"
#include "sandbox/confine/namespace.h"
#include "sandbox/git/cache.h"
#include "sandbox/git/copy.h"
#include "sandbox/git/draft/person.h"
#include "sandbox/git/index.h"
#include "sandbox/git/marks.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/withhold.h"
#include "sandbox/git/write.h"
#include "sandbox/paths/acl.h"

#define MOST_ATTEMPTS 5

/* One repository's view, while it is made. */
struct making {
    const struct git_view *view;
    const struct git_repository *repository;
    const struct hidden *hidden;
    int workspace_fd;
    int objects_fd;
    struct git_view_name name;
    struct file_path path; /* of its `.git` */
    int git_fd;
    int cache_fd;
    int64_t *copied_bytes; /* for all views together */
    struct hash digest;
    struct buffer settings;
    const struct git_person *person;
};

static void making_release(struct making *making)
{
    fd_close(&making->git_fd);
    fd_close(&making->cache_fd);
    buffer_release(&making->settings);
}

struct git_view_name git_view_name_of(const char *folder)
{
    struct git_view_name name;
    const struct hash hash = hash_of(slice_of(folder));
    hex_encode(slice_upto(hash_slice(&hash), sizeof name.text / 2), name.text);
    return name;
}

typedef enum status making_step(struct making *making, struct error *error);

static enum status as_owner(making_step *step, struct making *making, struct error *error)
{
    confine_act_on_files_as(making->view->owner);
    enum status status = step(making, error);
    confine_act_on_files_as((struct owner){geteuid(), getegid()});
    return status;
}

static bool needs_cache(const struct making *making)
{
    return making->view->is_lasting || making->hidden->paths.count > 0;
}

static enum status open_the_way(struct making *making, struct error *error)
{
    const int layer_fd = making->view->layer_fd;
    struct file_path part = making->path;
    for (char *slash = strchr(part.text, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdirat(layer_fd, part.text, S_IRWXU);
        AUTO_CLOSE int fd = beneath_open(layer_fd, part.text, BENEATH_FOLDER);
        if (fd < 0 || fchmod(fd, S_IRWXU) != 0) {
            return fail_errno(error, "cannot make %s", part.text);
        }
        *slash = '/';
    }
    return STATUS_OK;
}

/* A merged folder takes its mode from the topmost layer. */
static enum status close_the_way(struct making *making, struct error *error)
{
    const int layer_fd = making->view->layer_fd;
    struct file_path part = making->path;
    for (char *slash = NULL; (slash = strrchr(part.text, '/')) != NULL;) {
        *slash = '\0';
        struct stat about;
        TRY(beneath_stat(making->workspace_fd, part.text, &about, error));
        TRY(acl_lend_default(making->workspace_fd, layer_fd, part.text, error));
        const struct timespec times[] = {about.st_atim, about.st_mtim};
        if (utimensat(layer_fd, part.text, times, 0) != 0 ||
            fchmodat(layer_fd, part.text, about.st_mode & ALLPERMS, 0) != 0) {
            return fail_errno(error, "cannot make %s", part.text);
        }
    }
    return STATUS_OK;
}

static enum status copy_files(struct making *making, struct error *error)
{
    const int layer_fd = making->view->layer_fd;
    if (mkdirat(layer_fd, making->path.text, 0755) != 0 ||
        (making->git_fd = beneath_open(layer_fd, making->path.text, O_PATH | O_DIRECTORY)) < 0) {
        return fail_errno(error, "cannot make %s", making->path.text);
    }
    const struct git_copy copy = {making->repository, making->hidden, making->view->state_folder,
                                  making->git_fd, making->copied_bytes};
    TRY(git_copy_small_files(&copy, needs_cache(making) ? &making->digest : NULL, error));
    struct file_path alternate;
    TRY(file_path_format(&alternate, error, GIT_VIEW_OBJECTS "/%s\n", making->name.text));
    TRY(git_write_file(making->git_fd, GIT_ALTERNATES, slice_of(alternate.text), error));
    return mkdirat(making->git_fd, "objects/pack", BENEATH_FOLDER_MODE) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot make %s", making->path.text);
}

static enum status take_marks(struct making *making, struct error *error)
{
    AUTO_GIT_MARKS struct git_marks marks = git_marks_make();
    TRY(git_read_file(making->cache_fd, GIT_CACHE_INDEX, &marks.index, error));
    TRY(git_read_file(making->cache_fd, GIT_CACHE_SPARSE, &marks.patterns, error));
    TRY(git_marks_write(&marks, making->git_fd, &making->settings, error));
    return buffer_check(&making->settings, error);
}

static enum status lend_person(struct making *making, struct error *error)
{
    return git_person_lend(making->person, making->git_fd, error);
}

/* An operator may have given the drafts a disk of their own. */
static enum status link_or_copy(int from_fd, int to_fd, const char *name, struct error *error)
{
    static const char temporary[] = "tmp_copy";
    if (linkat(from_fd, name, to_fd, name, 0) == 0 || errno == EEXIST) {
        return STATUS_OK;
    }
    struct stat about;
    AUTO_CLOSE int from = errno == EXDEV ? beneath_open_file(from_fd, name, &about) : -1;
    if (from < 0) {
        return fail_errno(error, "cannot link git's objects");
    }
    unlinkat(to_fd, temporary, 0);
    AUTO_CLOSE int to = openat(to_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    TRY(to < 0 ? fail_errno(error, "cannot copy git's objects")
               : extent_copy((struct extent){from, 0, about.st_size}, to, NULL, error));
    return fsync(to) == 0 && renameat(to_fd, temporary, to_fd, name) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot copy git's objects");
}

/* The folders are the owner's, for the packs of the draft's own that join these. */
static enum status link_packs(const struct making *making, struct error *error)
{
    const struct owner owner = making->view->owner;
    struct file_path path;
    static const char *const folders[] = {"", "/pack"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        TRY(file_path_format(&path, error, "%s%s", making->name.text, folders[i]));
        if ((mkdirat(making->objects_fd, path.text, S_IRWXU) != 0 && errno != EEXIST) ||
            fchownat(making->objects_fd, path.text, owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW) !=
                0) {
            return fail_errno(error, "cannot make a folder for git's objects");
        }
    }
    AUTO_CLOSE int from = beneath_open(making->cache_fd, GIT_CACHE_PACKS, BENEATH_FOLDER);
    AUTO_CLOSE int to = beneath_open(making->objects_fd, path.text, BENEATH_FOLDER);
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(from, "", SIZE_MAX, &names, error));
    /* Backwards, so that git finds no pack's index before the pack. */
    for (size_t i = names.count; i-- > 0;) {
        if (slice_starts_with(slice_of(names.items[i]), "pack-")) {
            TRY(link_or_copy(from, to, names.items[i], error));
        }
    }
    return STATUS_OK;
}

static enum status bind_objects(const struct making *making, int holder_fd, struct error *error)
{
    struct file_path target;
    TRY(file_path_resolve(&target, making->view->objects, making->name.text, error));
    AUTO_CLOSE int fd = beneath_open(holder_fd, "objects", O_PATH | O_DIRECTORY);
    return fd < 0
               ? fail_errno(error, "cannot open git's objects")
               : namespace_bind(beneath_fd_path(fd).text, target.text, NAMESPACE_READ_ONLY, error);
}

/* The settings hold for this repository alone, and not for others that code makes or clones. */
static enum status write_settings(const struct making *making, struct buffer *includes,
                                  struct error *error)
{
    buffer_append_text(includes, "[includeIf \"gitdir:" SANDBOX_WORKSPACE "/");
    for (const char *at = making->path.text; *at != '\0'; at++) {
        buffer_append(includes, slice_make(strchr("*[\\\"\n", *at) != NULL ? "?" : at, 1));
    }
    buffer_printf(includes, "\"]\n\tpath = %s" GIT_VIEW_OWN_SETTINGS "\n", making->name.text);
    struct file_path name;
    TRY(file_path_format(&name, error, "%s" GIT_VIEW_FOLDER, making->name.text));
    TRY(git_write_file(making->objects_fd, name.text, slice_of(making->repository->folder), error));
    TRY(file_path_format(&name, error, "%s" GIT_VIEW_OWN_SETTINGS, making->name.text));
    return git_write_file(making->objects_fd, name.text, buffer_slice(&making->settings), error);
}

static enum status remove_view(const struct making *making, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, beneath_fd_path(making->view->layer_fd).text, making->path.text,
                          error));
    return file_remove_tree(path.text, error);
}

/* Were the refs of a commit copied with the index from before it, that would stage its undoing. */
static enum status copy_until_still(struct making *making, struct error *error)
{
    const int own_fd = making->repository->own_fd;
    const int64_t bytes_before = *making->copied_bytes;
    for (int attempt = 1;; attempt++) {
        const uint64_t index = beneath_identity(own_fd, "index");
        TRY(as_owner(copy_files, making, error));
        if (index == beneath_identity(own_fd, "index") || attempt == MOST_ATTEMPTS) {
            return STATUS_OK;
        }
        fd_close(&making->git_fd);
        *making->copied_bytes = bytes_before;
        TRY(remove_view(making, error));
    }
}

static enum status make_one(struct making *making, struct buffer *includes, struct error *error)
{
    const struct git_view *view = making->view;
    TRY(copy_until_still(making, error));
    if (!needs_cache(making)) {
        return bind_objects(making, making->repository->common_fd, error);
    }
    AUTO_HIDDEN struct hidden within = {0};
    TRY(git_hidden_within(making->hidden, making->repository->folder, &within, error));
    const struct git_cache_request request = {
        view->job, view->owner,    view->state_folder, making->repository,
        &within,   making->git_fd, making->digest,     view->is_lasting};
    TRY(git_cache_open(&request, &making->cache_fd, error));
    TRY(as_owner(take_marks, making, error));
    TRY(as_owner(lend_person, making, error));
    TRY(write_settings(making, includes, error));
    return view->is_lasting ? link_packs(making, error)
                            : bind_objects(making, making->cache_fd, error);
}

static void uncover(struct string_list *covered, const char *path)
{
    for (size_t i = 0; i < covered->count; i++) {
        if (strcmp(covered->items[i], path) == 0) {
            free(covered->items[i]);
            covered->items[i] = covered->items[--covered->count];
        }
    }
    string_list_sort(covered);
}

/* A refusal is the repository's doing, and costs it its view. A fault fails the whole. */
static enum status make_or_drop(struct making shared, struct git_repositories *repositories,
                                size_t *index, struct buffer *includes, struct error *error)
{
    CLEANUP(making_release) struct making making = shared;
    struct git_repository *repository = &repositories->items[*index];
    making.repository = repository;
    making.name = git_view_name_of(repository->folder);
    TRY(beneath_join(repository->folder, slice_of(".git"), &making.path, error));
    TRY(as_owner(open_the_way, &making, error));
    TRY(remove_view(&making, error));
    struct error cause;
    enum status status = make_one(&making, includes, &cause);
    if (status_is_fault(status)) {
        return fail(error, status, "cannot show %s: %s", making.path.text, cause.message);
    }
    TRY(status == STATUS_OK ? STATUS_OK : remove_view(&making, error));
    TRY(as_owner(close_the_way, &making, error));
    if (status == STATUS_OK) {
        ++*index;
        return STATUS_OK;
    }
    if (needs_cache(&making)) {
        git_repositories_explain(repositories, repository->folder, making.hidden->paths.count > 0,
                                 &cause);
    } else {
        uncover(&repositories->covered, making.path.text);
    }
    git_repository_release(repository);
    memmove(repository, repository + 1, (--repositories->count - *index) * sizeof *repository);
    return STATUS_OK;
}

static enum status make_all(const struct git_view *view, struct git_repositories *repositories,
                            struct error *error)
{
    AUTO_CLOSE int workspace_fd = -1;
    AUTO_CLOSE int objects_fd = -1;
    AUTO_HIDDEN struct hidden hidden = {0};
    AUTO_BUFFER struct buffer includes = buffer_make(GIT_INDEX_LIMIT);
    TRY(file_make_folders(view->objects, 0755, error));
    TRY(path_map_open_root(view->objects, &objects_fd, error));
    TRY(path_map_open_root(view->job->workspace, &workspace_fd, error));
    TRY(hidden_find(workspace_fd, view->job, &hidden, error));
    AUTO_GIT_PERSON struct git_person person =
        view->is_lasting ? git_person_of(view->job->host_workspace, view->owner)
                         : (struct git_person){0};
    int64_t copied_bytes = 0;
    const struct making shared = {.view = view,
                                  .copied_bytes = &copied_bytes,
                                  .hidden = &hidden,
                                  .person = &person,
                                  .workspace_fd = workspace_fd,
                                  .objects_fd = objects_fd,
                                  .git_fd = -1,
                                  .cache_fd = -1,
                                  .settings = buffer_make(KIB)};
    for (size_t index = 0; index < repositories->count;) {
        TRY(make_or_drop(shared, repositories, &index, &includes, error));
    }
    TRY(buffer_check(&includes, error));
    return git_write_file(objects_fd, GIT_VIEW_SETTINGS, buffer_slice(&includes), error);
}

enum status git_view_make(const struct git_view *view, struct git_repositories *repositories,
                          struct error *error)
{
    const mode_t mask = umask(S_IWGRP | S_IWOTH);
    enum status status = make_all(view, repositories, error);
    umask(mask);
    return status;
}

enum status git_view_detach(const char *objects, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(file_list_folder(objects, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        struct stat about;
        TRY(file_path_resolve(&path, objects, names.items[i], error));
        if (lstat(path.text, &about) == 0 && S_ISDIR(about.st_mode)) {
            TRY(namespace_detach(path.text, error));
        }
        TRY(file_remove_tree(path.text, error));
    }
    return STATUS_OK;
}
