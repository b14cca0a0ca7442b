/* Which approved action starts next, and what becomes of a run whose lease lapses. */
#include "tests/unit/approvals/fixture.h"

#define UNASKED(keys) PROFILE("approval_required: false, " keys)
#define READ .tool = "read_file", .args = "{'path': 'a'}"
#define CALL(server) .tool = server "__search", .args = "{}"

/* second works in a folder within bot's, and third in one whose name merely starts alike. */
#define NESTED_WORKSPACES                                                \
    "{version: 1, agents: {second: inner, third: beside}, profiles: {"   \
    "main: {approval_required: false, file_write: true, workspace: /w}," \
    "inner: {extends: main, workspace: /w/inner}, beside: {extends: main, workspace: /w2}}}"

static struct id job_of(const char *agent)
{
    return submit(SHELL("make"), .agent = agent);
}

TEST(a_node_starts_the_oldest_first_up_to_its_own_limit)
{
    begin_with(UNASKED(""));
    struct id jobs[5];
    for (size_t at = 0; at < COUNT_OF(jobs); at++) {
        jobs[at] = job_of("bot");
    }
    assert_starts(2, jobs[0], jobs[1]);
    assert_none_starts(2);
    assert_starts_on(OTHER_NODE, 1, &jobs[2], 1);
    finish(jobs[1], NULL);
    assert_starts(2, jobs[3]);
}

TEST(the_agent_with_the_fewest_runs_goes_first)
{
    begin_with(UNASKED(""));
    struct id long_run = job_of("bot");
    struct id bots_next = job_of("bot");
    struct id short_run = job_of("second");
    struct id seconds_next = job_of("second");
    assert_starts(2, long_run, short_run);

    /* bot has waited longer, for a start and in the line. */
    finish(short_run, NULL);
    assert_starts(3, seconds_next, bots_next);
}

TEST(among_equals_the_agent_that_has_gone_longest_without_a_start_goes_first)
{
    static const char *const agents[] = {"bot", "second", "third"};
    begin_with(UNASKED(""));
    struct id jobs[3][3];
    for (size_t at = 0; at < 9; at++) {
        jobs[at / 3][at % 3] = job_of(agents[at / 3]);
    }
    for (size_t turn = 0; turn < 9; turn++) {
        assert_starts(1, jobs[turn % 3][turn / 3]);
        finish(jobs[turn % 3][turn / 3], NULL);
    }
}

TEST(writers_to_one_workspace_take_turns_and_readers_pass_them)
{
    begin_with(UNASKED("file_write: true"));
    struct id first = job_of("bot");
    struct id second = job_of("bot");
    struct id reader = submit(READ);
    struct id elsewhere = job_of("second");
    assert_starts(8, first, elsewhere, reader);
    assert_starts_on(OTHER_NODE, 8, NULL, 0);
    finish(first, NULL);
    assert_starts(8, second);
}

TEST(a_workspace_within_another_shares_its_turns)
{
    static const char *const orders[][2] = {{"bot", "second"}, {"second", "bot"}};
    for (size_t at = 0; at < COUNT_OF(orders); at++) {
        begin_with(NESTED_WORKSPACES);
        struct id first = job_of(orders[at][0]);
        struct id second = job_of(orders[at][1]);
        struct id beside = job_of("third");
        assert_starts(8, first, beside);
        finish(first, NULL);
        assert_starts(8, second);
    }
}

TEST(a_reader_with_pinned_files_never_runs_beside_a_writer)
{
    begin_with(PROFILE("file_write: true, approval_required: [read_file]"));
    struct id writer = job_of("bot");
    struct id readers[2];
    for (size_t at = 0; at < COUNT_OF(readers); at++) {
        readers[at] = submit(READ, .pins = "{'a': 'old'}");
        vote(readers[at], "alice");
    }
    struct id next_writer = job_of("bot");
    assert_starts(8, writer);
    finish(writer, NULL);
    assert_starts(8, readers[0], readers[1]);
    finish(readers[0], NULL);
    finish(readers[1], NULL);
    assert_starts(8, next_writer);
}

/* An action whose approved changes are being applied on THIS_NODE. */
static struct id applying(void)
{
    begin_with(UNASKED("file_write: review"));
    struct id action = job_of("bot");
    assert_starts(1, action);
    finish(action, "[{'path': 'a.txt', 'kind': 'added'}]");
    vote(action, "alice");
    assert_starts(1, action);
    return action;
}

