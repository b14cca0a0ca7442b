#include "gateway/http/access_log.h"

#include "base/encoding.h"
#include "base/text.h"
#include "gateway/http/route.h"
#include "gateway/metrics/counters.h"

#define ID_PREFIX "req_"
#define ID_RANDOM_BYTES 12

static struct route_traffic by_route[ROUTES_LIMIT + 1];

static enum status make_id(char id[static LOG_REQUEST_ID_LIMIT + 1], struct error *error)
{
    unsigned char random[ID_RANDOM_BYTES];
    TRY(random_draw(random, sizeof random, error));
    memcpy(id, ID_PREFIX, sizeof ID_PREFIX);
    hex_encode(slice_make(random, sizeof random), id + strlen(ID_PREFIX));
    return STATUS_OK;
}

enum status access_log_begin(struct request *request, struct error *error)
{
    request->began_us = histogram_clock_us();
    struct slice given =
        slice_of(request->remote.is_proxied ? request_header(request, ACCESS_LOG_ID_HEADER) : NULL);
    if (!text_is_name(given, LOG_REQUEST_ID_LIMIT, "_-.:")) {
        return make_id(request->id, error);
    }
    slice_copy_into(given, request->id, sizeof request->id);
    return STATUS_OK;
}

static void count_answer(struct route_traffic *traffic, unsigned code)
{
    for (size_t at = 0; at < ACCESS_LOG_MOST_CODES; at++) {
        unsigned found = traffic->answers[at].code;
        if (found == 0 &&
            atomic_compare_exchange_strong(&traffic->answers[at].code, &found, code)) {
            found = code;
        }
        if (found == code) {
            traffic->answers[at].count++;
            return;
        }
    }
}

static const char *action_of(const struct request *request)
{
    bool is_named = id_is_valid(ID_ACTION, slice_of(request->parameters[0]));
    return request->action.id.text[0] == '\0' && is_named ? request->parameters[0]
                                                          : request->action.id.text;
}

void access_log_end(const struct request *request)
{
    const struct route *route = request->route;
    unsigned code = request->code == 0 ? ACCESS_LOG_CLIENT_GONE : request->code;
    int64_t duration_us = histogram_clock_us() - request->began_us;
    struct route_traffic *traffic =
        &by_route[route == NULL ? request->parts->route_count
                                : (size_t)(route - request->parts->routes)];
    count_answer(traffic, code);
    histogram_observe(&traffic->durations, duration_us);

    enum config_logged_requests wanted = request->parts->config->log.requests;
    if (wanted == CONFIG_LOG_NONE || (wanted == CONFIG_LOG_FAILED && code < MHD_HTTP_BAD_REQUEST)) {
        return;
    }
    /* The route's pattern, never the path, the query or the error: those are the client's text. */
    struct host client = host_of_address(&request->remote.address);
    counters.log_lines_dropped += !log_request(&(struct log_request){
        .id = request->id,
        .method = route == NULL ? "" : route->method,
        .route = route == NULL ? "" : route->path,
        .client = client.name,
        .caller = request->caller_id.text,
        .action = action_of(request),
        .status = code,
        .duration_us = duration_us,
    });
}

const struct route_traffic *access_log_traffic_of(size_t place)
{
    return &by_route[place];
}
