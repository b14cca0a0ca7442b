/* The index over actions: enough to find, count and schedule them. The log holds the rest. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"
#include "base/crypto.h"

/* The `access` of a request by code. It takes no slot, and the scheduler does not start it. */
#define STORE_ACCESS_NONE (-1)

struct store_action {
    const char *id;
    const char *agent;
    const char *tool;
    const char *status;
    int64_t record;
    const struct hash *idempotency; /* or NULL */
    int64_t deadline_ms;            /* 0: none */
    const char *node;               /* or NULL */
    const char *folder;             /* or NULL */
    int64_t access;
};

MUST_CHECK enum status store_action_add(struct store *store, const struct store_action *action,
                                        struct error *error);

/* Only if the action's newest record is still `expected_record`. */
MUST_CHECK enum status store_action_move(struct store *store, const struct store_action *action,
                                         int64_t expected_record, struct error *error);

/* These give an action's newest record, or 0 if there is no such action. */
MUST_CHECK enum status store_action_find(struct store *store, const char *id, int64_t *record,
                                         struct error *error);

/* The same, for leasing it: also 0 if a session outside Assent has locked its row. */
MUST_CHECK enum status store_action_claim(struct store *store, const char *id, int64_t *record,
                                          struct error *error);
MUST_CHECK enum status store_action_find_repeat(struct store *store, const struct hash *idempotency,
                                                int64_t *record, struct error *error);

/* NULL matches anything. */
struct store_action_filter {
    const char *status;
    const char *agent;
    const char *tool;
    const char *from_id;   /* inclusive */
    const char *before_id; /* exclusive */
    int64_t limit;
    bool is_oldest_first;
};

/* Their ids, newest first unless the filter says otherwise. */
MUST_CHECK enum status store_actions_list(struct store *store,
                                          const struct store_action_filter *filter,
                                          struct string_list *ids, struct error *error);

/* NULL matches anything. */
struct store_action_scope {
    const char *parent;
    const char *approver; /* "" for anybody */
    const char *person;
    const char *agent;
    const char *status;
    const char *from_id;   /* inclusive; never NULL */
    const char *before_id; /* exclusive */
    int64_t limit;
};

/* Gets the id, agent, tool, status and record, which last only for the call. */
typedef enum status store_action_reader(void *context, const struct store_action *action,
                                        struct error *error);

/*
 * Newest first. To keep its work in proportion to `limit`, it narrows only by what an index
 * serves, which `parent` always is: the reader must check the rest itself.
 */
MUST_CHECK enum status store_actions_scan(struct store *store,
                                          const struct store_action_scope *scope,
                                          store_action_reader *reader, void *context,
                                          struct error *error);

/* The names of up to `limit` tools that have been asked for, in order. */
MUST_CHECK enum status store_actions_tools(struct store *store, int64_t limit,
                                           struct string_list *tools, struct error *error);

/*
 * Of an agent, or of all for NULL, in an open status. A running plan is not counted, and nor is a
 * request by code that is being sent.
 */
MUST_CHECK enum status store_actions_count(struct store *store, const char *agent,
                                           const char *status, int64_t *count, struct error *error);

/* The agent's `place`th newest action since `from_id`, counting from 1; empty if it has fewer. */
MUST_CHECK enum status store_actions_recent(struct store *store, const char *agent,
                                            const char *from_id, const char *before_id,
                                            int64_t place, struct id *id, struct error *error);

/*
 * A bound above the ids of all the tool's actions in `status` before `before_id`; both may be NULL.
 * It is no id itself, and may lie past `before_id`. If it is empty there are none.
 */
MUST_CHECK enum status store_actions_tool_end(struct store *store, const char *tool,
                                              const char *status, const char *before_id,
                                              struct id *end, struct error *error);

/*
 * Oldest first, the ids of the agent's calls of a tool that are open, or that people have
 * authorized and that are no older than `from_id`.
 */
MUST_CHECK enum status store_actions_rejoinable(struct store *store, const char *agent,
                                                const char *tool, const char *from_id,
                                                struct string_list *ids, struct error *error);

/* The ids of up to `limit` actions whose deadline has come. */
MUST_CHECK enum status store_actions_due(struct store *store, int64_t now_ms, int64_t limit,
                                         struct string_list *ids, struct error *error);

/* 0 if no action has a deadline. */
MUST_CHECK enum status store_actions_next_deadline(struct store *store, int64_t *deadline_ms,
                                                   struct error *error);

/* Does nothing unless the node holds that action's lease. */
MUST_CHECK enum status store_action_renew(struct store *store, const char *id, const char *node,
                                          int64_t deadline_ms, struct error *error);

struct store_slot {
    struct id id;
    struct id agent;
    struct id node;
    char *folder; /* empty: none */
    int64_t access;
    bool awaits_people; /* for the scheduler to fill in */
};

struct store_slots {
    struct store_slot *items;
    size_t count;
};

void store_slots_release(struct store_slots *slots);

/* Those that hold a lease, but for requests by code. */
MUST_CHECK enum status store_actions_running(struct store *store, struct store_slots *slots,
                                             struct error *error);

/*
 * Of the approved actions, the oldest for each agent, folder and kind of access. Leaves out calls
 * that an earlier one has yet to make way for, and those whose interpreter or draft another node
 * holds.
 */
MUST_CHECK enum status store_actions_next_in_line(struct store *store, const char *node,
                                                  struct store_slots *slots, struct error *error);

MUST_CHECK enum status store_spending_add(struct store *store, const char *agent, const char *rule,
                                          int64_t time_ms, int64_t record, double amount,
                                          struct error *error);

/* Later than `after_ms`; and if later than `now_ms` too, then logged after `after_record`. */
struct store_window {
    int64_t after_ms;
    int64_t now_ms;
    int64_t after_record;
};

MUST_CHECK enum status store_spending_sum(struct store *store, const char *agent, const char *rule,
                                          const struct store_window *window, double *sum,
                                          struct error *error);
