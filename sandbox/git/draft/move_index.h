/* Lets an index follow its HEAD to another commit, and keeps what is staged at other paths. */
#pragma once

#include "sandbox/git/draft/sides.h"

struct index_move {
    const char *from; /* commits; NULL for none */
    const char *to;

    /* In the view, what was checked out. What people had staged over it is then unstaged. */
    const char *head;
};

/* It may be done twice. An index that is missing or damaged is made afresh. */
MUST_CHECK enum status draft_move_index(const struct draft_sides *sides,
                                        const struct draft_side *side, struct index_move move,
                                        struct error *error);
