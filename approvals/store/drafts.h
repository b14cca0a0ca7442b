/* The index over drafts and their actions. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"
#include "base/crypto.h"
#include "base/file.h"

#define DRAFT_LONGEST_NAME 64

struct store_draft {
    struct id id; /* empty: there is none */
    struct id agent;
    char name[DRAFT_LONGEST_NAME + 1];
    struct file_path workspace;
    int64_t opened_ms;
    int64_t used_ms;
    int64_t written_record; /* the newest that submitted or ended a call that may write to it */
    int64_t open_actions;
    int64_t untold_stop; /* the record of a person's Stop, until a call has told of it; or 0 */
    bool is_stopping;    /* its node has yet to end its processes */

    bool is_started;           /* a call has, so it has files */
    struct hash_text settings; /* the hash of those that its sandbox is built from */
    struct id node;            /* empty until it has started, and while no node has its files */
    int64_t lease_ms;
};

struct store_drafts {
    struct store_draft *items;
    size_t count;
};

void store_drafts_release(struct store_drafts *drafts);
#define AUTO_DRAFTS CLEANUP(store_drafts_release)

MUST_CHECK enum status store_draft_find(struct store *store, const char *agent, const char *name,
                                        struct store_draft *found, struct error *error);
MUST_CHECK enum status store_draft_read(struct store *store, const char *id,
                                        struct store_draft *found, struct error *error);

/* Of one agent, or with NULL of all; oldest first. */
MUST_CHECK enum status store_drafts_list(struct store *store, const char *agent,
                                         struct store_drafts *found, struct error *error);

MUST_CHECK enum status store_draft_add(struct store *store, const struct store_draft *draft,
                                       struct error *error);

/* Stores its `settings`, `node` and `lease_ms`. From then on it counts as started. */
MUST_CHECK enum status store_draft_place(struct store *store, const struct store_draft *draft,
                                         struct error *error);

/* A `written_record` of 0 leaves that as it is. */
MUST_CHECK enum status store_draft_use(struct store *store, const char *id, int64_t used_ms,
                                       int64_t written_record, struct error *error);

/* Stores its `untold_stop` and `is_stopping`. */
MUST_CHECK enum status store_draft_set_stop(struct store *store, const struct store_draft *draft,
                                            struct error *error);

/* These two are for all that the node holds. */
MUST_CHECK enum status store_drafts_release_node(struct store *store, const char *node,
                                                 struct error *error);
MUST_CHECK enum status store_drafts_renew(struct store *store, const char *node, int64_t lease_ms,
                                          struct error *error);

/* Removes it and the index of its actions. `untold` is why, if its agent must be told; or NULL. */
MUST_CHECK enum status store_draft_end(struct store *store, const struct store_draft *draft,
                                       const char *untold, struct error *error);

/* Gives, once, the `untold` of an earlier draft that had this one's agent and name. */
MUST_CHECK enum status store_draft_take_untold(struct store *store, const struct store_draft *draft,
                                               struct string_list *untold, struct error *error);

/* Gives the agent of a draft that has ended, and an empty id for any other. */
MUST_CHECK enum status store_draft_find_ended(struct store *store, const char *id, struct id *agent,
                                              struct error *error);

struct store_draft_action {
    const char *action;
    const char *draft;
    bool is_submission;
    bool needs_files;
    int64_t applied_record; /* 0 while it is open */
};

MUST_CHECK enum status store_draft_action_add(struct store *store,
                                              const struct store_draft_action *row,
                                              struct error *error);

/* These two do nothing once its draft has ended. */
MUST_CHECK enum status store_draft_action_move(struct store *store,
                                               const struct store_draft_action *row,
                                               struct error *error);
MUST_CHECK enum status store_draft_action_remove(struct store *store, const char *action,
                                                 struct error *error);

/* The ids of its open actions, oldest first. */
MUST_CHECK enum status store_draft_actions_open(struct store *store, const char *id,
                                                struct string_list *ids, struct error *error);

/* The ids of its last 1,000 applied submissions, in the order of their applies; and of its open. */
MUST_CHECK enum status store_draft_submissions(struct store *store, const char *id,
                                               struct string_list *applied,
                                               struct string_list *open, struct error *error);

/* The people who may not vote on its submissions. */
MUST_CHECK enum status store_draft_barred_put(struct store *store, const char *id,
                                              const char *person, struct error *error);
MUST_CHECK enum status store_draft_barred_read(struct store *store, const char *id,
                                               struct string_list *people, struct error *error);
