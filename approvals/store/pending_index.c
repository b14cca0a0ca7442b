#include "approvals/store/pending_index.h"

#include "approvals/store/driver.h"

#define SELECT_PENDING \
    "SELECT action, gate, agent, tool, rules, expires, audience, outcome, waited FROM holds"

enum status store_pending_put(struct store *store, const struct store_pending *pending,
                              struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO holds VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"
                                  " ON CONFLICT (action, gate) DO UPDATE"
                                  " SET audience = ?7, outcome = ?8, waited = ?9",
                                  store_text(pending->action), store_integer(pending->gate),
                                  store_text(pending->agent), store_text(pending->tool),
                                  store_text(pending->rules), store_integer(pending->expires_ms),
                                  store_text(pending->audience), store_integer(pending->outcome),
                                  store_integer(pending->waited_ms)),
                        error);
}

struct hold_walk {
    store_pending_reader *reader;
    void *context;
};

static enum status read_pending(void *context, const struct store_value *row, struct error *error)
{
    const struct hold_walk *walk = context;
    const struct store_pending pending = {
        .action = row[0].bytes.data,
        .gate = row[1].integer,
        .agent = row[2].bytes.data,
        .tool = row[3].bytes.data,
        .rules = row[4].bytes.data,
        .expires_ms = row[5].integer,
        .audience = row[6].kind == STORE_NULL ? NULL : row[6].bytes.data,
        .outcome = (enum pending_outcome)row[7].integer,
        .waited_ms = row[8].integer,
    };
    return walk->reader(walk->context, &pending, error);
}

enum status store_pending_waiting(struct store *store, store_pending_reader *reader, void *context,
                                  struct error *error)
{
    struct hold_walk walk = {reader, context};
    return store_select(store, PLAIN_STATEMENT(SELECT_PENDING " WHERE outcome = 0"), read_pending,
                        &walk, error);
}

enum status store_pending_between(struct store *store, const char *agent, const char *from_id,
                                  const char *before_id, store_pending_reader *reader,
                                  void *context, struct error *error)
{
    struct hold_walk walk = {reader, context};
    if (agent == NULL) {
        return store_select(store,
                            STATEMENT(SELECT_PENDING " WHERE action >= ?1 AND action < ?2"
                                                     " ORDER BY action",
                                      store_text(from_id), store_text(before_id)),
                            read_pending, &walk, error);
    }
    return store_select(
        store,
        STATEMENT(SELECT_PENDING
                  " WHERE action >= ?1 AND action < ?2 AND agent = ?3 ORDER BY action",
                  store_text(from_id), store_text(before_id), store_text(agent)),
        read_pending, &walk, error);
}

enum status store_participant_add(struct store *store, const char *person, const char *action,
                                  struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO participants VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                                  store_text(person), store_text(action)),
                        error);
}
