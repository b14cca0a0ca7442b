/* A draft's trees, opened for one show, submit or update, and the journals that wait in it. */
#pragma once

#include "sandbox/confine/run_as.h"
#include "sandbox/draft/tree/layers.h"
#include "sandbox/git/draft.h"

/* Journals other than those of submissions, which have their action's id for a name. */
#define TREES_UPDATE "update"

struct trees {
    const struct draft_folder *folder;
    const struct sandbox_job *job;
    struct workspace workspace; /* if it was asked for */

    int view_fd;
    int base_fd;
    int view_upper_fd;
    int base_upper_fd;
    int own_fd;

    int journals_fd;
    int journal_fd; /* of this piece of work; it has no name until it is kept */
};

struct trees trees_make(const struct draft_folder *folder, const struct sandbox_job *job);
void trees_release(struct trees *trees);
#define AUTO_TREES CLEANUP(trees_release)

/* Waits for whoever else has them open, and finishes an update that was cut off. */
MUST_CHECK enum status trees_open_layers(struct trees *trees, struct error *error);

/* The same. Then it advances the base for what has been applied, and starts a journal. */
MUST_CHECK enum status trees_open(struct trees *trees, struct error *error);

MUST_CHECK enum status trees_open_workspace(struct trees *trees, struct error *error);

struct git_draft trees_for_git(const struct trees *trees);

struct trees_files {
    int contents_fd;
    int review_fd;
};

#define TREES_NO_FILES ((struct trees_files){-1, -1})

/* Calls the function in a phase of git_confine() that has the trees and those files open. */
MUST_CHECK enum status trees_run(const struct trees *trees, run_as_function *function,
                                 void *context, struct trees_files files, json_t **answer,
                                 struct error *error);

/* Durably gives the finished journal a name. `git_note` may be NULL. */
MUST_CHECK enum status trees_keep_journal(const struct trees *trees, const char *name,
                                          const json_t *git_note, struct error *error);

/* Replays a journal that was kept, durably, and removes it. */
MUST_CHECK enum status trees_replay(const struct trees *trees, const char *name,
                                    struct error *error);
