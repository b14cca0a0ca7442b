/*
 * Finds which request a message answers when it cannot be parsed, or is too large to keep. It takes
 * the text in pieces, and looks only at the members of the outermost object, in any order.
 */
#pragma once

#include "base/buffer.h"

/* All zeros is the start of a message. */
struct answer_scan {
    bool follows_output; /* other text came first, so a log may merely be quoting an answer */

    /* Private. */
    size_t depth;
    bool is_over;
    bool is_in_string;
    bool is_escaped;
    char word[24]; /* a key or a value of the outermost object, without its quotes */
    size_t word_length;
    unsigned key;  /* a bit for the member whose value is being read */
    unsigned keys; /* those of all members so far */
    uint64_t id;
};

void answer_scan_feed(struct answer_scan *scan, struct slice bytes);

/* 0 unless the text so far is recognisably an answer, and not a request or a line of a log. */
int64_t answer_scan_id(const struct answer_scan *scan);
