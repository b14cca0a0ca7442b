/* When a request by code starts, whose approval it may use, and what ends it. */
#include "approvals/run/requests.h"

#include "approvals/model/grant_pattern.h"
#include "approvals/query/backtest.h"
#include "approvals/query/search.h"
#include "approvals/retention/erasure.h"
#include "approvals/retention/legal_holds.h"
#include "approvals/retention/restore.h"
#include "approvals/run/drafts.h"
#include "tests/unit/approvals/fixture.h"

#define POLICY_WITH(keys, rules)                                                   \
    PROFILE("network: [api.example, secret.example], other_hosts: ask, " keys ", " \
            "rules: [{effect: ask, host: api.example, method: POST}, " rules "]")
#define FREELY "approval_required: false"
#define POLICY POLICY_WITH(FREELY, "")
#define DRAFT_POLICY POLICY_WITH(FREELY ", file_write: draft, workspace: /srv/shared", "")

#define REQUEST(fields) .tool = "http_request", .args = "{" fields "}"
#define POST_TO(path) REQUEST("'method': 'POST', 'url': 'https://api.example/" path "'")
#define POST POST_TO("a")
#define GET_WITH_SECRET REQUEST("'url': 'https://secret.example/'")
#define UNLISTED REQUEST("'method': 'CONNECT', 'url': 'tcp://new.example:443', 'unlisted': true")
#define UNINSPECTED REQUEST("'method': 'CONNECT', 'url': 'tcp://api.example:443'")

#define assert_same(left, right) assert_string_equal((left).text, (right).text)
#define assert_other(left, right) assert_string_not_equal((left).text, (right).text)

static struct id started(struct id run)
{
    assert_starts(8, run);
    return run;
}
#define begin_run(...) started(submit(SHELL("curl"), __VA_ARGS__))

static enum status try_start(struct id request, struct id run)
{
    struct error error;
    AUTO_ACTION struct action action = {0};
    return requests_start(the_transaction(), request.text, run.text, &action, &error);
}

static struct id approve_and_start(struct id request, struct id run)
{
    vote(request, "alice");
    assert_int_equal(try_start(request, run), STATUS_OK);
    return request;
}

static struct id leave(struct id request, struct id run)
{
    struct error error;
    assert_ok(requests_leave(the_transaction(), request.text, run.text, &error));
    return request;
}

static void answer(struct id request, int http_status)
{
    struct error error;
    AUTO_ACTION struct action action = {0};
    const struct request_outcome outcome = {ACTION_SUCCEEDED, http_status, NULL};
    assert_ok(requests_end(the_transaction(), request.text, &outcome, &action, &error));
}

static size_t count_requests_of(struct id run)
{
    struct error error;
    struct search search = {.parent = run, .allowance = 1000};
    const struct search_match *match = NULL;
    for (size_t count = 0;; count++) {
        assert_ok(search_next(the_transaction(), &search, &match, &error));
        if (match == NULL) {
            return count;
        }
    }
}

TEST(one_that_nobody_is_asked_about_starts_as_it_is_recorded_and_takes_no_slot)
{
    begin_with(POLICY);
    struct id run = begin_run();
    struct id request = submit(GET_WITH_SECRET, .parent = &run);
    assert_status(request, ACTION_RUNNING);
    assert_string_equal(load(request)->parent, run.text);
    struct id next = submit(SHELL("ls"));
    assert_starts_on(load(request)->node, 1, &next, 1);

    answer(request, 404);
    assert_status(request, ACTION_SUCCEEDED);
    AUTO_JSON json_t *result = json_of("{'status': 404, 'url': 'https://secret.example/'}");
    require(json_same(load(request)->result, result));
    assert_int_equal(count_requests_of(run), 1);
    assert_int_equal(count_requests_of(next), 0);
}

