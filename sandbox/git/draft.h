/*
 * Git's side of a draft, once its view is made. Each function is for a fork of the draft's
 * supervisor, with the draft's processes paused, and may be done again after a crash.
 */
#pragma once

#include "sandbox/git/view.h"

struct git_draft {
    struct owner owner;
    int view_fd; /* the two mounted trees; may be O_PATH */
    int base_fd;
    const char *objects; /* as git_view_make() had it */
};

/*
 * At a submit that gave `git`: keeps the objects that the submitted refs reach, and gives a note of
 * the draft's own ids for them, to be stored with the submission.
 */
MUST_CHECK enum status git_draft_note(const struct git_draft *draft, const json_t *git,
                                      json_t **note, struct error *error);

/* Once that submission is applied: moves the base's refs, and its index, to what the note says. */
MUST_CHECK enum status git_draft_advance(const struct git_draft *draft, const json_t *note,
                                         struct error *error);

/*
 * Takes in the workspace's refs and objects, and puts the draft's own commits on top. It comes
 * before the files are merged: STATUS_CONFLICT, with nothing changed, if code has left a merge or a
 * rebase unfinished. `job` is from job_paths_open(). Sentences for the agent are added to `notice`.
 */
MUST_CHECK enum status git_draft_update(const struct git_draft *draft,
                                        const struct sandbox_job *job, const char *state_folder,
                                        struct buffer *notice, struct error *error);
