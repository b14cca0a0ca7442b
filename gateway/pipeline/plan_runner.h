/* Takes running plans further: sends each step that is ready into the pipeline. One thread. */
#pragma once

#include "gateway/gateway.h"

/* It can be stirred from here on. */
MUST_CHECK enum status planner_new(struct gateway *gateway, struct planner **planner,
                                   struct error *error);

/* Once the writer runs. Takes up the plans that were running before. */
MUST_CHECK enum status planner_start(struct planner *planner, struct error *error);

/* Has it look at this plan. Does not block. */
void planner_stir(struct planner *planner, const char *plan);

/* Returns once none of its steps is on the way into the log. */
void planner_stop(struct planner *planner);

/* NULL is skipped. */
void planner_free(struct planner *planner);
