/*
 * Where a repository of the workspace keeps its history. A `.git` file and `commondir` may be an
 * agent's, so a folder elsewhere counts only if it points back, and has the workspace's owner.
 * Alternates are never followed.
 */
#pragma once

#include "sandbox/confine/owner.h"
#include "sandbox/paths/path_map.h"

#define GIT_REPOSITORY_LIMIT 256
#define GIT_ALTERNATES "objects/info/alternates"

struct git_repository {
    char *folder;    /* its working tree, from the workspace; "" for the workspace itself */
    int own_fd;      /* O_PATH: the folder with HEAD and the index */
    int common_fd;   /* O_PATH: the one with objects, refs and config. Two only in a linked worktree
                      */
    bool is_plain;   /* both are `folder`/.git */
    bool is_outside; /* they lie outside the workspace */
    bool is_sha256;
};

#define GIT_NO_REPOSITORY ((struct git_repository){.own_fd = -1, .common_fd = -1})

void git_repository_release(struct git_repository *repository);
#define AUTO_GIT_REPOSITORY CLEANUP(git_repository_release)

/*
 * For a supervisor, with a job from job_paths_open(). STATUS_NOT_FOUND if `folder` has no `.git`;
 * another refusal, with the reason, if that leads to no repository of its own. A folder of root's
 * outside the workspace is opened with the owners swapped, as root's workspace is.
 */
MUST_CHECK enum status git_repository_open(const struct sandbox_job *job, struct owner owner,
                                           const char *folder, struct git_repository *repository,
                                           struct error *error);

/* Two of those refusals, each with what people can do about it. */
MUST_CHECK enum status git_check_ref_format(struct slice config, struct error *error);
MUST_CHECK enum status git_check_not_borrowing(int common_fd, struct error *error);

/* Where the `.git` of a folder says that they are, as real paths on the host. It may lie. */
struct git_location {
    struct file_path own;
    struct file_path common;
};

MUST_CHECK enum status git_repository_locate(const struct sandbox_job *job, const char *folder,
                                             struct git_location *location, struct error *error);

/* Whether all worktrees share this path of a git folder. */
bool git_repository_is_shared(const char *path);

/* Which of the two folders holds a path of the `.git` that code sees, such as "refs/heads/main". */
int git_repository_holder(const struct git_repository *repository, const char *path);

/* The repositories of which code gets a view, and what it must not get of any. */
struct git_repositories {
    struct git_repository *items; /* one comes before those within it */
    size_t count;

    /* Paths of the workspace that code must not see as they are: each item's `.git`, and more. */
    struct string_list covered;

    struct error notice; /* why a `.git` is covered and has no view; or empty */
};

void git_repositories_release(struct git_repositories *repositories);
#define AUTO_GIT_REPOSITORIES CLEANUP(git_repositories_release)

/*
 * Like git_repository_open(), for the workspace's own, those on the way to a hidden path, and their
 * submodules. Any other `.git` is ordinary files. Starts no process.
 */
MUST_CHECK enum status git_repositories_find(const struct sandbox_job *job, struct owner owner,
                                             struct git_repositories *repositories,
                                             struct error *error);

struct hidden;

/* Adds to the folders of some repositories those of their submodules that are checked out. */
MUST_CHECK enum status git_repositories_add_submodules(int tree_fd, const struct hidden *hidden,
                                                       struct string_list *folders,
                                                       struct error *error);

/* Leaves only those whose history lies outside the workspace, where nothing is hidden. */
MUST_CHECK enum status git_repositories_keep_outside(struct git_repositories *repositories,
                                                     struct error *error);

/* Adds the covered paths that code does not see at all, since no view takes their place. */
MUST_CHECK enum status git_repositories_list_unviewed(const struct git_repositories *repositories,
                                                      struct string_list *paths,
                                                      struct error *error);

/* Adds what may hold the contents of tracked files: those, and most of each real `.git`. */
MUST_CHECK enum status git_repositories_list_history(const struct git_repositories *repositories,
                                                     struct string_list *paths,
                                                     struct error *error);

/* Sets `notice`, unless it is set, for a repository that gets no view. */
void git_repositories_explain(struct git_repositories *repositories, const char *folder, bool hides,
                              const struct error *cause);
