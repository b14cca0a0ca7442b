/* Standing grants: how one is made, what it covers, and how it ends. */
#include "approvals/queue/grants.h"

#include "approvals/model/grant_pattern.h"
#include "approvals/model/quorum.h"
#include "tests/unit/approvals/fixture.h"

#define SAME_ARGUMENTS "{}"
#define LISTING_PLAN   \
    .tool = PLAN_TOOL, \
    .args = "{'steps': [{'id': 'a', 'tool': 'shell', 'args': {'command': 'ls'}}]}"
#define ANY_MAKE "{'match': {'command': 'make *'}}"

/* alice approves `make test` with these terms. Gives the grant, and leaves nothing to run. */
static struct id granted(const char *policy, const char *terms)
{
    begin_with(policy);
    struct id origin = submit(SHELL("make test"));
    vote(origin, "alice", .grant = terms);
    cancel(origin);
    require(load(origin)->granted != NULL);
    return id_from(load(origin)->granted);
}

/* Whether a grant lets the call through. If none does, the call must wait for people. */
static bool is_let_through(const struct request *request)
{
    const struct action *action = load(submit_request(request));
    assert_int_equal(action->status, action->grant == NULL ? ACTION_PENDING : ACTION_APPROVED);
    return action->grant != NULL;
}

#define assert_covered(...) assert_true(is_let_through(&(struct request){__VA_ARGS__}))
#define assert_asked(...) assert_false(is_let_through(&(struct request){__VA_ARGS__}))

TEST(without_a_pattern_it_covers_the_same_arguments_from_the_same_agent)
{
    granted(PROFILE("workspace: /shared"), SAME_ARGUMENTS);
    assert_covered(SHELL("make test"));
    assert_asked(SHELL("make test all"));
    assert_asked(SHELL("make test"), .agent = "second");
}

TEST(with_a_pattern_it_covers_what_an_allow_rule_would)
{
    granted(PROFILE(""), ANY_MAKE);
    assert_covered(SHELL("make all"));
    assert_covered(SHELL("make a && make b"));
    assert_asked(SHELL("make all; rm a"));
    assert_asked(SHELL("CC=evil make all"));
}

TEST(it_is_for_one_tool)
{
    begin_with(PROFILE(""));
    vote(submit("list_files", .args = "{'path': 'a'}"), "alice", .grant = SAME_ARGUMENTS);
    assert_covered("list_files", .args = "{'path': 'a'}");
    assert_asked("read_file", .args = "{'path': 'a'}");
}

TEST(terms_that_are_too_wide_or_miss_the_action_are_refused_with_their_vote)
{
    static const struct {
        const char *terms;
        const char *words;
    } cases[] = {
        {"{'for': '169h'}", "at most"},
        {"{'uses': 0}", "from 1 to"},
        {"{'uses': 100001}", "from 1 to"},
        {"{'match': {}}", "too wide"},
        {"{'match': {'method': 'GET'}}", "too wide"},
        {"{'match': {'command': 'ma* test'}}", "name the program"},
        {"{'match': {'path': '**/a'}}", "name the first folder"},
        {"{'match': {'host': '*.example.com'}}", "name the host"},
        {"{'match': {'command': 'ls *'}}", "does not cover this action"},
        {"{'match': {'command': 'git\xC2\xA0push'}}", "U+00A0, a no-break space"},
    };
    struct error error;
    begin_with(PROFILE(""));
    struct id action = submit(SHELL("make test"));
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_fails(try_vote(&error, action, "alice", .grant = cases[at].terms), STATUS_INVALID,
                     cases[at].words);
    }
    assert_int_equal(load(action)->vote_count, 0);
    vote(action, "alice", .grant = "{'for': '7d', 'uses': 100000}");
    assert_covered(SHELL("make test"));
}

TEST(it_is_used_up_only_by_the_calls_that_it_covers)
{
    granted(PROFILE(""), "{'uses': 2}");
    assert_covered(SHELL("make test"));
    assert_asked(SHELL("ls"));
    assert_covered(SHELL("make test"));
    assert_asked(SHELL("make test"));
}

