#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define BASE_STEPS 1000000
#define STEPS_PER_BYTE 8
#define HEAP_LIMIT_KIB 16384

DEFINE_CLEANUP(cleanup_match_data, pcre2_match_data, pcre2_match_data_free)
DEFINE_CLEANUP(cleanup_match_context, pcre2_match_context, pcre2_match_context_free)

enum status regex_compile(struct slice pattern, bool is_strict, struct regex **regex,
                          struct error *error)
{
    if (pattern.length > REGEX_LONGEST) {
        return fail(error, STATUS_INVALID, "a regex is at most %d bytes", REGEX_LONGEST);
    }
    int code = 0;
    size_t offset = 0;
    uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT |
                       (is_strict ? PCRE2_DOLLAR_ENDONLY : 0);
    *regex = (struct regex *)pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, options, &code,
                                           &offset, NULL);
    if (*regex != NULL) {
        return STATUS_OK;
    }
    if (code == PCRE2_ERROR_HEAP_FAILED) {
        return fail_memory(error);
    }
    PCRE2_UCHAR cause[256] = {0};
    pcre2_get_error_message(code, cause, sizeof cause);
    return fail(error, STATUS_INVALID, "malformed regex, after %zu bytes: %s", offset,
                (const char *)cause);
}

void regex_free(struct regex *regex)
{
    pcre2_code_free((pcre2_code *)regex);
}

struct allowance {
    size_t steps_left;
    size_t position;
};

/*
 * PCRE2's own match limit starts afresh at each place in the text, and does not count the bytes
 * that a repeat passes over. This counts both.
 */
static int count_step(pcre2_callout_block *block, void *context)
{
    struct allowance *allowance = context;
    size_t now = block->current_position;
    size_t steps = 1 + (now > allowance->position ? now - allowance->position : 0);
    if (steps > allowance->steps_left) {
        return PCRE2_ERROR_MATCHLIMIT;
    }
    allowance->steps_left -= steps;
    allowance->position = now;
    return 0;
}

enum regex_outcome regex_search(const struct regex *regex, struct slice text, size_t *start)
{
    CLEANUP(cleanup_match_data) pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    CLEANUP(cleanup_match_context) pcre2_match_context *context = pcre2_match_context_create(NULL);
    if (data == NULL || context == NULL) {
        return REGEX_NO_MEMORY;
    }
    struct allowance allowance = {.steps_left = BASE_STEPS + STEPS_PER_BYTE * text.length};
    pcre2_set_callout(context, count_step, &allowance);
    pcre2_set_heap_limit(context, HEAP_LIMIT_KIB);
    int result = pcre2_match((const pcre2_code *)regex, (PCRE2_SPTR)text.data, text.length, 0, 0,
                             data, context);
    if (result >= 0) {
        if (start != NULL) {
            *start = pcre2_get_startchar(data);
        }
        return REGEX_FOUND;
    }
    if (result == PCRE2_ERROR_NOMEMORY) {
        return REGEX_NO_MEMORY;
    }
    return result == PCRE2_ERROR_NOMATCH ? REGEX_ABSENT : REGEX_EXHAUSTED;
}