TEST(a_held_one_is_started_only_by_its_own_client_and_only_once)
{
    begin_with(POLICY);
    struct id run = begin_run();
    struct id other = begin_run();
    struct id request = submit(POST, .parent = &run);
    assert_int_equal(try_start(request, run), STATUS_OK);
    assert_status(request, ACTION_PENDING);
    vote(request, "alice");
    assert_none_starts(8);
    assert_int_equal(try_start(request, other), STATUS_CONFLICT);
    assert_int_equal(try_start(request, run), STATUS_OK);
    assert_status(request, ACTION_RUNNING);
    assert_int_equal(try_start(request, run), STATUS_CONFLICT);

    pass_time(FIXTURE_LEASE_MS);
    sweep(THIS_NODE);
    assert_status(request, ACTION_UNKNOWN);
}

TEST(it_is_checked_again_as_what_its_sender_makes_it)
{
    begin_with(POLICY_WITH("tools: [shell], approval_required: [http_request]", ""));
    struct error error;
    struct id run = begin_run();
    struct id with_secret = submit(GET_WITH_SECRET, .parent = &run);
    struct id post = submit(POST, .parent = &run);
    vote(post, "alice");
    AUTO_JSON json_t *report = NULL;
    assert_ok(backtest_actions(the_transaction(), the_transaction()->snapshot->policy,
                               &(struct backtest_scope){0}, &report, &error));
    assert_int_equal(json_get_integer(report, "replayed"), 3);
    assert_int_equal(json_get_integer(report, "changed"), 0);

    set_policy(POLICY_WITH("tools: [shell], " FREELY, "{effect: deny, url_path: /a}"));
    assert_status(approve_and_start(with_secret, run), ACTION_RUNNING);
    assert_int_equal(try_start(post, run), STATUS_OK);
    assert_ended(post, ACTION_STALE, "now denies");
}

TEST(an_approval_whose_client_has_left_covers_one_identical_retry)
{
    begin_with(POLICY);
    struct id first = begin_run();
    struct id request = submit(POST, .parent = &first);
    finish(first, NULL);
    vote(request, "alice");
    assert_int_equal(try_start(request, first), STATUS_CONFLICT);

    struct id later = begin_run();
    struct id theirs = begin_run(.agent = "second");
    struct id for_bob = begin_run(.on_behalf_of = "bob");
    assert_other(submit(POST_TO("b"), .parent = &later), request);
    assert_other(submit(POST, .parent = &theirs, .agent = "second"), request);
    assert_other(submit(POST, .parent = &for_bob), request);
    struct id own_call = submit(POST, .rejoins = true);
    assert_other(own_call, request);
    assert_status(request, ACTION_APPROVED);

    assert_same(submit(POST, .parent = &later), request);
    assert_status(request, ACTION_RUNNING);
    assert_string_equal(load(request)->used_by, later.text);
    assert_int_equal(count_requests_of(later), 2);
    struct id third = submit(POST, .parent = &later);
    assert_other(third, own_call);
    assert_status(third, ACTION_PENDING);
}

TEST(a_retry_joins_only_one_that_nobody_waits_for_and_is_not_throttled)
{
    begin_with(POLICY_WITH(FREELY ", limits: {pending: 2, rate: 3/1h}", ""));
    struct error error;
    struct id run = begin_run();
    struct id first = submit(POST, .parent = &run);
    struct id second = submit(POST, .parent = &run);
    assert_other(first, second);
    assert_int_equal(try_submit(&error, POST, .parent = &run), STATUS_THROTTLED);

    leave(second, run);
    struct id waiting;
    assert_ok(requests_find_waiting_run(the_transaction(), second.text, &waiting, &error));
    assert_string_equal(waiting.text, "");
    assert_same(submit(POST, .parent = &run), second);
    assert_int_equal(try_submit(&error, POST, .parent = &run), STATUS_THROTTLED);

    /* As when the node of a waiting client has died. */
    pass_time(FIXTURE_HOLD_MS + 1);
    assert_same(submit(POST, .parent = &run), first);
}

