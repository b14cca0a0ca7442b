/*
 * One repository as a draft has it, opened in a phase.
 *
 * A note is a list with an object for each repository, whose working tree is `folder`. Null stands
 * for no ref and no commit. A submission's has:
 *
 *   landed          {NAME: {base, own, old, new}}: a ref then, in the base and in the view, and its
 *                   move in the workspace
 *   is_branch_only  no files landed with it
 *
 * An update's has `is_new`, if the draft gets the repository as the workspace has it, or else:
 *
 *   base   {NAME: VALUE}: the refs that move in the base
 *   view   {NAME: [FROM, TO]}: those that move in the view
 *   head   the commit that was checked out in the view
 *   index  [FROM, TO]: two commits, whose difference the view's index gets
 */
#pragma once

#include "sandbox/git/draft.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/run.h"

/* In the draft's folder: the layer with the views of the workspace that the last update made. */
#define DRAFT_ARRIVALS "git-update"

struct draft_phase {
    const struct git_draft *draft;
    int arrivals_fd; /* or -1 */
    const json_t *input;
};

/* The function's context is a `struct draft_phase`. */
MUST_CHECK enum status draft_phase_run(const struct git_draft *draft, run_as_function *function,
                                       const json_t *input, json_t **answer, struct error *error);

struct draft_side {
    int fd; /* its `.git`; -1 if that is no folder */
    struct git_refs refs;
};

struct draft_sides {
    const char *folder;
    struct file_path path; /* of its `.git` */
    bool is_sha256;
    struct draft_side view;
    struct draft_side base;
    struct draft_side workspace; /* as the last update saw it */

    struct git git;           /* reads the objects of all three, and writes to /tmp */
    struct file_path objects; /* the draft's, which code cannot change */
    int64_t disk_bytes;
};

#define DRAFT_NO_SIDES ((struct draft_sides){.view.fd = -1, .base.fd = -1, .workspace.fd = -1})

void draft_sides_release(struct draft_sides *sides);
#define AUTO_DRAFT_SIDES CLEANUP(draft_sides_release)

/* Reads no refs. */
MUST_CHECK enum status draft_sides_open(const struct draft_phase *phase, const char *folder,
                                        struct draft_sides *sides, struct error *error);

MUST_CHECK enum status draft_side_read_refs(struct draft_side *side, struct error *error);

/* The commit that is checked out, or NULL. */
const char *draft_side_head(const struct draft_side *side);

/*
 * Copies what these ids reach to the draft's objects, out of the reach of code's `git gc`.
 * STATUS_TOO_LARGE if all that has been kept so would pass `disk_bytes`.
 */
MUST_CHECK enum status draft_sides_keep(const struct draft_sides *sides,
                                        const struct string_list *tips, struct error *error);
