#include "policy/rule/argument.h"

#include <math.h>

#include "base/glob.h"
#include "base/text.h"

#define LONGEST_KEY 256

void argument_test_release(struct argument_test *test)
{
    free(test->key);
    json_decref(test->values);
    string_list_release(&test->globs);
    for (size_t at = 0; at < test->regex_count; at++) {
        regex_free(test->regexes[at]);
    }
    free(test->regexes);
    if (test->negated != NULL) {
        argument_test_release(test->negated);
        free(test->negated);
    }
}

enum status argument_key_read(const struct yaml_node *node, char **key, struct error *error)
{
    TRY(yaml_read_text(node, key, error));
    struct slice text = slice_of(*key);
    if (text.length == 0 || text.length > LONGEST_KEY || slice_starts_with(text, ".") ||
        slice_ends_with(text, ".") || strstr(*key, "..") != NULL || strpbrk(*key, "*[") != NULL) {
        return yaml_fail(node, error,
                         "name an argument like amount, customer.id or items.0.price, in at most "
                         "%d bytes",
                         LONGEST_KEY);
    }
    return STATUS_OK;
}

static enum status expect_items(const struct yaml_node *node, struct error *error)
{
    return yaml_item_count(node) > 0
               ? STATUS_OK
               : yaml_fail(node, error, "there is no value here, so nothing would ever match");
}

static enum status read_values(const struct yaml_node *node, struct argument_test *test,
                               struct error *error)
{
    TRY(expect_items(node, error));
    TRY(json_yield(&test->values, json_array(), error));
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        const struct yaml_node *item = yaml_item(node, at);
        if (item->kind != YAML_SCALAR || yaml_is_null(item)) {
            return yaml_fail(item, error, "expected text, a number, true or false");
        }
        json_t *value = NULL;
        TRY(yaml_to_json(item, &value, error));
        TRY(json_push(test->values, value, error));
    }
    return STATUS_OK;
}

static enum status read_globs(const struct yaml_node *node, struct argument_test *test,
                              struct error *error)
{
    TRY(expect_items(node, error));
    TRY(yaml_read_texts(node, &test->globs, error));
    for (size_t at = 0; at < test->globs.count; at++) {
        if (strlen(test->globs.items[at]) > GLOB_LONGEST) {
            return yaml_fail(yaml_item(node, at), error, "a pattern is at most %d bytes",
                             GLOB_LONGEST);
        }
    }
    return STATUS_OK;
}

static enum status read_regexes(const struct yaml_node *node, bool permits,
                                struct argument_test *test, struct error *error)
{
    TRY(expect_items(node, error));
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        const struct yaml_node *item = yaml_item(node, at);
        struct slice text;
        TRY(yaml_read_slice(item, &text, error));
        struct regex **regex = LIST_PUSH(test->regexes, test->regex_count);
        if (regex == NULL) {
            return fail_memory(error);
        }
        TRY(yaml_at(item, regex_compile(text, permits, regex, error), error));
    }
    return STATUS_OK;
}

struct operators {
    const struct yaml_node *glob;
    const struct yaml_node *regex;
    const struct yaml_node *min;
    const struct yaml_node *max;
    const struct yaml_node *above;
    const struct yaml_node *below;
    const struct yaml_node *negated;
};

/* Of two bounds on one end, the tighter holds. `sign` is 1 for the low end and -1 for the high. */
static enum status read_end(const struct yaml_node *inclusive, const struct yaml_node *exclusive,
                            double sign, double *end, bool *excludes, struct error *error)
{
    *end = -sign * INFINITY;
    if (inclusive != NULL) {
        TRY(yaml_read_number(inclusive, end, error));
    }
    if (exclusive != NULL) {
        double bound = 0;
        TRY(yaml_read_number(exclusive, &bound, error));
        *excludes = sign * bound >= sign * *end;
        *end = *excludes ? bound : *end;
    }
    return STATUS_OK;
}

static enum status read_range(const struct yaml_node *node, const struct operators *given,
                              struct argument_test *test, struct error *error)
{
    struct argument_range *range = &test->range;
    TRY(read_end(given->min, given->above, 1, &range->low, &range->excludes_low, error));
    TRY(read_end(given->max, given->below, -1, &range->high, &range->excludes_high, error));
    test->has_range = isfinite(range->low) || isfinite(range->high);
    if (range->low > range->high ||
        (range->low == range->high && (range->excludes_low || range->excludes_high))) {
        return yaml_fail(node, error, "these bounds contradict each other: no number meets them");
    }
    if (test->has_range && (given->glob != NULL || given->regex != NULL)) {
        return yaml_fail(node, error,
                         "these conditions contradict each other: glob and regex are for text, and "
                         "bounds are for numbers");
    }
    return STATUS_OK;
}

