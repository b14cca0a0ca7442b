/* The index over interpreters and their calls. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"
#include "base/crypto.h"

#define STORE_LABEL_SIZE 129

struct store_interpreter {
    int64_t interpreter_id; /* 0: there is none */
    struct id agent;
    struct id draft; /* that it runs in; or empty */
    char name[STORE_LABEL_SIZE];
    int64_t used_ms;
    struct id node; /* empty until a call has started */
    int64_t lease_ms;
    struct hash_text settings;   /* the hash of those that its sandbox was built from */
    int64_t checked_record;      /* the newest change of policy or people that they outlasted */
    char gone[STORE_LABEL_SIZE]; /* empty while it lives */
    int64_t open_calls;
    int64_t open_uploads;
};

struct store_interpreters {
    struct store_interpreter *items;
    size_t count;
};

void store_interpreters_release(struct store_interpreters *interpreters);
#define AUTO_INTERPRETERS CLEANUP(store_interpreters_release)

/* `draft` is an id, or NULL. */
MUST_CHECK enum status store_interpreter_find(struct store *store, const char *agent,
                                              const char *draft, const char *name,
                                              struct store_interpreter *found, struct error *error);
MUST_CHECK enum status store_interpreter_read(struct store *store, int64_t interpreter_id,
                                              struct store_interpreter *found, struct error *error);

/* Of one agent, or with NULL of all. */
MUST_CHECK enum status store_interpreters_alive(struct store *store, const char *agent,
                                                struct store_interpreters *found,
                                                struct error *error);

/* Adds it, or replaces the one with that id. */
MUST_CHECK enum status store_interpreter_put(struct store *store,
                                             const struct store_interpreter *interpreter,
                                             struct error *error);
MUST_CHECK enum status store_interpreter_remove(struct store *store, int64_t interpreter_id,
                                                struct error *error);

MUST_CHECK enum status store_interpreters_remove_in_draft(struct store *store, const char *agent,
                                                          const char *draft, struct error *error);

MUST_CHECK enum status store_call_add(struct store *store, int64_t interpreter_id, int64_t record,
                                      const char *action, bool is_upload, struct error *error);
MUST_CHECK enum status store_call_close(struct store *store, int64_t interpreter_id, int64_t record,
                                        struct error *error);

/* Their actions' ids, oldest first. */
MUST_CHECK enum status store_calls_open(struct store *store, int64_t interpreter_id,
                                        struct string_list *ids, struct error *error);

/* The same, newest first, for up to `limit` that were submitted before `record`. */
MUST_CHECK enum status store_calls_before(struct store *store, int64_t interpreter_id,
                                          int64_t record, int64_t limit, struct string_list *ids,
                                          struct error *error);

/* The oldest of those that waits for people; else empty. */
MUST_CHECK enum status store_call_held_before(struct store *store, int64_t interpreter_id,
                                              int64_t record, struct id *held, struct error *error);

/* How many of its calls are no steps of this plan. */
MUST_CHECK enum status store_calls_outside(struct store *store, int64_t interpreter_id,
                                           const char *plan, int64_t *count, struct error *error);
