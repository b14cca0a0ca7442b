#include "gateway/notify/channel.h"

#include "base/text.h"

#define BODY_LIMIT MIB

enum status channels_find(const struct channels *channels, const char *name,
                          struct channel **channel, struct error *error)
{
    for (size_t at = 0; at < channels->count; at++) {
        if (strcmp(channels->items[at].name, name) == 0) {
            *channel = &channels->items[at];
            return STATUS_OK;
        }
    }
    return fail(error, STATUS_NOT_FOUND, "`notify` in assent.yaml has no channel \"%s\"", name);
}

static enum status load(struct channel *channel, const char *folder, struct error *error)
{
    TRY(secret_value_load(&channel->url, folder, error));
    AUTO_URL struct url url = {0};
    if (url_parse(slice_of(channel->url.text), &url, error) != STATUS_OK) {
        /* Not the parser's message, which quotes the URL. */
        return fail(error, STATUS_INVALID, "its URL must be http or https, without a user name");
    }
    if (channel->token.place != NULL) {
        TRY(secret_value_load(&channel->token, folder, error));
    }
    TRY(signing_secrets_load(&channel->secrets, folder, error));
    return channel->kind->check == NULL ? STATUS_OK : channel->kind->check(channel, error);
}

enum status channel_load(struct channel *channel, const char *folder, struct error *error)
{
    enum status status = load(channel, folder, error);
    return status == STATUS_OK ? STATUS_OK
                               : fail_within(error, status, "channel \"%s\"", channel->name);
}

enum status channel_call(const struct channel *channel, struct json_client *client,
                         const struct channel_call *call, struct error *error)
{
    AUTO_BUFFER struct buffer headers = buffer_make(SECRET_SIZE_LIMIT + KIB);
    AUTO_BUFFER struct buffer body = buffer_make(BODY_LIMIT);
    if (call->scheme != NULL) {
        buffer_printf(&headers, "Authorization: %s %s\n", call->scheme, channel->token.text);
    }
    json_append(&body, call->body);
    TRY(buffer_check(&headers, error));
    TRY(buffer_check(&body, error));
    const struct json_request sent = {call->method, channel->url.text, call->path,
                                      buffer_slice(&headers), buffer_slice(&body)};
    return json_client_send(client, &sent, error);
}

enum status channel_take_message(struct slice id, struct message_id *message, struct error *error)
{
    if (!text_is_name(id, sizeof message->text - 1, "")) {
        return fail(error, STATUS_FORBIDDEN, "the reply names no message; check the channel's URL");
    }
    slice_copy_into(id, message->text, sizeof message->text);
    return STATUS_OK;
}

const struct principal *channel_find_person(const struct channel *channel,
                                            const struct snapshot *snapshot, const char *account)
{
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct principal *person = snapshot->principals[at];
        const char *theirs =
            json_get_text(json_object_get(person->identity, "chat"), channel->name);
        if (person->kind == PRINCIPAL_USER && theirs != NULL && strcmp(theirs, account) == 0) {
            return person;
        }
    }
    return NULL;
}