TEST(an_approval_that_waits_for_a_retry_expires_or_lapses_with_its_voter)
{
    begin_with(POLICY);
    struct id run = begin_run();
    struct id request = leave(submit(POST, .parent = &run), run);
    vote(request, "alice");
    set_disabled("alice", true);
    struct id second = leave(submit(POST, .parent = &run), run);
    assert_status(second, ACTION_PENDING);
    vote(second, "bob");
    pass_time(ACTION_START_WITHIN_MS);
    assert_status(submit(POST, .parent = &run), ACTION_PENDING);
}

TEST(a_rejection_answers_the_same_question_for_the_rest_of_the_run)
{
    begin_with(POLICY);
    struct id run = begin_run();
    struct id other = begin_run();
    struct id request = submit(POST, .parent = &run);
    vote(request, "alice", .rejects = true);
    assert_same(submit(POST, .parent = &run), request);
    assert_status(submit(POST_TO("b"), .parent = &run), ACTION_PENDING);
    assert_status(submit(POST, .parent = &other), ACTION_PENDING);
}

TEST(a_connection_is_one_question_and_opens_its_host_for_the_run)
{
    begin_with(POLICY);
    struct error error;
    struct id run = begin_run();
    struct id other = begin_run();
    struct id opening = submit(UNLISTED, .parent = &run);
    assert_same(submit(UNLISTED, .parent = &run), opening);
    assert_other(submit(UNLISTED, .parent = &other), opening);
    assert_status(approve_and_start(opening, run), ACTION_SUCCEEDED);
    assert_int_equal(try_start(opening, run), STATUS_OK);
    assert_int_equal(try_start(opening, other), STATUS_CONFLICT);
    assert_same(submit(UNLISTED, .parent = &run), opening);

    AUTO_ACTION struct action found = {0};
    assert_ok(
        requests_find_answer(the_transaction(), other.text, load(opening)->args, &found, &error));
    assert_int_equal(found.status, ACTION_NONE);
    assert_ok(
        requests_find_answer(the_transaction(), run.text, load(opening)->args, &found, &error));
    assert_same(found.id, opening);

    set_disabled("alice", true);
    assert_status(submit(UNLISTED, .parent = &run), ACTION_PENDING);
}

TEST(an_unlisted_host_opens_for_a_whole_draft_and_an_uninspected_one_for_its_call)
{
    begin_with(DRAFT_POLICY);
    struct id call = begin_run();
    struct id beside = begin_run();
    struct id opening = submit(UNLISTED, .parent = &call);
    assert_same(submit(UNLISTED, .parent = &beside), opening);
    approve_and_start(opening, beside);
    assert_int_equal(try_start(opening, call), STATUS_OK);
    struct id tunnel = approve_and_start(submit(UNINSPECTED, .parent = &call), call);
    finish(call, NULL);
    assert_same(submit(UNINSPECTED, .parent = &call), tunnel);

    struct id later = begin_run();
    struct id elsewhere = begin_run(.draft = "other");
    assert_same(submit(UNLISTED, .parent = &later), opening);
    assert_status(submit(UNINSPECTED, .parent = &later), ACTION_PENDING);
    assert_status(submit(UNLISTED, .parent = &elsewhere), ACTION_PENDING);
}

TEST(its_parent_must_be_code_of_its_agent_that_is_at_work)
{
    begin_with(POLICY);
    struct error error;
    struct id reading = started(submit(.tool = "read_file", .args = "{'path': 'a'}"));
    struct id theirs = begin_run(.agent = "second");
    struct id ended = begin_run();
    finish(ended, NULL);
    struct id stopping = begin_run();
    cancel(stopping);
    const struct id parents[] = {reading, theirs, ended, stopping, submit(SHELL("queued"))};
    for (size_t at = 0; at < COUNT_OF(parents); at++) {
        assert_int_equal(try_submit(&error, POST, .parent = &parents[at]), STATUS_CONFLICT);
    }
}

