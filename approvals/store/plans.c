#include "approvals/store/plans.h"

#include "approvals/store/driver.h"

static enum status read_step(void *context, const struct store_value *row, struct error *error)
{
    struct store_steps *steps = context;
    if (row[0].integer < 0 || row[0].integer >= PLAN_MOST_STEPS) {
        return fail(error, STATUS_CORRUPT, "the index has a step that no plan can have");
    }
    steps->items[row[0].integer] = (struct store_step){
        id_from(row[1].bytes.data), action_status_parse(row[2].bytes), row[3].integer};
    steps->submitted_count++;
    return STATUS_OK;
}

enum status store_steps_read(struct store *store, const char *plan, struct store_steps *steps,
                             struct error *error)
{
    *steps = (struct store_steps){0};
    return store_select(store,
                        STATEMENT("SELECT place, id, status, record FROM steps CROSS JOIN actions"
                                  " WHERE plan = ?1 AND id = action",
                                  store_text(plan)),
                        read_step, steps, error);
}

enum status store_step_put(struct store *store, const char *plan, size_t place, const char *action,
                           struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO steps VALUES (?1, ?2, ?3)"
                                  " ON CONFLICT (plan, place) DO UPDATE SET action = ?3",
                                  store_text(plan), store_integer((int64_t)place),
                                  store_text(action)),
                        error);
}

#define RUNNING_PLANS " FROM actions WHERE status = 'running' AND tool = '" PLAN_TOOL "'"

enum status store_plans_running(struct store *store, struct string_list *ids, struct error *error)
{
    return store_select_strings(store, PLAIN_STATEMENT("SELECT id" RUNNING_PLANS), ids, error);
}

enum status store_plans_count(struct store *store, const char *agent, int64_t *count,
                              struct error *error)
{
    /* The || keeps the index of all the agent's actions from being chosen. */
    return store_select_integer(
        store,
        STATEMENT("SELECT (SELECT COUNT(*)" RUNNING_PLANS " AND agent || '' = ?1) + COUNT(*)"
                  " FROM actions WHERE status = 'approved' AND agent = ?1 AND tool = '" PLAN_TOOL
                  "'",
                  store_text(agent)),
        count, error);
}
