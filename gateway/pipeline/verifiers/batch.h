/* A verification in progress: its calls, and the answers so far. For one thread at a time. */
#pragma once

#include <curl/curl.h>

#include "gateway/client/http.h"
#include "gateway/pipeline/verifiers/response.h"
#include "gateway/pipeline/verifiers/verifiers.h"

struct verifier_call {
    struct verifier_batch *batch;
    char *name;
    struct caller caller;
    struct call_transfer transfer;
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

/* Its calls must have left their multi handle. */
void verifier_batch_free(struct verifier_batch *batch);
DEFINE_CLEANUP(cleanup_verifier_batch, struct verifier_batch, verifier_batch_free)

/* Signs the body for one more verifier. One that cannot be called has its answer at once. */
MUST_CHECK enum status verifier_batch_add(struct verifier_batch *batch,
                                          const struct verifier_list *list, const char *name,
                                          struct error *error);

/* Hands the calls to the multi handle. */
void verifier_batch_begin(struct verifier_batch *batch, CURLM *multi);

/* For a transfer that the multi handle reports as done. */
void verifier_batch_take_response(CURL *connection, CURLcode code);

bool verifier_batch_is_over(const struct verifier_batch *batch);

/* Drops the calls that are left, tells the verification's owner, and frees the batch. */
void verifier_batch_end(struct verifier_batch *batch, CURLM *multi);
