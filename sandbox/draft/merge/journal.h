/*
 * Steps that are to be taken in a draft's view or base, with their contents, in one file. A step is
 * taken only where it finds what it expects, so a journal can be replayed any number of times.
 *
 * The file has the contents, then the steps, then the offset of the first step. Numbers are 64
 * bits, big endian.
 */
#pragma once

#include "sandbox/changes/set.h"

/* What is at a path, and where in the journal its content is. */
struct version {
    struct change_state state;
    int64_t offset;

    /* A person's build products must not pass for newer than the draft's edits, as to `make`. */
    bool looks_old;
};

enum journal_tree {
    JOURNAL_VIEW,
    JOURNAL_BASE,
};

struct journal_step {
    enum journal_tree tree;
    char *path;
    struct change_state from;
    struct version to;
    size_t group; /* if one of its steps in the view cannot be taken, none in the base is */
};

struct journal {
    int fd; /* borrowed */
    struct journal_step *steps;
    size_t count;
};

void journal_release(struct journal *journal);
#define AUTO_JOURNAL CLEANUP(journal_release)

/* Copies in what is at a path. The state is that of the copy, even if the file changes meanwhile.
 */
MUST_CHECK enum status journal_keep(struct journal *journal, int root_fd, const char *path,
                                    struct version *version, struct error *error);

/* Leaves the version's mode alone. */
MUST_CHECK enum status journal_keep_bytes(struct journal *journal, struct slice bytes,
                                          struct version *version, struct error *error);

static inline struct extent journal_content(const struct journal *journal,
                                            const struct version *version)
{
    return (struct extent){journal->fd, version->offset, version->state.bytes};
}

/* Adds a step, unless it would change nothing. */
MUST_CHECK enum status journal_add(struct journal *journal, enum journal_tree tree, size_t group,
                                   const char *path, const struct change_state *from,
                                   const struct version *to, struct error *error);

/* Writes the steps, and syncs. */
MUST_CHECK enum status journal_finish(const struct journal *journal, struct error *error);

/* Reads the steps of a finished one. */
MUST_CHECK enum status journal_read(struct journal *journal, struct error *error);
