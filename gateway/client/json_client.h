/* Sends JSON to a channel's receiver, and reads the JSON that comes back. */
#pragma once

#include <stdatomic.h>

#include "base/http_client.h"
#include "base/json.h"

/* For one thread. It keeps its connection between requests. */
struct json_client {
    int64_t timeout_ms;
    const atomic_bool *must_abort; /* or NULL */
    struct http_client http;

    /* Of the last request. */
    long status;            /* 0: there was no reply */
    json_t *reply;          /* NULL unless it was JSON */
    int64_t retry_after_ms; /* 0: none was asked for */
};

void json_client_release(struct json_client *client);
#define AUTO_JSON_CLIENT CLEANUP(json_client_release)

struct json_request {
    const char *method;
    const char *url;
    const char *path;          /* follows the URL; or NULL */
    struct slice header_lines; /* "Name: value\n" each */
    struct slice body;
};

/* Fails as http_client_check() does. A reply that is too long is not read, but its status counts.
 */
MUST_CHECK enum status json_client_send(struct json_client *client,
                                        const struct json_request *request, struct error *error);
