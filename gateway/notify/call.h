/* Calls to a channel's receiver, through libcurl. No message from here quotes a URL or a reply. */
#pragma once

#include <stdatomic.h>

#include "base/json.h"

/* For one thread. It keeps its connection between calls. */
struct caller {
    int64_t timeout_ms;
    const atomic_bool *must_abort; /* or NULL */
    void *connection;

    /* Of the last call. */
    long status;            /* 0: there was no reply */
    json_t *reply;          /* NULL unless it was JSON */
    int64_t retry_after_ms; /* 0: none was asked for */
};

void caller_release(struct caller *caller);
#define AUTO_CALLER CLEANUP(caller_release)

struct call {
    const char *method;
    const char *url;
    const char *path;     /* follows the URL; or NULL */
    struct slice headers; /* "Name: value\n" each */
    struct slice body;    /* JSON */
};

/*
 * Succeeds on 2xx alone, and follows no redirect. Else STATUS_THROTTLED for 429, STATUS_UNAVAILABLE
 * where time may help, and STATUS_FORBIDDEN where the receiver has said no.
 */
MUST_CHECK enum status caller_send(struct caller *caller, const struct call *call,
                                   struct error *error);
