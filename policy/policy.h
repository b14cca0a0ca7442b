/*
 * Text to a compiled policy, and (policy, action, facts) to a decision.
 *
 * Nothing here does I/O, reads a clock or keeps state, so the gateway, the offline commands and the
 * verifier all get the same answers. A loaded policy never changes, and any thread may use it.
 * Whatever a policy hands out is borrowed from it. A NULL policy has no hash and no profiles.
 */
#pragma once

#include "base/crypto.h"
#include "base/host.h"
#include "base/json.h"
#include "base/list.h"

/* The workspace, as rules and arguments name it. */
#define POLICY_WORKSPACE "/workspace"

/* Logged with each decision. Raise it when any input would be decided differently. */
#define POLICY_EVALUATOR_VERSION 2

#define POLICY_SIZE_LIMIT (4 * MIB)
#define POLICY_NAMED_PATH_LIMIT 10000
#define POLICY_MOST_VERIFIERS 8 /* of one profile */
#define POLICY_UPLOAD_LIMIT (256 * MIB)

/* Zero denies, and the smaller of two effects is the stricter. */
enum policy_effect {
    POLICY_DENY = 0,
    POLICY_ASK,
    POLICY_ALLOW,
};

enum policy_enforcement {
    POLICY_ENFORCED_BY_SANDBOX,
    POLICY_ENFORCED_BY_GATEWAY,
    POLICY_ENFORCED_BY_CALLER,
};

/* The ways to vote. */
enum policy_via {
    POLICY_VIA_API,
    POLICY_VIA_DASHBOARD,
    POLICY_VIA_CHAT,
    POLICY_VIA_PASSKEY,
};

/* The words that users see, by the values of the three types above. */
extern const char *const POLICY_EFFECT_NAMES[3];
extern const char *const POLICY_ENFORCEMENT_NAMES[3];
extern const char *const POLICY_VIA_NAMES[4];

/* Whose votes one `ask` needs: a rule's `approval` laid over its profile's. */
struct policy_requirement {
    struct string_list groups; /* empty: any approver */
    int64_t quorum;
    int64_t expires_ms;
    unsigned vias;             /* bits, 1 << enum policy_via; 0: any way */
    int64_t escalate_after_ms; /* 0: never */
    struct string_list escalate_groups;
};

/* A limit that is off is 0. */
struct policy_limits {
    int64_t timeout_ms;
    int64_t cpu_ms;
    int64_t memory_bytes;
    int64_t processes;
    int64_t output_bytes;
    int64_t disk_bytes;
    int64_t pending;
    int64_t rate_count; /* actions in any rate_window_ms */
    int64_t rate_window_ms;
    int64_t tokens_per_action;
    int64_t interpreters; /* alive at once, for one agent */
    int64_t idle_ms;      /* after which an interpreter ends */
    int64_t upload_bytes;
    int64_t drafts; /* open at once, for one agent */
};

enum policy_writes {
    POLICY_WRITES_NONE = 0,
    POLICY_WRITES_DIRECT, /* `file_write: true` with nothing to check */
    POLICY_WRITES_STAGED, /* every change goes through policy_decide_changes() */
    POLICY_WRITES_DRAFT,  /* changes gather in a draft, and go through it when that is submitted */
};

struct policy_pair {
    char *key;
    char *value;
};

/* A profile, with `extends` and the defaults worked in. */
struct policy_profile {
    char *name;
    bool network_any;
    struct string_list network_hosts; /* patterns, as base/host.h reads them */
    bool asks_about_hosts;            /* `other_hosts: ask` */

    /* What the rules mean for connections. In these, a pattern without a port covers every port. */
    struct string_list denied_hosts; /* closed to every request */
    struct string_list
        denied_addresses;               /* that a `deny` names, so that no name may stand for one */
    struct string_list inspected_hosts; /* where a rule may bear on code; or HOST_EVERY_HOST */

