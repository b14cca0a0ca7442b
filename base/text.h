/* UTF-8, text that is safe to show, and names. */
#pragma once

#include "base/buffer.h"

/* Reads the first character and returns its width, or 0 if the bytes are not well-formed UTF-8. */
size_t text_decode(struct slice text, uint32_t *code_point);

/* Well-formed UTF-8 without NUL. */
bool text_is_valid(struct slice text);

/* At most `length` bytes, not ending inside a character. */
struct slice text_prefix(struct slice text, size_t length);

/* Appends the bytes, with U+FFFD in place of each one that is not UTF-8. */
void text_append_mended(struct buffer *out, struct slice bytes);

/* Controls, Unicode's default-ignorable characters, and blanks that pass for a space. */
bool text_is_hidden(uint32_t code_point);

enum text_layout {
    TEXT_ONE_LINE,   /* line breaks and tabs are marked too */
    TEXT_MANY_LINES, /* they pass */
};

/*
 * Appends untrusted text for a person to read. Control, invisible and direction-changing
 * characters become <U+202E>, and stray bytes <0xFF>.
 */
void text_append_visible(struct buffer *out, struct slice text, enum text_layout layout);

/* True for 1 to `longest` characters, each an ASCII letter, a digit or one of `others`. */
bool text_is_name(struct slice text, size_t longest, const char *others);

/* The word that `typed` most likely meant, or NULL if none is close. NULL entries are skipped. */
const char *text_likely_word(struct slice typed, const char *const *words, size_t count);

/* Where `text` stands among `words`, or -1. NULL entries are skipped. */
int text_index_of(struct slice text, const char *const *words, size_t count);
