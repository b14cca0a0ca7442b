#include "approvals/store/pending_index.h"

#include "approvals/store/driver.h"

#define SELECT_HOLDS \
    "SELECT action, gate, agent, tool, rules, expires, audience, outcome, waited FROM holds"

enum status store_hold_put(struct store *store, const struct store_hold *hold, struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO holds VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"
                                  " ON CONFLICT (action, gate) DO UPDATE"
                                  " SET audience = ?7, outcome = ?8, waited = ?9",
                                  store_text(hold->action), store_integer(hold->gate),
                                  store_text(hold->agent), store_text(hold->tool),
                                  store_text(hold->rules), store_integer(hold->expires_ms),
                                  store_text(hold->audience), store_integer(hold->outcome),
                                  store_integer(hold->waited_ms)),
                        error);
}

struct hold_walk {
    store_hold_reader *reader;
    void *context;
};

static enum status read_hold(void *context, const struct store_value *row, struct error *error)
{
    const struct hold_walk *walk = context;
    const struct store_hold hold = {
        .action = row[0].bytes.data,
        .gate = row[1].integer,
        .agent = row[2].bytes.data,
        .tool = row[3].bytes.data,
        .rules = row[4].bytes.data,
        .expires_ms = row[5].integer,
        .audience = row[6].kind == STORE_NULL ? NULL : row[6].bytes.data,
        .outcome = (enum hold_outcome)row[7].integer,
        .waited_ms = row[8].integer,
    };
    return walk->reader(walk->context, &hold, error);
}

enum status store_holds_waiting(struct store *store, store_hold_reader *reader, void *context,
                                struct error *error)
{
    struct hold_walk walk = {reader, context};
    return store_select(store, PLAIN_STATEMENT(SELECT_HOLDS " WHERE outcome = 0"), read_hold, &walk,
                        error);
}

enum status store_holds_between(struct store *store, const char *agent, const char *from_id,
                                const char *before_id, store_hold_reader *reader, void *context,
                                struct error *error)
{
    struct hold_walk walk = {reader, context};
    if (agent == NULL) {
        return store_select(store,
                            STATEMENT(SELECT_HOLDS " WHERE action >= ?1 AND action < ?2",
                                      store_text(from_id), store_text(before_id)),
                            read_hold, &walk, error);
    }
    return store_select(store,
                        STATEMENT(SELECT_HOLDS " WHERE action >= ?1 AND action < ?2 AND agent = ?3",
                                  store_text(from_id), store_text(before_id), store_text(agent)),
                        read_hold, &walk, error);
}

enum status store_participant_add(struct store *store, const char *person, const char *action,
                                  struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO participants VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                                  store_text(person), store_text(action)),
                        error);
}
