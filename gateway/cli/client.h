/* The commands' side of the REST API. */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "base/http_client.h"
#include "base/json.h"

#define CLIENT_URL_LIMIT (16 * KIB)

enum client_kind {
    CLIENT_AGENT,  /* ASSENT_TOKEN */
    CLIENT_PERSON, /* ASSENT_USER_TOKEN, or a prompt; never the agent's variable */
};

struct client {
    struct http_client http;
    char *url;
    struct buffer header_lines;                /* of every request, with the token */
    const char *method;                        /* in place of GET and POST; or NULL */
    const char *idempotency_key;               /* sent with each request; or NULL */
    const volatile sig_atomic_t *interruption; /* abandons a request once set; or NULL */
};

/* Fills a zeroed client from the environment. Release it after a failure too. */
MUST_CHECK enum status client_open(enum client_kind kind, struct client *client,
                                   struct error *error);
void client_release(struct client *client);
#define AUTO_CLIENT CLEANUP(client_release)

/*
 * GETs the path, or POSTs `body` to it, and replaces `reply`. A problem reply fails with its
 * detail. STATUS_UNAVAILABLE means that trying again may help: the gateway could not be reached, or
 * answered 503.
 */
MUST_CHECK enum status client_call(struct client *client, const json_t *body, json_t **reply,
                                   struct error *error, const char *path_format, ...)
    PRINTF_LIKE(5, 6);

/* GETs exactly these bytes of a download. They last until the next request. */
MUST_CHECK enum status client_get_range(struct client *client, const char *path, size_t offset,
                                        size_t length, struct slice *bytes, struct error *error);

/* GETs a download of any size, and writes it as it comes. */
MUST_CHECK enum status client_download(struct client *client, const char *path, FILE *file,
                                       struct error *error);

/* Fails, naming the fix, unless the gateway's response came whole. */
MUST_CHECK enum status client_check_response(const struct client *client,
                                             const struct http_client_response *response,
                                             struct error *error);

/* Takes an id, or a link that ends in one. STATUS_INVALID unless it has this prefix. */
MUST_CHECK enum status client_read_id(const char *argument, const char *prefix, const char **id,
                                      struct error *error);

/* A reply's whole body, which lasts until the next request. */
MUST_CHECK enum status client_get(struct client *client, const char *path, struct slice *bytes,
                                  struct error *error);