TEST(nothing_starts_in_a_workspace_while_changes_are_applied_to_it)
{
    struct id apply = applying();
    struct id reader = submit(READ);
    struct id elsewhere = submit(READ, .agent = "second");
    assert_starts(8, elsewhere);
    finish(apply, NULL);
    assert_starts(8, reader);
}

TEST(each_mcp_server_has_a_limit_of_its_own)
{
    begin_with(UNASKED("tools: [shell, slow__*, quick__*]"));
    struct id calls[RUNS_PER_SERVER + 1];
    for (size_t at = 0; at < COUNT_OF(calls); at++) {
        calls[at] = submit(CALL("slow"));
    }
    assert_starts_on(THIS_NODE, 1, calls, RUNS_PER_SERVER);
    struct id next = submit(CALL("slow"), .agent = "second");
    struct id job = job_of("bot");
    struct id other_server = submit(CALL("quick"));
    assert_starts(1, job, other_server);
    finish(calls[0], NULL);
    assert_starts(1, next);
}

TEST(a_frozen_agent_waits_and_holds_up_nobody)
{
    begin_with(UNASKED(""));
    struct id frozen = job_of("bot");
    struct id other = job_of("second");
    set_frozen("bot", true);
    assert_starts(8, other);
    set_frozen("bot", false);
    assert_starts(8, frozen);
}

TEST(an_action_waits_for_its_turn_for_an_hour)
{
    begin_with(UNASKED(""));
    struct id in_time = job_of("bot");
    struct id late = job_of("bot");
    pass_time(HOUR_MS - 1);
    assert_starts(1, in_time);
    pass_time(1);
    assert_none_starts(8);
    assert_ended(late, ACTION_EXPIRED, "could not be started in time");
}

TEST(a_denial_a_new_context_or_a_disabled_agent_keeps_it_from_starting)
{
    begin_with(UNASKED(""));
    struct id denied = submit(SHELL("rm a"));
    struct id moved = job_of("bot");
    struct id orphan = job_of("second");
    set_disabled("second", true);
    set_policy(UNASKED("network: any, rules: [{effect: deny, command: rm}]"));
    assert_none_starts(8);
    assert_ended(denied, ACTION_STALE, "now denies");
    assert_ended(moved, ACTION_STALE, "\"network\" setting has changed");
    assert_ended(orphan, ACTION_STALE, "agent is disabled");
}

TEST(a_run_whose_lease_lapses_is_unknown_and_is_never_repeated)
{
    struct error error;
    begin_with(UNASKED("file_write: true"));
    struct id lost = job_of("bot");
    struct id next = job_of("bot");
    assert_starts(8, lost);
    pass_time(FIXTURE_LEASE_MS - 1);
    sweep(OTHER_NODE);
    assert_status(lost, ACTION_RUNNING);
    pass_time(1);
    assert_int_equal(sweep(OTHER_NODE), 0);
    assert_ended(lost, ACTION_UNKNOWN, "will not be repeated");
    assert_starts(8, next);

    AUTO_ACTION struct action after = {0};
    const struct run_report report = {.status = ACTION_SUCCEEDED};
    assert_fails(runs_report(the_transaction(), THIS_NODE, lost.text, &report, &after, &error),
                 STATUS_CONFLICT, "lease had lapsed");
}

TEST(a_denial_beside_a_run_that_lost_its_lease_is_logged)
{
    struct error error;
    begin_with(UNASKED("verifiers: [scanner]"));
    struct id lost = job_of("bot");
    assert_starts(8, lost);
    pass_time(FIXTURE_LEASE_MS);
    sweep(OTHER_NODE);
    AUTO_JSON json_t *verdicts = json_of("[{'name': 'scanner', 'verdict': 'deny'}]");
    const struct run_report report = {.status = ACTION_CANCELLED, .verdicts = verdicts};
    AUTO_ACTION struct action after = {0};
    struct transaction *transaction = the_transaction();
    assert_fails(runs_report(transaction, THIS_NODE, lost.text, &report, &after, &error),
                 STATUS_CONFLICT, "lease had lapsed");
    AUTO_ENTRY struct audit_entry last = {0};
    assert_ok(record_load(transaction->store, transaction->head.size - 1, &last, &error));
    assert_true(audit_entry_is(&last, RECORD_VERIFIER_OBJECTED));
    assert_true(id_is(&lost, json_get_text(last.record, "action")));
    assert_true(json_same(json_object_get(last.record, "verifiers"), verdicts));
}

