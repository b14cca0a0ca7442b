/*
 * Which lines differ between two texts. It starts no process, since a set may compare 100,000
 * files, and it counts its work in steps, so that the same texts always give the same diff.
 */
#pragma once

#include "base/buffer.h"

/* Lines that give way to others. Either side may have none. The first line is 0. */
struct diff_edit {
    size_t old_line;
    size_t new_line;
    size_t old_count;
    size_t new_count;
    struct slice removed;
    struct slice added;
};

/* Borrows both texts. All zeros has no edits. */
struct diff {
    struct slice old;
    struct slice new;
    struct diff_edit *edits;
    size_t count;
    size_t added_lines;
    size_t removed_lines;
    bool is_coarse; /* it is right, but the search for a shorter one was given up */
};

void diff_release(struct diff *diff);
#define AUTO_DIFF CLEANUP(diff_release)

/* For all the texts of a set: about ten seconds. */
#define DIFF_STEPS ((int64_t)2000 * 1000 * 1000)

/* In both texts together, between their first and last differences. More make a coarse diff. */
#define DIFF_LINE_LIMIT ((size_t)16 * 1000 * 1000)

/* Takes from `steps_left`. Without any, what lies between equal ends is replaced whole. */
MUST_CHECK enum status diff_find(struct slice old, struct slice new, int64_t *steps_left,
                                 struct diff *diff, struct error *error);

/* One edit that removes every old line and adds every new one. */
MUST_CHECK enum status diff_replace(struct slice old, struct slice new, struct diff *diff,
                                    struct error *error);

/* Takes the first line from a text, with its line feed if it has one. */
static inline struct slice diff_take_line(struct slice *text)
{
    const char *end = memchr(text->data, '\n', text->length);
    const size_t length = end == NULL ? text->length : (size_t)(end - text->data) + 1;
    const struct slice line = slice_upto(*text, length);
    *text = slice_from(*text, length);
    return line;
}

/* Where the line starts that ends at `end`, which lies past the text's start. */
static inline const char *diff_line_before(struct slice text, const char *end)
{
    const char *feed = memrchr(text.data, '\n', (size_t)(end - text.data) - 1);
    return feed == NULL ? text.data : feed + 1;
}

size_t diff_count_lines(struct slice text);

uint32_t diff_hash_line(struct slice line);
