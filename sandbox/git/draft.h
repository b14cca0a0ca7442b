/*
 * Git's side of a draft, once its view is made. Each function is for a fork of the draft's
 * supervisor, with the draft's processes paused, and may be done again after a crash.
 *
 * The base's refs say what the workspace has of the draft's history, in the draft's own ids. A
 * submission and an update each give a note, which is kept with their journal. Nothing but
 * git_draft_advance() changes the view or the base.
 */
#pragma once

#include "sandbox/git/view.h"

struct git_draft {
    struct owner owner;
    int view_fd; /* the two mounted trees; may be O_PATH */
    int base_fd;
    const char *objects; /* as git_view_make() had it */
    const char *folder;  /* the draft's. An update keeps a view of the workspace in it */
    int64_t disk_bytes;  /* for all the objects of code's that are kept */
};

/*
 * At a submit, with what git_collect() gave: keeps the objects that the submitted refs reach, and
 * gives a note.
 */
MUST_CHECK enum status git_draft_note(const struct git_draft *draft, const json_t *git,
                                      json_t *branch_only, json_t **note, struct error *error);

/*
 * STATUS_CONFLICT if code has begun a merge or a rebase in a `.git` of the view, and not ended it.
 * To land that would leave people with its markers and its detached HEAD.
 */
MUST_CHECK enum status git_draft_check_finished(const struct git_draft *draft, const char *path,
                                                struct error *error);

/* Adds the workspace's repository at a path such as "lib/.git", if it is a plain one with no view.
 */
MUST_CHECK enum status git_draft_include(const struct git_draft *draft,
                                         const struct sandbox_job *job, const char *path,
                                         struct git_repositories *repositories,
                                         struct error *error);

/*
 * Takes in the workspace's objects, and works out how to take in its refs and to put the draft's
 * own commits on top. The note is NULL if there is no repository, and void after the next call.
 * STATUS_CONFLICT while a merge or a rebase is unfinished. `job` is from job_paths_open().
 * Sentences for the agent are added to `notice`.
 */
MUST_CHECK enum status git_draft_update(const struct git_draft *draft,
                                        const struct sandbox_job *job, const char *state_folder,
                                        struct git_repositories *repositories, json_t **note,
                                        struct buffer *notice, struct error *error);

/*
 * Moves refs and indexes as a note says: once that submission is applied, or the files of that
 * update are merged. Whatever code has done to the view, only a fault makes it fail. Does not sync.
 */
MUST_CHECK enum status git_draft_advance(const struct git_draft *draft, const json_t *note,
                                         struct error *error);
