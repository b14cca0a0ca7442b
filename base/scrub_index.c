/*
 * Finds all spellings in one pass, by a table of how they end.
 *
 * The time must not tell an echoed guess that is nearly right from one that is not. So the table's
 * hash is random, and a comparison never stops early.
 */
#include <sys/random.h>

#include "base/scrub_reading.h"

#define SLOT_BITS 13
#define WIDEST_ENDING sizeof(uint64_t)

struct indexed {
    uint64_t ending;
    uint32_t length;
    uint16_t next;
};

/* A link is one more than a spelling's place, or 0. */
struct scrub_index {
    uint64_t multiplier;
    size_t longest;
    size_t ending_length;
    uint64_t mask; /* of as many bytes */
    uint16_t slots[1 << SLOT_BITS];
    struct indexed spellings[];
};

/* There must be WIDEST_ENDING bytes to read. */
static inline uint64_t word_at(const char *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline size_t slot_of(uint64_t ending, uint64_t multiplier)
{
    return (ending * multiplier) >> (64 - SLOT_BITS);
}

static struct scrub_shape shape_of(const struct string_list *spellings)
{
    struct scrub_shape shape = {.lacks_closers = true, .is_ascii = true};
    for (size_t i = 0; i < spellings->count; i++) {
        const struct slice spelling = slice_of(spellings->items[i]);
        if (i == 0 || spelling.length < shape.shortest) {
            shape.shortest = spelling.length;
        }
        for (size_t at = 0; at < spelling.length; at++) {
            shape.lacks_closers &= !IS_CLOSER(spelling.data[at]);
            shape.is_ascii &= (unsigned char)spelling.data[at] <= INT8_MAX;
        }
    }
    return shape;
}

enum status scrub_index_make(struct scrubber *scrubber, struct error *error)
{
    const struct string_list *spellings = &scrubber->spellings;
    if (spellings->count >= UINT16_MAX) {
        return fail(error, STATUS_TOO_LARGE, "there are too many secrets to look for");
    }
    AUTO_FREE struct scrub_index *index =
        calloc(1, sizeof *index + spellings->count * sizeof *index->spellings);
    if (index == NULL) {
        return fail_memory(error);
    }
    if (getrandom(&index->multiplier, sizeof index->multiplier, 0) != sizeof index->multiplier) {
        return fail_errno(error, "cannot get random bytes");
    }
    index->multiplier |= 1;
    index->ending_length = WIDEST_ENDING;
    for (size_t i = 0; i < spellings->count; i++) {
        const size_t length = strlen(spellings->items[i]);
        index->spellings[i].length = (uint32_t)length;
        index->longest = length > index->longest ? length : index->longest;
        index->ending_length = length < index->ending_length ? length : index->ending_length;
    }
    memset(&index->mask, UINT8_MAX, index->ending_length);
    for (size_t i = 0; i < spellings->count; i++) {
        struct indexed *entry = &index->spellings[i];
        memcpy(&entry->ending, spellings->items[i] + entry->length - index->ending_length,
               index->ending_length);
        uint16_t *slot = &index->slots[slot_of(entry->ending, index->multiplier)];
        entry->next = *slot;
        *slot = (uint16_t)(i + 1);
    }
    free(scrubber->index);
    scrubber->index = TAKE(index);
    scrubber->shape = shape_of(spellings);
    return STATUS_OK;
}

static bool are_equal(const char *left, const char *right, size_t length)
{
    uint64_t difference = 0;
    size_t at = 0;
    for (; at + sizeof difference <= length; at += sizeof difference) {
        difference |= word_at(left + at) ^ word_at(right + at);
    }
    for (; at < length; at++) {
        difference |= (unsigned char)(left[at] ^ right[at]);
    }
    return difference == 0;
}

static size_t longest_ending_at(const struct scrubber *scrubber, const char *text, size_t end)
{
    const struct scrub_index *index = scrubber->index;
    const uint64_t ending = word_at(text + end - index->ending_length) & index->mask;
    size_t longest = 0;
    for (size_t link = index->slots[slot_of(ending, index->multiplier)]; link != 0;
         link = index->spellings[link - 1].next) {
        const struct indexed *entry = &index->spellings[link - 1];
        if (entry->ending == ending && entry->length <= end && entry->length > longest &&
            are_equal(text + end - entry->length, scrubber->spellings.items[link - 1],
                      entry->length)) {
            longest = entry->length;
        }
    }
    return longest;
}

/* The first place from `at` on where an ending may start, or else `stop`. */
static size_t next_candidate(const struct scrub_index *index, const char *text, size_t at,
                             size_t stop)
{
    const uint64_t mask = index->mask;
    const uint64_t multiplier = index->multiplier;
#pragma GCC unroll 8
    for (; at < stop; at++) {
        if (__builtin_expect(index->slots[slot_of(word_at(text + at) & mask, multiplier)], 0)) {
            break;
        }
    }
    return at;
}

/* Whether a spelling whose ending starts in this stretch can have a character that is new. */
static bool is_near_change(const struct scrub_index *index, const struct reading *reading,
                           size_t stretch)
{
    const size_t reach = (index->longest >> reading->stretch_bits) + 1;
    const size_t first = stretch > reach ? stretch - reach : 0;
    const uint64_t later = reading->changed >> first;
    return later != 0 && first + (size_t)__builtin_ctzll(later) <= stretch + 1;
}

size_t scrub_reading_search(const struct scrubber *scrubber, const struct reading *reading,
                            size_t *end)
{
    const struct scrub_index *index = scrubber->index;
    const size_t width = index->ending_length;
    const size_t starts = reading->length < width ? 0 : reading->length - width + 1;
    for (size_t at = *end < width ? 0 : *end - width + 1; at < starts;) {
        const size_t stretch = at >> reading->stretch_bits;
        const size_t next = (stretch + 1) << reading->stretch_bits;
        const size_t stop = next < starts ? next : starts;
        at = is_near_change(index, reading, stretch)
                 ? next_candidate(index, reading->text, at, stop)
                 : stop;
        const size_t length =
            at < stop ? longest_ending_at(scrubber, reading->text, at + width) : 0;
        if (length > 0) {
            *end = at + width;
            return length;
        }
        at += at < stop;
    }
    return 0;
}
