/*
 * From what code did in `.git` to refs, commits and staged work that people can read.
 *
 * Three trees take part: `before`, in which code started; `after`, which it left, and which is
 * hostile; and the workspace as it is now. None of them is written to.
 */
#pragma once

#include "sandbox/confine/owner.h"
#include "sandbox/review/writer.h"

/* For one set, over all its repositories. */
#define GIT_REF_LIMIT 10000 /* that move */
#define GIT_COMMIT_LIMIT 20000
#define GIT_PATH_LIMIT 100000 /* counted once for each commit that changes it */

/* For each repository. */
#define GIT_PACK_LIMIT (1024 * MIB)   /* its new objects, compressed */
#define GIT_MESSAGES_LIMIT (32 * MIB) /* its new commits and tags, without their files */
#define GIT_FILES_LIMIT (64 * MIB)    /* the other files of `.git` that change */
#define GIT_REVIEW_LIMIT (3072 * MIB) /* what its commits add to the review file */

enum git_purpose {
    GIT_FOR_RUN,    /* every ref, the stash and the index land */
    GIT_FOR_SUBMIT, /* branches, tags and HEAD land, on top of what people have committed */
    GIT_FOR_SHOW,   /* the same against `before` alone, and nothing is stored */
};

struct git_work {
    enum git_purpose purpose;
    const struct sandbox_job *job; /* with the real `workspace`, as job_paths_open() gives it */
    struct owner owner;
    int before_fd; /* the top folders of those trees; may be O_PATH */
    int after_fd;
    const char *objects; /* the folder of the views' own objects, or NULL */

    /* Each folder named `.git` in `after` that may differ from `before`, such as "lib/.git". */
    const struct string_list *git_folders;
    const struct review_file *review; /* or NULL */
};

struct git_landing {
    json_t *git;       /* for the outcome; NULL if nothing goes to git */
    json_t *files;     /* for a run: more entries for `changes`, such as .git/config; or NULL */
    int stored_fd;     /* with either: for contents_store_git() */
    json_t *left_out;  /* the paths in `.git` that stay behind, or NULL */
    json_t *conflicts; /* with STATUS_CONFLICT: the refs that cannot land, or NULL */

    /* The folders, "" for the workspace, from which only branches land, and no files. */
    json_t *branch_only;
    json_t *notice; /* sentences for the agent, or NULL */
};

#define GIT_NO_LANDING ((struct git_landing){.stored_fd = -1})

void git_landing_release(struct git_landing *landing);
#define AUTO_GIT_LANDING CLEANUP(git_landing_release)

/*
 * For a supervisor, as changes.h describes one. STATUS_FORBIDDEN or STATUS_TOO_LARGE, with the
 * reason, for what cannot be accepted. STATUS_CONFLICT if it cannot go on top of people's work.
 */
MUST_CHECK enum status git_collect(const struct git_work *work, struct git_landing *landing,
                                   struct error *error);
