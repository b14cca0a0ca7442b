/* One HTTP call to the OpenID provider, over verified TLS and without redirects. It blocks. */
#pragma once

#include "base/json.h"

struct provider_call {
    const char *url;
    const char *authorization; /* the header's value, or NULL */
    const char *form;          /* a body to POST, or NULL */
};

/* Gives the JSON object of a 200 reply. Else STATUS_UNAVAILABLE, with the cause. */
MUST_CHECK enum status provider_call(const struct provider_call *call, json_t **reply,
                                     struct error *error);

/* Appends the text as a value in a query or a form. */
void provider_append_escaped(struct buffer *out, struct slice text);
