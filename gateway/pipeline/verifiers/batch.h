/* A verification in progress: its calls, and the answers so far. For one thread at a time. */
#pragma once

#include "base/http_client.h"
#include "gateway/pipeline/verifiers/response.h"
#include "gateway/pipeline/verifiers/verifiers.h"

/* The request to one verifier. Its answer is VERDICT_UNHEARD until the request has ended. */
struct verifier_call {
    struct verifier_batch *batch;
    char *name;
    struct http_client client;
    struct verifier_response answer;
};

struct verifier_batch {
    struct verification *verification;
    struct buffer body;
    struct verifier_call calls[POLICY_MOST_VERIFIERS];
    size_t count;
    bool is_cancelled;
    struct verifier_batch *next;
};

/* NULL without memory. */
struct verifier_batch *verifier_batch_new(struct verification *verification);

/* Hangs up on the calls that are left. */
void verifier_batch_free(struct verifier_batch *batch);
DEFINE_CLEANUP(cleanup_verifier_batch, struct verifier_batch, verifier_batch_free)

/* Signs the body for one more verifier. One that cannot be called has its answer at once. */
MUST_CHECK enum status verifier_batch_add(struct verifier_batch *batch,
                                          const struct verifier_list *list, const char *name,
                                          struct error *error);

/* Starts the calls in the loop. */
void verifier_batch_begin(struct verifier_batch *batch, CURLM *loop);

/* For a client that the loop reports as ended. */
void verifier_batch_take_response(const struct http_client *client);

bool verifier_batch_is_over(const struct verifier_batch *batch);

/* Drops the calls that are left, tells the verification's owner, and frees the batch. */
void verifier_batch_end(struct verifier_batch *batch);
