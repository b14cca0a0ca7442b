/*
 * An action is the sum of its records. It is built from them alone, with no database, whether they
 * were just written, read back, or found in an export.
 */
#pragma once

#include "approvals/model/entries.h"
#include "approvals/model/id.h"
#include "approvals/model/requirements.h"
#include "approvals/model/run_context.h"
#include "approvals/model/states.h"
#include "base/clock.h"
#include "policy/plan/plan.h"

/* The tool of a change of policy, which has ACTOR_OPERATOR for its agent. No agent can name it. */
#define TOOL_CHANGE_POLICY "assent:change_policy"

/* How long an approved action may wait for its turn. */
#define ACTION_START_WITHIN_MS HOUR_MS

/* From this status on, a reply says that the request was not carried out. */
#define ACTION_FIRST_HTTP_ERROR 400

/* The lists in a change set's `git`. Any of their items may have `changes` of its own. */
extern const char *const ACTION_GIT_PARTS[3];

struct vote {
    const char *user;
    bool approves;
    enum action_gate gate;
    enum policy_via via;
    const char *channel; /* of a vote from chat; else NULL */
    int64_t time_ms;
    const char *comment; /* or NULL */
    json_t *notes;       /* of a rejection, as notes.h has them; or NULL */
    json_t *grant;       /* the terms that the voter offered, or NULL */
};

/* One gate: what the policy said there, and what people were asked for. */
struct gate {
    enum policy_effect effect;
    json_t *decision;
    const char *digest;               /* NULL if the action never came to this gate */
    struct requirements requirements; /* empty if nobody was asked */
    int64_t since_ms;
    int64_t escalated_ms; /* how far into the wait it was last escalated */
    int64_t policy_record;
    int64_t people_record;
    bool was_held; /* it waited for people here */
};

/* Strings and JSON are borrowed from `entries`. Content is NULL where absent, or erased. */
struct action {
    struct entries entries;
    struct id id;
    const char *agent;
    const char *tool;
    enum policy_enforcement enforcement;
    enum action_status status;
    enum action_gate gate;
    struct gate gates[2];
    int64_t expires_ms;
    struct string_list barred; /* ids of the people who may not vote */
    struct vote *votes;
    size_t vote_count;

    json_t *args;
    struct run_context context;
    const char *reason;
    const char *conversation;
    const char *on_behalf_of;

    json_t *changes;
    json_t *git;      /* what goes with them to git, as sandbox/tool_result.h has it */
    json_t *outline;  /* of a large set, and at hand where those two were not loaded */
    json_t *dropped;  /* changes that never came to a gate, as change_fate.h has them */
    json_t *previews; /* of a plan: by step, what each known write_file would change */
    json_t *wrote;    /* of a step that wrote directly: see plan_files.h */
    json_t *result;
    json_t *hosts;
    json_t *layers;
    const char *cause; /* why it ended as it did, or is being stopped */
    int http_status;   /* of a request's reply, or the first error among a plan's steps; or 0 */

    json_t *verdicts; /* as verifier_verdicts.h has them */
    json_t *findings; /* by verifier */
    json_t *withheld; /* {status, result?, cause?} of a run that a verifier wants a person to see */

    const char *plan;    /* that it is a step of */
    size_t place;        /* there */
    const char *step;    /* its id there */
    const char *repeats; /* the earlier try of this step */
    bool is_untrusted;
    bool is_covered;        /* by the votes on its plan */
    bool has_files_checked; /* before a plan's or a grant's votes were taken to cover it */
    bool is_to_be_repeated; /* it did not run, as a file had changed: its plan submits it anew */
    bool is_skipped;        /* a step that was never put to the policy */

    const char *draft; /* the id of the one that it was let into */

    const char *parent;  /* of a request by code: the run that made it */
    const char *used_by; /* once that has started: the run that sent it, if it is another */

    const char *interpreter;
    int64_t interpreter_id; /* the record that submitted its first call; or 0 */

    const char *grant;   /* the one that it ran under */
    const char *granted; /* the one that its approval made */
    const char *supersedes;
    const char *superseded_by;
    const char *editor;
    const char *stopper;      /* the person who cancelled it, or asked for its run to stop */
    const char *stop_comment; /* theirs, or that of the person who edited it */

    const char *node;
    int resumes;
    bool is_stopping;
    bool has_failed_run; /* its changes are those of a run that failed */
    bool is_applying;
    bool is_applied; /* all of its changes are in the workspace */
    bool is_claimed;
    bool is_reported;
};

void action_release(struct action *action);
#define AUTO_ACTION CLEANUP(action_release)

/* Takes over the action's next entry. STATUS_CORRUPT if that is no legal transition. */
MUST_CHECK enum status action_absorb(struct action *action, struct audit_entry *entry,
                                     struct error *error);

int64_t action_first_record(const struct action *action);
int64_t action_last_record(const struct action *action);

/* The record that gave it its present status, and with that its deadline. */
int64_t action_status_record(const struct action *action);

bool action_changes_policy(const struct action *action);

/* Whether it is a submit_draft, whose change set is its draft's work. */
bool action_submits_draft(const struct action *action);

/* Whether a sandbox has begun to run its code. Needs no content. */
bool action_has_started_code(const struct action *action);

/* Whether it is a connection that code asks for, and no single request. */
bool action_is_connection(const struct action *action);

/* Who sent it, as the policy must be told. It needs the action's content. */
enum policy_sender action_sender(const struct action *action);

/* Of the tools that use a draft, false for those that answer for one that is not open. */
bool action_tool_opens_draft(const char *tool);

/* The status of the reply, if this is what the gateway's own `http_request` gave; else 0. */
int action_http_status_in(const struct action *action, const json_t *result);

/* Whether the votes on its plan answer for this gate. */
bool action_is_covered_at(const struct action *action, enum action_gate gate);

/* Whether its agent may not see yet what its run gave or changed. */
bool action_is_withheld(const struct action *action);

/* GATE_CHANGES for a held write_file, which is asked about once, with its diff. */
enum action_gate action_first_gate(const struct action *action);

/* Decides `asked`, with the budgets, the mark and the verdicts that this action was submitted with.
 */
MUST_CHECK enum status action_decide_again(const struct action *action, const struct policy *policy,
                                           const struct policy_action *asked,
                                           struct policy_decision *decision, struct error *error);

/* Decides a change set that the action made. `git` may be NULL. */
MUST_CHECK enum status action_decide_changes(const struct policy *policy,
                                             const struct policy_profile *profile,
                                             const struct action *action, const json_t *changes,
                                             const json_t *git, struct policy_decision *decision,
                                             struct error *error);

/* What a digest binds. */
struct digest_input {
    const char *origin;
    const char *id;
    const char *agent;
    const char *tool;
    json_t *args;
    json_t *context;
    json_t *changes;  /* NULL at the run gate */
    json_t *git;      /* or NULL */
    const char *salt; /* in hex */
};

struct digest_salt {
    char text[2 * AUDIT_SALT_SIZE + 1];
};

MUST_CHECK enum status action_make_salt(struct digest_salt *salt, struct error *error);
MUST_CHECK enum status action_digest(const struct digest_input *input, struct hash_text *digest,
                                     struct error *error);
