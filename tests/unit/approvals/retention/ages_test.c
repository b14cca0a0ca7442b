/* Erasing by age, in a log whose clock has been wrong. */
#include "approvals/queue/admin.h"
#include "approvals/retention/erasure.h"
#include "approvals/store/marks.h"
#include "tests/unit/approvals/fixture.h"

#define YEAR_MS (365 * DAY_MS)

static struct id ended_action(void)
{
    struct id id = submit(SHELL("ls"));
    cancel(id);
    return id;
}

static struct id ended_while_wrong_by(int64_t span_ms)
{
    pass_time(span_ms);
    struct id id = ended_action();
    pass_time(-span_ms);
    return id;
}

static struct ages_pass erase_older_than(int64_t span_ms)
{
    struct error error;
    AUTO_ERASURE struct erasure erasure = {.actor = ACTOR_OPERATOR,
                                           .before_ms = the_transaction()->now_ms - span_ms};
    do {
        assert_ok(erasure_find(the_transaction(), &erasure, &error));
        assert_ok(erasure_apply(the_transaction(), &erasure, &error));
    } while (erasure.pass.next_record != 0);
    return erasure.pass;
}

#define assert_erased(action) assert_null(load(action)->args)
#define assert_kept(action) assert_non_null(load(action)->args)

TEST(erasure_goes_on_past_records_from_the_future_and_counts_them)
{
    begin_with(PROFILE(""));
    struct id before = ended_action();
    struct id during = ended_while_wrong_by(DAY_MS);
    int64_t its_policy = the_transaction()->head.policy_record;
    set_policy(PROFILE("workspace: /other"));
    struct id after = ended_action();
    pass_time(2 * HOUR_MS);
    struct id young = ended_action();
    assert_int_equal(erase_older_than(HOUR_MS).misdated_records, 2);
    assert_erased(before);
    assert_erased(after);
    assert_kept(during);
    assert_kept(young);
    struct error error;
    AUTO_ENTRY struct audit_entry policy = {0};
    assert_ok(record_load(the_transaction()->store, its_policy, &policy, &error));
    assert_true(audit_entry_is_whole(&policy));
}

TEST(what_a_slow_clock_dated_is_not_taken_for_old)
{
    begin_with(PROFILE(""));
    struct id old = ended_action();
    pass_time(100 * DAY_MS);
    ended_action();
    struct id misdated = ended_while_wrong_by(-YEAR_MS);
    assert_int_equal(erase_older_than(90 * DAY_MS).misdated_records, 2);
    assert_erased(old);
    assert_kept(misdated);
    pass_time(91 * DAY_MS);
    erase_older_than(90 * DAY_MS);
    assert_erased(misdated);
}

TEST(a_pass_ends_at_the_first_young_record_unless_old_ones_follow)
{
    struct error error;
    begin_with(PROFILE(""));
    struct id during = ended_while_wrong_by(DAY_MS);
    struct id after = ended_action();
    pass_time(DAY_MS + MINUTE_MS);
    for (int count = 0; count < 1000; count++) {
        ended_action();
    }
    /* As in a log from before setbacks were recorded. */
    assert_ok(store_mark_write(the_transaction()->store, MARK_SET_BACK, 0, &error));
    AUTO_ERASURE struct erasure erasure = {.actor = ACTOR_OPERATOR,
                                           .before_ms = the_transaction()->now_ms - HOUR_MS};
    assert_ok(erasure_find(the_transaction(), &erasure, &error));
    assert_ok(erasure_apply(the_transaction(), &erasure, &error));
    assert_int_equal(erasure.pass.next_record, 0);
    assert_kept(during);
    assert_erased(after);
}

TEST(erasure_finds_what_follows_a_leap_whose_date_has_come)
{
    struct error error;
    begin_with(PROFILE(""));
    struct id during = ended_while_wrong_by(DAY_MS);
    assert_ok(admin_refuse_policy(the_transaction(), "a typing error", &error));
    pass_time(DAY_MS + MINUTE_MS);
    erase_older_than(HOUR_MS);
    assert_kept(during);
    AUTO_ENTRY struct audit_entry refusal = {0};
    assert_ok(record_load(the_transaction()->store, the_transaction()->head.reload_record, &refusal,
                          &error));
    assert_false(audit_entry_is_whole(&refusal));
}

/* How far retention's time lags behind the clock, once that has moved on by this much. */
static int64_t lag_after(int64_t span_ms)
{
    struct error error;
    int64_t trusted_ms = 0;
    pass_time(span_ms);
    assert_ok(ages_trusted_now(the_transaction(), &trusted_ms, &error));
    return the_transaction()->now_ms - trusted_ms;
}

TEST(retention_follows_a_leap_only_once_it_has_lasted_a_day)
{
    begin_with(PROFILE(""));
    assert_int_equal(lag_after(0), 0);
    assert_int_equal(lag_after(HOUR_MS), 0);
    assert_int_equal(lag_after(YEAR_MS), YEAR_MS);
    assert_int_equal(lag_after(HOUR_MS), YEAR_MS + HOUR_MS);
    assert_int_equal(lag_after(-YEAR_MS), 0);

    assert_int_equal(lag_after(YEAR_MS), YEAR_MS);
    assert_int_equal(lag_after(23 * HOUR_MS), YEAR_MS + 23 * HOUR_MS);
    assert_int_equal(lag_after(HOUR_MS), 0);
}

TEST(retention_keeps_up_with_a_gateway_that_runs_now_and_then)
{
    begin_with(PROFILE(""));
    lag_after(0);
    for (int week = 0; week < 4; week++) {
        assert_int_equal(lag_after(7 * DAY_MS), 7 * DAY_MS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(erasure_goes_on_past_records_from_the_future_and_counts_them),
        FIXTURE_TEST(what_a_slow_clock_dated_is_not_taken_for_old),
        FIXTURE_TEST(a_pass_ends_at_the_first_young_record_unless_old_ones_follow),
        FIXTURE_TEST(erasure_finds_what_follows_a_leap_whose_date_has_come),
        FIXTURE_TEST(retention_follows_a_leap_only_once_it_has_lasted_a_day),
        FIXTURE_TEST(retention_keeps_up_with_a_gateway_that_runs_now_and_then),
    };
    return FIXTURE_RUN(tests);
}
