/* An action with little or none of its content, which can run to many megabytes. For lists. */
#pragma once

#include "approvals/ledger/record_load.h"
#include "approvals/model/action.h"

#define ACTION_HEADER_BRIEF_BYTES (256 * KIB)

enum action_header_depth {
    ACTION_HEADER_RECORDS,   /* no content: enough to tell who may vote */
    ACTION_HEADER_BRIEF,     /* what a summary needs: no large set, and no large code or file */
    ACTION_HEADER_ARGUMENTS, /* the request, whatever its size */
};

struct action_header {
    struct action action; /* what was left out is NULL, as if erased */
    size_t request_bytes; /* also if too large; 0 if erased, or not asked for */
};

void action_header_release(struct action_header *header);
#define AUTO_ACTION_HEADER CLEANUP(action_header_release)

/* Fills a zeroed header with the action as this record of it left it. */
MUST_CHECK enum status action_header_load(struct store *store, int64_t record,
                                          enum action_header_depth depth,
                                          struct action_header *header, struct error *error);

/* The same for the action as it stands, and with no content. */
MUST_CHECK enum status action_header_find(struct store *store, const char *id,
                                          struct action_header *header, struct error *error);
