/* The tools that the gateway runs, and what each can touch. */
#pragma once

#include "gateway/config/state_dir.h"
#include "gateway/mcp/client/upstream.h"
#include "sandbox/sandbox.h"

/* What tools work with. Does not change while the gateway serves. */
struct tools {
    const struct state *state;
    struct sandbox_executor *executor;
    struct upstreams *upstreams;
    uint16_t gateway_port; /* which no tool may reach */
};

/* One run of a tool. All of it is borrowed. */
struct tool_call {
    const struct tools *tools;
    const struct policy *policy;        /* in force when the run started */
    const struct policy_action *asked;  /* agent, profile, tool and normalised arguments */
    const json_t *context;              /* as tool_describe() gave it, and the digest binds it */
    const char *action;                 /* its id */
    bool was_held;                      /* it needed an approval, which may have taken long */
    int cancel_fd;                      /* readable once the run is to stop; or -1 */
    struct sandbox_handle *interpreter; /* that it calls; or NULL */
};

/* Bits. */
enum tool_reach {
    TOOL_READS = 1 << 0,  /* the workspace and the mounts */
    TOOL_WRITES = 1 << 1, /* the workspace, as far as the profile lets it */
    TOOL_NETWORK = 1 << 2,
    TOOL_RUNS_CODE = 1 << 3,
};

struct tool {
    const char *name;
    unsigned reach;
    enum sandbox_task task; /* for those that the executor runs */

    /* Blocks a runner thread, and fills a zeroed outcome. */
    void (*run)(const struct tool *tool, const struct tool_call *call, struct tool_result *outcome);

    /* Adds to the context what else a run would depend on, such as secrets' names. Or NULL. */
    enum status (*describe)(const struct tools *tools, const struct policy_action *asked,
                            json_t *context, struct error *error);
};

/* NULL if the gateway has no such tool. One tool stands for every SERVER__TOOL. */
const struct tool *tool_find(const char *name);

/* A ledger_describer over a `struct tools`. `asked->enforcement` must be set. */
MUST_CHECK enum status tool_describe(const void *tools, const struct policy_action *asked,
                                     json_t **context, struct error *error);

/* A profile's `network`, as a policy would write it. NULL without memory. */
json_t *tool_network_to_json(const struct policy_profile *profile);

/* How the profile's writes reach the workspace: "none", "direct" or "staged". */
const char *tool_writes_name(const struct policy_profile *profile);

/* With no `cancel_fd`. */
struct tool_call tool_call_of(const struct tools *tools, const struct snapshot *snapshot,
                              const struct policy_action *asked, const json_t *context,
                              const struct id *action);

/* Has the executor do a task in the call's workspace, under the call's profile. */
void tool_execute(const struct tool_call *call, enum sandbox_task task, json_t *args,
                  enum sandbox_writes writes, struct tool_result *outcome);
