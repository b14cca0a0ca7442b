/* An erasure from start to end: its records, its files, and the bytes that it leaves behind. */
#pragma once

#include "approvals/ledger/writer.h"
#include "approvals/retention/erasure.h"
#include "gateway/config/state_dir.h"

/* `writer` is NULL in a process that has none. */
struct eraser {
    const struct state *state;
    struct writer *writer;
};

/* One transaction's worth. Go on for as long as that leaves a `next_record`. */
MUST_CHECK enum status erase_step(const struct eraser *eraser, struct erasure *erasure,
                                  struct error *error);

/* Removes what any erasure has left: files, and old pages of the database. Costs little if none
 * has. */
MUST_CHECK enum status erase_finish(const struct eraser *eraser, struct error *error);
