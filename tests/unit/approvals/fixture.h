/*
 * A real ledger with people and agents, for tests of the queue. Each test is one write transaction
 * that is rolled back, and its clock moves only when the test moves it.
 *
 * The approvers are alice and bob (in the group dev), carol (finance), dave (legal), erin (cfo) and
 * olga (dev and finance). adam is only an admin. The agents are bot, second and third; each has the
 * profile `main` unless the policy names another. People and agents go by name in these calls.
 *
 * JSON is written with single quotes.
 */
#pragma once

#include "approvals/run/runs.h"
#include "tests/unit/test.h"

#define FIXTURE_LEASE_MS (5 * SECOND_MS)
#define FIXTURE_HOLD_MS MINUTE_MS
#define THIS_NODE "nod_this"
#define OTHER_NODE "nod_other"

/* A policy with one profile, whose keys are given in YAML's flow style. olga owns bot. */
#define PROFILE(keys) \
    "{version: 1, agents: {bot: {profile: main, owner: olga}}, profiles: {main: {" keys "}}}"

/* A `struct request`'s tool and arguments. */
#define SHELL(command) .tool = "shell", .args = "{'command': '" command "'}"

/* Its verdicts. */
#define VERIFIER_ASKS "[{'name': 'scanner', 'verdict': 'ask'}]"

/* Runs a table of FIXTURE_TESTs on one ledger. */
#define FIXTURE_TEST(name) cmocka_unit_test_teardown(name, fixture_roll_back)
#define FIXTURE_RUN(tests) cmocka_run_group_tests(tests, fixture_open, fixture_close)
int fixture_open(void **state);
int fixture_close(void **state);
int fixture_roll_back(void **state);

/* A fresh ledger with nobody in it, for a test that makes its own transactions. */
struct ledger *fixture_open_ledger(const char *folder);

/* Drops what the test has done so far, and starts with this policy. Each test calls it first. */
void begin_with(const char *policy);
struct transaction *the_transaction(void);

/* As between two write transactions. A negative span sets the clock back. */
void pass_time(int64_t span_ms);

void set_policy(const char *policy);
void set_disabled(const char *name, bool disabled);
void set_frozen(const char *agent, bool frozen);

/* Makes the person an approver in these groups, which are separated by spaces. They may be new. */
void set_approver(const char *name, const char *groups);

void set_email(const char *name, const char *email);

/* These last until the policy, the people or a freeze next change. */
const struct principal *principal_named(const char *name);
const char *id_of(const char *name);

json_t *json_of(const char *text);

/* All but `tool` and `args` are optional. */
struct request {
    const char *tool;
    const char *args;
    const char *agent; /* bot by default */
    const char *draft; /* main by default, under a profile that has drafts */
    const char *on_behalf_of;
    const char *pins;     /* fingerprints, by path */
    const char *previews; /* of a plan */
    const char *verdicts;
    bool is_untrusted;
    bool rejoins; /* and then the id is that of the action which answers it */

    const struct id *parent; /* of a request by code, whose client waits for FIXTURE_HOLD_MS */

    const struct id *plan;
    size_t place;

    const struct id *edits;
    const char *editor;
};

/* Decides and submits, as the gateway does. */
enum status try_request(const struct request *request, struct id *id, struct error *error);
struct id submit_request(const struct request *request);
#define try_submit(error, ...) try_request(&(struct request){__VA_ARGS__}, &(struct id){0}, (error))
#define submit(...) submit_request(&(struct request){__VA_ARGS__})

/* All but `voter` is optional. */
struct vote_request {
    const char *voter;
    enum policy_via via;
    bool rejects;
    const char *grant; /* the terms, as a voter sends them */
};

enum status try_vote_request(struct id action, const struct vote_request *request,
                             struct error *error);
void cast_vote(struct id action, const struct vote_request *request);
#define try_vote(error, action, ...) \
    try_vote_request((action), &(struct vote_request){.voter = __VA_ARGS__}, (error))
#define vote(action, ...) cast_vote((action), &(struct vote_request){.voter = __VA_ARGS__})

void cancel(struct id action);

/* The action as the log has it, until the next call. */
const struct action *load(struct id action);

#define assert_status(action, expected) \
    assert_string_equal(ACTION_STATUS_NAMES[load(action)->status], ACTION_STATUS_NAMES[expected])

/* Asserts that it ended with this status, for a cause that holds these words. */
void assert_ended(struct id action, enum action_status status, const char *words);

/* Calls runs_start(), and asserts that exactly these start, in this order. */
void assert_starts_on(const char *node, size_t most, const struct id *expected, size_t count);
#define assert_starts(most, ...)                                    \
    assert_starts_on(THIS_NODE, (most), (struct id[]){__VA_ARGS__}, \
                     COUNT_OF(((struct id[]){__VA_ARGS__})))
#define assert_none_starts(most) assert_starts_on(THIS_NODE, (most), NULL, 0)

/* Reports on THIS_NODE that the run succeeded, with these staged changes or NULL. */
void finish(struct id action, const char *changes);

/* The same with any report. */
void report_run(struct id action, const struct run_report *report);

/*
 * Replays the log so far as the offline verifier does, and gives its first finding, or "". `forge`
 * may be NULL; else it gets each record beforehand, and may change it.
 */
struct error replay_log(void (*forge)(json_t *record));

/* Calls runs_sweep(), and gives the number of applies that the node took over. */
size_t sweep(const char *node);
