/* What this process has counted since it started. Safe on any thread. */
#pragma once

#include "approvals/ledger/ledger.h"

struct counters {
    _Atomic uint64_t arrivals[ACTION_STATUS_COUNT]; /* of actions at each status */
    _Atomic int64_t connections;
    _Atomic uint64_t connections_crowded_out;
    _Atomic uint64_t connections_timed_out;
    _Atomic uint64_t code_requests_passed;
    _Atomic uint64_t code_requests_sent; /* as actions */
    _Atomic uint64_t code_requests_refused;
    _Atomic int64_t code_requests_held;
    _Atomic uint64_t log_lines_dropped;
};

extern struct counters counters;

void counters_note_commit(const struct transaction *transaction);