enum status argument_test_read(const struct yaml_node *node, bool permits,
                               struct argument_test *test, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("glob", YAML_AS_NODE, struct operators, glob)},
        {YAML_FIELD("regex", YAML_AS_NODE, struct operators, regex)},
        {YAML_FIELD("min", YAML_AS_NODE, struct operators, min)},
        {YAML_FIELD("max", YAML_AS_NODE, struct operators, max)},
        {YAML_FIELD("above", YAML_AS_NODE, struct operators, above)},
        {YAML_FIELD("below", YAML_AS_NODE, struct operators, below)},
        {YAML_FIELD("not", YAML_AS_NODE, struct operators, negated)},
    };
    if (node->kind != YAML_MAPPING) {
        return read_values(node, test, error);
    }
    if (node->count == 0) {
        return yaml_fail(node, error, "there is no condition here");
    }
    struct operators given = {0};
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), &given, error));
    TRY(read_range(node, &given, test, error));
    TRY(given.glob == NULL ? STATUS_OK : read_globs(given.glob, test, error));
    TRY(given.regex == NULL ? STATUS_OK : read_regexes(given.regex, permits, test, error));
    if (given.negated == NULL) {
        return STATUS_OK;
    }
    test->negated = calloc(1, sizeof *test->negated);
    return test->negated == NULL
               ? fail_memory(error)
               : argument_test_read(given.negated, !permits, test->negated, error);
}

const json_t *argument_find(const json_t *args, const char *key)
{
    const json_t *value = args;
    for (struct slice rest = slice_of(key); rest.length > 0 && value != NULL;) {
        struct slice part;
        uint64_t index = 0;
        slice_cut(&rest, '.', &part);
        value = json_is_array(value) && slice_to_unsigned(part, SIZE_MAX, &index)
                    ? json_array_get(value, index)
                    : json_object_getn(value, part.data, part.length);
    }
    return value;
}

bool argument_range_holds(const struct argument_range *range, double number)
{
    return (range->excludes_low ? number > range->low : number >= range->low) &&
           (range->excludes_high ? number < range->high : number <= range->high);
}

static enum argument_verdict verdict_of(bool holds)
{
    return holds ? ARGUMENT_HOLDS : ARGUMENT_FAILS;
}

static enum argument_verdict is_among(const json_t *values, const json_t *value)
{
    enum argument_verdict verdict = ARGUMENT_UNFIT;
    for (size_t at = 0; at < json_array_size(values) && verdict != ARGUMENT_HOLDS; at++) {
        const json_t *wanted = json_array_get(values, at);
        if (json_is_number(wanted) && json_is_number(value)) {
            verdict = verdict_of(json_number_value(wanted) == json_number_value(value));
        } else if ((json_is_string(wanted) && json_is_string(value)) ||
                   (json_is_boolean(wanted) && json_is_boolean(value))) {
            verdict = verdict_of(json_equal(wanted, value));
        }
    }
    return verdict;
}

static bool fits_a_glob(const struct string_list *globs, struct slice text)
{
    for (size_t at = 0; at < globs->count; at++) {
        if (glob_matches(slice_of(globs->items[at]), text, GLOB_TEXT)) {
            return true;
        }
    }
    return false;
}

static enum argument_verdict fits_a_regex(const struct argument_test *test, struct slice text)
{
    enum argument_verdict verdict = ARGUMENT_FAILS;
    for (size_t at = 0; at < test->regex_count; at++) {
        switch (regex_search(test->regexes[at], text, NULL)) {
        case REGEX_FOUND:
            return ARGUMENT_HOLDS;
        case REGEX_NO_MEMORY:
            return ARGUMENT_NO_MEMORY;
        case REGEX_EXHAUSTED:
            verdict = ARGUMENT_EXHAUSTED;
            break;
        case REGEX_ABSENT:
            break;
        }
    }
    return verdict;
}

enum argument_verdict argument_test_apply(const struct argument_test *test, const json_t *value)
{
    if (test->values != NULL) {
        return is_among(test->values, value);
    }
    bool wants_text = test->globs.count > 0 || test->regex_count > 0;
    if ((wants_text && !json_is_string(value)) || (test->has_range && !json_is_number(value))) {
        return ARGUMENT_UNFIT;
    }
    if ((test->has_range && !argument_range_holds(&test->range, json_number_value(value))) ||
        (test->globs.count > 0 && !fits_a_glob(&test->globs, json_slice(value)))) {
        return ARGUMENT_FAILS;
    }
    enum argument_verdict verdict =
        test->regex_count > 0 ? fits_a_regex(test, json_slice(value)) : ARGUMENT_HOLDS;
    if (verdict != ARGUMENT_HOLDS || test->negated == NULL) {
        return verdict;
    }

    /* `not` turns an answer round, and never turns a doubt into one. */
    verdict = argument_test_apply(test->negated, value);
    return verdict > ARGUMENT_HOLDS ? verdict : verdict_of(verdict == ARGUMENT_FAILS);
}