TEST(only_the_node_that_holds_a_lease_renews_it)
{
    struct error error;
    begin_with(UNASKED(""));
    struct id kept = job_of("bot");
    struct id lost = job_of("bot");
    assert_starts(8, kept, lost);
    pass_time(FIXTURE_LEASE_MS - 1);
    assert_ok(runs_renew(the_transaction(), THIS_NODE, kept.text, &error));
    assert_ok(runs_renew(the_transaction(), OTHER_NODE, lost.text, &error));
    pass_time(FIXTURE_LEASE_MS - 1);
    sweep(OTHER_NODE);
    assert_status(kept, ACTION_RUNNING);
    assert_status(lost, ACTION_UNKNOWN);
}

TEST(an_apply_whose_lease_lapses_is_taken_over_but_not_for_ever)
{
    struct error error;
    struct id apply = applying();
    for (int attempt = 0; attempt < 10; attempt++) {
        pass_time(FIXTURE_LEASE_MS);
        assert_int_equal(sweep(OTHER_NODE), 1);
    }
    AUTO_ACTION struct action after = {0};
    assert_fails(runs_begin_apply(the_transaction(), THIS_NODE, apply.text, &after, &error),
                 STATUS_CONFLICT, "lease had lapsed");
    pass_time(FIXTURE_LEASE_MS);
    assert_int_equal(sweep(OTHER_NODE), 0);
    assert_ended(apply, ACTION_UNKNOWN, "again and again");
}

static bool must_stop(struct id action, const char *agent)
{
    struct error error;
    struct run_watch watch = {.action = action, .agent = id_from(id_of(agent))};
    assert_ok(runs_watch(the_transaction(), THIS_NODE, &watch, &error));
    return watch.must_stop;
}

TEST(a_run_must_stop_once_it_is_cancelled_frozen_or_without_a_lease)
{
    begin_with(UNASKED(""));
    struct id cancelled = job_of("bot");
    struct id frozen = job_of("second");
    struct id lapsed = job_of("third");
    assert_starts(8, cancelled, frozen, lapsed);
    cancel(cancelled);
    set_frozen("second", true);
    assert_true(must_stop(cancelled, "bot"));
    assert_true(must_stop(frozen, "second"));
    assert_false(must_stop(lapsed, "third"));

    /* To cancel is a request, and the real outcome wins. */
    finish(cancelled, NULL);
    assert_status(cancelled, ACTION_SUCCEEDED);
    pass_time(FIXTURE_LEASE_MS);
    sweep(OTHER_NODE);
    assert_true(must_stop(lapsed, "third"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_node_starts_the_oldest_first_up_to_its_own_limit),
        FIXTURE_TEST(the_agent_with_the_fewest_runs_goes_first),
        FIXTURE_TEST(among_equals_the_agent_that_has_gone_longest_without_a_start_goes_first),
        FIXTURE_TEST(writers_to_one_workspace_take_turns_and_readers_pass_them),
        FIXTURE_TEST(a_workspace_within_another_shares_its_turns),
        FIXTURE_TEST(a_reader_with_pinned_files_never_runs_beside_a_writer),
        FIXTURE_TEST(nothing_starts_in_a_workspace_while_changes_are_applied_to_it),
        FIXTURE_TEST(each_mcp_server_has_a_limit_of_its_own),
        FIXTURE_TEST(a_frozen_agent_waits_and_holds_up_nobody),
        FIXTURE_TEST(an_action_waits_for_its_turn_for_an_hour),
        FIXTURE_TEST(a_denial_a_new_context_or_a_disabled_agent_keeps_it_from_starting),
        FIXTURE_TEST(a_run_whose_lease_lapses_is_unknown_and_is_never_repeated),
        FIXTURE_TEST(a_denial_beside_a_run_that_lost_its_lease_is_logged),
        FIXTURE_TEST(only_the_node_that_holds_a_lease_renews_it),
        FIXTURE_TEST(an_apply_whose_lease_lapses_is_taken_over_but_not_for_ever),
        FIXTURE_TEST(a_run_must_stop_once_it_is_cancelled_frozen_or_without_a_lease),
    };
    return FIXTURE_RUN(tests);
}
