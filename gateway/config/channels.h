/* The `notify` channels of assent.yaml. */
#pragma once

#include "approvals/queue/outbox.h"
#include "gateway/config/signing_secrets.h"

#define CHANNEL_MOST_RETRIES 32

enum channel_kind {
    CHANNEL_WEBHOOK,
    CHANNEL_SLACK,
    CHANNEL_MATTERMOST,
    CHANNEL_DISCORD,
    CHANNEL_TEAMS,
    CHANNEL_KIND_COUNT,
};

/* As `type` names it. */
const char *channel_kind_name(enum channel_kind kind);

struct channel {
    char *name;
    enum channel_kind kind;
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
                                     const struct channel **channel, struct error *error);

/* Loads the secrets of one channel, or with NULL of all, and checks their form. */
MUST_CHECK enum status channels_load(struct channels *channels, const struct channel *only,
                                     const char *folder, struct error *error);
