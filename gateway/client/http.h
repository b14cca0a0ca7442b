/* Calls to a channel's receiver, through libcurl. No message from here quotes a URL or a reply. */
#pragma once

#include <curl/curl.h>
#include <stdatomic.h>

#include "base/json.h"

/* For one thread. It keeps its connection between calls. */
struct caller {
    int64_t timeout_ms;
    const atomic_bool *must_abort; /* or NULL */
    CURL *connection;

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

/* caller_send() in parts, for whoever runs the transfer in a multi handle. */

/* Must stay in place until the call is concluded. Give `reply` its limit. */
struct call_transfer {
    struct curl_slist *headers;
    struct buffer reply;
};

void call_transfer_release(struct call_transfer *transfer);

void caller_start_library(void);
MUST_CHECK enum status caller_prepare(struct caller *caller, const struct call *call,
                                      struct call_transfer *transfer, struct error *error);
MUST_CHECK enum status caller_conclude(struct caller *caller, CURLcode code, struct error *error);
