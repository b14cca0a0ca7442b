#include "gateway/mcp/server/in_flight.h"

#include "base/thread.h"

static pthread_mutex_t in_flight_lock = PTHREAD_MUTEX_INITIALIZER;
static struct in_flight *in_flight_calls;

void in_flight_begin(struct in_flight *in_flight)
{
    HOLD_LOCK(&in_flight_lock);
    in_flight->next = in_flight_calls;
    in_flight->link = &in_flight_calls;
    if (in_flight_calls != NULL) {
        in_flight_calls->link = &in_flight->next;
    }
    in_flight_calls = in_flight;
}

void in_flight_follow(struct in_flight *in_flight, const struct id *action, bool is_maker)
{
    HOLD_LOCK(&in_flight_lock);
    in_flight->action = *action;
    in_flight->owns_action = in_flight->owns_action || is_maker;
}

bool in_flight_end(struct in_flight *in_flight, bool is_abandoned)
{
    HOLD_LOCK(&in_flight_lock);
    if (in_flight->link == NULL) {
        return false;
    }
    *in_flight->link = in_flight->next;
    if (in_flight->next != NULL) {
        in_flight->next->link = in_flight->link;
    }
    in_flight->link = NULL;
    if (!is_abandoned || !in_flight->owns_action) {
        return false;
    }
    for (struct in_flight *other = in_flight_calls; other != NULL; other = other->next) {
        if (id_is(&other->action, in_flight->action.text) &&
            id_is(&other->agent, in_flight->agent.text)) {
            other->owns_action = true;
            return false;
        }
    }
    return true;
}

void in_flight_cancel(struct waiters *waiters, const struct id *agent, const char *session,
                      const json_t *request_id)
{
    HOLD_LOCK(&in_flight_lock);
    for (struct in_flight *in_flight = in_flight_calls; in_flight != NULL;
         in_flight = in_flight->next) {
        if (id_is(&in_flight->agent, agent->text) && session != NULL &&
            in_flight->session != NULL && strcmp(in_flight->session, session) == 0 &&
            json_same(in_flight->request_id, request_id)) {
            in_flight->is_cancelled = true;
            waiters_announce(waiters, in_flight->action.text);
        }
    }
}
