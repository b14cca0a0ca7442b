/* Takes running plans further: sends each step that is ready into the pipeline. One thread. */
#pragma once

#include "gateway/pipeline/pipeline.h"

struct plan_runner;

/* It can be woken from here on. */
MUST_CHECK enum status plan_runner_new(const struct pipeline *pipeline, struct plan_runner **runner,
                                       struct error *error);

/* Once the writer runs. Takes up the plans that were running before. */
MUST_CHECK enum status plan_runner_start(struct plan_runner *runner, struct error *error);

/* Has it look at this plan. Does not block. */
void plan_runner_wake(struct plan_runner *runner, const char *plan);

/* Returns once none of its steps is on the way into the log. */
void plan_runner_stop(struct plan_runner *runner);

/* NULL is skipped. */
void plan_runner_free(struct plan_runner *runner);