TEST(whoever_had_a_part_in_its_run_or_draft_cannot_vote_and_nobody_edits)
{
    begin_with(DRAFT_POLICY);
    struct error error;
    finish(begin_run(.on_behalf_of = "alice"), NULL);
    struct id call = begin_run(.on_behalf_of = "bob");
    struct id request = submit(POST, .parent = &call);
    assert_string_equal(load(request)->on_behalf_of, "bob");
    assert_int_equal(try_vote(&error, request, "alice"), STATUS_FORBIDDEN);
    assert_int_equal(try_vote(&error, request, "bob"), STATUS_FORBIDDEN);
    assert_int_equal(try_vote(&error, request, "olga"), STATUS_FORBIDDEN);
    assert_int_equal(try_submit(&error, POST_TO("b"), .edits = &request, .editor = "carol"),
                     STATUS_INVALID);
    vote(request, "carol");
}

#define CALL(name) .tool = "execute_python", .args = "{'interpreter': '" name "', 'code': '1'}"

TEST(nor_can_whoever_had_a_part_in_an_earlier_call_to_its_interpreter)
{
    begin_with(POLICY);
    struct error error;
    finish(started(submit(CALL("main"), .on_behalf_of = "alice")), NULL);
    finish(started(submit(CALL("other"), .on_behalf_of = "bob")), NULL);
    struct id call = started(submit(CALL("main")));
    struct id request = submit(POST, .parent = &call);
    assert_int_equal(try_vote(&error, request, "alice"), STATUS_FORBIDDEN);
    assert_contains(error.message, "code that made");
    vote(request, "bob");
}

TEST(a_host_is_open_for_a_draft_only_until_its_approver_has_a_part_in_that)
{
    begin_with(DRAFT_POLICY);
    struct id call = begin_run();
    struct id opening = approve_and_start(submit(UNLISTED, .parent = &call), call);
    struct id for_bob = begin_run(.on_behalf_of = "bob");
    assert_same(submit(UNLISTED, .parent = &for_bob), opening);
    finish(begin_run(.on_behalf_of = "alice"), NULL);
    assert_status(submit(UNLISTED, .parent = &call), ACTION_PENDING);
}

TEST(a_client_that_outlasts_its_call_is_woken_and_let_go)
{
    begin_with(POLICY);
    struct id call = started(submit(CALL("main")));
    struct id request = submit(POST, .parent = &call);
    string_list_release(&the_transaction()->moved_actions);
    finish(call, NULL);
    require(string_list_has(&the_transaction()->moved_actions, slice_of(request.text)));
    assert_int_equal(try_start(request, call), STATUS_CONFLICT);
    assert_status(request, ACTION_PENDING);
}

static struct id stopped_call;

static void cancel_call(void)
{
    cancel(stopped_call);
}

static void freeze_agent(void)
{
    set_frozen("bot", true);
}

static void stop_draft(void)
{
    struct error error;
    struct id draft = id_from(load(stopped_call)->draft);
    assert_ok(drafts_stop(the_transaction(), draft.text, id_of("olga"), NULL, &error));
}

static void discard_draft(void)
{
    struct error error;
    assert_ok(drafts_discard_by_request(the_transaction(), id_of("bot"), DRAFT_DEFAULT_NAME,
                                        id_of("olga"), &error));
}

TEST(a_cancel_a_freeze_a_stop_or_a_discard_ends_the_open_ones)
{
    void (*const ways[])(void) = {cancel_call, freeze_agent, stop_draft, discard_draft};
    for (size_t at = 0; at < COUNT_OF(ways); at++) {
        begin_with(DRAFT_POLICY);
        struct error error;
        struct id call = stopped_call = begin_run();
        struct id theirs = begin_run(.agent = "second");
        struct id spared = submit(POST, .parent = &theirs, .agent = "second");
        struct id pending = submit(POST, .parent = &call);
        struct id approved = leave(submit(POST_TO("b"), .parent = &call), call);
        vote(approved, "alice");
        struct id in_flight = submit(GET_WITH_SECRET, .parent = &call);
        if (ways[at] != cancel_call) {
            finish(call, NULL);
        }
        ways[at]();
        assert_status(pending, ACTION_CANCELLED);
        assert_status(approved, ACTION_CANCELLED);
        require(load(in_flight)->is_stopping);
        assert_status(spared, ACTION_PENDING);
        struct id next = {0};
        const struct request again = {GET_WITH_SECRET, .parent = &call};
        require(try_request(&again, &next, &error) == STATUS_CONFLICT ||
                load(next)->status == ACTION_DENIED);
    }
}

