/* The ways in which a secret may be written. */
#include <ctype.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/scrub_reading.h"
#include "base/text.h"

#define SPELLING_LIMIT (256 * KIB)
#define SHORTEST_KEY 32
#define SHORTEST_KEY_IN_URL 20
#define URL_MARKS "/?&=#:@;,."

void scrubber_release(struct scrubber *scrubber)
{
    for (size_t i = 0; i < scrubber->spellings.count; i++) {
        explicit_bzero(scrubber->spellings.items[i], strlen(scrubber->spellings.items[i]));
    }
    string_list_release(&scrubber->spellings);
    free(scrubber->index);
    *scrubber = (struct scrubber){0};
}

/* What looks like an escape in the secret is taken off with the others, so that counts too. */
static enum status add_spelling(struct scrubber *scrubber, struct slice text, struct error *error)
{
    AUTO_READING struct reading reading = {0};
    TRY(scrub_reading_make(text, (struct scrub_shape){0}, false, &reading, error));
    do {
        TRY(reading.length == 0
                ? STATUS_OK
                : string_list_include(&scrubber->spellings, slice_of(reading.text), error));
    } while (scrub_reading_unescape(&reading));
    return STATUS_OK;
}

/* Within a longer text, base64 can start at three offsets; the digits at the edges then vary. */
static enum status add_base64(struct scrubber *scrubber, struct slice text, struct error *error)
{
    for (size_t skipped = 0; skipped < 3; skipped++) {
        struct slice aligned = slice_from(text, skipped);
        AUTO_BUFFER struct buffer digits = buffer_make(SPELLING_LIMIT);
        base64_append(&digits, aligned, BASE64_URL);
        TRY(buffer_check(&digits, error));
        buffer_truncate(&digits, aligned.length * 4 / 3);
        if (digits.length >= SCRUB_SHORTEST) {
            TRY(add_spelling(scrubber, buffer_slice(&digits), error));
        }
    }
    return STATUS_OK;
}

/* For what a reading does not take off: a shell's quoted apostrophe, and JSON in pure ASCII. */
static enum status add_escaped(struct scrubber *scrubber, struct slice rest, const char *apostrophe,
                               bool is_ascii, struct error *error)
{
    enum {
        FIRST_WIDE = 0x10000,
        HIGH_SURROGATES = 0xd800,
        LOW_SURROGATES = 0xdc00,
        SURROGATE_COUNT = 0x400
    };
    AUTO_BUFFER struct buffer escaped = buffer_make(SPELLING_LIMIT);
    for (size_t width = 0; rest.length > 0; rest = slice_from(rest, width)) {
        uint32_t point = 0;
        width = is_ascii ? text_decode(rest, &point) : 1;
        if (point == '\t') {
            buffer_append_text(&escaped, "\\t");
        } else if (width <= 1) {
            width = 1;
            buffer_append(&escaped,
                          rest.data[0] == '\'' ? slice_of(apostrophe) : slice_upto(rest, 1));
        } else if (point < FIRST_WIDE) {
            buffer_printf(&escaped, "\\u%04x", point);
        } else {
            buffer_printf(&escaped, "\\u%04x\\u%04x",
                          HIGH_SURROGATES + (point - FIRST_WIDE) / SURROGATE_COUNT,
                          LOW_SURROGATES + point % SURROGATE_COUNT);
        }
    }
    TRY(buffer_check(&escaped, error));
    return add_spelling(scrubber, buffer_slice(&escaped), error);
}

static enum status add_encodings(struct scrubber *scrubber, struct slice text, struct error *error)
{
    AUTO_BUFFER struct buffer hex = buffer_make(SPELLING_LIMIT);
    char *digits = buffer_extend(&hex, 2 * text.length);
    if (digits == NULL) {
        return buffer_check(&hex, error);
    }
    hex_encode(text, digits);
    scrubber->longest = text.length > scrubber->longest ? text.length : scrubber->longest;
    TRY(add_spelling(scrubber, text, error));
    TRY(add_escaped(scrubber, text, "'", true, error));
    TRY(add_escaped(scrubber, text, "'\\''", false, error));
    TRY(add_escaped(scrubber, text, "'\"'\"'", false, error));
    TRY(add_spelling(scrubber, buffer_slice(&hex), error));
    return add_base64(scrubber, text, error);
}

/* Adds what follows the first separator, if that is long enough to be a credential by itself. */
static enum status add_after(struct scrubber *scrubber, struct slice text, char separator,
                             struct error *error)
{
    struct slice head;
    return slice_cut(&text, separator, &head) && slice_trim(text).length >= SCRUB_SHORTEST
               ? add_encodings(scrubber, slice_trim(text), error)
               : STATUS_OK;
}