    enum policy_writes writes;
    bool may_ask_about_changes; /* false: each staged set is applied or denied at once */
    char *workspace;            /* absolute; NULL: the agent's own */
    struct policy_pair *mounts; /* key: path in the sandbox; value: folder on the host */
    size_t mount_count;
    struct string_list hide;            /* normalised workspace paths */
    struct string_list scratch;         /* globs of workspace paths that are never applied */
    struct string_list workspace_roots; /* a draft may be opened on a folder directly in one */
    struct string_list toolchains;      /* folders of the host, shown under their own paths */
    char *git_name;                     /* these two are NULL unless the profile sets them */
    char *git_email;
    char *python;
    struct policy_pair *env;
    size_t env_count;
    struct policy_pair *env_secrets; /* key: a variable that `env` lacks; value: a secret's name */
    size_t env_secret_count;
    struct policy_limits limits;
    struct policy_requirement approval;
    struct string_list verifiers; /* names from assent.yaml */
    struct policy_rules *rules;   /* private to policy/ */
};

struct policy;

/*
 * Compiles the bytes of a policy file. `file_name` is for messages only; a failure's message starts
 * "FILE:LINE:COLUMN: ". `warnings`, unless NULL, gets lines of the same form.
 */
MUST_CHECK enum status policy_load(struct slice text, const char *file_name, struct policy **policy,
                                   struct string_list *warnings, struct error *error);

/*
 * The same for text from the log, which must go on meaning what it meant when it was in force. So
 * this takes a pattern that policy_load() refuses as most likely mistyped.
 */
MUST_CHECK enum status policy_load_logged(struct slice text, const char *file_name,
                                          struct policy **policy, struct string_list *warnings,
                                          struct error *error);
void policy_free(struct policy *policy);
DEFINE_CLEANUP(cleanup_policy, struct policy, policy_free)
#define AUTO_POLICY CLEANUP(cleanup_policy)

/* "sha256:..." of the bytes that were loaded. */
const char *policy_hash(const struct policy *policy);

/* The profile that the policy gives this agent, else the one named `fallback`, else NULL. */
const struct policy_profile *policy_profile_of(const struct policy *policy, const char *agent,
                                               const char *fallback);

/* The profiles in the order of the file; NULL past the last. */
const struct policy_profile *policy_profile_at(const struct policy *policy, size_t index);

/* The profile of this name, or NULL. */
const struct policy_profile *policy_profile_named(const struct policy *policy, const char *name);

/* A rule as a reader sees it. Profiles that inherit a rule give the same line and column for it. */
struct policy_rule_info {
    char *id;
    enum policy_effect effect;
    char *reason; /* or NULL */
    size_t line;
    size_t column;
    json_t *written;  /* the rule as the file has it; never change or keep it */
    char *budget_sum; /* the argument that a budget adds up; NULL if it counts */
    double budget_maximum;
    int64_t budget_window_ms; /* 0: no budget */
};

/* The profile's rules, inherited ones too, sorted by id; NULL past the last. */
const struct policy_rule_info *policy_rule_at(const struct policy_profile *profile, size_t index);

/* The profile's rule with this id, or NULL. */
const struct policy_rule_info *policy_rule_named(const struct policy_profile *profile,
                                                 const char *id);

/* Whether `tools` or `caller_tools` lets the profile use the tool, and who would then enforce. */
bool policy_offers_tool(const struct policy_profile *profile, const char *tool,
                        enum policy_enforcement *enforcement);

/* Whether it can reach any host at all, if only by asking. */
bool policy_has_network(const struct policy_profile *profile);

/* Whether `approval_required` asks about the tool where no rule matches. */
bool policy_asks_by_default(const struct policy_profile *profile, const char *tool);

/* What a call of the tool gets if no rule with a condition or a budget matches it. */
enum policy_effect policy_usual_effect(const struct policy_profile *profile, const char *tool);

/* Whether the rule at this place, which must exist, could match a call of the tool. */
bool policy_rule_concerns(const struct policy_profile *profile, size_t index, const char *tool);

