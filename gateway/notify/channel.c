#include "gateway/notify/channel.h"

#include "base/text.h"

#define BODY_LIMIT MIB

const struct chat_tool *chat_tool_of(const struct channel *channel)
{
    static const struct chat_tool none;
    static const struct chat_tool *const tools[CHANNEL_KIND_COUNT] = {
        [CHANNEL_WEBHOOK] = &none,
        [CHANNEL_SLACK] = &CHAT_SLACK,
        [CHANNEL_MATTERMOST] = &CHAT_MATTERMOST,
        [CHANNEL_DISCORD] = &CHAT_DISCORD,
        [CHANNEL_TEAMS] = &CHAT_TEAMS,
    };
    return tools[channel->kind];
}

enum status channel_list_names(const struct channels *channels, struct store *store,
                               struct string_list *names, struct error *error)
{
    for (size_t at = 0; at < channels->count; at++) {
        TRY(string_list_add(names, slice_of(channels->items[at].name), error));
    }
    return store_deliveries_channels(store, names, error);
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
