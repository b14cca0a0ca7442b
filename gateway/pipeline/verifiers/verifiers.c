#include "gateway/pipeline/verifiers/verifiers.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/thread.h"
#include "gateway/pipeline/verifiers/batch.h"
#include "gateway/pipeline/verifiers/conversations.h"

#define LONGEST_SLEEP_MS ((int)HOUR_MS) /* libcurl wakes for its own timeouts */
#define SHORT_SLEEP_MS 100

struct verifiers {
    const struct state *state;
    struct conversations *conversations;
    CURLM *multi;
    pthread_t thread;
    bool has_thread;

    struct verifier_batch *open; /* the thread's */

    pthread_mutex_t lock; /* guards the rest */
    struct verifier_batch *arrived;
    json_t *entered; /* by agent, how many */
    bool is_stopping;
};

void verification_release(struct verification *verification)
{
    json_decref(TAKE(verification->verdicts));
    json_decref(TAKE(verification->findings));
}

/* False once the thread is to stop; nothing arrives after that. */
static bool begin_arrived(struct verifiers *verifiers)
{
    HOLD_LOCK(&verifiers->lock);
    while (verifiers->arrived != NULL) {
        struct verifier_batch *batch = verifiers->arrived;
        verifiers->arrived = batch->next;
        batch->next = verifiers->open;
        verifiers->open = batch;
        verifier_batch_begin(batch, verifiers->multi);
    }
    return !verifiers->is_stopping;
}

static void take_answers(struct verifiers *verifiers)
{
    int left = 0;
    curl_multi_perform(verifiers->multi, &left);
    const struct http_client *client = NULL;
    while ((client = http_client_next_ended(verifiers->multi)) != NULL) {
        verifier_batch_take_response(client);
    }
}

/* Returns how many go on. */
static size_t end_batches(struct verifiers *verifiers, bool ends_all)
{
    size_t count = 0;
    for (struct verifier_batch **link = &verifiers->open; *link != NULL;) {
        struct verifier_batch *batch = *link;
        if (ends_all || verifier_batch_is_over(batch)) {
            *link = batch->next;
            verifier_batch_end(batch);
        } else {
            link = &batch->next;
            count++;
        }
    }
    return count;
}

/* Until a reply, a timeout, a new verification or a cancellation. */
static void await_news(struct verifiers *verifiers, size_t open_count)
{
    AUTO_FREE struct curl_waitfd *watched = calloc(open_count + 1, sizeof *watched);
    if (watched == NULL) {
        curl_multi_poll(verifiers->multi, NULL, 0, SHORT_SLEEP_MS, NULL);
        return;
    }
    unsigned count = 0;
    for (const struct verifier_batch *at = verifiers->open; at != NULL; at = at->next) {
        if (at->verification->cancel_fd >= 0) {
            watched[count++] =
                (struct curl_waitfd){at->verification->cancel_fd, CURL_WAIT_POLLIN, 0};
        }
    }
    curl_multi_poll(verifiers->multi, watched, count, LONGEST_SLEEP_MS, NULL);
    count = 0;
    for (struct verifier_batch *at = verifiers->open; at != NULL; at = at->next) {
        at->is_cancelled = at->verification->cancel_fd >= 0 && watched[count++].revents != 0;
    }
}

static void *serve(void *context)
{
    struct verifiers *verifiers = context;
    while (begin_arrived(verifiers)) {
        take_answers(verifiers);
        await_news(verifiers, end_batches(verifiers, false));
    }
    end_batches(verifiers, true);
    return NULL;
}

enum status verifiers_start(const struct state *state, struct verifiers **verifiers,
                            struct error *error)
{
    struct verifiers *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started = (struct verifiers){
        .state = state,
        .conversations = conversations_new(),
        .multi = http_client_new_loop(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .entered = json_object(),
    };
    *verifiers = started;
    if (started->conversations == NULL || started->multi == NULL || started->entered == NULL) {
        return fail_memory(error);
    }
    TRY(thread_start(&started->thread, "verifiers", serve, started, error));
    started->has_thread = true;
    return STATUS_OK;
}

void verifiers_stop(struct verifiers *verifiers)
{
    pthread_mutex_lock(&verifiers->lock);
    verifiers->is_stopping = true;
    pthread_mutex_unlock(&verifiers->lock);
    if (verifiers->has_thread) {
        curl_multi_wakeup(verifiers->multi);
        pthread_join(verifiers->thread, NULL);
    }
}

void verifiers_free(struct verifiers *verifiers)
{
    if (verifiers != NULL) {
        curl_multi_cleanup(verifiers->multi);
        json_decref(verifiers->entered);
        free(verifiers->conversations);
        free(verifiers);
    }
}

static bool hand_over(struct verifiers *verifiers, struct verifier_batch *batch)
{
    HOLD_LOCK(&verifiers->lock);
    if (verifiers->is_stopping) {
        return false;
    }
    batch->next = verifiers->arrived;
    verifiers->arrived = batch;
    curl_multi_wakeup(verifiers->multi);
    return true;
}

enum status verifiers_ask(struct verifiers *verifiers, const struct verifier_request *request,
                          const struct policy_profile *profile, struct verification *verification,
                          struct error *error)
{
    CLEANUP(cleanup_verifier_batch) struct verifier_batch *batch = verifier_batch_new(verification);
    if (batch == NULL) {
        return fail_memory(error);
    }
    TRY(verifier_request_append(request, profile, verifiers->state->ledger,
                                verifiers->conversations, &batch->body, error));
    const json_t *names = request->context->verifiers;
    for (size_t at = 0; at < json_array_size(names); at++) {
        TRY(verifier_batch_add(batch, &verifiers->state->config->verifiers,
                               json_slice(json_array_get(names, at)).data, error));
    }
    struct verifier_batch *sent = TAKE(batch);
    if (!hand_over(verifiers, sent)) {
        verifier_batch_end(sent);
    }
    return STATUS_OK;
}

enum status verifiers_enter(struct verifiers *verifiers, const char *agent, int64_t most,
                            struct error *error)
{
    HOLD_LOCK(&verifiers->lock);
    int64_t count = json_get_integer(verifiers->entered, agent);
    if (count >= most) {
        return fail(error, STATUS_THROTTLED,
                    "this agent is at its limit of %" PRId64 " actions that wait for verifiers",
                    most);
    }
    return json_put(verifiers->entered, agent, json_integer(count + 1), error);
}

void verifiers_leave(struct verifiers *verifiers, const char *agent)
{
    HOLD_LOCK(&verifiers->lock);
    json_t *count = json_object_get(verifiers->entered, agent);
    json_integer_set(count, json_integer_value(count) - 1);
}

static void release_waiter(void *is_done)
{
    sem_post(is_done);
}

enum status verifiers_begin_beside(struct verifiers *verifiers,
                                   const struct verifier_request *request,
                                   const struct policy_profile *profile, int cancel_fd,
                                   struct verification_beside *beside, struct error *error)
{
    sem_init(&beside->is_done, 0, 0);
    beside->verification = (struct verification){
        .cancel_fd = cancel_fd, .done = release_waiter, .context = &beside->is_done};
    return verifiers_ask(verifiers, request, profile, &beside->verification, error);
}

void verifiers_await(struct verification_beside *beside)
{
    while (sem_wait(&beside->is_done) != 0) {
        /* interrupted by a signal */
    }
    sem_destroy(&beside->is_done);
}
