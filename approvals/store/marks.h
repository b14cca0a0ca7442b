/* Single numbers about the database as a whole, by name. */
#pragma once

#include "approvals/store/store.h"

#define MARK_CHECKPOINT_SENT "checkpoint_sent" /* a time */
#define MARK_CLOCK "clock" /* roughly the latest time of a write since the last setback */
#define MARK_CLOCK_DOUBTED "clock_doubted" /* when retention met a gap in time */
#define MARK_CLOCK_TRUSTED "clock_trusted" /* the time that retention last counted back from */
#define MARK_FROZEN "frozen "              /* and a subject: the record that last froze it */
#define MARK_INVITED "invited "            /* and a person: the record of their newest invite */
#define MARK_MOVED "moved"                 /* a time */
#define MARK_RESTORED "restored"           /* a record */
#define MARK_SET_BACK "set_back"           /* the newest record of a setback of the clock */
#define MARK_THAWED "thawed"               /* the record that last thawed all agents */
#define MARK_UNSCRUBBED "unscrubbed"       /* an erasure whose bytes may still be in a file */

/* 0 if it was never set. */
MUST_CHECK enum status store_mark_read(struct store *store, const char *name, int64_t *value,
                                       struct error *error);
MUST_CHECK enum status store_mark_write(struct store *store, const char *name, int64_t value,
                                        struct error *error);

struct store_mark_name {
    char text[64];
};

/* The name of a mark that there is one of for each agent or person. */
struct store_mark_name store_mark_of(const char *prefix, const char *subject);
