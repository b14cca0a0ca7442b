/* The one reader of an HTTP/1 request's head. It refuses what servers read in two ways. No I/O. */
#pragma once

#include "base/buffer.h"
#include "base/host.h"

/* The size of the head that starts `bytes`, with its empty line; 0 if it is not complete. */
size_t http_head_size(struct slice bytes);

/* Gives it without its LF or CRLF. */
struct slice http_head_take_line(struct slice *rest);

/* It borrows the text. */
struct http_head {
    struct slice method;
    struct slice target;
    struct slice version; /* HTTP/1.0 or HTTP/1.1 */
    struct slice fields;  /* all that follows the first line */

    /* From http_head_read_fields(). */
    size_t field_count;
    struct slice host_text; /* empty if there is no Host */
    struct host host;
    uint16_t port; /* 0 if Host gives none */
    bool has_length;
    uint64_t length;
    bool has_coding; /* a Transfer-Encoding, and then no length */
};

MUST_CHECK enum status http_head_read_first_line(struct slice text, struct http_head *head,
                                                 struct error *error);
MUST_CHECK enum status http_head_read_fields(struct http_head *head, struct error *error);

struct http_field {
    struct slice line;
    struct slice name;
    struct slice value;
};

/* False at the empty line. */
bool http_head_take_field(struct slice *fields, struct http_field *field);

/* The value of the last field with this name; empty if there is none. */
struct slice http_head_find(const struct http_head *head, const char *name);
