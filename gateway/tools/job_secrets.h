/* What secrets add to a profile's sandbox: variables, and hosts whose requests are inspected. */
#pragma once

#include "gateway/config/secrets.h"
#include "policy/policy.h"
#include "sandbox/sandbox.h"

/* Borrows from the profile and the secrets. */
struct job_secrets {
    struct sandbox_pair *env; /* the profile's own too */
    size_t env_count;
    struct sandbox_network network;
    struct string_list held; /* the values that its code may hold */
};

void job_secrets_release(struct job_secrets *made);
#define AUTO_JOB_SECRETS CLEANUP(job_secrets_release)

/* Leaves out a variable that code_secrets_check() finds fault with. */
MUST_CHECK enum status job_secrets_make(const struct secrets *secrets,
                                        const struct policy_profile *profile,
                                        struct job_secrets *made, struct error *error);

/*
 * Notes in a draft's folder, by name, the secrets that its code gets. STATUS_FORBIDDEN if it has
 * had one that is not this profile's, as nothing would then keep that out of results and change
 * sets.
 */
MUST_CHECK enum status job_secrets_enter_draft(const struct secrets *secrets,
                                               const struct policy_profile *profile,
                                               const char *folder, struct error *error);

/*
 * Takes the held values out of all in an outcome that is recorded, but for a change set, which
 * holds none. Where text is cut or encoded, the executor has done so first.
 */
void job_secrets_scrub(const struct job_secrets *made, struct tool_result *outcome);