/* Whether it could match a request that code makes with no secret. */
bool policy_rule_binds_code(const struct policy_profile *profile, size_t index);

/* Adds the names and globs of `caller_tools`. */
MUST_CHECK enum status policy_caller_tools(const struct policy_profile *profile,
                                           struct string_list *patterns, struct error *error);

/* `file_write` and `file_delete`, beyond what the profile's `writes` says. */
struct policy_writing {
    const struct string_list *patterns; /* NULL unless only these may be written */
    bool is_reviewed;
    bool may_delete;
};

struct policy_writing policy_writing_of(const struct policy_profile *profile);

/* STATUS_INVALID unless it is fit to name an interpreter, a plan's step or a verifier. */
MUST_CHECK enum status policy_check_label(struct slice label, const char *what,
                                          struct error *error);

/* The agent's name as the policy writes it, perhaps in another case; or NULL. */
const char *policy_spelling_of(const struct policy *policy, const char *agent);

/* The name of the agent's owner, or NULL. */
const char *policy_owner_of(const struct policy *policy, const char *agent);

/*
 * Checks a tool's name and arguments, and gives the one form of the arguments that the policy, the
 * approver and the executor all see. Normalising that form again changes nothing. STATUS_INVALID
 * is for a request of the wrong shape; one that is merely forbidden passes, to be denied.
 * `profile` may be NULL. Optional arguments that are null are dropped; `list_files` always gets a
 * `path`, and `http_request` a `method`.
 */
MUST_CHECK enum status policy_normalize(const struct policy_profile *profile, const char *tool,
                                        json_t *args, json_t **normalized, struct error *error);

/*
 * The same for what the egress proxy tells of code in a sandbox. That is decided as `http_request`,
 * with a `sender`, and is one of these:
 *
 *   a request     {url, method, headers?, body?}. A body that is large, or not text, is given as
 *                 `body_sha256` and `body_bytes`. A push also has `refs`: [{name, old, new}],
 *                 and may have `push_options`
 *   a connection  {url: "tcp://HOST:PORT", method: "CONNECT", unlisted?}. It is one that cannot be
 *                 inspected; or with `unlisted`, the first to a host that `network` lacks
 */
MUST_CHECK enum status policy_normalize_by_code(json_t *args, json_t **normalized,
                                                struct error *error);

/* Whether these arguments of an `http_request` are those of a connection; and if so, where to. */
bool policy_read_connection(const json_t *args, struct host *host, uint16_t *port);

enum policy_sender {
    POLICY_SENT_BY_AGENT = 0,
    POLICY_SENT_BY_CODE,        /* only rules bear on it */
    POLICY_SENT_BY_CODE_SECRET, /* it gets a secret, so `approval_required` does too */
};

/* The draft that an action works in. No decision depends on it. */
struct policy_draft {
    const char *id;
    const char *name;
    const char *workspace; /* real path on the host */
};

struct policy_action {
    const char *agent;
    const struct policy_profile *profile; /* NULL: denied */
    const char *tool;
    json_t *args;                               /* from policy_normalize() */
    const enum policy_enforcement *enforcement; /* what the caller expects; NULL: whichever */

    /* The arguments hold data from the network or from an upstream server. */
    bool is_untrusted;

    /* For policy/ itself: a plan's step as written, while `args` has stand-ins. See plan.h. */
    const json_t *sketched;
    struct policy_draft draft;
    enum policy_sender sender; /* of an `http_request` */
};

struct policy_spending {
    const char *rule;
    double spent; /* by this agent, within the budget's window */
};

/* What a decision rests on besides the policy and the action. A budget not listed is unspent. */
struct policy_facts {
    const struct policy_spending *spending;
    size_t spending_count;
};

/* What an action costs under a rule with a `budget`. */
struct policy_charge {
    const char *rule;
    double amount;
    double maximum;
    int64_t window_ms;
};

