/* cmocka, the headers that it needs first, and assertions on statuses. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* cmocka's takes no arguments; use fail_test() */

#include "base/error.h"

/* cmocka leaves a failed test by longjmp, but does not tell the compiler so. */
#define fail_test(...)             \
    do {                           \
        print_error(__VA_ARGS__);  \
        print_error("\n");         \
        _fail(__FILE__, __LINE__); \
        __builtin_trap();          \
    } while (0)

/* Stops the test unless the condition holds, in a way that static analysis follows. */
#define require(condition)                       \
    do {                                         \
        if (!(condition)) {                      \
            fail_test("not so: %s", #condition); \
        }                                        \
    } while (0)

/* These two read the message from a `struct error error` in the calling test. */
#define assert_ok(call)                                \
    do {                                               \
        if ((call) != STATUS_OK) {                     \
            fail_test("%s: %s", #call, error.message); \
        }                                              \
    } while (0)

#define assert_fails(call, status, words)        \
    do {                                         \
        assert_int_equal((call), (status));      \
        assert_contains(error.message, (words)); \
    } while (0)

#define assert_contains(text, words)                                   \
    do {                                                               \
        if (strstr((text), (words)) == NULL) {                         \
            fail_test("\"%s\" does not hold \"%s\"", (text), (words)); \
        }                                                              \
    } while (0)

/* Opens a test function. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A seeded generator (SplitMix64), so that a property test fails the same way every time. */
static inline uint64_t test_random(uint64_t *seed)
{
    uint64_t value = *seed += 0x9E3779B97F4A7C15U;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9U;
    value = (value ^ value >> 27) * 0x94D049BB133111EBU;
    return value ^ value >> 31;
}
