/* The secrets that a profile's code can use: by a placeholder, or by holding them in `env`. */
#pragma once

#include "base/json.h"
#include "base/scrub.h"
#include "gateway/config/secrets.h"
#include "policy/policy.h"

/* What a request by code gets. All zeros: nothing. */
struct request_secrets {
    struct string_list names; /* of those that it carries */
    json_t *headers;          /* {name: value} of the same; or NULL */
    json_t *scrubbed;         /* the values to take out of its reply, carried or not; or NULL */
};

void request_secrets_release(struct request_secrets *found);
#define AUTO_REQUEST_SECRETS CLEANUP(request_secrets_release)

/* Not for a connection, which gets none. */
MUST_CHECK enum status code_secrets_for_request(const struct secrets *secrets, const char *profile,
                                                const struct url *url,
                                                struct request_secrets *found, struct error *error);

/* Adds those names alone. */
MUST_CHECK enum status code_secrets_name_for(const struct secrets *secrets, const char *profile,
                                             const struct url *url, struct string_list *names,
                                             struct error *error);

/* Adds the values that the profile's code may hold, which no record may. */
MUST_CHECK enum status code_secrets_add_held(const struct secrets *secrets, const char *profile,
                                             struct scrubber *scrubber, struct error *error);