TEST(after_a_restore_an_open_one_is_unknown)
{
    begin_with(POLICY);
    struct error error;
    struct id run = begin_run();
    struct id request = submit(POST, .parent = &run);
    assert_ok(restore_settle(the_transaction(), &(struct restore_tally){0}, &error));
    assert_status(request, ACTION_UNKNOWN);
}

TEST(a_run_that_waits_for_people_lends_its_slot_to_other_agents)
{
    begin_with(POLICY);
    struct id run = begin_run();
    submit(SHELL("ls"));
    struct id theirs = submit(SHELL("ls"), .agent = "second");
    assert_none_starts(1);
    struct id request = leave(submit(POST, .parent = &run), run);
    assert_none_starts(1);
    assert_same(submit(POST, .parent = &run), request);
    assert_starts(1, theirs);
    finish(theirs, NULL);
    assert_none_starts(1);
}

TEST(only_so_many_slots_are_lent)
{
    begin_with(POLICY);
    const size_t most = RUNS_MOST_LENT + 1;
    for (size_t count = 0; count < most; count++) {
        struct id run = submit(SHELL("curl"));
        assert_starts(most, run);
        submit(POST, .parent = &run);
    }
    struct id theirs = submit(SHELL("ls"), .agent = "second");
    assert_none_starts(1);
    assert_starts(2, theirs);
}

TEST(a_budget_counts_requests_by_code_and_the_agents_own_together)
{
    begin_with(POLICY_WITH("approval_required: [http_request]",
                           "{effect: allow, method: PUT, budget: {max: 2, per: 1h}}"));
#define PUT REQUEST("'method': 'PUT', 'url': 'https://api.example/'")
    struct id run = begin_run();
    assert_status(submit(PUT), ACTION_APPROVED);
    assert_status(submit(PUT, .parent = &run), ACTION_RUNNING);
    assert_status(submit(PUT, .parent = &run), ACTION_PENDING);
}

TEST(a_grant_covers_only_what_is_of_its_own_kind)
{
    begin_with(POLICY);
    struct error error;
    struct id run = begin_run();
    struct id request = leave(submit(POST, .parent = &run), run);
    AUTO_JSON json_t *offered = NULL;
    assert_ok(grant_pattern_suggest(load(request), &offered, &error));
    assert_string_equal(json_get_text(offered, "url_path"), "/a");
    vote(request, "alice", .grant = "{'match': {'host': 'api.example'}}");
    assert_same(submit(POST, .parent = &run), request);
    assert_status(submit(POST_TO("b"), .parent = &run), ACTION_RUNNING);
    assert_status(submit(POST), ACTION_PENDING);
    assert_status(submit(UNINSPECTED, .parent = &run), ACTION_PENDING);

    struct id opening = submit(UNLISTED, .parent = &run);
    assert_int_equal(
        try_vote(&error, opening, "alice", .grant = "{'match': {'host': 'new.example'}}"),
        STATUS_INVALID);
    assert_contains(error.message, "takes no pattern");
    vote(opening, "alice", .grant = "{}");
    struct id later = begin_run();
    assert_status(submit(UNLISTED, .parent = &later), ACTION_SUCCEEDED);
}

TEST(a_grant_with_a_pattern_can_be_given_for_a_host_that_is_not_listed)
{
    begin_with(POLICY);
    vote(submit(REQUEST("'url': 'https://new.example/a'")), "alice",
         .grant = "{'match': {'host': 'new.example'}}");
    assert_status(submit(REQUEST("'url': 'https://new.example/b'")), ACTION_APPROVED);
    assert_status(submit(REQUEST("'url': 'https://other.example/b'")), ACTION_PENDING);
}

