/* Withholds more history from the views of a draft that is open already. */
#include "sandbox/git/config.h"
#include "sandbox/git/copy.h"
#include "sandbox/git/marks.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/view.h"
#include "sandbox/git/withhold.h"
#include "sandbox/git/write.h"

#define PHASE_SECONDS 1800

/* In the phase. */
#define OBJECTS "/objects"
#define PACKS OBJECTS "/pack"

struct narrowing {
    const struct git_view_hiding *hiding;
    const struct git_repository *base; /* the view that the draft's base has */
    struct file_path path;             /* of its `.git` */
    struct hidden hidden;
};

/* The commits that a draft has had are all in its objects, also those that no ref names now. */
static enum status list_objects(const struct git *git, struct buffer *objects,
                                struct string_list *commits, struct error *error)
{
    const struct git_call call = {
        .words = GIT_WORDS("cat-file", "--batch-all-objects", "--unordered",
                           "--batch-check=%(objectname)"),
        .output = objects,
    };
    TRY(git_run(git, &call, error));
    return git_ids_find(git, objects, "commit", commits, error);
}

static enum status repack(const struct narrowing *narrowing, struct git_withheld *withheld,
                          struct error *error)
{
    struct git git;
    AUTO_BUFFER struct buffer entries = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer objects = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list commits = {0};
    TRY(git_make(&git, narrowing->base->is_sha256, error));
    git.objects = OBJECTS;
    TRY(git_adopt_index(&git, narrowing->base->own_fd, error));
    TRY(git_list_entries(&git, &entries, error));
    TRY(list_objects(&git, &objects, &commits, error));
    AUTO_CLOSE int tree_fd =
        beneath_open(narrowing->hiding->base_fd, narrowing->base->folder, O_PATH | O_DIRECTORY);
    const struct git_search search = {
        .hidden = &narrowing->hidden,
        .tips = &commits,
        .known = &(struct string_list){0},
        .entries = buffer_slice(&entries),
        .tree_fd = tree_fd,
        .is_sha256 = narrowing->base->is_sha256,
    };
    TRY(git_withheld_find(&git, &search, withheld, error));
    if (withheld->blobs.count == 0) {
        return STATUS_OK;
    }
    AUTO_CLOSE int packs_fd = -1;
    AUTO_STRINGS struct string_list replaced = {0};
    TRY(path_map_open_root(PACKS, &packs_fd, error));
    TRY(beneath_list(packs_fd, "", SIZE_MAX, &replaced, error));
    return git_pack_allowed(&git, buffer_slice(&objects), withheld, PACKS, &replaced, error);
}

static enum status mark(const struct narrowing *narrowing, int git_fd, struct buffer *settings,
                        struct error *error)
{
    struct git git;
    AUTO_BUFFER struct buffer entries = buffer_make(GIT_LISTING_LIMIT);
    AUTO_GIT_MARKS struct git_marks marks = git_marks_make();
    TRY(git_make(&git, narrowing->base->is_sha256, error));
    TRY(git_borrow(&git, OBJECTS, error));
    TRY(git_adopt_index(&git, git_fd, error));
    TRY(git_list_entries(&git, &entries, error));
    TRY(git_marks_find(&git, &narrowing->hidden, buffer_slice(&entries), &marks, error));
    return git_marks_write(&marks, git_fd, settings, error);
}

/* Those that were copied from the workspace and may hold a diff, such as COMMIT_EDITMSG. */
static enum status remove_copies(const struct narrowing *narrowing, int git_fd, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(narrowing->base->own_fd, "", GIT_COPY_COUNT_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        struct file_path path;
        TRY(file_path_resolve(&path, beneath_fd_path(git_fd).text, name, error));
        if (!git_holds_no_contents(name) && strcmp(name, "objects") != 0) {
            TRY(file_remove_tree(path.text, error));
        }
    }
    AUTO_CLOSE int rebase_fd = -1;
    if (beneath_open_parent(git_fd, GIT_REBASE_PATCH, BENEATH_EXISTING_PARENTS, &rebase_fd,
                            error) == STATUS_OK) {
        unlinkat(rebase_fd, beneath_name(GIT_REBASE_PATCH), 0);
    }
    return STATUS_OK;
}

/* Git writes an object again where it cannot touch the pack that has it, as at `git commit -a`. */
static enum status remove_loose(const struct git_withheld *withheld, int git_fd,
                                struct error *error)
{
    for (size_t i = 0; i < withheld->blobs.count; i++) {
        const char *id = withheld->blobs.items[i];
        struct file_path folder;
        TRY(file_path_format(&folder, error, "objects/%.2s", id));
        AUTO_CLOSE int fd = beneath_open(git_fd, folder.text, O_PATH | O_DIRECTORY);
        if (fd >= 0 && !git_ids_have(&withheld->harmless, slice_of(id))) {
            unlinkat(fd, id + 2, 0);
        }
    }
    return STATUS_OK;
}

