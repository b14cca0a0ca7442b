/* Events for other programs, signed as Standard Webhooks. */
#pragma once

#include "gateway/notify/channel.h"
#include "gateway/render/action.h"

/* The body for an action as of its last record. Nothing that happens later changes it. */
MUST_CHECK enum status webhook_body_of(const struct viewer *viewer, const struct action *action,
                                       const char *event, struct buffer *body, struct error *error);

#define WEBHOOK_BODY_LIMIT (256 * KIB)

/* `identity` is anything that is the same on each attempt, and differs between events. */
MUST_CHECK enum status webhook_send(const struct channel *channel, struct json_client *client,
                                    const struct hash *identity, struct slice body,
                                    struct error *error);
