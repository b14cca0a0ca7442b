/* Web addresses in one normal form, so that whoever decides, shows or fetches one reads the same.
 */
#pragma once

#include "base/buffer.h"
#include "base/host.h"

#define URL_SIZE_LIMIT (16 * KIB)

struct url {
    /*
     * ASCII. The scheme and host are in lower case; the default port, dot segments and the fragment
     * are gone; letters, digits and -._~ are never escaped, and other escapes are in upper case.
     */
    char *text;
    bool is_https;
    struct host host;
    uint16_t port; /* never 0 */
    char *path;    /* as in `text`: starts with /, and stops before the query */
};

void url_release(struct url *url);
#define AUTO_URL CLEANUP(url_release)

/*
 * Fills a zeroed URL. STATUS_FORBIDDEN for one that has userinfo, or a scheme other than http and
 * https; STATUS_INVALID for text that is no URL. Parsing `url->text` gives the same again.
 */
MUST_CHECK enum status url_parse(struct slice text, struct url *url, struct error *error);

/* The same for a Location header, which may be relative to `base`. */
MUST_CHECK enum status url_resolve(const struct url *base, struct slice location, struct url *url,
                                   struct error *error);

/* Appends the text with each %XX turned into its byte. */
void url_append_unescaped(struct buffer *out, struct slice text);

/* Appends a path or query, with its escapes as the normal form has them. */
void url_append_normal(struct buffer *out, struct slice text);

/* Appends a part of a path, a query or a form, with all but letters, digits and -._~ escaped. */
void url_append_escaped(struct buffer *out, struct slice text);

/* Of a URL in normal form: up to and with the slash that starts its path. */
struct slice url_root_of(struct slice url);
