#include "gateway/mcp/client/tool_name.h"

#include <stdio.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "gateway/config/mcp_servers.h"

#define PUNCTUATION "._-"
#define HASH_BYTES 6
#define HASH_DIGITS ((size_t)2 * HASH_BYTES)
#define MARK_OPENING "-x"
#define MARK_LENGTH (sizeof MARK_OPENING + HASH_DIGITS) /* with its closing dash */
#define PORTABLE_LENGTH 64 /* of a whole name: what models' APIs take */
#define LEAST_ROOM 32

static bool has_mark(struct slice name)
{
    unsigned char hash[HASH_BYTES];
    for (; name.length >= MARK_LENGTH; name = slice_from(name, 1)) {
        struct slice digits = slice_upto(slice_from(name, strlen(MARK_OPENING)), HASH_DIGITS);
        if (slice_starts_with(name, MARK_OPENING) && name.data[MARK_LENGTH - 1] == '-' &&
            hex_decode(digits, hash, sizeof hash)) {
            return true;
        }
    }
    return false;
}

static bool is_valid_at(struct slice name, size_t at)
{
    return text_is_name(slice_make(name.data + at, 1), 1, PUNCTUATION);
}

/* Writes the last of `rest` that fits in `room`, with a dash for each run of invalid bytes. */
static struct slice keep_end(struct slice rest, size_t room, struct tool_name *kept)
{
    size_t start = room;
    for (size_t left = rest.length; left > 0 && start > 0; left--) {
        if (is_valid_at(rest, left - 1)) {
            kept->text[--start] = rest.data[left - 1];
        } else if (left > 1 && is_valid_at(rest, left - 2)) {
            kept->text[--start] = '-';
        }
    }
    return slice_make(kept->text + start, room - start);
}

struct tool_name tool_name_offered(const char *server, struct slice own_name)
{
    struct tool_name offered = {0};
    size_t prefix = strlen(server) + strlen(UPSTREAM_SEPARATOR);
    if (text_is_name(own_name, TOOL_LONGEST_NAME - prefix, PUNCTUATION) && !has_mark(own_name)) {
        memcpy(offered.text, own_name.data, own_name.length);
        return offered;
    }
    size_t room = (prefix + LEAST_ROOM < PORTABLE_LENGTH ? PORTABLE_LENGTH - prefix : LEAST_ROOM) -
                  MARK_LENGTH;
    size_t longest_head = own_name.length > room ? room / 2 : room;
    size_t head = 0;
    while (head < own_name.length && head < longest_head && is_valid_at(own_name, head)) {
        head++;
    }
    struct tool_name kept = {0};
    struct slice tail = keep_end(slice_from(own_name, head), room - head, &kept);
    struct hash hash = hash_of(own_name);
    char digits[HASH_DIGITS + 1];
    hex_encode(slice_upto(hash_slice(&hash), HASH_BYTES), digits);
    snprintf(offered.text, sizeof offered.text, "%.*s" MARK_OPENING "%s-%.*s",
             SLICE_PRINT(slice_upto(own_name, head)), digits, SLICE_PRINT(tail));
    return offered;
}
