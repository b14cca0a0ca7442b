#include "approvals/audit/verify/replay_totals.h"

#include <math.h>
#include <stdio.h>

#include "approvals/audit/verify/check_chain.h"

#define FIRST_CAPACITY 1024
#define TOLERANCE 1e-9 /* sums differ with their order */

struct totals_account {
    struct spent {
        int64_t record;
        int64_t time_ms;
        double amount;
        double total; /* with all before it */
    } * items;
    size_t count;
};

enum status totals_open(struct replay_totals *totals, struct error *error)
{
    TRY(random_fill(&totals->seed, sizeof totals->seed, error));
    TRY(json_yield(&totals->grants, json_object(), error));
    TRY(json_yield(&totals->plans, json_object(), error));
    TRY(json_yield(&totals->runs, json_object(), error));
    TRY(json_yield(&totals->interpreters, json_object(), error));
    TRY(json_yield(&totals->drafts, json_object(), error));
    TRY(json_yield(&totals->draft_names, json_object(), error));
    return json_yield(&totals->account_places, json_object(), error);
}

void totals_release(struct replay_totals *totals)
{
    free(totals->ids);
    json_decref(totals->grants);
    json_decref(totals->plans);
    json_decref(totals->runs);
    json_decref(totals->interpreters);
    json_decref(totals->drafts);
    json_decref(totals->draft_names);
    json_decref(totals->account_places);
    for (size_t at = 0; at < totals->account_count; at++) {
        free(totals->accounts[at].items);
    }
    free(totals->accounts);
    free(totals->peaks);
    free(totals->setbacks);
}

/* The place that holds the key, or the empty one where it belongs. */
static uint64_t *probe(uint64_t *ids, size_t capacity, uint64_t key)
{
    size_t at = key >> 1 & (capacity - 1);
    while (ids[at] != 0 && ids[at] != key) {
        at = (at + 1) & (capacity - 1);
    }
    return &ids[at];
}

static enum status grow_ids(struct replay_totals *totals, struct error *error)
{
    size_t capacity = totals->id_capacity == 0 ? FIRST_CAPACITY : 2 * totals->id_capacity;
    uint64_t *ids = calloc(capacity, sizeof *ids);
    if (ids == NULL) {
        return fail_memory(error);
    }
    for (size_t at = 0; at < totals->id_capacity; at++) {
        if (totals->ids[at] != 0) {
            *probe(ids, capacity, totals->ids[at]) = totals->ids[at];
        }
    }
    free(totals->ids);
    totals->ids = ids;
    totals->id_capacity = capacity;
    return STATUS_OK;
}

/* Two of a million ids share 63 bits of a hash once in twenty million runs, and not in the next. */
enum status totals_add_id(struct replay_totals *totals, const struct id *id, struct error *error)
{
    if (4 * totals->id_count >= 3 * totals->id_capacity) {
        TRY(grow_ids(totals, error));
    }
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make(&totals->seed, sizeof totals->seed));
    hasher_add(&hasher, slice_of(id->text));
    struct hash hash = hasher_finish(&hasher);
    uint64_t key = 0;
    memcpy(&key, hash.bytes, sizeof key);
    uint64_t *place = probe(totals->ids, totals->id_capacity, key | 1);
    if (*place != 0) {
        return disagree(error, "it was submitted twice, so one approval could run it twice");
    }
    *place = key | 1;
    totals->id_count++;
    return STATUS_OK;
}

enum status totals_add_time(struct replay_totals *totals, int64_t record, int64_t time_ms,
                            struct error *error)
{
    if (totals->peak_count == 0 || totals->peaks[totals->peak_count - 1].time_ms > time_ms) {
        TRY(LIST_PUSH(totals->peaks, totals->peak_count) == NULL ? fail_memory(error) : STATUS_OK);
    }
    while (totals->peak_count > 1 && totals->peaks[totals->peak_count - 2].time_ms <= time_ms) {
        totals->peak_count--;
    }
    totals->peaks[totals->peak_count - 1] = (struct totals_moment){record, time_ms};
    return STATUS_OK;
}

