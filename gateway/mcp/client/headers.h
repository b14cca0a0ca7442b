/* The headers of a request to an HTTP server. */
#pragma once

#include <curl/curl.h>

#include "gateway/mcp/client/connection.h"

/* Wipes them, since they hold credentials. */
void upstream_headers_free(struct curl_slist *headers);

/* Adds to `headers`. `session` may be empty, and `message` and the tool's `schema` NULL. */
MUST_CHECK enum status upstream_headers_make(const struct mcp_connection *connection,
                                             const char *session, const json_t *message,
                                             const json_t *schema, struct curl_slist **headers,
                                             struct error *error);
