/* The secrets that a profile's code can use: by a placeholder, or by holding them in `env`. */
#pragma once

#include "base/json.h"
#include "base/scrub.h"
#include "gateway/config/secrets.h"
#include "policy/policy.h"

/* What code finds in a `placeholder`. Secrets can share a variable, since it is the same for all.
 */
#define CODE_SECRETS_DUMMY "assent-placeholder-not-a-real-credential"

/* Whether the profile's code gets its placeholder: it may use the secret, and can reach a host. */
bool code_secrets_gives_placeholder(const struct secret *secret,
                                    const struct policy_profile *profile);

/* Adds the names of those of which it does. */
MUST_CHECK enum status code_secrets_name_placeholders(const struct secrets *secrets,
                                                      const struct policy_profile *profile,
                                                      struct string_list *names,
                                                      struct error *error);

/* Whether the profile's code may hold it. */
bool code_secrets_is_held(const struct secret *secret, const char *profile);

/* Finds the secret for one of a profile's `env_secrets`, or says why it cannot have that. */
MUST_CHECK enum status code_secrets_find_held(const struct secrets *secrets,
                                              const struct policy_profile *profile,
                                              const struct policy_pair *variable,
                                              const struct secret **found, struct error *error);

/* Fails unless each of the profile's variables has one value to get. Needs none loaded. */
MUST_CHECK enum status code_secrets_check(const struct secrets *secrets,
                                          const struct policy_profile *profile,
                                          struct error *error);

/* Adds a sentence for each profile that fails that check, unused placeholder and weak value. */
MUST_CHECK enum status code_secrets_warn(const struct secrets *secrets, const struct policy *policy,
                                         struct string_list *warnings, struct error *error);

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
