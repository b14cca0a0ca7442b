/* Figures for charts. */
#include "approvals/query/statistics.h"

#include "base/clock.h"
#include "gateway/api/activity.h"
#include "gateway/api/api.h"

#define ALLOWANCE 500000
#define DEFAULT_DAYS 7
#define RULES_SHOWN 20

static enum status read_period(const struct request *request, int64_t now_ms,
                               struct audit_range *period, struct error *error)
{
    TRY(request_query_range(request, period, error));
    if (request_query(request, "to") == NULL) {
        period->to_ms = now_ms;
    }
    if (request_query(request, "from") == NULL) {
        period->from_ms = (period->to_ms / DAY_MS + 1 - DEFAULT_DAYS) * DAY_MS;
    }
    if (period->from_ms < 0 || period->from_ms > period->to_ms) {
        return fail(error, STATUS_INVALID,
                    "\"from\" must lie between 1970 and \"to\", which is now unless you give it");
    }
    return STATUS_OK;
}

/* Days are not all as long where clocks change, so a client may say where each step starts. */
static enum status read_steps(const struct request *request, const struct audit_range *period,
                              struct statistics *statistics, struct error *error)
{
    if (request_query(request, "steps") == NULL) {
        return STATUS_OK;
    }
    statistics->starts_ms[statistics->step_count++] = period->from_ms;
    for (struct slice rest = slice_of(request_query(request, "steps")); rest.length > 0;) {
        struct slice time;
        int64_t start_ms = 0;
        slice_cut(&rest, ',', &time);
        TRY(clock_parse(time, CLOCK_DAY_START, &start_ms, error));
        if (statistics->step_count == STATISTICS_MOST_STEPS || start_ms > period->to_ms ||
            start_ms <= statistics->starts_ms[statistics->step_count - 1]) {
            return fail(error, STATUS_INVALID,
                        "\"steps\" takes up to %d rising times, after \"from\" and up to \"to\"",
                        STATISTICS_MOST_STEPS - 1);
        }
        statistics->starts_ms[statistics->step_count++] = start_ms;
    }
    return STATUS_OK;
}

static enum status put_outcomes(json_t *object, const int64_t counts[ACTION_STATUS_COUNT],
                                struct error *error)
{
    json_t *outcomes = json_object();
    TRY(json_put(object, "outcomes", outcomes, error));
    int64_t total = 0;
    for (size_t status = ACTION_PENDING; status < ACTION_STATUS_COUNT; status++) {
        total += counts[status];
        if (counts[status] > 0) {
            TRY(json_put(outcomes, ACTION_STATUS_NAMES[status], json_integer(counts[status]),
                         error));
        }
    }
    return json_put(object, "total", json_integer(total), error);
}

static enum status put_volume(json_t *reply, const struct statistics *statistics,
                              struct error *error)
{
    int64_t totals[ACTION_STATUS_COUNT] = {0};
    json_t *volume = json_array();
    TRY(json_put(reply, "volume", volume, error));
    for (size_t at = 0; at < statistics->step_count; at++) {
        json_t *step = json_pack("{ss}", "at", clock_format(statistics->starts_ms[at]).text);
        TRY(json_push(volume, step, error));
        TRY(put_outcomes(step, statistics->counts[at], error));
        for (size_t status = 0; status < ACTION_STATUS_COUNT; status++) {
            totals[status] += statistics->counts[at][status];
        }
    }
    return put_outcomes(reply, totals, error);
}

static json_t *seconds_of(const struct statistics *statistics,
                          double (*figure_ms)(const struct statistics *))
{
    return statistics->wait_count == 0 ? json_null()
                                       : json_real(figure_ms(statistics) / (double)SECOND_MS);
}

static enum status put_decision_time(json_t *reply, const struct statistics *statistics,
                                     struct error *error)
{
    static const int64_t bounds_seconds[] = {10, 30, 60, 300, 900, 3600, 14400};
    json_t *figures =
        json_pack("{sI so so s[]}", "count", (json_int_t)statistics->wait_count, "median_seconds",
                  seconds_of(statistics, statistics_median_ms), "p90_seconds",
                  seconds_of(statistics, statistics_p90_ms), "histogram");
    TRY(json_put(reply, "decision_time", figures, error));
    size_t place = 0;
    for (size_t at = 0; at <= COUNT_OF(bounds_seconds); at++) {
        bool is_last = at == COUNT_OF(bounds_seconds);
        size_t first = place;
        while (place < statistics->wait_count &&
               (is_last || statistics->waits_ms[place] <= bounds_seconds[at] * SECOND_MS)) {
            place++;
        }
        TRY(json_push(json_object_get(figures, "histogram"),
                      json_pack("{so sI}", "up_to_seconds",
                                is_last ? json_null() : json_integer(bounds_seconds[at]), "count",
                                (json_int_t)(place - first)),
                      error));
    }
    return STATUS_OK;
}

static enum status put_rules(json_t *reply, const struct statistics *statistics,
                             struct error *error)
{
    json_t *rules = json_array();
    TRY(json_put(reply, "rules", rules, error));
    for (size_t at = 0; at < statistics->rule_count && at < RULES_SHOWN; at++) {
        const struct statistics_rule *rule = &statistics->rules[at];
        TRY(json_push(rules,
                      json_pack("{ss? sI sI sI}", "rule", rule->id[0] == '\0' ? NULL : rule->id,
                                "asked", (json_int_t)rule->asked, "approved",
                                (json_int_t)rule->approved, "rejected", (json_int_t)rule->rejected),
                      error));
    }
    return STATUS_OK;
}

static enum status count(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    struct audit_range period = {0};
    TRY(read_period(request, transaction.now_ms, &period, error));
    struct search search = {.allowance = ALLOWANCE};
    TRY(api_read_search(request, &search, error));
    AUTO_STATISTICS struct statistics statistics = {0};
    TRY(read_steps(request, &period, &statistics, error));
    TRY(statistics_gather(&transaction, &period, &search, &statistics, error));

    AUTO_JSON json_t *reply = json_pack(
        "{ss ss so sb sI sI}", "from", clock_format(period.from_ms).text, "to",
        clock_format(period.to_ms).text, "step_seconds",
        statistics.step_ms == 0 ? json_null() : json_integer(statistics.step_ms / SECOND_MS),
        "partial", !search.is_complete, "held", (json_int_t)statistics.held, "asked",
        (json_int_t)statistics.asked);
    if (!search.is_complete) {
        TRY(json_put(reply, "counted_from",
                     json_string(clock_format(id_time_ms(&search.before)).text), error));
    }
    TRY(put_volume(reply, &statistics, error));
    TRY(put_decision_time(reply, &statistics, error));
    TRY(put_rules(reply, &statistics, error));
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

enum status api_statistics(struct request *request, struct error *error)
{
    return request_work(request, count, NULL, error);
}
