/* Turns deliveries into messages, and sends them. Each call fails as json_client_send() does. */
#pragma once

#include "gateway/notify/channel.h"

struct sender {
    const struct channel *channel;
    struct json_client client;
    struct ledger *ledger; /* not needed for a sample */
    const char *gateway_url;
};

struct card_setting sender_setting(const struct sender *sender);

/* `message` is what its card is to be updated under from now on; empty if it never is again. */
MUST_CHECK enum status send_delivery(struct sender *sender, const struct delivery *delivery,
                                     struct message_id *message, struct error *error);

/* One chat message in place of them all. */
MUST_CHECK enum status send_summary(struct sender *sender, const struct deliveries *deliveries,
                                    struct error *error);

MUST_CHECK enum status send_sample(struct sender *sender, struct error *error);
