/* Calls verifiers. One thread waits for them all, so a slow one holds up no other and no client. */
#pragma once

#include <semaphore.h>

#include "gateway/config/state_dir.h"
#include "gateway/pipeline/verifiers/request.h"

/* One question, put to each verifier of a profile at once. The first denial ends it. */
struct verification {
    /* Given by the owner, who leaves it alone until `done` is called. */
    int cancel_fd; /* an eventfd that ends it once readable, as a denial makes it; or -1 */
    void (*done)(void *context); /* once, on any thread, and must not block */
    void *context;

    /* Then these are the owner's. A verifier that was not waited for is in neither. */
    json_t *verdicts; /* as approvals/model/verifier_verdicts.h has them */
    json_t *findings; /* by name */
};

void verification_release(struct verification *verification);

struct verifiers;

MUST_CHECK enum status verifiers_start(const struct state *state, struct verifiers **verifiers,
                                       struct error *error);

/* Ends every verification, and from now on ends new ones at once. */
void verifiers_stop(struct verifiers *verifiers);

/* After verifiers_stop(). NULL is skipped. */
void verifiers_free(struct verifiers *verifiers);

/* Reads the database, then returns; `done` follows unless this fails. */
MUST_CHECK enum status verifiers_ask(struct verifiers *verifiers,
                                     const struct verifier_request *request,
                                     const struct policy_profile *profile,
                                     struct verification *verification, struct error *error);

/*
 * Counts the agent's verifications of actions that are not recorded yet, which no other limit sees.
 * STATUS_THROTTLED if it has `most`; else call verifiers_leave() afterwards.
 */
MUST_CHECK enum status verifiers_enter(struct verifiers *verifiers, const char *agent, int64_t most,
                                       struct error *error);
void verifiers_leave(struct verifiers *verifiers, const char *agent);

/* A verification for a thread that does something else meanwhile, and then waits for it. */
struct verification_beside {
    struct verification verification;
    sem_t is_done;
};

MUST_CHECK enum status verifiers_begin_beside(struct verifiers *verifiers,
                                              const struct verifier_request *request,
                                              const struct policy_profile *profile, int cancel_fd,
                                              struct verification_beside *beside,
                                              struct error *error);

/* Only if it has begun. */
void verifiers_await(struct verification_beside *beside);
