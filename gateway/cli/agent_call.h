/* What the commands that act as an agent share: submit a call, wait, and say how it ended. */
#pragma once

#include "gateway/cli/cli.h"

#define AGENT_CALL_OPTIONS                                                                         \
    {"draft", "NAME", "the draft to work in, if the profile has drafts; default main", false,      \
     false},                                                                                       \
        {"workspace", "DIR", "the folder to open a new draft on, within workspace_roots", false,   \
         false},                                                                                   \
        {"reason", "TEXT", "why, for the approver", false, false},                                 \
        {"on-behalf-of", "NAME", "who asked for this, and so cannot approve it", false, false},    \
        {"idempotency-key", "KEY", "rejoin the action that was sent with this key", false, false}, \
        CLI_OPTION_JSON

struct agent_call {
    const char *tool;
    json_t *args;        /* NULL if one was not text */
    const char *draft;   /* in place of --draft; or NULL */
    bool leaves_waiting; /* returns as soon as people have been asked */

    /* Prints the result of an action that has ended, unless --json was given. */
    enum status (*print)(const json_t *action, struct error *error);
};

/* For a command with AGENT_CALL_OPTIONS. Sets its exit code. An interrupt cancels the action. */
MUST_CHECK enum status agent_call_run(struct cli_call *call, const struct agent_call *asked,
                                      struct error *error);
