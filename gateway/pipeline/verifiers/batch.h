/* An inquiry in progress: its calls, and the answers so far. For one thread at a time. */
#pragma once

#include <curl/curl.h>

#include "gateway/client/http.h"
#include "gateway/pipeline/verifiers/response.h"
#include "gateway/pipeline/verifiers/verifiers.h"

struct hearing_call {
    struct hearing *hearing;
    char *name;
    struct caller caller;
    struct call_transfer transfer;
    struct answer answer;
};

struct hearing {
    struct inquiry *inquiry;
    struct buffer body;
    struct hearing_call calls[POLICY_MOST_VERIFIERS];
    size_t count;
    bool is_cancelled;
    struct hearing *next;
};

/* NULL without memory. */
struct hearing *hearing_new(struct inquiry *inquiry);

/* Its calls must have left their multi handle. */
void hearing_free(struct hearing *hearing);
DEFINE_CLEANUP(cleanup_hearing, struct hearing, hearing_free)

/* Signs the body for one more verifier. One that cannot be called has its answer at once. */
MUST_CHECK enum status hearing_add(struct hearing *hearing, const struct verifier_list *list,
                                   const char *name, struct error *error);

/* Hands the calls to the multi handle. */
void hearing_begin(struct hearing *hearing, CURLM *multi);

/* For a transfer that the multi handle reports as done. */
void hearing_take_answer(CURL *connection, CURLcode code);

bool hearing_is_over(const struct hearing *hearing);

/* Drops the calls that are left, tells the inquiry's owner, and frees the hearing. */
void hearing_end(struct hearing *hearing, CURLM *multi);
