/* The time at which the runners ask the writer to come back, around a rollback. */
#include "gateway/pipeline/runners.h"

#include "gateway/pipeline/interpreter_handles.h"
#include "sandbox/executor/client.h"
#include "tests/unit/approvals/fixture.h"

static struct runners *runners;

/* One transaction of the writer's. Gives the time until the timer, which may be negative. */
static int64_t commit(bool timer_fired, bool schedule_changed)
{
    struct error error;
    the_transaction()->schedule_changed = schedule_changed;
    assert_ok(runners_settle(runners, the_transaction(), timer_fired, &error));
    int64_t timer_ms = runners_note_commit(runners, the_transaction());
    return timer_ms - clock_steady_ms();
}

/* Only a transaction for which the timer has fired renews leases and ends what is overdue. */
static void lose_the_timers_transaction(bool is_schedule_changed_next)
{
    struct error error;
    begin_with(PROFILE(""));
    submit(SHELL("make"));
    const struct config config = {0};
    const struct state state = {.config = &config, .ledger = the_transaction()->ledger};
    AUTO_EXECUTOR struct sandbox_executor *executor = NULL;
    assert_ok(executor_new(&(struct sandbox_options){.state_folder = "/"}, &executor, &error));
    struct tools tools = {.executor = executor};
    struct pipeline pipeline = {.state = &state, .tools = &tools};
    assert_ok(interpreter_handles_new(&pipeline.interpreter_handles, &error));
    assert_ok(runners_start(&pipeline, &runners, &error));
    assert_in_range(commit(true, true), 1, MINUTE_MS);

    assert_ok(runners_settle(runners, the_transaction(), true, &error));
    runners_note_rollback(runners);
    require(commit(false, is_schedule_changed_next) <= 0);
    require(commit(false, false) <= 0);

    /* Once it has fired, the writer sleeps again. */
    assert_in_range(commit(true, false), 1, MINUTE_MS);
    runners_stop(runners);
    runners_free(runners);
    interpreter_handles_free(pipeline.interpreter_handles);
}

TEST(after_a_rollback_a_commit_that_settles_nothing_leaves_the_timer_due)
{
    lose_the_timers_transaction(false);
}

TEST(after_a_rollback_a_commit_that_changes_the_schedule_leaves_the_timer_due)
{
    lose_the_timers_transaction(true);
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], SANDBOX_EXECUTOR_ARGUMENT) == 0) {
        return sandbox_executor_main();
    }
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(after_a_rollback_a_commit_that_settles_nothing_leaves_the_timer_due),
        FIXTURE_TEST(after_a_rollback_a_commit_that_changes_the_schedule_leaves_the_timer_due),
    };
    return FIXTURE_RUN(tests);
}