/* Answers with settings to add. Code may have ruined its own `.git`, which then stays unmarked. */
static enum status narrow(void *context, json_t **answer, struct error *error)
{
    const struct narrowing *narrowing = context;
    AUTO_GIT_WITHHELD struct git_withheld withheld = {0};
    TRY(repack(narrowing, &withheld, error));
    const bool is_tracked = withheld.is_tracked;
    AUTO_BUFFER struct buffer settings = buffer_make(4 * KIB);
    AUTO_CLOSE int git_fd =
        beneath_open(narrowing->hiding->view_fd, narrowing->path.text, O_PATH | O_DIRECTORY);
    if (git_fd >= 0) {
        TRY(remove_copies(narrowing, git_fd, error));
        TRY(remove_loose(&withheld, git_fd, error));
        enum status status = is_tracked ? mark(narrowing, git_fd, &settings, error) : STATUS_OK;
        TRY(status_is_fault(status) ? status : STATUS_OK);
    }
    TRY(remove_copies(narrowing, narrowing->base->own_fd, error));
    TRY(is_tracked ? mark(narrowing, narrowing->base->own_fd, &settings, error) : STATUS_OK);
    return json_yield(answer, json_from_bytes(buffer_slice(&settings)), error);
}

static enum status add_settings(int objects_fd, const char *name, const json_t *more,
                                struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer settings = buffer_make(GIT_CONFIG_LIMIT);
    TRY(file_path_format(&path, error, "%s" GIT_VIEW_OWN_SETTINGS, name));
    TRY(git_read_file(objects_fd, path.text, &settings, error));
    buffer_append_text(&settings, json_string_value(more));
    TRY(buffer_check(&settings, error));
    const mode_t mask = umask(S_IWGRP | S_IWOTH);
    enum status status = git_write_file(objects_fd, path.text, buffer_slice(&settings), error);
    umask(mask);
    return status;
}

static void narrowing_release(struct narrowing *narrowing)
{
    hidden_release(&narrowing->hidden);
}

/* STATUS_NOT_FOUND for a repository that is no view: it has its history among the draft's files. */
static enum status narrow_one(const struct git_view_hiding *hiding, int objects_fd,
                              const struct git_repository *base, struct error *error)
{
    CLEANUP(narrowing_release) struct narrowing narrowing = {.hiding = hiding, .base = base};
    TRY(beneath_join(base->folder, slice_of(".git"), &narrowing.path, error));
    TRY(git_hidden_within(hiding->hidden, base->folder, &narrowing.hidden, error));
    if (narrowing.hidden.paths.count == 0) {
        return STATUS_OK;
    }
    const struct git_view_name name = git_view_name_of(base->folder);
    AUTO_CLOSE int own_fd = beneath_open(objects_fd, name.text, O_PATH | O_DIRECTORY);
    AUTO_BUFFER struct buffer alternates = buffer_make(GIT_CONFIG_LIMIT);
    TRY(git_read_file(base->own_fd, GIT_ALTERNATES, &alternates, error));
    if (own_fd < 0 || strstr(buffer_text(&alternates), name.text) == NULL) {
        return fail(error, STATUS_NOT_FOUND, "it is no view");
    }
    const int kept_fds[] = {hiding->view_fd, hiding->base_fd, base->own_fd};
    const struct git_phase phase = {
        .owner = hiding->owner,
        .function = narrow,
        .context = &narrowing,
        .folders = &(struct isolated_folder){OBJECTS, own_fd, true},
        .folder_count = 1,
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .overrides_modes = true,
        .seconds = PHASE_SECONDS,
    };
    AUTO_JSON json_t *settings = NULL;
    TRY(git_confine(&phase, &settings, error));
    return add_settings(objects_fd, name.text, settings, error);
}

/* The file that names the folder goes last, so that what a crash leaves is found again. */
static enum status remove_objects(const struct git_view_hiding *hiding, int objects_fd,
                                  const struct hidden *unseen, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(file_list_folder(hiding->objects, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        if (!slice_ends_with(slice_of(names.items[i]), GIT_VIEW_FOLDER)) {
            continue;
        }
        struct file_path path;
        AUTO_BUFFER struct buffer folder = buffer_make(PATH_MAX);
        TRY(git_read_file(objects_fd, names.items[i], &folder, error));
        TRY(beneath_join(buffer_text(&folder), slice_of(".git"), &path, error));
        if (hidden_covers(hiding->hidden, path.text) || hidden_covers(unseen, path.text)) {
            TRY(file_path_resolve(&path, hiding->objects,
                                  git_view_name_of(buffer_text(&folder)).text, error));
            TRY(file_remove_tree(path.text, error));
            unlinkat(objects_fd, names.items[i], 0);
        }
    }
    return STATUS_OK;
}

enum status git_view_hide_more(const struct git_view_hiding *hiding, struct string_list *unseen,
                               struct error *error)
{
    AUTO_CLOSE int objects_fd = -1;
    TRY(path_map_open_root(hiding->objects, &objects_fd, error));
    struct file_path base;
    if (realpath(beneath_fd_path(hiding->base_fd).text, base.text) == NULL) {
        return fail_errno(error, "cannot find the draft's base");
    }
    const struct sandbox_job job = {
        .workspace = base.text, .host_workspace = base.text, .hide = hiding->hidden->paths};
    AUTO_GIT_REPOSITORIES struct git_repositories found = {0};
    TRY(git_repositories_find(&job, hiding->owner, &found, error));
    TRY(git_repositories_list_unviewed(&found, unseen, error));
    for (size_t i = 0; i < found.count; i++) {
        enum status status = narrow_one(hiding, objects_fd, &found.items[i], error);
        TRY(status_is_fault(status) ? status : STATUS_OK);
        struct file_path path;
        TRY(beneath_join(found.items[i].folder, slice_of(".git"), &path, error));
        TRY(status == STATUS_OK ? STATUS_OK : string_list_add(unseen, slice_of(path.text), error));
    }
    return remove_objects(hiding, objects_fd, &(struct hidden){.paths = *unseen}, error);
}
