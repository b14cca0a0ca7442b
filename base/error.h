/* How every fallible function reports: a status to check, and a message that the caller owns. */
#pragma once

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum status {
    STATUS_OK = 0,

    /* Refusals: the input or the moment is wrong, and the system is well. */
    STATUS_MALFORMED,       /* cannot be parsed */
    STATUS_INVALID,         /* parses, and makes no sense */
    STATUS_TOO_LARGE,       /* past a stated limit */
    STATUS_UNAUTHENTICATED, /* nobody known is asking */
    STATUS_FORBIDDEN,       /* somebody known is asking, and may not */
    STATUS_NOT_FOUND,
    STATUS_WRONG_METHOD,
    STATUS_CONFLICT, /* the thing is not in a state that permits this */
    STATUS_THROTTLED,

    /* Faults: the system could not do what was rightly asked. */
    STATUS_NO_MEMORY,
    STATUS_UNAVAILABLE, /* the database, the executor or a peer */
    STATUS_SYSTEM,      /* a system call or a library failed */
    STATUS_CORRUPT,     /* what was stored is not what was written */
};

#define ERROR_MESSAGE_SIZE 1024

/* Valid UTF-8 always. A message that does not fit ends in "...". */
struct error {
    char message[ERROR_MESSAGE_SIZE];
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same, followed by ": " and the text for errno, which it preserves. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts context and ": " before the message that is there. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool status_is_fault(enum status status)
{
    return status >= STATUS_NO_MEMORY;
}

/* For `return fail(...)`. Macros, so that static analysis sees which status comes back. */
#define fail(error, status, ...) (error_set((error), __VA_ARGS__), (status))
#define fail_errno(error, ...) (error_set_errno((error), __VA_ARGS__), STATUS_SYSTEM)
#define fail_memory(error) fail((error), STATUS_NO_MEMORY, "out of memory")
#define fail_within(error, status, ...) (error_prefix((error), __VA_ARGS__), (status))

/* Returns a failure to the caller. Cleanup attributes release what the function holds. */
#define TRY(call)                    \
    do {                             \
        enum status tried_ = (call); \
        if (tried_ != STATUS_OK) {   \
            return tried_;           \
        }                            \
    } while (0)
