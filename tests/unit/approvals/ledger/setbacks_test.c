/* The clock leaps a day, and returns. */
#include "approvals/queue/outbox.h"
#include "approvals/run/interpreters.h"
#include "approvals/store/credentials.h"
#include "tests/unit/approvals/fixture.h"

#define PING .tool = "ping", .args = "{}"
#define ALLOWED "caller_tools: [ping], approval_required: false"

static void leap_and_return(void)
{
    pass_time(DAY_MS);
    pass_time(-DAY_MS);
}

TEST(a_rate_does_not_count_actions_from_the_future)
{
    struct error error;
    begin_with(PROFILE(ALLOWED ", limits: {rate: 1/min}"));
    pass_time(DAY_MS);
    submit(PING);
    pass_time(-DAY_MS);
    submit(PING);
    assert_fails(try_submit(&error, PING), STATUS_THROTTLED, "rate");
    pass_time(2 * MINUTE_MS);
    submit(PING);
}

TEST(what_was_spent_during_a_leap_counts_for_one_window)
{
    begin_with(PROFILE("caller_tools: [ping], rules: [{id: few, effect: allow, tool: ping,"
                       " budget: {max: 1, per: 1h}}]"));
    pass_time(DAY_MS);
    assert_status(submit(PING), ACTION_AUTHORIZED);
    pass_time(-DAY_MS);
    pass_time(59 * MINUTE_MS);
    assert_status(submit(PING), ACTION_PENDING);
    pass_time(MINUTE_MS);
    assert_status(submit(PING), ACTION_AUTHORIZED);
    assert_status(submit(PING), ACTION_PENDING);
}

TEST(a_deadline_that_the_clock_passed_stays_passed)
{
    struct error error;
    begin_with(PROFILE("approval: {expires: 1h}"));
    struct id voted = submit(SHELL("a"));
    struct id forgotten = submit(SHELL("b"));
    struct id approved = submit(SHELL("c"));
    vote(approved, "alice");
    leap_and_return();
    struct id later = submit(SHELL("d"));
    pass_time(MINUTE_MS);
    pass_time(-MINUTE_MS);
    assert_fails(try_vote(&error, voted, "alice"), STATUS_CONFLICT, "expired");
    sweep(THIS_NODE);
    assert_ended(forgotten, ACTION_EXPIRED, "set back");
    assert_ended(approved, ACTION_EXPIRED, "set back");
    vote(later, "alice");
    assert_starts(8, later);
}

TEST(an_action_whose_deadline_lies_beyond_the_leap_goes_on)
{
    begin_with(PROFILE("approval: {expires: 2d}"));
    struct id action = submit(SHELL("a"));
    leap_and_return();
    sweep(THIS_NODE);
    vote(action, "alice");
    assert_starts(8, action);
}

TEST(an_authorization_that_expired_is_not_claimed)
{
    struct error error;
    AUTO_ACTION struct action action = {0};
    begin_with(PROFILE(ALLOWED ", approval: {expires: 1h}"));
    struct id id = submit(PING);
    leap_and_return();
    assert_fails(queue_claim(the_transaction(), id.text, id_of("bot"), &action, &error),
                 STATUS_CONFLICT, "expired");
}

TEST(a_grant_is_neither_revived_nor_prolonged)
{
    begin_with(PROFILE(""));
    vote(submit(SHELL("before")), "alice", .grant = "{'for': '1h'}");
    pass_time(DAY_MS);
    vote(submit(SHELL("during")), "alice", .grant = "{'for': '1h'}");
    pass_time(-DAY_MS);
    assert_status(submit(SHELL("before")), ACTION_PENDING);
    assert_status(submit(SHELL("during")), ACTION_APPROVED);
    pass_time(HOUR_MS);
    assert_status(submit(SHELL("during")), ACTION_PENDING);
}

TEST(a_lease_and_an_idle_interpreter_last_no_longer)
{
    struct error error;
    begin_with(PROFILE("approval_required: false, limits: {idle: 30m}"));
    pass_time(DAY_MS);
    struct id call = submit(.tool = "execute_python", .args = "{'interpreter': 'a', 'code': '1'}");
    assert_starts(8, call);
    finish(call, NULL);
    struct id run = submit(SHELL("a"));
    assert_starts_on(OTHER_NODE, 8, &run, 1);
    pass_time(-DAY_MS);
    sweep(THIS_NODE);
    assert_status(run, ACTION_RUNNING);
    pass_time(30 * MINUTE_MS);
    sweep(THIS_NODE);
    assert_status(run, ACTION_UNKNOWN);
    int64_t next_ms = 0;
    AUTO_INTERPRETERS struct store_interpreters alive = {0};
    assert_ok(interpreters_sweep(the_transaction(), THIS_NODE, false, &alive, &next_ms, &error));
    assert_int_equal(alive.count, 0);
}

static int64_t wait_of(const char *channel)
{
    struct error error;
    int64_t due_ms = 0;
    assert_ok(store_deliveries_next(the_transaction()->store, channel, &due_ms, &error));
    return due_ms == INT64_MAX ? due_ms : due_ms - the_transaction()->now_ms;
}

TEST(deliveries_pauses_and_sessions_keep_the_time_that_they_had_left)
{
    struct error error;
    begin_with(PROFILE(""));
    pass_time(DAY_MS);
    struct store *store = the_transaction()->store;
    int64_t leap_ms = the_transaction()->now_ms;
    const struct delivery deliveries[] = {{.channel = "due", .created_ms = leap_ms},
                                          {.channel = "paused", .created_ms = leap_ms},
                                          {.channel = "gone", .created_ms = leap_ms}};
    for (size_t at = 0; at < COUNT_OF(deliveries); at++) {
        assert_ok(store_delivery_add(store, &deliveries[at], &error));
    }
    assert_ok(store_channel_pause(store, "paused", leap_ms + MINUTE_MS, &error));
    assert_ok(store_channel_pause(store, "gone", OUTBOX_UNTIL_REVIVED, &error));
    struct store_ticket ticket = {
        .person = id_from(id_of("bob")), .issued_ms = leap_ms, .expires_ms = leap_ms + HOUR_MS};
    assert_ok(store_ticket_add(store, "session", &ticket, &error));
    pass_time(-DAY_MS);
    assert_int_equal(wait_of("due"), 0);
    assert_int_equal(wait_of("paused"), MINUTE_MS);
    assert_int_equal(wait_of("gone"), OUTBOX_UNTIL_REVIVED);
    assert_ok(store_ticket_read(store, "session", &(struct hash){0}, &ticket, &error));
    assert_int_equal(ticket.issued_ms, the_transaction()->now_ms);
    assert_int_equal(ticket.expires_ms, the_transaction()->now_ms + HOUR_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_rate_does_not_count_actions_from_the_future),
        FIXTURE_TEST(what_was_spent_during_a_leap_counts_for_one_window),
        FIXTURE_TEST(a_deadline_that_the_clock_passed_stays_passed),
        FIXTURE_TEST(an_action_whose_deadline_lies_beyond_the_leap_goes_on),
        FIXTURE_TEST(an_authorization_that_expired_is_not_claimed),
        FIXTURE_TEST(a_grant_is_neither_revived_nor_prolonged),
        FIXTURE_TEST(a_lease_and_an_idle_interpreter_last_no_longer),
        FIXTURE_TEST(deliveries_pauses_and_sessions_keep_the_time_that_they_had_left),
    };
    return FIXTURE_RUN(tests);
}
