/* What a plan's approvers are told of each step, held against what then happens to it. */
#include "approvals/run/plan_forecast.h"

#include "tests/unit/approvals/fixture.h"

#define PLAN(steps) .tool = PLAN_TOOL, .args = "{'steps': [" steps "]}"
#define MAKE "{'id': 'make', 'tool': 'shell', 'args': {'command': 'make'}}"
#define APP "{'id': 'app', 'tool': 'shell', 'args': {'command': './app'}, 'after': ['make']}"
#define REFERS "{'id': 'refers', 'tool': 'shell', 'args': {'command': {'$ref': 'make.stdout'}}}"
#define WRITE "{'id': 'write', 'tool': 'write_file', 'args': {'path': 'a', 'content': 'a'}}"
#define RUN(id, line, after) \
    "{'id': '" id "', 'tool': 'shell', 'args': {'command': '" line "'}, 'after': [" after "]}"
#define CALL_ARGS "{'code': '1', 'interpreter': 'main'}"
#define CALL "{'id': 'call', 'tool': 'execute_python', 'args': " CALL_ARGS "}"

/* `words` are in its reason or its doubt. With NULL it has neither. */
static void assert_forecast(struct id id, size_t place, enum forecast_outcome outcome,
                            const char *words)
{
    struct error error;
    const struct action *plan = load(id);
    struct plan graph = {0};
    struct forecast forecasts[4] = {0};
    assert_ok(plan_read(plan->args, &graph, &error));
    assert_ok(
        plan_forecast(the_transaction(), plan, &graph, &(struct plan_set){0}, forecasts, &error));
    assert_string_equal(FORECAST_OUTCOME_NAMES[forecasts[place].outcome],
                        FORECAST_OUTCOME_NAMES[outcome]);
    const char *said = forecasts[place].remark.message;
    if (words == NULL) {
        assert_string_equal(said, "");
    } else {
        assert_contains(said, words);
    }
}

static void approve_and_start(struct id plan)
{
    vote(plan, "alice");
    assert_none_starts(8);
}

TEST(a_step_is_covered_before_and_after_the_vote_until_its_voter_goes)
{
    begin_with(PROFILE(""));
    struct id plan = submit(PLAN(MAKE "," REFERS));
    assert_forecast(plan, 0, FORECAST_COVERED, NULL);
    assert_forecast(plan, 1, FORECAST_DECIDED_LATER, NULL);
    approve_and_start(plan);
    assert_forecast(plan, 0, FORECAST_COVERED, NULL);
    set_disabled("alice", true);
    assert_forecast(plan, 0, FORECAST_ASKS, "no longer eligible");
    assert_status(submit(SHELL("make"), .plan = &plan), ACTION_PENDING);
}

TEST(it_follows_the_policy_in_force_and_grants)
{
    begin_with(PROFILE("rules: [{effect: allow, command: ./app}]"));
    struct id plan = submit(PLAN(MAKE "," APP));
    approve_and_start(plan);
    assert_forecast(plan, 1, FORECAST_ALLOWED, NULL);
    set_policy(PROFILE("rules: [{effect: deny, command: make}]"));
    assert_forecast(plan, 0, FORECAST_DENIED, NULL);
    assert_forecast(plan, 1, FORECAST_ASKS, "asks for more");
    vote(submit(SHELL("./app")), "bob", .grant = "{}");
    assert_forecast(plan, 1, FORECAST_GRANTED, NULL);
    assert_status(submit(SHELL("./app"), .plan = &plan, .place = 1), ACTION_APPROVED);
}

TEST(a_step_that_starts_unasked_says_when_people_are_asked_all_the_same)
{
    static const struct {
        const char *policy;
        enum forecast_outcome outcome;
        const char *words;
    } cases[] = {
        {PROFILE("file_write: review"), FORECAST_COVERED, "its diff"},
        {PROFILE("file_write: review, approval_required: false"), FORECAST_ALLOWED, "its diff"},
        {PROFILE("file_write: true, rules: [{effect: ask, tool: write_file, path: a}]"),
         FORECAST_COVERED, "its diff"},
        {PROFILE("file_write: ['**']"), FORECAST_COVERED, NULL},
        {PROFILE("file_write: true"), FORECAST_COVERED, "if step make writes \"app\""},
        {PROFILE("rules: [{id: some, effect: allow, command: ./app, budget: {max: 1, per: 1h}}]"),
         FORECAST_ALLOWED, NULL},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        begin_with(cases[at].policy);
        assert_forecast(submit(PLAN(MAKE "," APP)), 1, cases[at].outcome, cases[at].words);
    }
    begin_with(PROFILE("verifiers: [scanner]"));
    assert_forecast(submit(PLAN(MAKE), .verdicts = "[{'name': 'scanner', 'verdict': 'pass'}]"), 0,
                    FORECAST_COVERED, "verifier");
}