/* Servers echo Basic credentials decoded. The key is the password, or else the user name. */
static enum status add_basic(struct scrubber *scrubber, struct slice digits, struct error *error)
{
    AUTO_BUFFER struct buffer pair = buffer_make(SPELLING_LIMIT);
    enum status status = base64_decode(slice_trim(digits), BASE64_STANDARD, &pair, error);
    if (status != STATUS_OK) {
        return status == STATUS_MALFORMED ? STATUS_OK : status;
    }
    struct slice password = buffer_slice(&pair);
    struct slice user;
    slice_cut(&password, ':', &user);
    struct slice key = password.length >= SCRUB_SHORTEST ? password : user;
    return add_encodings(scrubber, key.length >= SCRUB_SHORTEST ? key : buffer_slice(&pair), error);
}

enum status scrubber_add(struct scrubber *scrubber, const char *secret, struct error *error)
{
    static const char BASIC[] = "Basic ";
    struct slice text = slice_of(secret);
    TRY(add_encodings(scrubber, text, error));
    TRY(add_after(scrubber, text, ' ', error));
    TRY(add_after(scrubber, text, '=', error));
    TRY(strncasecmp(secret, BASIC, strlen(BASIC)) == 0
            ? add_basic(scrubber, slice_from(text, strlen(BASIC)), error)
            : STATUS_OK);
    return scrub_index_make(scrubber, error);
}

bool scrub_is_distinct(struct slice value)
{
    enum {
        SHORTEST_MIXED = 8,
        SHORTEST_PLAIN = 16
    };
    size_t letters = 0;
    size_t digits = 0;
    for (size_t at = 0; at < value.length; at++) {
        letters += isalpha((unsigned char)value.data[at]) != 0;
        digits += isdigit((unsigned char)value.data[at]) != 0;
    }
    return value.length >= (letters > 0 && digits > 0 ? SHORTEST_MIXED : SHORTEST_PLAIN);
}

/* A key is printed a line at a time, indented, or taken out of the JSON that it came in. */
static enum status add_keys(struct scrubber *scrubber, const char *value, struct error *error)
{
    static const char START_OF_EVERY_SSH_KEY[] = "b3BlbnNzaC1rZXktdjE";
    for (const char *at = value; *at != '\0';) {
        const struct slice run = slice_make(at, strspn(at, SCRUB_BASE64_DIGITS));
        const bool is_key = run.length >= SHORTEST_KEY && strcspn(at, "0123456789") < run.length &&
                            !slice_starts_with(run, START_OF_EVERY_SSH_KEY);
        TRY(is_key ? add_spelling(scrubber, run, error) : STATUS_OK);
        at += run.length;
        at += at[0] == '\0' ? 0 : at[0] == '\\' && at[1] == 'n' ? 2 : 1;
    }
    return STATUS_OK;
}

/* As in postgres://ana:PASSWORD@db/sales. */
static enum status add_password(struct scrubber *scrubber, const char *value, struct error *error)
{
    const char *scheme_end = strstr(value, "://");
    struct slice rest = slice_from(slice_of(scheme_end), strlen("://"));
    struct slice password;
    struct slice user;
    return slice_cut(&rest, '@', &password) && slice_cut(&password, ':', &user) &&
                   scrub_is_distinct(password) &&
                   memchr(password.data, '/', password.length) == NULL
               ? add_encodings(scrubber, password, error)
               : STATUS_OK;
}

/* As in host=db password=PASSWORD, in JDBC's URLs and in .NET's connection strings. */
static enum status add_named_password(struct scrubber *scrubber, const char *value,
                                      struct error *error)
{
    static const char NAME[] = "password=";
    const char *named = strcasestr(value, NAME);
    const char *start = named == NULL ? "" : named + strlen(NAME);
    const struct slice password = slice_make(start, strcspn(start, " \n&;"));
    return scrub_is_distinct(password) ? add_encodings(scrubber, password, error) : STATUS_OK;
}

/* Programs print a webhook's path without its host, as in `curl -v` and in their errors. */
static enum status add_keys_of_url(struct scrubber *scrubber, const char *value,
                                   struct error *error)
{
    const bool is_web = strncmp(value, "http", strlen("http")) == 0;
    const char *scheme_end = is_web ? strstr(value, "://") : NULL;
    const char *start = scheme_end == NULL ? "" : scheme_end + strlen("://");
    const char *path = start + strcspn(start, "/?");
    for (const char *at = start; *at != '\0'; at += *at != '\0') {
        const struct slice part = slice_make(at, strcspn(at, URL_MARKS));
        const bool is_key = part.length >= SHORTEST_KEY_IN_URL &&
                            strcspn(at, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") < part.length &&
                            (at > path || at[part.length] == '@');
        TRY(is_key ? add_encodings(scrubber, part, error) : STATUS_OK);
        at += part.length;
    }
    return STATUS_OK;
}

enum status scrubber_add_held(struct scrubber *scrubber, const char *value, struct error *error)
{
    TRY(add_encodings(scrubber, slice_trim(slice_of(value)), error));
    TRY(add_keys(scrubber, value, error));
    TRY(add_password(scrubber, value, error));
    TRY(add_named_password(scrubber, value, error));
    TRY(add_keys_of_url(scrubber, value, error));
    return scrub_index_make(scrubber, error);
}
