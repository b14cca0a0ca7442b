/* What lands in one repository, while it is worked out. For the phase of collect.c. */
#pragma once

#include "sandbox/changes/git/collect.h"
#include "sandbox/changes/git/listing.h"
#include "sandbox/changes/set.h"
#include "sandbox/git/raw_diff.h"
#include "sandbox/git/refs.h"

/* Where the phase sees the three git folders. */
#define PLAN_BEFORE "/before"
#define PLAN_AFTER "/after"
#define PLAN_REAL "/real"

struct plan_side {
    struct git_fds fds; /* -1 if it has no such repository */
    struct git_refs refs;
};

struct plan {
    const struct git_work *work;
    const struct hidden *hidden;
    const char *folder;
    int stored_fd;
    struct review_file review;
    bool is_sha256;
    bool is_outside; /* the real repository lies outside the workspace */
    struct plan_side before;
    struct plan_side after;
    struct plan_side real; /* for GIT_FOR_SHOW, `before` again */

    struct git hostile; /* with the objects that code left, which may lie about their ids */
    struct git seen;    /* with those that code could read, and its own once they are checked */
    struct git landed;  /* with those of the real repository */
    struct git full;    /* with both, and what is made here */

    json_t *moves;       /* by name: {name, old, new} */
    json_t *roots;       /* [name, id] for each commit that a file such as MERGE_HEAD names */
    json_t *index;       /* as git_listing_update() takes it */
    json_t *new_blobs;   /* an object whose keys are the ids that only the index holds */
    json_t *undescribed; /* for diffs.c */
    size_t path_count;
    bool is_replayed;
    bool has_fetched; /* FETCH_HEAD names another commit than it did */

    json_t *shown;  /* {refs, commits, staged, files, left_out, branch_only?, notice?, conflict?} */
    json_t *stored; /* as stored.h has it */
};

static inline bool plan_is_for_run(const struct plan *plan)
{
    return plan->work->purpose == GIT_FOR_RUN;
}

/* A path of the repository's working tree, from the workspace. */
MUST_CHECK enum status plan_path(const struct plan *plan, const char *prefix, struct slice name,
                                 struct file_path *path, struct error *error);

/* Takes over an item for `refs`, `commits` or `staged`. */
MUST_CHECK enum status plan_show(struct plan *plan, const char *list, json_t *item,
                                 struct error *error);

/* Counts a path of `.git` as one that stays behind. */
MUST_CHECK enum status plan_leave_out(struct plan *plan, const char *name, struct error *error);

/* Notes the ref or path that cannot land, for the message that is in `error`. */
MUST_CHECK enum status plan_conflict(struct plan *plan, const char *name, struct error *error);

/* The id that a ref will lead to once the moves have landed, or NULL. */
const char *plan_resolve(const struct plan *plan, const char *name);

/* moves.c: the refs that code has moved. For a run, STATUS_CONFLICT if people have too. */
MUST_CHECK enum status moves_find(struct plan *plan, struct error *error);

/* Once they and the index are final: refuses what would harm people's work, and pins HEAD. */
MUST_CHECK enum status moves_finish(struct plan *plan, struct error *error);

/* rebase.c: puts a draft's moves on top of what people have done since. */
MUST_CHECK enum status rebase_moves(struct plan *plan, struct error *error);

/* files.c: the other files of `.git`. A rider lands only if something else does. */
MUST_CHECK enum status files_find(struct plan *plan, struct error *error);
MUST_CHECK enum status files_add_riders(struct plan *plan, struct error *error);

/* derived.c: the files that follow from the moves, such as the stash's list. */
MUST_CHECK enum status derived_add(struct plan *plan, struct error *error);

/* objects.c: makes the four git folders. */
MUST_CHECK enum status objects_open(struct plan *plan, struct error *error);

/* Checks the objects that the moves, the roots and the index reach, and lets `seen` have them. */
MUST_CHECK enum status objects_take_in(struct plan *plan, struct error *error);

/* Appends a line for each id that the moves and roots hold, and a "^" line for each of `known`. */
MUST_CHECK enum status objects_list_range(const struct plan *plan, const struct git *git,
                                          const struct git_refs *known, struct buffer *range,
                                          struct error *error);

/* Stores the pack that lands. */
MUST_CHECK enum status objects_store(struct plan *plan, struct error *error);

/* staged.c: what becomes of the index, as a run left it or as a draft's commits need it. */
MUST_CHECK enum status staged_find_for_run(struct plan *plan, struct error *error);
MUST_CHECK enum status staged_find_for_submit(struct plan *plan, struct error *error);

/* staged_show.c: shows where the index will differ from the commit that is checked out. */
MUST_CHECK enum status staged_show(struct plan *plan, struct error *error);

/* history.c: shows the new commits and the moves. */
MUST_CHECK enum status history_show(struct plan *plan, struct error *error);

/* Before any replay: refuses commits that hold what code could not read. */
MUST_CHECK enum status history_check(struct plan *plan, struct error *error);

/* diffs.c */
enum diff_kind {
    DIFF_OF_CODE, /* it may touch no hidden path, and only what code could read is read */
    DIFF_MERGED,  /* the same, with people's newer work in it */
    DIFF_NET,     /* between two commits that are there anyway */
};

/* Takes one diff from the output of `diff-tree`, up to the next heading, and adds its entries. */
MUST_CHECK enum status diffs_take(struct plan *plan, struct slice *records, enum diff_kind kind,
                                  json_t *changes, struct error *error);

MUST_CHECK enum status diffs_between(struct plan *plan, const char *old, const char *new,
                                     enum diff_kind kind, json_t *item, struct error *error);

/* Gives every entry so far its sizes and its `diff`; or, if it `only_checks`, just finds them. */
MUST_CHECK enum status diffs_describe(struct plan *plan, bool only_checks, struct error *error);

#define DIFF_TREE_WORDS "diff-tree", "-r", GIT_RAW_DIFF_WORDS