struct policy_decision {
    enum policy_effect effect;
    enum policy_enforcement enforcement;
    struct string_list rules; /* ids of the matching rules that have this effect, sorted */
    char *reason;             /* a sentence that an agent can act on; quotes the arguments */
    bool unknowable;          /* part of a command cannot be known without running it */

    /* With POLICY_ASK: each distinct requirement, all of which must be met. */
    const struct policy_requirement **requirements;
    size_t requirement_count;

    /*
     * With POLICY_ALLOW: the budgets that the action draws on. The caller looks up what each has
     * spent and decides again with those facts, until every charge has its fact.
     */
    struct policy_charge *charges;
    size_t charge_count;

    struct string_list exhausted; /* ids of rules whose regex hit its limit */

    json_t *steps; /* of a plan: what can be foreseen of each */
};

/* Adds the requirement, unless the decision has an equal one. */
MUST_CHECK enum status policy_decision_add_requirement(struct policy_decision *decision,
                                                       const struct policy_requirement *requirement,
                                                       struct error *error);

void policy_decision_release(struct policy_decision *decision);
#define AUTO_DECISION CLEANUP(policy_decision_release)

/* Fills a zeroed decision. `facts` may be NULL. After a failure the decision denies. */
MUST_CHECK enum status policy_decide(const struct policy *policy,
                                     const struct policy_action *action,
                                     const struct policy_facts *facts,
                                     struct policy_decision *decision, struct error *error);

struct policy_change {
    const char *path; /* relative to the workspace */
    bool deleted;
    bool is_link; /* it now is one, so it stands in for whatever lies beneath its path */
    json_t *args; /* of the `write_file` or `edit_file` whose only change this is; else NULL */
};

/*
 * Decides what a staged run changed, whichever program changed it. For the changes of a draft,
 * `submission` is the arguments of its submit_draft; else NULL.
 */
MUST_CHECK enum status policy_decide_changes(const struct policy *policy,
                                             const struct policy_profile *profile,
                                             const struct policy_change *changes, size_t count,
                                             json_t *submission, struct policy_decision *decision,
                                             struct error *error);

/* The `decision` object of the API: effect, rules, reason, policy. NULL without memory. */
json_t *policy_decision_to_json(const struct policy *policy,
                                const struct policy_decision *decision);

/*
 * The workspace paths that the arguments may name as inputs, sorted: what a held action pins.
 * They need not exist. Targets of redirects and of write_file are not inputs. STATUS_TOO_LARGE past
 * POLICY_NAMED_PATH_LIMIT, or for a command that is too long to read to its end. Code also finds
 * the workspace under `workspace`, its path on the host, which may be NULL.
 */
MUST_CHECK enum status policy_named_paths(const struct policy_action *action, const char *workspace,
                                          struct string_list *paths, struct error *error);

/* The same, without what is hardly ever a file: a program's bare name, or the words of an `echo`.
 */
MUST_CHECK enum status policy_likely_inputs(const struct policy_action *action,
                                            const char *workspace, struct string_list *paths,
                                            struct error *error);

/*
 * Those of them that a command or code may run: what a grant pins. Left out are its outputs, and
 * all that a line of programs such as `cat` names. With a `command` pattern, or a list of them,
 * only the words that they spell out count.
 */
MUST_CHECK enum status policy_script_paths(const struct policy_action *action,
                                           const char *workspace, const json_t *patterns,
                                           struct string_list *paths, struct error *error);

/*
 * The workspace paths that the text of a command or of code says it changes, each with the number
 * of times that it says to write it. That is 0 for a path that it only removes or links.
 */
MUST_CHECK enum status policy_written_paths(const struct policy_action *action,
                                            const char *workspace, json_t **writes,
                                            struct error *error);

/* Whether it may change other files too. A line of programs such as `ls` and `echo` does not. */
MUST_CHECK enum status policy_may_write_unnamed(const struct policy_action *action, bool *may,
                                                struct error *error);
