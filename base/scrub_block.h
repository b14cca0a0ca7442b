/* Sixteen bytes of text, which the processor compares at once. Private to the scrubber. */
#pragma once

#include <endian.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef unsigned char block __attribute__((vector_size(16)));

/* Which bytes of a block a comparison chose: those that are not 0, from the lowest on. */
struct flags {
    uint64_t early;
    uint64_t late;
};

static inline block block_at(const void *text)
{
    block bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

static inline struct flags flags_of(block compared)
{
    struct flags flags;
    memcpy(&flags, &compared, sizeof flags);
    return (struct flags){le64toh(flags.early), le64toh(flags.late)};
}

static inline bool has_any(struct flags flags)
{
    return (flags.early | flags.late) != 0;
}

/* How many bytes come before the first that was chosen; all, if none was. */
static inline size_t count_before(struct flags flags)
{
    return flags.early != 0  ? (size_t)__builtin_ctzll(flags.early) / CHAR_BIT
           : flags.late != 0 ? sizeof flags.early + (size_t)__builtin_ctzll(flags.late) / CHAR_BIT
                             : sizeof(block);
}

/* How many come after the last. There must be one. */
static inline size_t count_after(struct flags flags)
{
    return flags.late != 0 ? (size_t)__builtin_clzll(flags.late) / CHAR_BIT
                           : sizeof flags.late + (size_t)__builtin_clzll(flags.early) / CHAR_BIT;
}