TEST(it_lasts_an_hour_unless_its_terms_say_otherwise)
{
    static const struct {
        const char *terms;
        int64_t span_ms;
    } cases[] = {{SAME_ARGUMENTS, HOUR_MS}, {"{'for': '5m'}", 5 * MINUTE_MS}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        granted(PROFILE(""), cases[at].terms);
        pass_time(cases[at].span_ms - 1);
        assert_covered(SHELL("make test"));
        pass_time(1);
        assert_asked(SHELL("make test"));
    }
}

TEST(it_is_made_only_if_a_whole_quorum_offers_the_same_terms)
{
    static const char *const first_offers[] = {NULL, "{'uses': 4}", "{'uses': 3}"};
    begin_with(PROFILE("approval: {quorum: 2}"));
    for (size_t at = 0; at < COUNT_OF(first_offers); at++) {
        assert_asked(SHELL("make test"));
        struct id action = submit(SHELL("make test"));
        vote(action, "alice", .grant = first_offers[at]);
        vote(action, "bob", .grant = "{'uses': 3}");
        assert_status(action, ACTION_APPROVED);
        assert_int_equal(load(action)->granted != NULL, at == 2);
    }
    assert_covered(SHELL("make test"));
}

TEST(a_vote_without_the_terms_does_not_stand_in_for_one_who_gave_them)
{
    begin_with(PROFILE("rules: [{id: a, effect: ask, tool: shell, approval: {groups: [dev]}},"
                       "{id: b, effect: ask, tool: shell, approval: {groups: [finance]}}]"));
    struct id action = submit(SHELL("make test"));
    vote(action, "alice", .grant = SAME_ARGUMENTS);
    vote(action, "bob");
    vote(action, "carol", .grant = SAME_ARGUMENTS);
    assert_covered(SHELL("make test"));
    set_disabled("alice", true);
    assert_asked(SHELL("make test"));
}

TEST(it_holds_only_while_its_voters_are_eligible_and_not_barred)
{
    granted(PROFILE("approval: {groups: [dev]}"), SAME_ARGUMENTS);
    assert_asked(SHELL("make test"), .on_behalf_of = "alice");
    assert_covered(SHELL("make test"), .on_behalf_of = "bob");
    set_approver("alice", "legal");
    assert_asked(SHELL("make test"));
    set_approver("alice", "dev");
    struct id waiting = submit(SHELL("make test"));
    assert_status(waiting, ACTION_APPROVED);

    set_disabled("alice", true);
    assert_asked(SHELL("make test"));
    assert_none_starts(8);
    assert_ended(waiting, ACTION_STALE, "gave its grant is no longer eligible");
}

TEST(it_holds_only_in_the_same_context_and_under_no_stricter_requirement)
{
    granted(PROFILE("approval: {groups: [dev]}"), SAME_ARGUMENTS);
    set_policy(PROFILE("network: any"));
    assert_asked(SHELL("make test"));
    set_policy(PROFILE("approval: {quorum: 2}"));
    assert_asked(SHELL("make test"));
    set_policy(PROFILE("approval: {groups: [legal]}"));
    assert_asked(SHELL("make test"));
    set_policy(PROFILE(""));
    assert_covered(SHELL("make test"), .pins = "{'Makefile': 'changed'}");
}

#define OLD_FILES "{'job.sh': 'old', 'a.txt': 'old'}"
#define ANY_JOB "{'match': {'command': 'sh job.sh *'}}"

static struct id granted_job(const char *terms)
{
    begin_with(PROFILE("file_write: true, approval: {quorum: 2}"));
    struct id origin = submit(SHELL("sh job.sh a.txt"), .pins = OLD_FILES);
    vote(origin, "alice", .grant = terms);
    vote(origin, "bob", .grant = terms);
    cancel(origin);
    return id_from(load(origin)->granted);
}

