/* Printing for people and for programs. Nothing printed here can steer a terminal. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "base/text.h"

enum print_style {
    PRINT_PLAIN,
    PRINT_STRONG,
    PRINT_FAINT,
    PRINT_GOOD,
    PRINT_WARNING,
    PRINT_BAD,
};

/* Decides now whether stdout gets colour, before a pager takes its place. */
void print_settle_colour(void);

/* Formats, marks hidden characters other than line breaks and tabs, and colours on a terminal. */
void print_styled(FILE *stream, enum print_style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same for untrusted text of any size. */
void print_visible(FILE *stream, enum print_style style, struct slice text,
                   enum text_layout layout);

/* One line of JSON on stdout. A NULL value is a failed allocation. */
MUST_CHECK enum status print_json(const json_t *value, struct error *error);

/* On stdout: those members of each object in `rows`. `columns` ends in NULL, and has up to 8. */
MUST_CHECK enum status print_table(const char *const *columns, const json_t *rows,
                                   struct error *error);
