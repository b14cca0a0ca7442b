#include "gateway/mcp/server/in_flight.h"

#include <poll.h>

#include "base/clock.h"
#include "base/thread.h"

#define MOST_BROKEN 1024
#define RESENT_WITHIN_MS (30 * SECOND_MS)

struct broken_call {
    struct hash call;
    struct id action;
    int64_t until_ms;
};

static pthread_mutex_t in_flight_lock = PTHREAD_MUTEX_INITIALIZER;
static struct in_flight *in_flight_calls;
static struct broken_call broken_calls[MOST_BROKEN]; /* a ring */
static size_t broken_count;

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

bool in_flight_is_abandoned(const struct in_flight *in_flight)
{
    struct pollfd client = {.fd = in_flight->client_fd, .events = POLLRDHUP};
    return in_flight->is_cancelled || (client.fd >= 0 && poll(&client, 1, 0) > 0);
}

struct id in_flight_find_broken(struct in_flight *in_flight, const struct hash *call)
{
    HOLD_LOCK(&in_flight_lock);
    in_flight->call = *call;
    in_flight->has_call = true;
    int64_t now_ms = clock_steady_ms();
    for (size_t at = 0; at < broken_count && at < MOST_BROKEN; at++) {
        struct broken_call *broken = &broken_calls[at];
        if (broken->until_ms > now_ms && hash_equal(&broken->call, call)) {
            broken->until_ms = 0;
            return broken->action;
        }
    }
    for (struct in_flight *other = in_flight_calls; other != NULL; other = other->next) {
        if (other->has_call && hash_equal(&other->call, call) && other->action.text[0] != '\0' &&
            in_flight_is_abandoned(other)) {
            other->has_call = false;
            return other->action;
        }
    }
    return (struct id){0};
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
    if (is_abandoned && in_flight->has_call && in_flight->action.text[0] != '\0') {
        broken_calls[broken_count++ % MOST_BROKEN] = (struct broken_call){
            in_flight->call, in_flight->action, clock_steady_ms() + RESENT_WITHIN_MS};
    }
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