TEST(the_text_of_commands_tells_which_will_ask)
{
    static const struct {
        const char *policy;
        const char *steps;
        enum forecast_outcome outcome; /* of the second */
        const char *words;
    } cases[] = {
#define THEN(first, second) "{'steps': [" RUN("a", first, "") "," RUN("b", second, "'a'") "]}"
#define BESIDE(first, second) "{'steps': [" RUN("a", first, "") "," RUN("b", second, "") "]}"
#define REVIEW PROFILE("file_write: review")
#define DIRECT PROFILE("file_write: true")
#define BUDGET \
    PROFILE("rules: [{id: some, effect: allow, command: ./app, budget: {max: 1, per: 1h}}]")
        {REVIEW, THEN("make", "cat f | wc -l > /dev/null"), FORECAST_COVERED, NULL},
        {REVIEW, THEN("make", "echo 1 > f"), FORECAST_ASKS, "writes \"f\""},
        {REVIEW, THEN("make", "echo $(make)"), FORECAST_COVERED, "its diff"},
        {PROFILE("file_write: true, rules: [{effect: ask, tool: write_file, path: a}]"),
         THEN("make", "echo 1 > f"), FORECAST_COVERED, NULL},
        {DIRECT, BESIDE("make", "echo done"), FORECAST_COVERED, NULL},
        {DIRECT, BESIDE("echo 1 > f", "sh job.sh"), FORECAST_COVERED, NULL},
        {DIRECT, BESIDE("echo 1 > f", "sh f"), FORECAST_COVERED, "if step a writes \"f\""},
        {DIRECT, THEN("sed -i s/a/b/ f", "sh f"), FORECAST_COVERED, NULL},
        {DIRECT, THEN("make", "cat out"), FORECAST_COVERED, "if step a writes \"out\""},
        {BUDGET, "{'steps': [" MAKE "," APP "," RUN("c", "./app", "'app'") "]}", FORECAST_ALLOWED,
         NULL},
        {BUDGET, THEN("./app", "./app"), FORECAST_ASKS, "budget will be spent"},
        {BUDGET, BESIDE("./app", "./app"), FORECAST_ALLOWED, "spend its budget first"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        begin_with(cases[at].policy);
        assert_forecast(submit(.tool = PLAN_TOOL, .args = cases[at].steps), 1, cases[at].outcome,
                        cases[at].words);
    }
}

TEST(a_write_is_covered_only_with_its_diff)
{
    begin_with(PROFILE("file_write: review"));
    assert_forecast(submit(PLAN(WRITE)), 0, FORECAST_ASKS, "diff is not known");
    assert_forecast(submit(PLAN(WRITE), .previews = "{'write': []}"), 0, FORECAST_COVERED, NULL);
}

TEST(a_call_is_covered_unless_its_interpreter_has_had_others)
{
    begin_with(PROFILE(""));
    struct id plan = submit(PLAN(CALL));
    assert_forecast(plan, 0, FORECAST_COVERED, NULL);
    submit(.tool = "execute_python", .args = CALL_ARGS);
    assert_forecast(plan, 0, FORECAST_ASKS, "outside the plan");
    approve_and_start(plan);
    assert_status(submit(.tool = "execute_python", .args = CALL_ARGS, .plan = &plan),
                  ACTION_PENDING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_step_is_covered_before_and_after_the_vote_until_its_voter_goes),
        FIXTURE_TEST(it_follows_the_policy_in_force_and_grants),
        FIXTURE_TEST(a_step_that_starts_unasked_says_when_people_are_asked_all_the_same),
        FIXTURE_TEST(the_text_of_commands_tells_which_will_ask),
        FIXTURE_TEST(a_write_is_covered_only_with_its_diff),
        FIXTURE_TEST(a_call_is_covered_unless_its_interpreter_has_had_others),
    };
    return FIXTURE_RUN(tests);
}
