/* The index over the calls that were made in drafts. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/log.h"

enum draft_call_kind {
    DRAFT_CALL_COMMAND, /* runs code */
    DRAFT_CALL_FILE,
    DRAFT_CALL_SUBMISSION,
    DRAFT_CALL_KIND_COUNT,
};

extern const char *const DRAFT_CALL_KIND_NAMES[DRAFT_CALL_KIND_COUNT];

/* The migration says what these mean. */
struct store_draft_call {
    struct id action;
    int64_t place;
    int64_t record;
    bool has_failed;
    int64_t hosts_record;
    int64_t landed_record;
};

struct store_draft_calls {
    struct store_draft_call *items; /* with `action`, `place` and `record` */
    size_t count;
};

void store_draft_calls_release(struct store_draft_calls *calls);
#define AUTO_DRAFT_CALLS CLEANUP(store_draft_calls_release)

MUST_CHECK enum status store_draft_call_put(struct store *store, const char *draft,
                                            enum draft_call_kind kind,
                                            const struct store_draft_call *call,
                                            struct error *error);

/* A stretch of a draft's life, between two records. */
struct store_draft_span {
    const char *draft;
    int64_t after;
    int64_t before;
};

/* Newest first. */
MUST_CHECK enum status store_draft_calls_list(struct store *store,
                                              const struct store_draft_span *span,
                                              enum draft_call_kind kind, bool only_failed,
                                              int64_t limit, struct store_draft_calls *found,
                                              struct error *error);

struct store_draft_count {
    int64_t all;
    int64_t failed;
};

MUST_CHECK enum status store_draft_calls_count(struct store *store,
                                               const struct store_draft_span *span,
                                               enum draft_call_kind kind,
                                               struct store_draft_count *count,
                                               struct error *error);

/* Adds the last submission that had landed the whole draft before this record, if there is one. */
MUST_CHECK enum status store_draft_calls_last_landed(struct store *store, const char *draft,
                                                     int64_t before,
                                                     struct store_draft_calls *found,
                                                     struct error *error);

/* Adds the newest command that is open, or else the newest of all, if there is one. */
MUST_CHECK enum status store_draft_calls_current(struct store *store, const char *draft,
                                                 struct store_draft_calls *found,
                                                 struct error *error);

/* The records that name hosts, newest first. Here `before` itself counts too. */
MUST_CHECK enum status store_draft_calls_with_hosts(struct store *store,
                                                    const struct store_draft_span *span,
                                                    int64_t limit, struct store_indexes *records,
                                                    struct error *error);
