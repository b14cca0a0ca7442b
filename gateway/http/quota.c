#include "gateway/http/quota.h"

#include "base/thread.h"

/* Fewer than the writer queues, so that one caller cannot fill that. */
#define MOST_REQUESTS_OF_ONE 16000

/* The eighths of the connections that requests may fill before each kind of caller is refused. */
#define EIGHTHS_FOR_AGENTS 6
#define EIGHTHS_FOR_PEOPLE 7

/* A caller may hold this many times what is left, so something is always left by each. */
#define GREED 3

void quotas_init(struct quotas *quotas, unsigned connection_limit)
{
    quotas->connection_limit = connection_limit;
    pthread_mutex_init(&quotas->lock, NULL);
}

void quotas_release(struct quotas *quotas)
{
    for (size_t at = 0; at < QUOTA_BUCKETS; at++) {
        while (quotas->buckets[at] != NULL) {
            AUTO_FREE struct quota *quota = quotas->buckets[at];
            quotas->buckets[at] = quota->next;
        }
    }
}

/* NULL without memory. */
static struct quota *quota_of(struct quotas *quotas, const struct id *caller)
{
    struct quota **link = &quotas->buckets[slice_spread(slice_of(caller->text), QUOTA_BUCKETS)];
    while (*link != NULL && !id_is(caller, (*link)->caller.text)) {
        link = &(*link)->next;
    }
    if (*link == NULL && (*link = calloc(1, sizeof **link)) != NULL) {
        (*link)->caller = *caller;
    }
    return *link;
}

enum status quotas_take(struct quotas *quotas, const struct principal *caller, struct quota **quota,
                        struct error *error)
{
    if (caller == NULL) {
        *quota = &quotas->strangers;
        return STATUS_OK;
    }
    unsigned eighths = caller->kind == PRINCIPAL_AGENT ? EIGHTHS_FOR_AGENTS : EIGHTHS_FOR_PEOPLE;
    unsigned room = quotas->connection_limit * eighths / 8;
    HOLD_LOCK(&quotas->lock);
    struct quota *own = quota_of(quotas, &caller->id);
    if (own == NULL) {
        return fail_memory(error);
    }
    unsigned left = room > quotas->requests ? room - quotas->requests : 0;
    if (own->requests >= GREED * left || own->requests >= MOST_REQUESTS_OF_ONE) {
        return fail(error, STATUS_THROTTLED,
                    "this caller has %u requests in progress, which is all that there is room for",
                    own->requests);
    }
    own->requests++;
    quotas->requests++;
    *quota = own;
    return STATUS_OK;
}

void quotas_give_back(struct quotas *quotas, struct quota *quota)
{
    if (quota != NULL && quota != &quotas->strangers) {
        HOLD_LOCK(&quotas->lock);
        quota->requests--;
        quotas->requests--;
    }
}
