/* The way of every action, whichever front end it came by. pipeline.c has it in one function. */
#pragma once

#include "approvals/run/runs.h"
#include "approvals/store/drafts.h"
#include "base/scrub.h"
#include "gateway/pipeline/interpreter_handles.h"
#include "gateway/pipeline/verifiers/verifiers.h"
#include "gateway/runtime/waiters.h"
#include "gateway/runtime/workers.h"
#include "gateway/tools/tool.h"

/* What the stages work with. Does not change while the gateway serves. */
struct pipeline {
    const struct state *state;
    const struct tools *tools;
    struct writer *writer;
    struct workers *workers;
    struct waiters *waiters;
    struct verifiers *verifiers;
    struct interpreter_handles *interpreter_handles;
    struct proxy_lines *proxy_lines;
};

/* What the `body_sha256` of a request by code stands for. All zeros: it is not at hand. */
struct stored_body {
    int fd;
    const struct scrubber *held_secrets; /* with any of which it must not be kept */
};

/* A request for an action, on its way into the log. The front end owns it. */
struct pipeline_call {
    /* Given by the front end, and borrowed. So are the optional fields of `submission`. */
    const struct pipeline *pipeline;
    const char *agent; /* an id */
    const char *tool;
    json_t *args;                               /* as sent */
    const enum policy_enforcement *enforcement; /* what the agent expects, or NULL */
    const char *upload; /* the file that the argument `upload` stands for, or NULL */
    struct stored_body body;
    const char *draft;     /* the name of the one to work in; NULL: the default */
    const char *workspace; /* on which to open that, as the agent names it; or NULL */
    struct submission submission;

    /* Called once, on any thread, and must not block. On success, `action` has been recorded. */
    void (*done)(void *context, enum status status, const struct error *error);
    void *context;
    struct action action;

    /* The pipeline's own. */
    struct snapshot *snapshot;
    struct store_draft chosen_draft;
    struct verification verification; /* that is under way */
    struct verification heard;        /* an objection in it outlasts the decision */
    struct tool_result staging;       /* of a write_file */
    struct tool_result pinning;
    bool has_body_file;    /* among its staged files */
    json_t *followed_args; /* in place of `args`, for a read of a link: those of its target */
    struct waiter first_list;
    uint64_t first_list_version;
    struct worker_task task;
    struct writer_command command;
    int attempts;
    enum status status; /* for `done`, while an objection is logged */
    struct error error;
};

void pipeline_call_release(struct pipeline_call *call);

/* Decides under this snapshot, verifies, holds and records. Returns at once; `done` follows. */
void pipeline_submit(struct pipeline_call *call, struct snapshot *snapshot);

/* Only decides, and leaves the result in `call->submission`. May look up its draft. */
MUST_CHECK enum status pipeline_decide(struct pipeline_call *call, struct snapshot *snapshot,
                                       struct error *error);

/* An action whose start is on disk, under a signed checkpoint. */
struct pipeline_run {
    const struct pipeline *pipeline;
    const char *node;
    struct action action;
    struct snapshot *snapshot; /* as of that start */
    int cancel_fd;
    const atomic_bool *is_abandoned; /* set when the gateway can wait for the log no longer */
};

/* Runs or applies it, and records how that went. Blocks. */
void pipeline_run(struct pipeline_run *run);
