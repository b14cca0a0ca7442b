/* What the votes on a plan cover, and what is asked about by itself. */
#include "approvals/run/plans.h"
#include "tests/unit/approvals/fixture.h"

/* Steps. */
#define MAKE "{'id': 'first', 'tool': 'shell', 'args': {'command': 'make'}}"
#define LS "{'id': 'ls', 'tool': 'shell', 'args': {'command': 'ls'}}"
#define LIST_FILES "{'id': 'first', 'tool': 'list_files', 'args': {'path': 'a'}}"
#define REFERS "{'id': 'refers', 'tool': 'shell', 'args': {'command': {'$ref': 'first.stdout'}}}"
#define JOB "{'id': 'job', 'tool': 'shell', 'args': {'command': 'sh job.sh'}}"
#define LATER_JOB \
    "{'id': 'job', 'tool': 'shell', 'args': {'command': 'sh job.sh'}, 'after': ['first']}"
#define WRITE "{'id': 'write', 'tool': 'write_file', 'args': " WRITE_ARGS "}"
#define CALL "{'id': 'call', 'tool': 'execute_python', 'args': " CALL_ARGS "}"
#define LATER_CALL \
    "{'id': 'next', 'tool': 'execute_python', 'args': " CALL_ARGS ", 'after': ['call']}"

#define PLAN(steps) .tool = PLAN_TOOL, .args = "{'steps': [" steps "]}"
#define CALL_ARGS "{'code': '1', 'interpreter': 'main'}"
#define WRITE_ARGS "{'path': 'a.txt', 'content': 'a'}"
#define ADDS_A_FILE "[{'path': 'a.txt', 'kind': 'added'}]"

static void approve_and_start(struct id plan)
{
    vote(plan, "alice");
    assert_none_starts(8);
    assert_status(plan, ACTION_RUNNING);
}

/* Its one step is `make`. */
static struct id running_plan(const char *policy)
{
    begin_with(policy);
    struct id plan = submit(PLAN(MAKE));
    approve_and_start(plan);
    return plan;
}

static void assert_covered(struct id step)
{
    assert_status(step, ACTION_APPROVED);
    assert_true(load(step)->is_covered);
}

#define assert_asked(step) assert_status(step, ACTION_PENDING)

TEST(a_known_step_runs_on_the_votes_of_its_plan_and_only_once)
{
    struct error error;
    struct id plan = running_plan(PROFILE(""));
    struct id step = submit(SHELL("make"), .plan = &plan);
    assert_covered(step);
    assert_fails(try_submit(&error, SHELL("make"), .plan = &plan), STATUS_CONFLICT, "gone on");
    assert_starts(1, step);
    finish(step, NULL);
    assert_ok(plans_tidy(the_transaction(), plan.text, &error));
    assert_status(plan, ACTION_SUCCEEDED);
}

TEST(no_step_is_taken_before_its_plan_runs_or_after_it_is_cancelled)
{
    struct error error;
    begin_with(PROFILE(""));
    struct id plan = submit(PLAN(MAKE "," LS));
    assert_fails(try_submit(&error, SHELL("make"), .plan = &plan), STATUS_CONFLICT, "not running");
    approve_and_start(plan);
    struct id step = submit(SHELL("make"), .plan = &plan);
    cancel(plan);
    assert_ended(step, ACTION_CANCELLED, "plan was cancelled");
    assert_fails(try_submit(&error, SHELL("ls"), .plan = &plan, .place = 1), STATUS_CONFLICT,
                 "gone on");
}

TEST(the_same_call_outside_the_plan_is_not_covered)
{
    running_plan(PROFILE(""));
    assert_asked(submit(SHELL("make")));
}

TEST(other_arguments_or_another_tool_are_not_covered)
{
    begin_with(PROFILE(""));
    struct id plan = submit(PLAN(LIST_FILES "," LS "," JOB));
    approve_and_start(plan);
    assert_asked(submit("read_file", "{'path': 'a'}", .plan = &plan));
    assert_asked(submit(SHELL("ls -l"), .plan = &plan, .place = 1));
    assert_asked(submit(SHELL("ls"), .plan = &plan, .place = 2));
}

TEST(a_step_with_a_reference_is_not_covered)
{
    begin_with(PROFILE(""));
    struct id plan = submit(PLAN(MAKE "," REFERS));
    approve_and_start(plan);
    assert_asked(submit(SHELL("make"), .plan = &plan, .place = 1));
}

TEST(a_step_that_nobody_was_asked_about_is_not_covered)
{
    begin_with(PROFILE("rules: [{effect: allow, command: ls}]"));
    struct id plan = submit(PLAN(MAKE "," LS));
    approve_and_start(plan);
    set_policy(PROFILE(""));
    assert_covered(submit(SHELL("make"), .plan = &plan));
    assert_asked(submit(SHELL("ls"), .plan = &plan, .place = 1));
}

