/* GET /metrics. No label's value comes from a request, so the number of series is bounded. */
#include <stdio.h>

#include "base/version.h"
#include "gateway/api/api.h"
#include "gateway/api/common/services.h"
#include "gateway/api/routes.h"
#include "gateway/http/access_log.h"
#include "gateway/http/certificate.h"
#include "gateway/http/server.h"
#include "gateway/metrics/counters.h"
#include "gateway/metrics/metrics.h"
#include "gateway/runtime/health.h"

#define METRICS_LIMIT (4 * MIB)

static void add_requests(struct exposition *out)
{
    exposition_family(out, "assent_http_requests_total", "counter", "Requests that have ended.");
    for (size_t place = 0; place <= ROUTE_COUNT; place++) {
        const struct route_traffic *traffic = access_log_traffic_of(place);
        const char *method = place == ROUTE_COUNT ? "none" : ROUTES[place].method;
        const char *path = place == ROUTE_COUNT ? "none" : ROUTES[place].path;
        for (size_t at = 0; at < ACCESS_LOG_MOST_CODES && traffic->answers[at].code != 0; at++) {
            char code[16];
            snprintf(code, sizeof code, "%u", traffic->answers[at].code);
            exposition_sample(out, LABELS("method", method, "route", path, "code", code),
                              (double)traffic->answers[at].count);
        }
    }
    exposition_family(out, "assent_http_request_duration_seconds", "histogram",
                      "Time from a request's head to the end of its answer, with any waiting.");
    for (size_t place = 0; place < ROUTE_COUNT; place++) {
        if (access_log_traffic_of(place)->answers[0].code != 0) {
            exposition_histogram(
                out, LABELS("method", ROUTES[place].method, "route", ROUTES[place].path),
                &access_log_traffic_of(place)->durations);
        }
    }
}

static void add_connections(struct exposition *out, struct http_load load)
{
    exposition_gauge(out, "assent_http_requests_in_progress",
                     "Open requests, with waiting clients and streams.", load.open_requests);
    exposition_gauge(out, "assent_http_connections", "Open connections.",
                     (double)counters.connections);
    exposition_gauge(out, "assent_http_connections_limit", "How many there may be.",
                     load.connection_limit);
    exposition_family(out, "assent_http_connections_dropped_total", "counter",
                      "Slow and idle connections that the gateway closed.");
    exposition_sample(out, LABELS("cause", "crowding"), (double)counters.connections_crowded_out);
    exposition_sample(out, LABELS("cause", "deadline"), (double)counters.connections_timed_out);
}

static void add_code_requests(struct exposition *out)
{
    exposition_family(out, "assent_code_requests_total", "counter",
                      "Requests and connections by code that this node has decided.");
    exposition_sample(out, LABELS("answer", "passed"), (double)counters.code_requests_passed);
    exposition_sample(out, LABELS("answer", "sent"), (double)counters.code_requests_sent);
    exposition_sample(out, LABELS("answer", "refused"), (double)counters.code_requests_refused);
    exposition_gauge(out, "assent_code_requests_held", "Those whose clients wait for people here.",
                     (double)counters.code_requests_held);
}

static void add_transitions(struct exposition *out)
{
    exposition_family(out, "assent_action_transitions_total", "counter",
                      "Actions that came to a status on this node.");
    for (size_t status = ACTION_NONE + 1; status < ACTION_STATUS_COUNT; status++) {
        exposition_sample(out, LABELS("status", ACTION_STATUS_NAMES[status]),
                          (double)counters.arrivals[status]);
    }
}

static void add_parts(struct exposition *out, const struct services *services)
{
    struct error ignored;
    bool is_up = health_of_writer(services->health) &&
                 metrics_add_stored(out, services->state, &ignored) == STATUS_OK;
    exposition_gauge(out, "assent_database_up", "1 if the database can be read and written.",
                     is_up);
    exposition_gauge(out, "assent_executor_up", "1 if the executor answers.",
                     health_of_executor(services->health));
    exposition_gauge(out, "assent_run_slots", "How many sandboxes this node runs at once.",
                     (double)services->state->config->concurrent_runs);
    exposition_counter(out, "assent_log_lines_dropped_total",
                       "Request lines that stderr did not take.",
                       (double)counters.log_lines_dropped);
    if (services->state->config->listen.is_https) {
        struct certificate_health health = certificate_health();
        exposition_gauge(out, "assent_certificate_expiry_timestamp_seconds",
                         "When the certificate in force expires.",
                         (double)health.expires_ms / SECOND_MS);
        exposition_gauge(out, "assent_certificate_reload_failed",
                         "1 if the certificate was refused at its last reload.",
                         health.is_refusing);
    }
}

static enum status gather(struct request *request, struct error *error)
{
    struct exposition out = {.text = buffer_make(METRICS_LIMIT)};
    exposition_family(&out, "assent_build_info", "gauge", "Always 1; the label has the version.");
    exposition_sample(&out, LABELS("version", ASSENT_VERSION), 1);
    add_requests(&out);
    add_connections(&out, http_server_load(request->server));
    add_transitions(&out);
    add_code_requests(&out);
    add_parts(&out, request->services);
    metrics_add_process(&out);
    AUTO_BUFFER struct buffer text = out.text;
    TRY(buffer_check(&text, error));
    return request_reply(request, MHD_HTTP_OK, EXPOSITION_MEDIA_TYPE, buffer_slice(&text), error);
}

enum status api_metrics(struct request *request, struct error *error)
{
    return request_work(request, gather, NULL, error);
}