TEST(it_is_erased_with_its_run_and_kept_by_a_hold_on_that)
{
    begin_with(POLICY);
    struct error error;
    struct id run = begin_run();
    struct id request = submit(POST, .parent = &run);
    finish(run, NULL);
    struct erasure of_run = {.actor = ACTOR_OPERATOR, .action = run.text};
    assert_int_equal(erasure_apply(the_transaction(), &of_run, &error), STATUS_CONFLICT);
    cancel(request);
    assert_ok(erasure_apply(the_transaction(), &of_run, &error));
    require(load(request)->args == NULL);

    struct id held = begin_run();
    struct id kept = submit(GET_WITH_SECRET, .parent = &held);
    answer(kept, 200);
    assert_ok(legal_hold_set(the_transaction(), &(struct legal_hold_change){.subject = held.text},
                             &error));
    struct erasure of_request = {.actor = ACTOR_OPERATOR, .action = kept.text};
    assert_int_equal(erasure_apply(the_transaction(), &of_request, &error), STATUS_CONFLICT);
    assert_contains(error.message, "legal hold");
}

/* Of the records of this type and action, the field gets this value. NULL removes it. */
static struct forgery {
    struct id action;
    const char *type;
    const char *field;
    const char *value;
    const char *finding;
} forgery;

static void forge(json_t *record)
{
    if (id_is(&forgery.action, json_get_text(record, "action")) &&
        slice_is(json_get_slice(record, "type"), forgery.type)) {
        json_object_del(record, forgery.field);
        json_object_set_new(record, forgery.field, json_string(forgery.value));
    }
}

TEST(the_verifier_finds_one_that_had_no_such_run_or_no_votes)
{
    begin_with(DRAFT_POLICY);
    struct error error;
    struct id discarded = begin_run(.draft = "gone");
    finish(discarded, NULL);
    assert_ok(
        drafts_discard_by_request(the_transaction(), id_of("bot"), "gone", id_of("olga"), &error));
    struct id reading = started(submit(.tool = "read_file", .args = "{'path': 'a'}"));
    struct id theirs = begin_run(.agent = "second");
    struct id for_bob = begin_run(.on_behalf_of = "bob", .draft = "other");
    struct id beside_bob = begin_run(.draft = "other");
    struct id stopping = begin_run();
    cancel(stopping);
    struct id call = begin_run();
    struct id later = begin_run();
    struct id request = leave(submit(POST, .parent = &call), call);
    vote(request, "alice");
    assert_same(submit(POST, .parent = &later), request);
    struct id connection = submit(UNLISTED, .parent = &call);

    const struct forgery forgeries[] = {
        {request, RECORD_SUBMITTED, "parent", discarded.text, "no code at work"},
        {request, RECORD_SUBMITTED, "parent", reading.text, "no code at work"},
        {request, RECORD_SUBMITTED, "parent", stopping.text, "no code at work"},
        {request, RECORD_SUBMITTED, "parent", theirs.text, "another agent's"},
        {request, RECORD_SUBMITTED, "parent", for_bob.text, "self-approval"},
        {request, RECORD_SUBMITTED, "parent", beside_bob.text, "self-approval"},
        {request, RECORD_SUBMITTED, "status", "approved", "no approval"},
        {request, RECORD_VOTED, "status", "pending", "no approval"},
        {request, RECORD_STARTED, "used_by", theirs.text, "another agent's"},
        {request, RECORD_STARTED, "used_by", for_bob.text, "self-approval"},
        {request, RECORD_VOTED, "used_by", later.text, "no start"},
        {connection, RECORD_SUBMITTED, "parent", NULL, "unlisted"},
        {later, RECORD_SUBMITTED, "parent", call.text, "not a request"},
    };
    for (size_t at = 0; at < COUNT_OF(forgeries); at++) {
        forgery = forgeries[at];
        error = replay_log(forge);
        assert_contains(error.message, forgery.action.text);
        assert_contains(error.message, forgery.finding);
    }
}

