/* What is noted of every request: its id, its line in the log, and its counts. */
#pragma once

#include "gateway/http/request.h"
#include "gateway/metrics/histogram.h"

#define ACCESS_LOG_ID_HEADER "X-Request-Id"

/* Noted for a request whose client left before there was an answer, as nginx does. */
#define ACCESS_LOG_CLIENT_GONE 499

/* Once the peer is known: sets `id` and `began_us`. access_log_end() follows a failure too. */
MUST_CHECK enum status access_log_begin(struct request *request, struct error *error);

void access_log_end(const struct request *request);

#define ACCESS_LOG_MOST_CODES 16

struct route_traffic {
    struct {
        _Atomic unsigned code; /* 0 from the first place that is unused */
        _Atomic uint64_t count;
    } answers[ACCESS_LOG_MOST_CODES];
    struct histogram durations;
};

/* By the route's place in ROUTES. At ROUTE_COUNT are the requests that matched none. */
const struct route_traffic *access_log_traffic_of(size_t place);
