/* From the arguments of http_request to what is sent, and from a reply to the tool's result. */
#pragma once

#include "base/http_client.h"
#include "base/json.h"
#include "base/scrub.h"
#include "base/url.h"
#include "gateway/config/secrets.h"

#define MESSAGE_BODY_LIMIT (24 * MIB) /* an 8 MB form, with every byte escaped */

struct message {
    struct url url;
    const char *method; /* borrowed from the arguments */
    struct buffer header_lines;
    struct buffer body;
    bool has_body;
};

void message_release(struct message *message);
#define AUTO_MESSAGE CLEANUP(message_release)

/* Which secrets a request may carry. */
struct message_secrets {
    const struct secrets *all;
    const char *profile;
    const struct url *approved_url; /* a redirect gains none that the action did not name */
};

/* Fills a zeroed message. */
MUST_CHECK enum status message_make(json_t *args, const struct message_secrets *secrets,
                                    struct message *message, struct error *error);

/* The arguments of the request that follows a redirect with this status, as browsers make it. */
MUST_CHECK enum status message_redirect(json_t *args, long status, const struct url *from,
                                        const struct url *to, json_t **next, struct error *error);

/* `status`, `headers`, `truncated`, and `body` or `body_base64`, all scrubbed. */
MUST_CHECK enum status message_result(const struct http_client_response *reply,
                                      const struct scrubber *scrubber, size_t body_limit,
                                      json_t **result, struct error *error);
