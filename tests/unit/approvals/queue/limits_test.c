/* What counts toward an agent's limit of pending actions. */
#include "tests/unit/approvals/fixture.h"

#define TWO_PENDING(keys)                                                                \
    PROFILE("limits: {pending: 2}, approval_required: [shell], rules: [{effect: allow, " \
            "command: make}], " keys)
#define READ .tool = "read_file", .args = "{'path': 'a'}"
#define ONE_CHANGE "[{'path': 'a', 'kind': 'added'}]"

TEST(only_the_agents_own_held_actions_count_and_a_decision_makes_room)
{
    struct error error;
    begin_with(TWO_PENDING("file_write: false"));
    submit(SHELL("make"));
    struct id first = submit(SHELL("deploy 1"));
    submit(SHELL("deploy 2"), .agent = "second");
    submit(SHELL("deploy 3"));
    assert_fails(try_submit(&error, SHELL("deploy 4")), STATUS_THROTTLED, "2 pending actions");
    submit(SHELL("make"));
    vote(first, "alice");
    assert_status(submit(SHELL("deploy 4")), ACTION_PENDING);
}

TEST(a_run_that_may_need_review_counts_while_it_waits_runs_and_is_reviewed)
{
    struct error error;
    begin_with(TWO_PENDING("file_write: review"));
    struct id run = submit(SHELL("make"));
    submit(SHELL("deploy"));
    assert_fails(try_submit(&error, SHELL("make")), STATUS_THROTTLED, "may need review");
    assert_starts(1, run);
    assert_fails(try_submit(&error, SHELL("make")), STATUS_THROTTLED, "may need review");
    finish(run, ONE_CHANGE);
    assert_status(run, ACTION_PENDING);
    assert_fails(try_submit(&error, SHELL("make")), STATUS_THROTTLED, "may need review");
    assert_fails(try_submit(&error, SHELL("deploy 2")), STATUS_THROTTLED, "2 pending actions");

    /* What cannot come to be held is not refused. */
    assert_status(submit(READ), ACTION_APPROVED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(only_the_agents_own_held_actions_count_and_a_decision_makes_room),
        FIXTURE_TEST(a_run_that_may_need_review_counts_while_it_waits_runs_and_is_reviewed),
    };
    return FIXTURE_RUN(tests);
}
