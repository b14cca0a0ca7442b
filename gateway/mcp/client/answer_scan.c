#include "gateway/mcp/client/answer_scan.h"

#include "base/json.h"
#include "base/text.h"

/* What may come before the object: space, a byte order mark, or the bracket of a batch. */
static const char PRELUDE[] = " \t\r\n\xEF\xBB\xBF[";

/* In the order of their bits. */
static const char *const KEYS[] = {"jsonrpc", "id", "method", "result", "error"};

enum {
    KEY_VERSION = 1 << 0,
    KEY_ID = 1 << 1,
    KEY_METHOD = 1 << 2,
    KEY_RESULT = 1 << 3,
    KEY_ERROR = 1 << 4,
    KEY_OTHER = 1 << 5,
};

static void keep(struct answer_scan *scan, char byte)
{
    if (scan->depth == 1 && scan->word_length < sizeof scan->word) {
        scan->word[scan->word_length++] = byte;
    }
}

/* A word that was cut is too long to be a key or an id. */
static struct slice take_word(struct answer_scan *scan)
{
    size_t length = scan->word_length < sizeof scan->word ? scan->word_length : 0;
    scan->word_length = 0;
    return slice_make(scan->word, length);
}

static void end_key(struct answer_scan *scan)
{
    int known = text_index_of(take_word(scan), KEYS, COUNT_OF(KEYS));
    scan->key = known < 0 ? KEY_OTHER : 1U << known;
    scan->keys |= scan->key;
}

static void end_value(struct answer_scan *scan)
{
    struct slice word = take_word(scan);
    if (scan->key == KEY_ID && !slice_to_unsigned(word, JSON_LARGEST_INTEGER, &scan->id)) {
        scan->id = 0;
    }
    scan->key = 0;
}

/* One that is no answer may be a record of a log, with the answer behind it. */
static void end_object(struct answer_scan *scan)
{
    scan->is_over = answer_scan_id(scan) != 0;
    if (!scan->is_over) {
        *scan = (struct answer_scan){.follows_output = true};
    }
}

static void take_in_string(struct answer_scan *scan, char byte)
{
    scan->is_in_string = scan->is_escaped || byte != '"';
    scan->is_escaped = !scan->is_escaped && byte == '\\';
    if (scan->is_in_string) {
        keep(scan, byte);
    }
}

static void take_between_strings(struct answer_scan *scan, char byte)
{
    if (byte == '"') {
        scan->is_in_string = true;
    } else if (byte == '{' || byte == '[') {
        scan->depth++;
    } else if (scan->depth > 1) {
        scan->depth -= byte == '}' || byte == ']';
    } else if (byte == ':') {
        end_key(scan);
    } else if (byte == ',' || byte == '}') {
        end_value(scan);
        if (byte == '}') {
            end_object(scan);
        }
    } else if ((unsigned char)byte > ' ') {
        keep(scan, byte);
    }
}

static size_t length_before(struct slice bytes, char wanted)
{
    const char *found = memchr(bytes.data, wanted, bytes.length);
    return found == NULL ? bytes.length : (size_t)(found - bytes.data);
}

/* Passes quickly over what makes a line huge: other output, and the text of inner strings. */
static size_t pass_over(struct answer_scan *scan, struct slice bytes)
{
    if (!scan->is_in_string) {
        return scan->depth == 0 && scan->follows_output ? length_before(bytes, '{') : 0;
    }
    if (scan->depth == 1 || scan->is_escaped) {
        return 0;
    }
    size_t length = length_before(bytes, '"');
    for (size_t end = length; end > 0 && bytes.data[end - 1] == '\\'; end--) {
        scan->is_escaped = !scan->is_escaped;
    }
    return length;
}

void answer_scan_feed(struct answer_scan *scan, struct slice bytes)
{
    for (size_t at = 0; at < bytes.length && !scan->is_over; at++) {
        at += pass_over(scan, slice_from(bytes, at));
        if (at == bytes.length) {
            break;
        }
        char byte = bytes.data[at];
        if (scan->is_in_string) {
            take_in_string(scan, byte);
        } else if (scan->depth > 0 || byte == '{') {
            take_between_strings(scan, byte);
        } else {
            scan->follows_output |= memchr(PRELUDE, byte, sizeof PRELUDE - 1) == NULL;
        }
    }
}

int64_t answer_scan_id(const struct answer_scan *scan)
{
    bool is_answer = (scan->keys & KEY_METHOD) == 0 &&
                     (scan->keys & (KEY_RESULT | KEY_ERROR)) != 0 &&
                     ((scan->keys & KEY_VERSION) != 0 ||
                      ((scan->keys & KEY_OTHER) == 0 && !scan->follows_output));
    return is_answer ? (int64_t)scan->id : 0;
}