TEST(it_ends_for_good_when_its_script_changes_or_goes)
{
    static const char *const cases[][2] = {
        {SAME_ARGUMENTS, "{'job.sh': 'new', 'a.txt': 'old'}"},
        {SAME_ARGUMENTS, "{'a.txt': 'old'}"},
        {ANY_JOB, "{'job.sh': 'new', 'a.txt': 'old'}"},
        {"{'match': {'args': {'command': ['sh job.sh a.txt']}}}", "{'job.sh': 'new'}"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        granted_job(cases[at][0]);
        assert_covered(SHELL("sh job.sh a.txt"), .pins = OLD_FILES);
        const struct action *held = load(submit(SHELL("sh job.sh a.txt"), .pins = cases[at][1]));
        assert_int_equal(held->status, ACTION_PENDING);
        assert_contains(json_get_text(held->gates[GATE_RUN].decision, "reason"), "has ended: ");
        assert_asked(SHELL("sh job.sh a.txt"), .pins = OLD_FILES);
    }
}

TEST(a_pattern_pins_what_it_spells_out_and_no_other_script_of_that_name)
{
    granted_job(ANY_JOB);
    assert_asked("shell", "{'command': 'sh job.sh', 'cwd': 'b'}", .pins = "{'b/job.sh': 'old'}");
    assert_asked(SHELL("sh job.sh >> job.sh; sh job.sh"), .pins = OLD_FILES);
    assert_covered(SHELL("sh job.sh a.txt"), .pins = "{'job.sh': 'old', 'a.txt': 'new'}");
}

TEST(a_change_between_the_decision_and_the_start_ends_it_too)
{
    granted_job(ANY_JOB);
    struct id job = submit(SHELL("sh job.sh a.txt"), .pins = OLD_FILES);
    struct id next = submit(SHELL("sh job.sh"), .pins = OLD_FILES);
    AUTO_JSON json_t *script = json_of("{'job.sh': 'old'}");
    assert_true(json_same(load(job)->context.pins, script));
    assert_starts(1, job);
    report_run(job, &(struct run_report){ACTION_STALE, "Changed.", .has_changed_pin = true});
    assert_ended(job, ACTION_STALE, "Its grant has ended");
    assert_asked(SHELL("sh job.sh"), .pins = OLD_FILES);

    /* What it had let through checks the script for itself. */
    assert_starts(1, next);
}

TEST(it_never_covers_a_denial_or_a_call_that_is_in_doubt)
{
    granted(PROFILE("rules: [{effect: deny, command: make deploy}]"), ANY_MAKE);
    assert_status(submit(SHELL("make deploy")), ACTION_DENIED);
    assert_asked(SHELL("make $TARGET"));
    assert_asked(SHELL("make all"), .is_untrusted = true);
    assert_asked(SHELL("make all"), .verdicts = VERIFIER_ASKS);
    assert_covered(SHELL("make all"));
}

TEST(none_is_made_of_a_change_set_a_plan_or_a_call_that_is_in_doubt)
{
    struct error error;
    begin_with(PROFILE("file_write: true"));
    struct id plan = submit(LISTING_PLAN);
    vote(plan, "alice");
    assert_none_starts(8);
    const struct {
        struct request request;
        const char *words;
    } cases[] = {
        {{"write_file", .args = "{'path': 'a', 'content': ''}"}, "a change set"},
        {{LISTING_PLAN}, "a plan"},
        {{SHELL("ls"), .plan = &plan, .is_untrusted = true}, "untrusted data"},
        {{SHELL("ls"), .verdicts = VERIFIER_ASKS}, "a verifier"},
        {{SHELL("$PROGRAM")}, "cannot be known"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct id action = submit_request(&cases[at].request);
        assert_fails(try_vote(&error, action, "alice", .grant = SAME_ARGUMENTS), STATUS_INVALID,
                     cases[at].words);
    }
}

TEST(the_changes_of_a_covered_command_are_still_reviewed)
{
    granted(PROFILE("file_write: review, rules: [{effect: ask, command: make}]"), SAME_ARGUMENTS);
    struct id action = submit(SHELL("make test"));
    assert_starts(1, action);
    finish(action, "[{'path': 'a.txt', 'kind': 'added'}]");
    assert_status(action, ACTION_PENDING);
}

TEST(an_action_that_was_waiting_already_goes_on_waiting)
{
    begin_with(PROFILE(""));
    struct id earlier = submit(SHELL("make test"));
    struct id origin = submit(SHELL("make test"));
    vote(origin, "alice", .grant = SAME_ARGUMENTS);
    assert_starts(8, origin);
    assert_status(earlier, ACTION_PENDING);
}

TEST(revoking_it_also_stops_the_actions_that_have_not_started)
{
    struct error error;
    struct id grant = granted(PROFILE(""), SAME_ARGUMENTS);
    struct id running = submit(SHELL("make test"));
    struct id waiting = submit(SHELL("make test"));
    assert_starts(1, running);

    struct transaction *transaction = the_transaction();
    assert_fails(grants_revoke(transaction, grant.text, id_of("bot"), &error), STATUS_FORBIDDEN,
                 "approver or an admin");
    assert_ok(grants_revoke(transaction, grant.text, id_of("dave"), &error));
    assert_fails(grants_revoke(transaction, grant.text, id_of("adam"), &error), STATUS_CONFLICT,
                 "already");
    assert_asked(SHELL("make test"));
    assert_none_starts(8);
    assert_ended(waiting, ACTION_STALE, "revoked");
    assert_status(running, ACTION_RUNNING);
}

TEST(revoking_it_refuses_the_claim_of_a_caller_tool)
{
    struct error error;
    begin_with(PROFILE("caller_tools: [refund]"));
    struct id origin = submit("refund", .args = "{'amount': 5}");
    vote(origin, "alice", .grant = "{'match': {'args': {'amount': {'max': 10}}}}");
    assert_asked("refund", .args = "{'amount': 11}");
    struct id covered = submit("refund", .args = "{'amount': 10}");
    assert_status(covered, ACTION_AUTHORIZED);

    assert_ok(grants_revoke(the_transaction(), load(origin)->granted, id_of("adam"), &error));
    AUTO_ACTION struct action claimed = {0};
    assert_fails(queue_claim(the_transaction(), covered.text, id_of("bot"), &claimed, &error),
                 STATUS_CONFLICT, "revoked");
}

TEST(an_agent_has_a_limited_number_in_force)
{
    struct error error;
    begin_with(PROFILE("limits: {pending: 200}"));
    struct id actions[GRANTS_MOST_PER_AGENT + 1];
    for (size_t at = 0; at < COUNT_OF(actions); at++) {
        actions[at] = submit(SHELL("make"));
    }
    for (size_t at = 1; at < COUNT_OF(actions); at++) {
        vote(actions[at], "alice", .grant = "{'for': '1m'}");
    }
    assert_fails(try_vote(&error, actions[0], "alice", .grant = SAME_ARGUMENTS), STATUS_CONFLICT,
                 "100 grants already");
    pass_time(MINUTE_MS);
    vote(actions[0], "alice", .grant = SAME_ARGUMENTS);
}

TEST(a_line_of_several_commands_takes_a_pattern_for_each)
{
    struct error error;
    begin_with(PROFILE(""));
    struct id origin = submit(SHELL("cd out && sh f"), .pins = "{'out/f': 'old'}");
    assert_fails(
        try_vote(&error, origin, "alice", .grant = "{'match': {'command': ['cd out', '*']}}"),
        STATUS_INVALID, "too wide");
    assert_fails(try_vote(&error, origin, "alice", .grant = "{'match': {'command': []}}"),
                 STATUS_INVALID, "from 1 to");
    assert_fails(try_vote(&error, origin, "alice", .grant = "{'match': {'command': ['sh f', 1]}}"),
                 STATUS_INVALID, "too wide");
    vote(origin, "alice", .grant = "{'match': {'command': ['cd out', 'sh f *']}}");
    assert_covered(SHELL("cd out && sh f -v"), .pins = "{'out/f': 'old'}");
    assert_asked(SHELL("cd out && sh f; rm g"), .pins = "{'out/f': 'old'}");
    assert_asked(SHELL("cd out && sh f"), .pins = "{'out/f': 'new'}");
}

TEST(the_pattern_that_is_suggested_is_accepted)
{
    static const char *const cases[][3] = {
        {"shell", "{'command': 'make test'}", "{'command': 'make test'}"},
        {"shell", "{'command': 'cd out && head f'}", "{'command': ['cd out', 'head f']}"},
        {"shell", "{'command': 'ls *.c 2>&1 | wc -l'}", "{'command': ['ls *', 'wc -l']}"},
        {"shell", "{'command': 'timeout 5 make'}", "{'command': 'timeout 5 make'}"},
        {"shell", "{'command': 'grep a\\\\|b f'}", "{'command': 'grep \\u0027a|b\\u0027 f'}"},
        {"shell", "{'command': 'CC=gcc make'}", NULL},
        {"shell", "{'command': 'make > log'}", NULL},
        {"read_file", "{'path': 'a/b.txt'}", "{'path': 'a/b.txt'}"},
        {"http_request", "{'url': 'https://example.org/a'}",
         "{'host': 'example.org:443', 'method': 'GET'}"},
        {"pay", "{'amount': 5, 'items': [1]}", "{'args': {'amount': 5}}"},
        {"pay", "{}", NULL},
    };
    struct error error;
    begin_with(PROFILE("file_write: true, network: any, caller_tools: [pay]"));
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct id action = submit(.tool = cases[at][0], .args = cases[at][1]);
        AUTO_JSON json_t *match = NULL;
        assert_ok(grant_pattern_suggest(load(action), &match, &error));
        AUTO_JSON json_t *expected = cases[at][2] == NULL ? NULL : json_of(cases[at][2]);
        AUTO_FREE char *found_text = json_dumps(match, JSON_SORT_KEYS);
        AUTO_FREE char *expected_text = json_dumps(expected, JSON_SORT_KEYS);
        assert_string_equal(slice_of(found_text).data, slice_of(expected_text).data);
    }
}

static bool could_grant(struct id action, const char *voter, const char *terms)
{
    AUTO_JSON json_t *offered = json_of(terms);
    const struct vote vote = {.user = id_of(voter), .approves = true, .grant = offered};
    return quorum_could_grant(the_transaction()->snapshot, load(action), &vote);
}

TEST(a_voter_can_tell_whether_their_terms_could_still_be_given)
{
    static const char an_hour[] = "{'for_ms': 3600000, 'uses': 0}";
    begin_with(PROFILE("approval: {quorum: 3}"));
    struct id action = submit(SHELL("make"));
    assert_true(could_grant(action, "alice", an_hour));
    vote(action, "alice", .grant = SAME_ARGUMENTS);
    assert_true(could_grant(action, "bob", an_hour));
    assert_false(could_grant(action, "bob", "{'for_ms': 1, 'uses': 0}"));
    vote(action, "bob");
    assert_false(could_grant(action, "carol", an_hour));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(without_a_pattern_it_covers_the_same_arguments_from_the_same_agent),
        FIXTURE_TEST(with_a_pattern_it_covers_what_an_allow_rule_would),
        FIXTURE_TEST(a_line_of_several_commands_takes_a_pattern_for_each),
        FIXTURE_TEST(the_pattern_that_is_suggested_is_accepted),
        FIXTURE_TEST(a_voter_can_tell_whether_their_terms_could_still_be_given),
        FIXTURE_TEST(it_is_for_one_tool),
        FIXTURE_TEST(terms_that_are_too_wide_or_miss_the_action_are_refused_with_their_vote),
        FIXTURE_TEST(it_is_used_up_only_by_the_calls_that_it_covers),
        FIXTURE_TEST(it_lasts_an_hour_unless_its_terms_say_otherwise),
        FIXTURE_TEST(it_is_made_only_if_a_whole_quorum_offers_the_same_terms),
        FIXTURE_TEST(a_vote_without_the_terms_does_not_stand_in_for_one_who_gave_them),
        FIXTURE_TEST(it_holds_only_while_its_voters_are_eligible_and_not_barred),
        FIXTURE_TEST(it_holds_only_in_the_same_context_and_under_no_stricter_requirement),
        FIXTURE_TEST(it_ends_for_good_when_its_script_changes_or_goes),
        FIXTURE_TEST(a_pattern_pins_what_it_spells_out_and_no_other_script_of_that_name),
        FIXTURE_TEST(a_change_between_the_decision_and_the_start_ends_it_too),
        FIXTURE_TEST(it_never_covers_a_denial_or_a_call_that_is_in_doubt),
        FIXTURE_TEST(none_is_made_of_a_change_set_a_plan_or_a_call_that_is_in_doubt),
        FIXTURE_TEST(the_changes_of_a_covered_command_are_still_reviewed),
        FIXTURE_TEST(an_action_that_was_waiting_already_goes_on_waiting),
        FIXTURE_TEST(revoking_it_also_stops_the_actions_that_have_not_started),
        FIXTURE_TEST(revoking_it_refuses_the_claim_of_a_caller_tool),
        FIXTURE_TEST(an_agent_has_a_limited_number_in_force),
    };
    return FIXTURE_RUN(tests);
}
