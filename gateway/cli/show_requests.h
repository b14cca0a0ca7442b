/* In a terminal: a request by code beside the run that made it, and the requests of a run. */
#pragma once

#include "gateway/cli/client.h"

/* For an action that has a `parent`, in place of its arguments. */
void show_request_by_code(const json_t *action);

/* The hosts of a run, the requests that are listed with it, and those that are actions. */
MUST_CHECK enum status show_requests_of_run(struct client *client, const json_t *run,
                                            struct error *error);
