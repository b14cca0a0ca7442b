#include "gateway/notify/callback.h"

#include <ctype.h>

#include "base/encoding.h"
#include "base/text.h"

#define ACCOUNT_LIMIT 64

void click_release(struct click *click)
{
    json_decref(click->payload);
    *click = (struct click){0};
}

enum status ticket_make(const struct id *action, const char *digest, struct ticket *ticket,
                        struct error *error)
{
    struct hash hash;
    if (!hash_parse(slice_of(digest), &hash)) {
        return fail(error, STATUS_CORRUPT, "the digest of %s is malformed", action->text);
    }
    AUTO_BUFFER struct buffer text = buffer_make(sizeof ticket->text - 1);
    buffer_printf(&text, "%s:", action->text);
    base64_append(&text, hash_slice(&hash), BASE64_URL);
    slice_copy_into(buffer_slice(&text), ticket->text, sizeof ticket->text);
    return buffer_check(&text, error);
}

enum status click_take_ticket(struct click *click, struct slice text, struct error *error)
{
    struct slice digest = text;
    struct slice action;
    slice_cut(&digest, ':', &action);
    AUTO_BUFFER struct buffer bytes = buffer_make(HASH_SIZE);
    if (!id_is_valid(ID_ACTION, action) ||
        base64_decode(digest, BASE64_URL, &bytes, error) != STATUS_OK ||
        bytes.length != HASH_SIZE) {
        return fail(error, STATUS_MALFORMED, "the callback names no action and digest");
    }
    if (!text_is_name(slice_of(click->account), ACCOUNT_LIMIT, "._-")) {
        return fail(error, STATUS_MALFORMED, "the callback names no user");
    }
    struct hash hash;
    memcpy(hash.bytes, buffer_text(&bytes), HASH_SIZE);
    click->digest = hash_format(&hash);
    slice_copy_into(action, click->action.text, sizeof click->action.text);
    slice_copy_into(text, click->ticket.text, sizeof click->ticket.text);
    return STATUS_OK;
}

enum status click_check_time(struct click *click, const struct callback *callback,
                             const char *timestamp, struct error *error)
{
    uint64_t seconds = 0;
    if (!slice_to_unsigned(slice_of(timestamp), JSON_LARGEST_INTEGER / SECOND_MS, &seconds) ||
        llabs((int64_t)seconds * SECOND_MS - callback->now_ms) > CLICK_TOLERANCE_MS) {
        return fail(error, STATUS_UNAUTHENTICATED,
                    "the callback's timestamp is more than 5 minutes from this gateway's clock");
    }
    click->valid_until_ms = (int64_t)seconds * SECOND_MS + CLICK_TOLERANCE_MS;
    return STATUS_OK;
}

json_t *click_find(const json_t *object, const char *path)
{
    json_t *found = NULL;
    for (struct slice rest = slice_of(path), part; rest.length > 0; object = found) {
        slice_cut(&rest, '.', &part);
        found = isdigit((unsigned char)part.data[0])
                    ? json_array_get(object, (size_t)(part.data[0] - '0'))
                    : json_object_getn(object, part.data, part.length);
    }
    return found;
}

const char *click_find_text(const json_t *object, const char *path)
{
    return json_string_value(click_find(object, path));
}
