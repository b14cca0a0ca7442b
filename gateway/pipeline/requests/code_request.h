/*
 * One question of a proxy, from its first byte to its last record. Private to this folder.
 *
 * It belongs to the thread of proxy_lines.c. That lends it to a worker, the pipeline, the writer or
 * the waiters for a step, and goes on once it has been handed back.
 */
#pragma once

#include "approvals/run/requests.h"
#include "gateway/config/code_secrets.h"
#include "gateway/pipeline/requests/parents.h"
#include "gateway/pipeline/runners.h"
#include "sandbox/egress/question/question.h"
#include "sandbox/egress/question/question_line.h"
#include "sandbox/ipc/wire.h"

/* What all requests share. */
struct request_services {
    const struct pipeline *pipeline;
    struct runners *runners;
    int wake_fd; /* of their thread */
    atomic_bool is_draining;
    atomic_bool is_stopping;
};

/* The sandbox that asks, as its supervisor announced it. It outlasts its requests. */
struct request_origin {
    struct announcement first; /* of its calls */
    struct parents parents;
};

enum request_state {
    REQUEST_UNREAD = 0, /* its question is awaited */
    REQUEST_DECIDING,   /* and perhaps being recorded */
    REQUEST_HELD,
    REQUEST_MOVING, /* on the writer, to start or to leave */
    REQUEST_SENT,
    REQUEST_ENDING,
    REQUEST_DONE,
};

struct code_request {
    struct request_services *services;
    struct request_origin *origin;
    struct code_request *next;
    int socket_fd;
    int body_fd; /* a file without a name, once the proxy has been asked for the body; else -1 */
    struct wire_partial incoming;

    enum request_state state;
    void (*resume)(struct code_request *request); /* set while it is lent */
    atomic_bool is_back;
    enum status status; /* of the step that it was lent for */
    struct error error;

    /* What code_request_decide() leaves. With ANSWER_SEND, `call` is ready to be recorded. */
    enum answer_kind verdict; /* the reason of a refusal is `error` */
    struct request_secrets secrets;
    struct scrubber held_secrets; /* those of `env` */
    json_t *args;
    struct id run;
    struct action parent; /* only where verifiers are to be told of it */
    struct pipeline_call call;

    struct id action;
    int64_t hold_until_ms;
    bool is_held;
    uint64_t version; /* of the action's topic, before the last look */
    struct worker_task task;
    struct waiter waiter;
    struct writer_command command;

    struct request_lease lease;
    atomic_bool must_stop;
    struct request_outcome outcome;
    struct error cause;
    int64_t retry_ms; /* when to try to record its end again; or 0 */
};

/* Takes over the socket. NULL without memory. */
struct code_request *code_request_new(struct request_services *services,
                                      struct request_origin *origin, int *socket_fd);

/* Once it is REQUEST_DONE. */
void code_request_free(struct code_request *request);

/* Takes it as far as it can go without waiting. `is_readable` is said of its socket. */
void code_request_advance(struct code_request *request, bool is_readable);

/* Whether it is, or is about to be, recorded that it has ended or that its client has left. */
bool code_request_is_closing(const struct code_request *request);
