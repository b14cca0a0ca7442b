#include "gateway/mcp/server/in_flight.h"

#include "base/thread.h"

static pthread_mutex_t flights_lock = PTHREAD_MUTEX_INITIALIZER;
static struct flight *flights;

void flight_begin(struct flight *flight)
{
    HOLD_LOCK(&flights_lock);
    flight->next = flights;
    flight->link = &flights;
    if (flights != NULL) {
        flights->link = &flight->next;
    }
    flights = flight;
}

void flight_follow(struct flight *flight, const struct id *action, bool is_maker)
{
    HOLD_LOCK(&flights_lock);
    flight->action = *action;
    flight->owns_action = flight->owns_action || is_maker;
}

bool flight_end(struct flight *flight, bool is_abandoned)
{
    HOLD_LOCK(&flights_lock);
    if (flight->link == NULL) {
        return false;
    }
    *flight->link = flight->next;
    if (flight->next != NULL) {
        flight->next->link = flight->link;
    }
    flight->link = NULL;
    if (!is_abandoned || !flight->owns_action) {
        return false;
    }
    for (struct flight *other = flights; other != NULL; other = other->next) {
        if (id_is(&other->action, flight->action.text) &&
            id_is(&other->agent, flight->agent.text)) {
            other->owns_action = true;
            return false;
        }
    }
    return true;
}

void flights_cancel(struct waiters *waiters, const struct id *agent, const char *session,
                    const json_t *request_id)
{
    HOLD_LOCK(&flights_lock);
    for (struct flight *flight = flights; flight != NULL; flight = flight->next) {
        if (id_is(&flight->agent, agent->text) && session != NULL && flight->session != NULL &&
            strcmp(flight->session, session) == 0 && json_same(flight->request_id, request_id)) {
            flight->is_cancelled = true;
            waiters_announce(waiters, flight->action.text);
        }
    }
}
