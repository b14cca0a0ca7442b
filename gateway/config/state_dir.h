/* The state folder: where its parts lie, and opening them. */
#pragma once

#include "approvals/ledger/ledger.h"
#include "base/file.h"
#include "gateway/config/config.h"

#define STATE_SETTINGS "assent.yaml"
#define STATE_POLICY "policy.yaml"
#define STATE_KEY "signing.key"
#define STATE_WORKSPACES "workspaces" /* AGENT */
#define STATE_STAGED "staged"         /* ACTION, while it is open */
#define STATE_DRAFTS "drafts"         /* DRAFT */
#define STATE_ARTIFACTS "artifacts"   /* ACTION/NAME */

struct state {
    const struct config *config;
    struct ledger *ledger;
    char *workspaces; /* the default ones, if another node has said where; else NULL */
};

/* The folder named, else ASSENT_DIR, else ~/.assent. */
MUST_CHECK enum status state_locate(const char *named, struct file_path *folder,
                                    struct error *error);

/*
 * Fills a zeroed state. With `new_origin`, begins the log if
 * there is none. Release the state after a failure too.
 */
MUST_CHECK enum status state_open(const char *named, const char *new_origin, struct state *state,
                                  struct error *error);

/* For a gateway: with every secret, and with what tells the ledger where an action would run. */
MUST_CHECK enum status state_open_to_serve(const char *named, ledger_describer *describe,
                                           const void *describer, struct state *state,
                                           struct error *error);

/* Like state_open(), for a state whose configuration is loaded, on this database. */
MUST_CHECK enum status state_open_ledger(struct state *state, const char *database,
                                         const char *new_origin, struct error *error);
void state_release(struct state *state);
#define AUTO_STATE CLEANUP(state_release)

/* Keeps any other gateway off an SQLite database for as long as `lock_fd` is open. */
MUST_CHECK enum status state_claim(const struct state *state, int *lock_fd, struct error *error);

/* Where the agent works. The default workspace is made if it is missing. `profile` may be NULL. */
MUST_CHECK enum status state_workspace(const struct state *state, const char *agent,
                                       const struct policy_profile *profile, struct file_path *path,
                                       struct error *error);

/* Reads and compiles a policy file. `warnings` may be NULL. */
MUST_CHECK enum status state_read_policy(const char *path, struct buffer *text,
                                         struct policy **policy, struct string_list *warnings,
                                         struct error *error);