TEST(a_plan_needs_everybody_whom_its_steps_need)
{
    begin_with(PROFILE("rules: [{effect: ask, command: make, approval: {groups: [dev]}},"
                       "{effect: ask, command: ls, approval: {groups: [finance]}}]"));
    struct id plan = submit(PLAN(MAKE "," LS));
    vote(plan, "carol");
    assert_status(plan, ACTION_PENDING);
    approve_and_start(plan);
    assert_covered(submit(SHELL("ls"), .plan = &plan, .place = 1));
}

TEST(a_changed_context_or_a_stricter_requirement_ends_the_coverage)
{
    static const char *const policies[] = {
        PROFILE("network: any"),
        PROFILE("file_write: true"),
        PROFILE("approval: {quorum: 2}"),
        PROFILE("approval: {groups: [dev]}"),
    };
    for (size_t at = 0; at < COUNT_OF(policies); at++) {
        struct id plan = running_plan(PROFILE(""));
        set_policy(policies[at]);
        assert_asked(submit(SHELL("make"), .plan = &plan));
    }
}

TEST(a_denial_is_not_covered)
{
    struct id plan = running_plan(PROFILE(""));
    set_policy(PROFILE("rules: [{effect: deny, command: make}]"));
    assert_status(submit(SHELL("make"), .plan = &plan), ACTION_DENIED);
}

TEST(the_voters_must_still_be_eligible_at_the_step_and_at_its_start)
{
    struct id plan = running_plan(PROFILE(""));
    assert_asked(submit(SHELL("make"), .plan = &plan, .on_behalf_of = "alice"));

    plan = running_plan(PROFILE(""));
    set_disabled("alice", true);
    assert_asked(submit(SHELL("make"), .plan = &plan));

    plan = running_plan(PROFILE(""));
    struct id step = submit(SHELL("make"), .plan = &plan);
    set_disabled("alice", true);
    assert_none_starts(1);
    assert_ended(step, ACTION_STALE, "approved its plan is no longer eligible");
}

TEST(untrusted_data_a_verifiers_question_and_an_edit_are_not_covered)
{
    struct id plan = running_plan(PROFILE(""));
    assert_asked(submit(SHELL("make"), .plan = &plan, .is_untrusted = true));

    plan = running_plan(PROFILE(""));
    struct id step = submit(SHELL("make"), .plan = &plan, .verdicts = VERIFIER_ASKS);
    assert_asked(step);
    /* Not even one that puts back what the plan had. */
    struct id edit = submit(SHELL("make all"), .plan = &plan, .edits = &step, .editor = "bob");
    assert_asked(submit(SHELL("make"), .plan = &plan, .edits = &edit, .editor = "carol"));
}

#define JOB_IS(fingerprint) "{'job.sh': '" fingerprint "'}"
#define CHANGE(old, new) "[{'path': 'job.sh', 'old_hash': " old ", 'new_hash': " new "}]"

/* A plan whose step `first` has run and made these changes, and whose next is `sh job.sh`. */
static struct id plan_after(bool is_staged, const char *pins, const char *changes)
{
    struct error error;
    begin_with(is_staged ? PROFILE("file_write: ['*']") : PROFILE("file_write: true"));
    struct id plan = submit(PLAN(MAKE "," LATER_JOB), .pins = pins);
    approve_and_start(plan);
    struct id first = submit(SHELL("make"), .plan = &plan);
    assert_starts(1, first);
    if (is_staged && changes != NULL) {
        finish(first, changes);
        AUTO_ACTION struct action after = {0};
        assert_ok(runs_begin_apply(the_transaction(), THIS_NODE, first.text, &after, &error));
    }
    AUTO_JSON json_t *wrote = is_staged ? NULL : json_of(changes);
    report_run(first, &(struct run_report){.status = ACTION_SUCCEEDED, .wrote = wrote});
    return plan;
}

TEST(only_the_plans_own_writes_waive_a_pin)
{
    static const struct {
        const char *pinned;
        const char *changes;
        const char *found;
        bool is_covered;
    } cases[] = {
        {JOB_IS("old"), NULL, JOB_IS("old"), true},
        {JOB_IS("old"), NULL, JOB_IS("theirs"), false},
        {JOB_IS("old"), NULL, "{}", false},
        {"{}", NULL, JOB_IS("theirs"), false},
        {JOB_IS("old"), CHANGE("'old'", "'own'"), JOB_IS("own"), true},
        {"{}", CHANGE("null", "'own'"), JOB_IS("own"), true},
        {JOB_IS("old"), CHANGE("'old'", "null"), "{}", true},
        {JOB_IS("old"), CHANGE("'theirs'", "'own'"), JOB_IS("own"), false},
        {"{}", CHANGE("'theirs'", "'own'"), JOB_IS("own"), false},
        {JOB_IS("old"), CHANGE("'old'", "'own'"), JOB_IS("theirs"), false},
        {JOB_IS("old"), CHANGE("'old'", "'own'"), JOB_IS("old"), false},
        {"{}", CHANGE("null", "'own'"), "{}", false},
    };
    for (size_t at = 0; at < 2 * COUNT_OF(cases); at++) {
        struct id plan = plan_after(at % 2 == 1, cases[at / 2].pinned, cases[at / 2].changes);
        const struct action *job = load(
            submit(SHELL("sh job.sh"), .plan = &plan, .place = 1, .pins = cases[at / 2].found));
        if (job->is_covered != cases[at / 2].is_covered) {
            fail_test("case %zu", at);
        }
        assert_contains(json_get_text(job->gates[GATE_RUN].decision, "reason"),
                        job->is_covered ? "" : "job.sh has changed");
    }
}

