/* Numbers that a step takes from the text of an earlier one. */
#include "policy/plan/plan.h"

#include "tests/unit/test.h"

typedef enum status filler(const struct plan_step *, const json_t *, json_t **, struct error *);

/* Gives 0 if the step is refused. */
static double number_filled(filler *fill, const char *text)
{
    struct error error;
    AUTO_JSON json_t *steps =
        json_pack("{s[{ss ss s{}} {ss ss s{s{ss}}}]}", "steps", "id", "a", "tool", "bank__rate",
                  "args", "id", "b", "tool", "bank__pay", "args", "n", "$ref", "a.text.0");
    AUTO_JSON json_t *results = json_pack("{s{ss}}", "a", "text", text);
    AUTO_JSON json_t *args = NULL;
    struct plan plan = {0};
    assert_ok(plan_read(steps, &plan, &error));
    return fill(&plan.steps[1], results, &args, &error) == STATUS_OK
               ? json_number_value(json_object_get(args, "n"))
               : 0;
}

TEST(a_long_decimal_is_rounded_only_to_replay_a_log_that_did)
{
    assert_true(number_filled(plan_fill, "[0.1234567890123456789]") == 0);
    assert_true(number_filled(plan_fill_rounding, "[0.1234567890123456789]") ==
                0.1234567890123456789);
}

TEST(a_double_passes_whatever_stands_beside_it)
{
    assert_true(number_filled(plan_fill, "[0.10000000000000001, 12345678901234567890]") == 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_decimal_is_rounded_only_to_replay_a_log_that_did),
        cmocka_unit_test(a_double_passes_whatever_stands_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
