/* The `notify` channels of assent.yaml, and what each kind of channel must be able to do. */
#pragma once

#include "approvals/queue/outbox.h"
#include "gateway/client/json_client.h"
#include "gateway/client/webhook_signature.h"
#include "gateway/notify/callback.h"
#include "gateway/notify/card.h"

#define CHANNEL_MOST_RETRIES 32

struct channel {
    char *name;
    const struct channel_kind *kind;
    struct outbox_route route;

    struct secret_value url; /* `url` or `api_url`; treated as a secret even if written out */
    struct secret_value token;
    struct signing_secrets secrets; /* `secret` or `signing_secret` */
    struct public_key public_key;
    char *team; /* `team` or `guild` */
    char *app;
    char *room;       /* `channel`: the chat tool's id for it */
    json_t *mentions; /* by group, the chat tool's handle for it; or NULL */

    int64_t retry_ms[CHANNEL_MOST_RETRIES];
    size_t retry_count;
    int64_t timeout_ms;
    int64_t pace_ms;
    int64_t backlog;
};

/* Functions that call out fail as json_client_send() does. */
struct channel_kind {
    const char *name;
    const char *required_keys; /* each with a space on either side */
    const char *optional_keys;
    const char *default_url;

    /* Once the secrets are loaded. May be NULL. */
    enum status (*check)(const struct channel *channel, struct error *error);

    /* The rest is for chat tools. Posts the card and sets `message`, or edits that message. */
    enum status (*show)(const struct channel *channel, struct json_client *client,
                        const struct card *card, struct message_id *message, struct error *error);
    struct card_format format;

    /* These two are for those that take votes. The first must authenticate before it parses. */
    enum status (*read_click)(const struct channel *channel, const struct callback *callback,
                              struct click *click, struct error *error);

    /*
     * Tells the person how it went, or asks for their reason: by a call, or in `reply`, which is
     * left NULL for an empty one. `refusal` is NULL if there was none.
     */
    enum status (*answer)(const struct channel *channel, struct json_client *client,
                          const struct click *click, const char *refusal, json_t **reply,
                          struct error *error);
};

extern const struct channel_kind CHANNEL_WEBHOOK, CHANNEL_SLACK, CHANNEL_MATTERMOST,
    CHANNEL_DISCORD, CHANNEL_TEAMS;

/* Once loaded it never changes, and any thread may use it. */
struct channels {
    struct channel *items;
    size_t count;
    struct outbox_routes routes; /* borrows from the items */
};

void channels_release(struct channels *channels);

/* Fits YAML_AS_CUSTOM, for a member that is a struct channels. */
MUST_CHECK enum status channels_read(const struct yaml_node *node, void *member,
                                     struct error *error);

/* STATUS_NOT_FOUND if none has this name. */
MUST_CHECK enum status channels_find(const struct channels *channels, const char *name,
                                     struct channel **channel, struct error *error);

/* Loads its secrets, and checks their form. */
MUST_CHECK enum status channel_load(struct channel *channel, const char *folder,
                                    struct error *error);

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