TEST(a_step_whose_file_changes_before_its_start_is_submitted_again)
{
    struct error error;
    struct id plan = plan_after(false, JOB_IS("old"), NULL);
    struct id job = submit(SHELL("sh job.sh"), .plan = &plan, .place = 1, .pins = JOB_IS("old"));
    assert_starts(1, job);
    report_run(job, &(struct run_report){ACTION_STALE, "Changed.", .has_changed_pin = true});
    assert_ok(plans_tidy(the_transaction(), plan.text, &error));
    struct id again = submit(SHELL("sh job.sh"), .plan = &plan, .place = 1, .pins = JOB_IS("new"));
    assert_asked(again);
    assert_true(id_is(&job, load(again)->repeats));

    /* What was approved by itself goes stale like any action. */
    vote(again, "alice");
    assert_starts(1, again);
    report_run(again, &(struct run_report){ACTION_STALE, "Changed.", .has_changed_pin = true});
    assert_ok(plans_tidy(the_transaction(), plan.text, &error));
    assert_status(plan, ACTION_FAILED);
}

TEST(the_diff_of_a_command_is_reviewed)
{
    struct id plan = running_plan(PROFILE("file_write: review"));
    struct id command = submit(SHELL("make"), .plan = &plan);
    assert_starts(1, command);
    finish(command, ADDS_A_FILE);
    assert_asked(command);
}

/* The one step of a plan that would add a.txt. */
static struct id write_step(const char *previews, const char *pins)
{
    begin_with(PROFILE("file_write: review"));
    struct id plan = submit(PLAN(WRITE), .pins = "{}", .previews = previews);
    approve_and_start(plan);
    return submit("write_file", WRITE_ARGS, .plan = &plan, .pins = pins);
}

TEST(a_known_write_is_covered_for_the_diff_that_was_shown_and_no_other)
{
    const char *shown = "{'write': " ADDS_A_FILE "}";
    assert_asked(write_step(NULL, "{}"));
    assert_asked(write_step(shown, "{'a.txt': 'theirs'}"));

    struct id write = write_step(shown, "{}");
    assert_starts(1, write);
    finish(write, ADDS_A_FILE);
    assert_status(write, ACTION_RUNNING);
    assert_int_equal(load(write)->gate, GATE_CHANGES);

    write = write_step(shown, "{}");
    assert_starts(1, write);
    finish(write, "[{'path': 'a.txt', 'kind': 'modified', 'old_hash': 'theirs'}]");
    assert_asked(write);
}

TEST(an_interpreter_that_had_a_call_from_outside_the_plan_is_not_covered)
{
    begin_with(PROFILE(""));
    struct id plan = submit(PLAN(CALL "," LATER_CALL));
    approve_and_start(plan);
    assert_covered(submit("execute_python", CALL_ARGS, .plan = &plan));
    submit("execute_python", .args = "{'code': 'print = None', 'interpreter': 'main'}");
    assert_asked(submit("execute_python", CALL_ARGS, .plan = &plan, .place = 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_known_step_runs_on_the_votes_of_its_plan_and_only_once),
        FIXTURE_TEST(no_step_is_taken_before_its_plan_runs_or_after_it_is_cancelled),
        FIXTURE_TEST(the_same_call_outside_the_plan_is_not_covered),
        FIXTURE_TEST(other_arguments_or_another_tool_are_not_covered),
        FIXTURE_TEST(a_step_with_a_reference_is_not_covered),
        FIXTURE_TEST(a_step_that_nobody_was_asked_about_is_not_covered),
        FIXTURE_TEST(a_plan_needs_everybody_whom_its_steps_need),
        FIXTURE_TEST(a_changed_context_or_a_stricter_requirement_ends_the_coverage),
        FIXTURE_TEST(a_denial_is_not_covered),
        FIXTURE_TEST(the_voters_must_still_be_eligible_at_the_step_and_at_its_start),
        FIXTURE_TEST(untrusted_data_a_verifiers_question_and_an_edit_are_not_covered),
        FIXTURE_TEST(only_the_plans_own_writes_waive_a_pin),
        FIXTURE_TEST(a_step_whose_file_changes_before_its_start_is_submitted_again),
        FIXTURE_TEST(the_diff_of_a_command_is_reviewed),
        FIXTURE_TEST(a_known_write_is_covered_for_the_diff_that_was_shown_and_no_other),
        FIXTURE_TEST(an_interpreter_that_had_a_call_from_outside_the_plan_is_not_covered),
    };
    return FIXTURE_RUN(tests);
}
