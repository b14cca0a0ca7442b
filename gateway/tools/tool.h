/* Running a tool, and saying beforehand where it would run. What each is: policy/tool.h. */
#pragma once

#include "gateway/config/state_dir.h"
#include "gateway/mcp/client/upstream.h"
#include "sandbox/sandbox.h"

/* What tools work with. Does not change while the gateway serves. */
struct tools {
    const struct state *state;
    struct sandbox_executor *executor;
    struct upstreams *upstreams;
    struct writer *writer;
    uint16_t gateway_port; /* which no tool may reach */
};

/* One run of a tool. All of it is borrowed. */
struct tool_call {
    const struct tools *tools;
    const struct policy *policy;        /* in force when the run started */
    const struct policy_action *asked;  /* agent, profile, tool and normalised arguments */
    const struct run_context *context;  /* as tool_describe() gave it, and the digest binds it */
    const char *action;                 /* its id */
    const char *agent_id;               /* for a run, whose code may ask the gateway; else NULL */
    const char *spool;                  /* in place of the action's; or NULL */
    bool was_held;                      /* it needed an approval, which may have taken long */
    json_t *pins;                       /* for its job in a draft to check; or NULL */
    int cancel_fd;                      /* readable once the run is to stop; or -1 */
    struct sandbox_handle *interpreter; /* that it calls; or NULL */
};

/* A ledger_describer over a `struct tools`. `asked->enforcement` must be set. */
MUST_CHECK enum status tool_describe(const void *tools, const struct policy_action *asked,
                                     struct run_context *context, struct error *error);

/* With no `cancel_fd`. */
struct tool_call tool_call_of(const struct tools *tools, const struct snapshot *snapshot,
                              const struct policy_action *asked, const struct run_context *context,
                              const struct id *action);

/* Blocks a runner thread, and fills a zeroed outcome. */
void tool_run(const struct tool_call *call, struct tool_result *outcome);

/* How a tool's own run may write. */
enum sandbox_writes tool_writes_of(const struct run_context *context);

/* Has the executor do a task in the call's workspace, under the call's profile. */
void tool_execute(const struct tool_call *call, enum sandbox_task task, json_t *args,
                  enum sandbox_writes writes, struct tool_result *outcome);

/* Whether it is certain that nobody will be asked about the changes that the call stages. */
bool tool_is_unattended(const struct tool_call *call);