TEST(the_verifier_finds_one_whose_run_had_ended_or_follows_anothers_call)
{
    begin_with(POLICY);
    struct id ended = begin_run();
    finish(ended, NULL);
    struct id run = begin_run();
    forgery = (struct forgery){submit(GET_WITH_SECRET, .parent = &run), RECORD_SUBMITTED, "parent",
                               ended.text, NULL};
    struct error found = replay_log(forge);
    assert_contains(found.message, "no code at work");

    finish(started(submit(CALL("main"), .on_behalf_of = "alice")), NULL);
    struct id call = started(submit(CALL("main")));
    forgery =
        (struct forgery){submit(POST, .parent = &run), RECORD_SUBMITTED, "parent", call.text, NULL};
    found = replay_log(forge);
    assert_contains(found.message, "self-approval");
}

/* Whatever a test has done, the verifier agrees with it. */
static int verify_and_roll_back(void **state)
{
    const struct error found = replay_log(NULL);
    assert_string_equal(found.message, "");
    return fixture_roll_back(state);
}
#define VERIFIED_TEST(name) cmocka_unit_test_teardown(name, verify_and_roll_back)

int main(void)
{
    const struct CMUnitTest tests[] = {
        VERIFIED_TEST(one_that_nobody_is_asked_about_starts_as_it_is_recorded_and_takes_no_slot),
        VERIFIED_TEST(a_held_one_is_started_only_by_its_own_client_and_only_once),
        VERIFIED_TEST(it_is_checked_again_as_what_its_sender_makes_it),
        VERIFIED_TEST(an_approval_whose_client_has_left_covers_one_identical_retry),
        VERIFIED_TEST(a_retry_joins_only_one_that_nobody_waits_for_and_is_not_throttled),
        VERIFIED_TEST(an_approval_that_waits_for_a_retry_expires_or_lapses_with_its_voter),
        VERIFIED_TEST(a_rejection_answers_the_same_question_for_the_rest_of_the_run),
        VERIFIED_TEST(a_connection_is_one_question_and_opens_its_host_for_the_run),
        VERIFIED_TEST(an_unlisted_host_opens_for_a_whole_draft_and_an_uninspected_one_for_its_call),
        VERIFIED_TEST(its_parent_must_be_code_of_its_agent_that_is_at_work),
        VERIFIED_TEST(whoever_had_a_part_in_its_run_or_draft_cannot_vote_and_nobody_edits),
        VERIFIED_TEST(nor_can_whoever_had_a_part_in_an_earlier_call_to_its_interpreter),
        VERIFIED_TEST(a_host_is_open_for_a_draft_only_until_its_approver_has_a_part_in_that),
        VERIFIED_TEST(a_client_that_outlasts_its_call_is_woken_and_let_go),
        VERIFIED_TEST(a_cancel_a_freeze_a_stop_or_a_discard_ends_the_open_ones),
        VERIFIED_TEST(after_a_restore_an_open_one_is_unknown),
        VERIFIED_TEST(a_run_that_waits_for_people_lends_its_slot_to_other_agents),
        VERIFIED_TEST(only_so_many_slots_are_lent),
        VERIFIED_TEST(a_budget_counts_requests_by_code_and_the_agents_own_together),
        VERIFIED_TEST(a_grant_covers_only_what_is_of_its_own_kind),
        VERIFIED_TEST(a_grant_with_a_pattern_can_be_given_for_a_host_that_is_not_listed),
        VERIFIED_TEST(it_is_erased_with_its_run_and_kept_by_a_hold_on_that),
        VERIFIED_TEST(the_verifier_finds_one_that_had_no_such_run_or_no_votes),
        VERIFIED_TEST(the_verifier_finds_one_whose_run_had_ended_or_follows_anothers_call),
    };
    return FIXTURE_RUN(tests);
}
