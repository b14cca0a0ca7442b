/* An action with little or none of its content, which can run to many megabytes. For lists. */
#pragma once

#include "approvals/model/action.h"

#define OUTLINE_BRIEF_BYTES (256 * KIB)

enum outline_depth {
    OUTLINE_RECORDS,   /* no content: enough to tell who may vote */
    OUTLINE_BRIEF,     /* the request and the changes, each if within OUTLINE_BRIEF_BYTES */
    OUTLINE_ARGUMENTS, /* the request, whatever its size */
};

struct outline {
    struct action action; /* what was left out is NULL, as if erased */
    size_t request_bytes; /* also if it was too large; 0 if erased, and with OUTLINE_RECORDS */
};

void outline_release(struct outline *outline);
#define AUTO_OUTLINE CLEANUP(outline_release)

/* Fills a zeroed outline with the action as this record of it left it. */
MUST_CHECK enum status outline_load(struct store *store, int64_t record, enum outline_depth depth,
                                    struct outline *outline, struct error *error);

/* Starts a zeroed entry with a record, and none of its payloads. */
MUST_CHECK enum status outline_load_record(struct store *store, int64_t index,
                                           struct audit_entry *entry, struct error *error);
