#include "approvals/query/statistics.h"

#include "approvals/store/pending_index.h"
#include "base/clock.h"

void statistics_release(struct statistics *statistics)
{
    for (size_t at = 0; at < statistics->rule_count; at++) {
        free(statistics->rules[at].id);
    }
    free(statistics->rules);
    free(statistics->waits_ms);
    *statistics = (struct statistics){0};
}

static int64_t divide_up(int64_t number, int64_t divisor)
{
    return (number + divisor - 1) / divisor;
}

/* The shortest round step that keeps to STATISTICS_MOST_STEPS. */
static int64_t step_for(int64_t span_ms)
{
    static const int64_t steps_ms[] = {MINUTE_MS,   5 * MINUTE_MS, 15 * MINUTE_MS, HOUR_MS,
                                       3 * HOUR_MS, 6 * HOUR_MS,   DAY_MS};
    int64_t least_ms = divide_up(span_ms, STATISTICS_MOST_STEPS);
    for (size_t at = 0; at < COUNT_OF(steps_ms); at++) {
        if (steps_ms[at] >= least_ms) {
            return steps_ms[at];
        }
    }
    return divide_up(least_ms, 7 * DAY_MS) * 7 * DAY_MS;
}

static void choose_steps(const struct audit_range *period, struct statistics *statistics)
{
    statistics->step_ms = step_for(period->to_ms + 1 - period->from_ms);
    for (int64_t start = period->from_ms; start <= period->to_ms; start += statistics->step_ms) {
        statistics->starts_ms[statistics->step_count++] = start;
    }
}

static enum status count_actions(const struct transaction *transaction, struct search *search,
                                 struct statistics *statistics, struct error *error)
{
    for (size_t step = statistics->step_count - 1;;) {
        const struct search_match *match = NULL;
        TRY(search_next(transaction, search, &match, error));
        if (match == NULL) {
            return STATUS_OK;
        }
        int64_t time_ms = id_time_ms(&match->id);
        while (step > 0 && time_ms < statistics->starts_ms[step]) {
            step--;
        }
        statistics->counts[step][match->status]++;
    }
}

struct tally {
    struct statistics *statistics;
    const char *tool;
    json_t *place_by_rule;  /* in statistics->rules */
    json_t *places_by_text; /* of each row's rules, so that a text is parsed only once */
    struct id last;         /* the action of the row before */
};

static enum status push_place(struct tally *tally, const char *id, json_t *places,
                              struct error *error)
{
    struct statistics *statistics = tally->statistics;
    if (json_object_get(tally->place_by_rule, id) == NULL) {
        TRY(json_put(tally->place_by_rule, id, json_integer((json_int_t)statistics->rule_count),
                     error));
        struct statistics_rule *rule = LIST_PUSH(statistics->rules, statistics->rule_count);
        if (rule == NULL || (rule->id = strdup(id)) == NULL) {
            return fail_memory(error);
        }
    }
    return json_push(places, json_incref(json_object_get(tally->place_by_rule, id)), error);
}

static enum status find_places(struct tally *tally, const char *text, json_t **places,
                               struct error *error)
{
    *places = json_object_get(tally->places_by_text, text);
    if (*places != NULL) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *ids = NULL;
    TRY(json_parse_stored(slice_of(text), &ids, error));
    *places = json_array();
    TRY(json_put(tally->places_by_text, text, *places, error));
    for (size_t at = 0; at < json_array_size(ids); at++) {
        TRY(push_place(tally, json_slice(json_array_get(ids, at)).data, *places, error));
    }
    return json_array_size(ids) == 0 ? push_place(tally, "", *places, error) : STATUS_OK;
}

static enum status count_pending(void *context, const struct store_pending *pending,
                                 struct error *error)
{
    struct tally *tally = context;
    struct statistics *statistics = tally->statistics;
    if (tally->tool != NULL && strcmp(tally->tool, pending->tool) != 0) {
        return STATUS_OK;
    }
    statistics->asked++;
    statistics->held += !id_is(&tally->last, pending->action);
    tally->last = id_from(pending->action);
    json_t *places = NULL;
    TRY(find_places(tally, pending->rules, &places, error));
    for (size_t at = 0; at < json_array_size(places); at++) {
        struct statistics_rule *rule =
            &statistics->rules[json_integer_value(json_array_get(places, at))];
        rule->asked++;
        rule->approved += pending->outcome == PENDING_APPROVED;
        rule->rejected += pending->outcome == PENDING_REJECTED;
    }
    if (pending->outcome != PENDING_APPROVED && pending->outcome != PENDING_REJECTED) {
        return STATUS_OK;
    }
    int64_t *wait_ms = LIST_PUSH(statistics->waits_ms, statistics->wait_count);
    if (wait_ms == NULL) {
        return fail_memory(error);
    }
    *wait_ms = pending->waited_ms;
    return STATUS_OK;
}

static int compare_numbers(const void *left, const void *right)
{
    int64_t first = *(const int64_t *)left;
    int64_t second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

static int compare_rules(const void *left_rule, const void *right_rule)
{
    const struct statistics_rule *left = left_rule;
    const struct statistics_rule *right = right_rule;
    return left->asked == right->asked ? strcmp(left->id, right->id)
                                       : compare_numbers(&right->asked, &left->asked);
}

enum status statistics_gather(const struct transaction *transaction,
                              const struct audit_range *period, struct search *search,
                              struct statistics *statistics, struct error *error)
{
    if (statistics->step_count == 0) {
        choose_steps(period, statistics);
    }
    if (search->is_complete) {
        return STATUS_OK;
    }
    const struct id end = id_floor(ID_ACTION, period->to_ms + 1);
    search->from = id_floor(ID_ACTION, period->from_ms);
    search->before = end;
    TRY(count_actions(transaction, search, statistics, error));

    AUTO_JSON json_t *place_by_rule = json_object();
    AUTO_JSON json_t *places_by_text = json_object();
    struct tally tally = {statistics, search->tool, place_by_rule, places_by_text, id_from(NULL)};
    const char *agent = search->agent.text[0] == '\0' ? NULL : search->agent.text;
    const struct id *first = search->is_complete ? &search->from : &search->before;
    TRY(store_pending_between(transaction->store, agent, first->text, end.text, count_pending,
                              &tally, error));
    if (statistics->wait_count > 0) {
        qsort(statistics->waits_ms, statistics->wait_count, sizeof(int64_t), compare_numbers);
    }
    if (statistics->rule_count > 0) {
        qsort(statistics->rules, statistics->rule_count, sizeof *statistics->rules, compare_rules);
    }
    return STATUS_OK;
}

double statistics_median_ms(const struct statistics *statistics)
{
    size_t count = statistics->wait_count;
    int64_t sum_ms = statistics->waits_ms[(count - 1) / 2] + statistics->waits_ms[count / 2];
    return (double)sum_ms / 2;
}

/* By nearest rank: nine in ten were decided within it. */
double statistics_p90_ms(const struct statistics *statistics)
{
    size_t rank = (statistics->wait_count * 9 + 9) / 10;
    return (double)statistics->waits_ms[rank - 1];
}
