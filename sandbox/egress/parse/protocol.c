#include "sandbox/egress/parse/protocol.h"

#include <ctype.h>
#include <strings.h>

#include "base/http_header.h"
#include "sandbox/egress/parse/http_parse.h"
#include "sandbox/egress/parse/tls_hello.h"

#define POSTGRESQL_REQUEST_SIZE 8
#define MYSQL_HEADER_SIZE 4
#define MYSQL_WANTS_TLS 0x08 /* in the second byte of the client's flags */

static const char *const STARTTLS_WORDS[] = {
    "starttls",               /* SMTP, IMAP, NNTP, XMPP, IRC */
    "stls\r",                 /* POP3 */
    "stls\n",                 /* the same */
    "auth tls",               /* FTP */
    "auth ssl",               /* the same */
    "1.3.6.1.4.1.1466.20037", /* LDAP */
};

static bool starts_in_any_case(struct slice text, const char *word)
{
    return text.length >= strlen(word) && strncasecmp(text.data, word, strlen(word)) == 0;
}

static bool is_space(char byte)
{
    return isspace((unsigned char)byte);
}

static bool is_token(char byte)
{
    return isalnum((unsigned char)byte) ||
           (byte != '\0' && strchr(HEADER_TOKEN_MARKS, byte) != NULL);
}

static struct slice skip(struct slice text, bool (*is_skipped)(char))
{
    size_t at = 0;
    while (at < text.length && is_skipped(text.data[at])) {
        at++;
    }
    return slice_from(text, at);
}

static bool ends_in_http_version(struct slice line)
{
    line = slice_trim(line);
    size_t at = line.length;
    while (at > 0 && !is_space(line.data[at - 1])) {
        at--;
    }
    return starts_in_any_case(slice_from(line, at), "HTTP/");
}

static enum protocol protocol_of_text(struct slice bytes)
{
    const bool is_all = bytes.length >= HTTP_HEAD_LIMIT;
    const struct slice start = skip(slice_upto(bytes, HTTP_HEAD_LIMIT), is_space);
    struct slice rest = skip(start, is_token);
    if (rest.length > 0 && !is_space(rest.data[0])) {
        return PROTOCOL_OTHER;
    }
    const struct slice target = skip(rest, is_space);
    struct slice line;
    if (slice_cut(&rest, '\n', &line)) {
        /* HTTP/0.9 has neither a version nor a Host, so it reaches another site. */
        const bool is_oldest =
            slice_starts_with(start, "GET ") && memchr(line.data, '/', line.length) != NULL;
        return (is_oldest || ends_in_http_version(line)) &&
                       !slice_starts_with(start, "PRI * HTTP/2.0\r\n")
                   ? PROTOCOL_HTTP
                   : PROTOCOL_OTHER;
    }
    if (!is_all) {
        return PROTOCOL_UNKNOWN;
    }
    const bool is_padded = start.length == 0 || (line.length > 0 && target.length == 0);
    return is_padded || slice_starts_with(target, "/") || starts_in_any_case(target, "http")
               ? PROTOCOL_HTTP
               : PROTOCOL_OTHER;
}

enum protocol protocol_of(struct slice first_bytes)
{
    if (tls_could_start(first_bytes)) {
        return PROTOCOL_TLS;
    }
    return first_bytes.length < TLS_START_SIZE ? PROTOCOL_UNKNOWN : protocol_of_text(first_bytes);
}

bool protocol_could_be_request(struct slice start_of_body)
{
    const struct slice rest = skip(start_of_body, is_token);
    return start_of_body.length > 0 && (rest.length == 0 || !isgraph((unsigned char)rest.data[0]));
}

/* Where TLS is due, in the protocols whose first packet asks for it; or 0. */
static size_t requested_start(struct slice bytes)
{
    const struct slice gss = slice_make("\0\0\0\x08\x04\xd2\x16\x30", POSTGRESQL_REQUEST_SIZE);
    const struct slice tls = slice_make("\0\0\0\x08\x04\xd2\x16\x2f", POSTGRESQL_REQUEST_SIZE);
    const size_t at = slice_equal(slice_upto(bytes, gss.length), gss) ? gss.length : 0;
    if (slice_equal(slice_upto(slice_from(bytes, at), tls.length), tls)) {
        return at + tls.length;
    }
    const unsigned char *packet = (const unsigned char *)bytes.data;
    const bool is_mysql = bytes.length >= MYSQL_HEADER_SIZE + 2 && packet[2] == 0 &&
                          packet[3] == 1 && (packet[5] & MYSQL_WANTS_TLS) != 0;
    return is_mysql ? MYSQL_HEADER_SIZE + packet[0] + ((size_t)packet[1] << 8) : 0;
}

static bool ends_in_starttls(struct slice bytes)
{
    for (size_t at = 0; at < COUNT_OF(STARTTLS_WORDS); at++) {
        const char *word = STARTTLS_WORDS[at];
        const size_t length = strlen(word);
        if (bytes.length >= length &&
            tolower((unsigned char)bytes.data[bytes.length - 1]) == word[length - 1] &&
            starts_in_any_case(slice_from(bytes, bytes.length - length), word)) {
            return true;
        }
    }
    return false;
}

bool protocol_find_starttls(struct starttls_search *search, struct slice first_bytes)
{
    const struct slice bytes = slice_upto(first_bytes, STARTTLS_WINDOW);
    const size_t requested = requested_start(bytes);
    for (; search->at + TLS_START_SIZE <= bytes.length; search->at++) {
        const struct slice rest = slice_from(bytes, search->at);
        search->is_announced |= ends_in_starttls(slice_upto(bytes, search->at));
        if ((search->at == requested && tls_could_start(rest)) ||
            (search->is_announced && tls_plainly_starts(rest))) {
            return true;
        }
    }
    return false;
}
