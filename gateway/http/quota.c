#include "gateway/http/quota.h"

#include "base/thread.h"

/* Fewer than the writer queues, so that one caller cannot fill that. */
#define MOST_REQUESTS_OF_ONE 16000

/* The eighths of the connections that requests may fill before each kind of caller is refused. */
#define EIGHTHS_FOR_AGENTS 6
#define EIGHTHS_FOR_PEOPLE 7

/* A caller may hold this many times what is left, so something is always left by each. */
#define GREED 3

void rations_init(struct rations *rations, unsigned connection_limit)
{
    rations->connection_limit = connection_limit;
    pthread_mutex_init(&rations->lock, NULL);
}

void rations_release(struct rations *rations)
{
    for (size_t at = 0; at < RATION_BUCKETS; at++) {
        while (rations->buckets[at] != NULL) {
            AUTO_FREE struct ration *ration = rations->buckets[at];
            rations->buckets[at] = ration->next;
        }
    }
}

/* NULL without memory. */
static struct ration *ration_of(struct rations *rations, const struct id *caller)
{
    struct ration **link = &rations->buckets[slice_spread(slice_of(caller->text), RATION_BUCKETS)];
    while (*link != NULL && !id_is(caller, (*link)->caller.text)) {
        link = &(*link)->next;
    }
    if (*link == NULL && (*link = calloc(1, sizeof **link)) != NULL) {
        (*link)->caller = *caller;
    }
    return *link;
}

enum status rations_take(struct rations *rations, const struct principal *caller,
                         struct ration **ration, struct error *error)
{
    if (caller == NULL) {
        *ration = &rations->strangers;
        return STATUS_OK;
    }
    unsigned eighths = caller->kind == PRINCIPAL_AGENT ? EIGHTHS_FOR_AGENTS : EIGHTHS_FOR_PEOPLE;
    unsigned room = rations->connection_limit * eighths / 8;
    HOLD_LOCK(&rations->lock);
    struct ration *own = ration_of(rations, &caller->id);
    if (own == NULL) {
        return fail_memory(error);
    }
    unsigned left = room > rations->requests ? room - rations->requests : 0;
    if (own->requests >= GREED * left || own->requests >= MOST_REQUESTS_OF_ONE) {
        return fail(error, STATUS_THROTTLED,
                    "this caller has %u requests in progress, which is all that there is room for",
                    own->requests);
    }
    own->requests++;
    rations->requests++;
    *ration = own;
    return STATUS_OK;
}

void rations_give_back(struct rations *rations, struct ration *ration)
{
    if (ration != NULL && ration != &rations->strangers) {
        HOLD_LOCK(&rations->lock);
        ration->requests--;
        rations->requests--;
    }
}
