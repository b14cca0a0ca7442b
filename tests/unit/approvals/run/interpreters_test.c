/* The order of calls to an interpreter, and what its end does to them. */
#include "approvals/run/interpreters.h"

#include "tests/unit/approvals/fixture.h"

#define CALL(name, code) \
    .tool = "execute_python", .args = "{'interpreter': '" name "', 'code': '" code "'}"

/* People are asked only about the code `ask`. */
#define POLICY                                                     \
    PROFILE("approval_required: false, limits: {interpreters: 2}," \
            "rules: [{effect: ask, tool: execute_python, args: {code: ask}}]")

static size_t count_alive_after_sweep(void)
{
    struct error error;
    int64_t next_ms = 0;
    AUTO_INTERPRETERS struct store_interpreters alive = {0};
    assert_ok(interpreters_sweep(the_transaction(), THIS_NODE, false, &alive, &next_ms, &error));
    return alive.count;
}

static void begin_with_idle_interpreter(void)
{
    begin_with(POLICY);
    struct id first = submit(CALL("main", "1"));
    assert_starts(8, first);
    finish(first, NULL);
}

TEST(calls_run_one_at_a_time_in_the_order_of_their_submission)
{
    begin_with(POLICY);
    struct id held = submit(CALL("main", "ask"));
    struct id behind = submit(CALL("main", "2"));
    struct id other_name = submit(CALL("other", "3"));
    struct id other_agent = submit(CALL("main", "4"), .agent = "second");
    assert_starts(8, other_name, other_agent);
    vote(held, "alice");
    assert_starts(8, held);
    finish(held, NULL);
    assert_starts(8, behind);
}

TEST(a_rejected_call_makes_way_and_an_edited_one_makes_later_calls_stale)
{
    begin_with(POLICY);
    struct id rejected = submit(CALL("main", "ask"));
    struct id earlier = submit(CALL("main", "2"));
    struct id edited = submit(CALL("main", "ask"));
    struct id later = submit(CALL("main", "4"));
    struct id edit = submit(CALL("main", "5"), .edits = &edited, .editor = "alice");
    assert_ended(later, ACTION_STALE, "was edited");
    vote(rejected, "alice", .rejects = true);
    assert_starts(8, earlier);
    finish(earlier, NULL);
    assert_starts(8, edit);
}

TEST(later_calls_go_to_the_node_that_ran_the_first)
{
    begin_with_idle_interpreter();
    struct id next = submit(CALL("main", "2"));
    assert_starts_on(OTHER_NODE, 8, NULL, 0);
    assert_starts(8, next);
}

TEST(an_agent_has_a_limited_number)
{
    struct error error;
    begin_with(POLICY);
    submit(CALL("one", "1"));
    submit(CALL("two", "1"));
    assert_fails(try_submit(&error, CALL("three", "1")), STATUS_THROTTLED, "2 interpreters");
    assert_status(submit(CALL("two", "2")), ACTION_APPROVED);
}

TEST(after_an_idle_end_one_call_is_told_and_the_next_begins_afresh)
{
    begin_with_idle_interpreter();
    pass_time(30 * MINUTE_MS - 1);
    assert_int_equal(count_alive_after_sweep(), 1);
    pass_time(1);
    assert_int_equal(count_alive_after_sweep(), 0);
    assert_ended(submit(CALL("main", "2")), ACTION_FAILED, "idle for too long");
    struct id fresh = submit(CALL("main", "3"));
    assert_starts_on(OTHER_NODE, 8, &fresh, 1);
}

TEST(a_change_of_its_settings_ends_it_and_the_calls_that_wait)
{
    static const char *const policies[] = {
        PROFILE("env: {A: b}"),
        PROFILE("hide: [.env]"),
        PROFILE("file_write: true"),
        PROFILE("workspace: /srv"),
        PROFILE("mounts: {/data: /srv}"),
        PROFILE("network: any"),
        PROFILE("python: /opt/python"),
        PROFILE("verifiers: [scanner]"),
        PROFILE("limits: {memory: 64MB}"),
        PROFILE("limits: {timeout: 1s}"),
        PROFILE("rules: [{effect: deny, host: a.example}]"),
        "{version: 1}",
    };
    for (size_t at = 0; at < COUNT_OF(policies); at++) {
        begin_with_idle_interpreter();
        struct id waiting = submit(CALL("main", "ask"));
        set_policy(policies[at]);
        assert_int_equal(count_alive_after_sweep(), 0);
        assert_ended(waiting, ACTION_STALE, "changed in the policy");
    }
}

TEST(it_outlasts_changes_of_other_profiles_of_rules_and_of_people)
{
    begin_with_idle_interpreter();
    set_policy("{version: 1, profiles: {other: {network: any}, main: {approval_required: false,"
               "limits: {pending: 5}, rules: [{effect: deny, command: git push}]}}}");
    assert_int_equal(count_alive_after_sweep(), 1);
    set_approver("newcomer", "dev");
    assert_int_equal(count_alive_after_sweep(), 1);
    struct id next = submit(CALL("main", "2"));
    assert_starts(8, next);
    assert_null(json_object_get(load(next)->entries.items[1].record, "fresh"));
}

TEST(a_call_whose_lease_lapses_takes_the_interpreter_with_it)
{
    begin_with(POLICY);
    struct id lost = submit(CALL("main", "1"));
    struct id behind = submit(CALL("main", "2"));
    assert_starts(8, lost);
    pass_time(FIXTURE_LEASE_MS);
    sweep(OTHER_NODE);
    assert_status(lost, ACTION_UNKNOWN);
    assert_ended(behind, ACTION_STALE, "is gone");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(calls_run_one_at_a_time_in_the_order_of_their_submission),
        FIXTURE_TEST(a_rejected_call_makes_way_and_an_edited_one_makes_later_calls_stale),
        FIXTURE_TEST(later_calls_go_to_the_node_that_ran_the_first),
        FIXTURE_TEST(an_agent_has_a_limited_number),
        FIXTURE_TEST(after_an_idle_end_one_call_is_told_and_the_next_begins_afresh),
        FIXTURE_TEST(a_change_of_its_settings_ends_it_and_the_calls_that_wait),
        FIXTURE_TEST(it_outlasts_changes_of_other_profiles_of_rules_and_of_people),
        FIXTURE_TEST(a_call_whose_lease_lapses_takes_the_interpreter_with_it),
    };
    return FIXTURE_RUN(tests);
}
