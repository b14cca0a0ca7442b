/* Calling a channel, and what the code for each chat tool must be able to do. */
#pragma once

#include "gateway/client/json_client.h"
#include "gateway/client/webhook_signature.h"
#include "gateway/config/channels.h"
#include "gateway/notify/callback.h"
#include "gateway/notify/card.h"

/* Functions that call out fail as json_client_send() does. */
struct chat_tool {
    /* Posts the card and sets `message`, or edits that message. */
    enum status (*show)(const struct channel *channel, struct json_client *client,
                        const struct card *card, struct message_id *message, struct error *error);
    struct card_format format;

    /* These two are for those that take votes. The first must authenticate before it parses. */
    enum status (*read_click)(const struct channel *channel, const struct callback *callback,
                              struct click *click, struct error *error);

    /*
     * Tells the person how it went, or shows them a form: by a call, or in `reply`, which is
     * left NULL for an empty one. `refusal` is NULL if there was none. STATUS_UNAUTHENTICATED if
     * the tool says that the click is forged.
     */
    enum status (*answer)(const struct channel *channel, struct json_client *client,
                          const struct click *click, const char *refusal, json_t **reply,
                          struct error *error);
};

extern const struct chat_tool CHAT_SLACK, CHAT_MATTERMOST, CHAT_DISCORD, CHAT_TEAMS;

/* All zeros for a webhook. */
const struct chat_tool *chat_tool_of(const struct channel *channel);

/*
 * Fills an empty list with the names of the channels, in their order, and after them those of
 * channels that were removed from the settings and still have deliveries.
 */
MUST_CHECK enum status channel_list_names(const struct channels *channels, struct store *store,
                                          struct string_list *names, struct error *error);

struct channel_call {
    const char *method;
    const char *path;   /* or NULL */
    const char *scheme; /* that goes before the channel's token; NULL: it has none */
    const json_t *body; /* NULL is a failed allocation */
};

MUST_CHECK enum status channel_call(const struct channel *channel, struct json_client *client,
                                    const struct channel_call *call, struct error *error);

/* Takes a message's id from a reply. It will go into URLs, so only a plain one will do. */
MUST_CHECK enum status channel_take_message(struct slice id, struct message_id *message,
                                            struct error *error);

/* The person whose account in this channel that is, or NULL. */
const struct principal *channel_find_person(const struct channel *channel,
                                            const struct snapshot *snapshot, const char *account);
