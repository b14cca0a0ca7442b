/* Actions, agents and people as the API and the commands show them. */
#pragma once

#include "approvals/model/snapshot.h"
#include "approvals/queue/queue.h"

struct viewer {
    const char *url; /* the gateway's */
    const struct snapshot *snapshot;
    const struct principal *principal; /* NULL: nobody in particular, who sees what people see */
    bool unfolds;                      /* lists what a set from 0.1.0 has folded */
    bool outlines;                     /* wants the totals of changes, and no entries */
    bool is_in_dashboard;
    int64_t issued_record; /* of the way in that they came by; see credential_age.h */
};

MUST_CHECK enum status render_action(const struct viewer *viewer, const struct action *action,
                                     json_t **view, struct error *error);

static inline bool viewer_is_agent(const struct viewer *viewer)
{
    return viewer->principal != NULL && viewer->principal->kind == PRINCIPAL_AGENT;
}

/* Whether this viewer may not see yet what the run gave or changed. */
bool render_withholds(const struct viewer *viewer, const struct action *action);

/* What the run gave, or NULL. People also see what is withheld from its agent. */
json_t *render_result_of(const struct viewer *viewer, const struct action *action);

/* An array of all agents, or of all people. */
MUST_CHECK enum status render_principals(const struct snapshot *snapshot, enum principal_kind kind,
                                         json_t **views, struct error *error);
