/* A few threads for work that blocks, so that HTTP threads and the writer never have to. */
#pragma once

#include "approvals/model/id.h"

/* Owned by the sender, who leaves it alone until `run` is called. */
struct worker_task {
    void (*run)(void *context);
    void *context;
    struct id owner; /* whom it is for, so that nobody takes up every worker; or empty */
    struct worker_task *next;
};

struct workers;

MUST_CHECK enum status workers_start(struct workers **workers, struct error *error);

/* Does what is waiting, then ends the threads and frees them. */
void workers_stop(struct workers *workers);

/* STATUS_UNAVAILABLE if too much is waiting already, in all or for this owner. */
MUST_CHECK enum status workers_send(struct workers *workers, struct worker_task *task,
                                    struct error *error);
