/*
 * The private `.git` that code sees: a copy of a repository's small files, in a layer of its own,
 * with the objects behind a read-only alternate. It is always a plain folder at FOLDER/.git, also
 * for a linked worktree or a submodule.
 */
#pragma once

#include "sandbox/git/repository.h"

/* Where the folder of objects must be shown, read-only: to code, and to git_confine()'s phases. */
#define GIT_VIEW_OBJECTS "/run/assent/git"

/* In that folder: what the sandbox's /etc/gitconfig must include. */
#define GIT_VIEW_SETTINGS "config"

/* After a repository's name there: its own settings, and a file that says which folder it is of. */
#define GIT_VIEW_OWN_SETTINGS ".config"
#define GIT_VIEW_FOLDER ".folder"

struct git_view {
    const struct sandbox_job *job; /* from job_paths_open() */
    struct owner owner;
    const char *state_folder;

    int layer_fd; /* the owner's; may be O_PATH. Nothing beneath it may show a covered path */
    const char *objects; /* a folder for GIT_VIEW_OBJECTS, which is made if it is missing */

    /* Then `objects` gets hard links, or copies on another disk. Else it gets mounts. */
    bool is_lasting;
};

/*
 * For a supervisor. Makes a view of each repository, and the folders on the way to it. A repository
 * that cannot have one is taken from the list, and `notice` says why. With no `hide`, and unless
 * it `is_lasting`, this starts no process.
 */
MUST_CHECK enum status git_view_make(const struct git_view *view,
                                     struct git_repositories *repositories, struct error *error);

/* Takes the mounts away again, and empties the folder. */
MUST_CHECK enum status git_view_detach(const char *objects, struct error *error);

/* The name of a repository's objects within that folder. */
struct git_view_name {
    char text[17];
};

struct git_view_name git_view_name_of(const char *folder);

/* A draft's views, while none of its processes runs. */
struct git_view_hiding {
    struct owner owner;
    int view_fd; /* the draft's two trees; may be O_PATH */
    int base_fd;
    const char *objects; /* as git_view_make() had it */
    const struct hidden *hidden;
};

/*
 * For a supervisor, when more is hidden than the views were made for: withholds that history too.
 * Where it cannot, it adds the `.git` to `unseen`, for the caller to take out of both trees. It may
 * be done again after a crash.
 */
MUST_CHECK enum status git_view_hide_more(const struct git_view_hiding *hiding,
                                          struct string_list *unseen, struct error *error);

/*
 * A view's config has `core.worktree` and a few other settings turned into comments. This undoes
 * that, for a config that is to be written back.
 */
void git_view_restore_config(struct slice config, struct buffer *out);
