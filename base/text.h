/* UTF-8, text that is safe to show, and names. */
#pragma once

#include "base/buffer.h"

/* Reads the first character and returns its width, or 0 if the bytes are not well-formed UTF-8. */
size_t text_decode(struct slice text, uint32_t *code_point);

/* Well-formed UTF-8 without NUL. */
bool text_is_valid(struct slice text);

/* How many characters well-formed UTF-8 has. */
size_t text_length(struct slice text);

/* At most `length` bytes, not ending inside a character. */
struct slice text_prefix(struct slice text, size_t length);

/* Appends the bytes, with U+FFFD in place of each one that is not UTF-8. */
void text_append_mended(struct buffer *out, struct slice bytes);

/* Like text_prefix(), for text that is shown: it leaves no joiner or tag without its emoji. */
struct slice text_clip(struct slice text, size_t length);

/*
 * Controls, Unicode's default-ignorable characters, and blanks that pass for a space. Whether one
 * hides anything depends on its neighbours: see text_has_hidden().
 */
bool text_is_hidden(uint32_t code_point);

enum text_layout {
    TEXT_ONE_LINE,   /* line breaks and tabs are marked too */
    TEXT_MANY_LINES, /* they pass, and CRLF becomes LF */
    TEXT_EXACT,      /* only tabs pass, not even an emoji's joiners: to tell two lines apart */
};

/*
 * Appends untrusted text for a person to read. Control, invisible and direction-changing
 * characters become <U+202E>, and stray bytes <0xFF>. Those that spell an emoji, or a word in a
 * script that needs joiners, stay.
 */
void text_append_visible(struct buffer *out, struct slice text, enum text_layout layout);

/* Whether that would mark a character. Stray bytes hide nothing, and do not count. */
bool text_has_hidden(struct slice text, enum text_layout layout);

/* Takes the first line from `lines`, with its LF if it has one. */
struct slice text_take_line(struct slice *lines);

/* A file's line without its LF or CRLF and, if it is the first, without a byte order mark. */
struct slice text_of_file_line(struct slice line, bool is_first);

/* text_append_visible() for a file's content, from its start. */
void text_append_visible_file(struct buffer *out, struct slice content);

/* True for 1 to `longest` characters, each an ASCII letter, a digit or one of `others`. */
bool text_is_name(struct slice text, size_t longest, const char *others);

/* The word that `typed` most likely meant, or NULL if none is close. NULL entries are skipped. */
const char *text_likely_word(struct slice typed, const char *const *words, size_t count);

/* Where `text` stands among `words`, or -1. NULL entries are skipped. */
int text_index_of(struct slice text, const char *const *words, size_t count);
