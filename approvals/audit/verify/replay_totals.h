/* What a replay must remember across actions: ids, times, grants, spending, plans and drafts. */
#pragma once

#include "approvals/model/action.h"

/* All zeros is empty. */
struct replay_totals {
    uint64_t *ids; /* a hash set */
    size_t id_count;
    size_t id_capacity;
    uint64_t seed;

    json_t *grants; /* by id: {record, agent, expires, uses, used, revoked} */

    /*
     * By id: {record, steps: {PLACE: record}, claimable}, each record its action's newest. One that
     * has ended stays, without `steps`, only if its votes authorized a step that can be claimed.
     */
    json_t *plans;

    json_t *drafts; /* by id: {agent, name, barred, runs, workspace?}; false once it has ended */
    json_t *draft_names; /* by agent, and then by name: true for each that is open */

    json_t *runs; /* by id, those whose code may make requests: {agent, barred, draft?, calls?} */
    json_t *interpreters; /* by "AGENT NAME", outside drafts: {life, barred}, as `calls` has it */

    json_t *account_places; /* by "AGENT RULE" */
    struct totals_account *accounts;
    size_t account_count;

    /* The records that no later one has overtaken in time: just one, while the clock goes forward.
     */
    struct totals_moment {
        int64_t record;
        int64_t time_ms;
    } * peaks;
    size_t peak_count;

    struct totals_moment *setbacks; /* of the clock, as the log states them */
    size_t setback_count;
};

MUST_CHECK enum status totals_open(struct replay_totals *totals, struct error *error);
void totals_release(struct replay_totals *totals);

/* STATUS_CONFLICT if an earlier action had this id. */
MUST_CHECK enum status totals_add_id(struct replay_totals *totals, const struct id *id,
                                     struct error *error);

MUST_CHECK enum status totals_add_time(struct replay_totals *totals, int64_t record,
                                       int64_t time_ms, struct error *error);

MUST_CHECK enum status totals_add_setback(struct replay_totals *totals,
                                          const struct audit_entry *entry, struct error *error);

/* How late it must be by now, going by the records from that one on. A clock may slip a little. */
int64_t totals_reached_ms(const struct replay_totals *totals, int64_t since_record);

/* Takes in the action's newest record. */
MUST_CHECK enum status totals_follow(struct replay_totals *totals, const struct action *action,
                                     struct error *error);

/* STATUS_CONFLICT if its record understates what the charge's budget had spent, or the charge. */
MUST_CHECK enum status totals_check_charge(const struct replay_totals *totals,
                                           const struct action *action,
                                           const struct policy_charge *charge, struct error *error);

/* The newest record of that step of a running plan; 0 if it is no action yet. */
int64_t totals_step_record(const json_t *plan, size_t place);

static inline bool totals_plan_runs(const json_t *plan)
{
    return json_object_get(plan, "steps") != NULL;
}
