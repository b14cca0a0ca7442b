/*
 * Where and how an action would run: the part of its digest that the arguments do not give.
 *
 * The log keeps it as JSON. Only run_context.c writes that, and reads it for decisions.
 */
#pragma once

#include "policy/tool.h"

enum run_writes {
    RUN_WRITES_UNUSED = 0, /* the tool has no workspace */
    RUN_WRITES_NONE,
    RUN_WRITES_DIRECT,
    RUN_WRITES_STAGED,
    RUN_WRITES_DRAFT,
    RUN_WRITES_UNKNOWN, /* the log says something that no gateway writes */
};

enum run_network {
    RUN_NETWORK_UNUSED = 0, /* the tool has no use for one */
    RUN_NETWORK_NONE,
    RUN_NETWORK_HOSTS,
    RUN_NETWORK_ANY,
};

/* The rest is borrowed from `json`, and is NULL where it does not apply. */
struct run_context {
    json_t *json; /* NULL if it was erased */

    const char *workspace;
    const char *draft;      /* the id of the one that it works in */
    const char *draft_name; /* also where none of that name is open */
    enum run_writes writes;
    json_t *mounts;
    json_t *pins;    /* by path, the fingerprints of the files that a held action names */
    json_t *watched; /* under a grant: the only paths that are pinned, there or not */

    enum run_network network;
    json_t *network_setting; /* as a profile has it: "none", "any" or the hosts */
    bool asks_about_hosts;
    json_t *secrets; /* the names of those that a request gets */

    const char *server;     /* of an MCP server's tool: that server's name */
    const char *definition; /* and the hash of the tool's definition, if that is known */

    json_t *verifiers; /* their names */
};

/* Borrows `json`, which may be NULL. */
struct run_context run_context_read(json_t *json);

/* Within a plan's: that of the step, whose `json` is NULL if the plan's digest does not bind it. */
struct run_context run_context_of_step(const struct run_context *plan, const char *step);

/* For a request by code that has this context. */
enum policy_sender run_context_sender(const struct run_context *context);

/* The key of a setting in which they differ, pins aside; or NULL. */
const char *run_context_difference(const struct run_context *left, const struct run_context *right);

/* What a gateway knows of a run. All is borrowed, and may be NULL or empty. */
struct run_description {
    const struct policy_profile *profile;
    unsigned reach; /* bits of enum tool_reach: the parts of the profile that bear on it */
    const char *workspace;
    struct policy_draft draft;
    struct string_list secrets;      /* the names of those that a request carries */
    struct string_list placeholders; /* the names of those that code can have added to its own */
    const char *server;
    const char *server_identity;
    const char *definition;
    bool is_plan;
};

/* Makes a context that owns its JSON. Release it after a failure too. */
MUST_CHECK enum status run_context_make(const struct run_description *description,
                                        struct run_context *context, struct error *error);

/* For one that was made. A plan takes the workspace of its steps. */
MUST_CHECK enum status run_context_add_step(struct run_context *plan, const char *step,
                                            const struct run_context *context, struct error *error);
MUST_CHECK enum status run_context_add_pins(struct run_context *context, json_t *pins,
                                            struct error *error);

/*
 * A hash of all in the profile that a sandbox is built from. One that outlasts a call can go on for
 * as long as this stays the same. `profile` may be NULL.
 */
MUST_CHECK enum status run_context_hash_sandbox(const struct policy_profile *profile,
                                                struct hash_text *hash, struct error *error);

/* Pins only these paths, of all that `pins` has. */
MUST_CHECK enum status run_context_watch(struct run_context *context, const json_t *pins,
                                         const struct string_list *paths, struct error *error);

void run_context_release(struct run_context *context);
#define AUTO_RUN_CONTEXT CLEANUP(run_context_release)

/* How the profile's writes reach the workspace; and its name: "none", "direct", "staged" or
 * "draft". */
enum run_writes run_writes_of(const struct policy_profile *profile);
const char *run_writes_name(enum run_writes writes);

/* A profile's `network`, as a policy would write it. NULL without memory. */
json_t *run_network_to_json(const struct policy_profile *profile);
