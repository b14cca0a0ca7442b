/* GET /metrics. No label's value comes from a request, so the number of series is bounded. */
#pragma once

#include "gateway/http/request.h"
#include "gateway/metrics/exposition.h"

request_step metrics_serve;

/* What the database says, which is the same on every node. Fails without adding anything. */
MUST_CHECK enum status metrics_add_stored(struct exposition *out, const struct gateway *gateway,
                                          struct error *error);

/* The usual process_* metrics. Any that cannot be read is left out. */
void metrics_add_process(struct exposition *out);