enum status totals_add_setback(struct replay_totals *totals, const struct audit_entry *entry,
                               struct error *error)
{
    struct totals_moment *added = LIST_PUSH(totals->setbacks, totals->setback_count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = (struct totals_moment){audit_entry_index(entry), audit_time_of(entry->record, "time")};
    return STATUS_OK;
}

int64_t totals_reached_ms(const struct replay_totals *totals, int64_t since_record)
{
    size_t low = 0;
    size_t high = totals->peak_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (totals->peaks[middle].record >= since_record) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low == totals->peak_count ? 0 : totals->peaks[low].time_ms - AUDIT_CLOCK_SLIP_MS;
}

struct account_name {
    char text[KIB];
};

static struct account_name name_account(const char *agent, const char *rule)
{
    struct account_name name;
    snprintf(name.text, sizeof name.text, "%.100s %.900s", agent, rule);
    return name;
}

static enum status add_spending(struct replay_totals *totals, const struct action *action,
                                const char *rule, double amount, struct error *error)
{
    const struct account_name name = name_account(action->agent, rule);
    if (json_object_get(totals->account_places, name.text) == NULL) {
        if (LIST_PUSH(totals->accounts, totals->account_count) == NULL) {
            return fail_memory(error);
        }
        TRY(json_object_set_new_nocheck(totals->account_places, name.text,
                                        json_integer((json_int_t)totals->account_count - 1)) == 0
                ? STATUS_OK
                : fail_memory(error));
    }
    struct totals_account *account =
        &totals->accounts[json_get_integer(totals->account_places, name.text)];
    double total = amount + (account->count == 0 ? 0 : account->items[account->count - 1].total);
    struct spent *added = LIST_PUSH(account->items, account->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = (struct spent){action_first_record(action), action->gates[action->gate].since_ms,
                            amount, total};
    return STATUS_OK;
}

/* Quick, and right unless the clock was set back or the total has lost digits. */
static double estimate_spent(const struct totals_account *account, int64_t after_ms)
{
    size_t low = 0;
    size_t high = account->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (account->items[middle].time_ms > after_ms) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return account->items[account->count - 1].total -
           (low == 0 ? 0 : account->items[low - 1].total);
}

/* What is dated ahead of now counts until a window has passed since the clock was set back. */
static double sum_spent(const struct replay_totals *totals, const struct totals_account *account,
                        int64_t after_ms, int64_t now_ms)
{
    int64_t after_record = 0;
    for (size_t at = 0; at < totals->setback_count; at++) {
        const struct totals_moment *setback = &totals->setbacks[at];
        after_record = setback->time_ms <= after_ms ? setback->record : after_record;
    }
    double sum = 0;
    for (size_t at = 0; at < account->count; at++) {
        const struct spent *spent = &account->items[at];
        bool counts =
            spent->time_ms > after_ms && (spent->time_ms <= now_ms || spent->record > after_record);
        sum += counts ? spent->amount : 0;
    }
    return sum;
}

static bool are_close(double left, double right)
{
    return fabs(left - right) <= TOLERANCE * (1 + fabs(right));
}

enum status totals_check_charge(const struct replay_totals *totals, const struct action *action,
                                const struct policy_charge *charge, struct error *error)
{
    const json_t *record = action->entries.items[0].record;
    const json_t *spent = json_object_get(json_object_get(record, "spent"), charge->rule);
    const json_t *charged = json_object_get(json_object_get(record, "charged"), charge->rule);
    if (!json_is_number(spent) || !json_is_number(charged) ||
        json_number_value(charged) != charge->amount) {
        return disagree(error, "it was not charged to the budget of rule \"%s\"", charge->rule);
    }
    const json_t *place =
        json_object_get(totals->account_places, name_account(action->agent, charge->rule).text);
    if (place == NULL) {
        return json_number_value(spent) >= 0
                   ? STATUS_OK
                   : disagree(error, "it says that a budget had spent less than nothing");
    }
    const struct totals_account *account = &totals->accounts[json_integer_value(place)];
    int64_t now_ms = action->gates[action->gate].since_ms;
    int64_t after_ms = now_ms - charge->window_ms;
    double stated = json_number_value(spent);
    double actual = are_close(stated, estimate_spent(account, after_ms))
                        ? stated
                        : sum_spent(totals, account, after_ms, now_ms);
    return stated > actual || are_close(stated, actual)
               ? STATUS_OK
               : disagree(error, "the budget of rule \"%s\" had spent %g, and the log says %g",
                          charge->rule, actual, stated);
}

static enum status follow_submission(struct replay_totals *totals, const struct action *action,
                                     struct error *error)
{
    const char *rule = NULL;
    json_t *amount = NULL;
    json_object_foreach (json_object_get(chain_newest(action)->record, "charged"), rule, amount) {
        TRY(add_spending(totals, action, rule, fmax(0, json_number_value(amount)), error));
    }
    json_t *grant = action->grant == NULL ? NULL : json_object_get(totals->grants, action->grant);
    return grant == NULL
               ? STATUS_OK
               : json_put(grant, "used", json_integer(json_get_integer(grant, "used") + 1), error);
}

struct place_name {
    char text[24];
};

static struct place_name name_place(size_t place)
{
    struct place_name name;
    snprintf(name.text, sizeof name.text, "%zu", place);
    return name;
}

int64_t totals_step_record(const json_t *plan, size_t place)
{
    return json_get_integer(json_object_get(plan, "steps"), name_place(place).text);
}

static enum status follow_plan(struct replay_totals *totals, const struct action *action,
                               struct error *error)
{
    json_int_t record = action_last_record(action);
    json_t *plan = json_object_get(totals->plans, action->id.text);
    if (plan == NULL) {
        return action->status != ACTION_RUNNING
                   ? STATUS_OK
                   : json_put(totals->plans, action->id.text,
                              json_pack("{sI s{}}", "record", record, "steps"), error);
    }
    if (action_status_is_final(action->status)) {
        if (!json_get_boolean(plan, "claimable")) {
            json_object_del(totals->plans, action->id.text);
            return STATUS_OK;
        }
        json_object_del(plan, "steps");
    }
    return json_put(plan, "record", json_integer(record), error);
}

static enum status follow_step(struct replay_totals *totals, const struct action *action,
                               struct error *error)
{
    json_t *plan = action->plan == NULL ? NULL : json_object_get(totals->plans, action->plan);
    if (!totals_plan_runs(plan)) {
        return STATUS_OK;
    }
    if (action->is_covered && action->status == ACTION_AUTHORIZED) {
        TRY(json_put(plan, "claimable", json_true(), error));
    }
    return json_put(json_object_get(plan, "steps"), name_place(action->place).text,
                    json_integer(action_last_record(action)), error);
}

enum status totals_follow(struct replay_totals *totals, const struct action *action,
                          struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    TRY(action->entries.count == 1 ? follow_submission(totals, action, error) : STATUS_OK);
    const json_t *granted =
        audit_entry_is(entry, RECORD_VOTED) ? json_object_get(entry->record, "granted") : NULL;
    if (json_get_text(granted, "id") != NULL) {
        TRY(json_put(totals->grants, json_get_text(granted, "id"),
                     json_pack("{sI ss sI sI}", "record", (json_int_t)action_last_record(action),
                               "agent", action->agent, "expires",
                               (json_int_t)audit_time_of(granted, "expires_at"), "uses",
                               (json_int_t)json_get_integer(granted, "uses")),
                     error));
    }
    return plan_is_tool(action->tool) ? follow_plan(totals, action, error)
                                      : follow_step(totals, action, error);
}
