/* What is remembered of chat: the messages that follow open actions, and recent callbacks. */
#pragma once

#include "approvals/store/store.h"
#include "base/crypto.h"

/* A chat tool's id for a message. */
struct message_id {
    char text[96];
};

struct card_key {
    const char *channel;
    const char *action;
    int64_t record;
};

struct card_records {
    int64_t *items; /* to free */
    size_t count;
};

MUST_CHECK enum status store_chat_message_add(struct store *store, const struct card_key *key,
                                              struct error *error);

/* All of the action's cards in the channel. */
MUST_CHECK enum status store_chat_messages_of(struct store *store, const char *channel,
                                              const char *action, struct card_records *records,
                                              struct error *error);

/* `message` is empty until the card is posted. */
MUST_CHECK enum status store_chat_message_read(struct store *store, const struct card_key *key,
                                               bool *exists, struct message_id *message,
                                               struct error *error);
MUST_CHECK enum status store_chat_message_set(struct store *store, const struct card_key *key,
                                              const struct message_id *message,
                                              struct error *error);
MUST_CHECK enum status store_chat_message_remove(struct store *store, const struct card_key *key,
                                                 struct error *error);

/* STATUS_CONFLICT, with nothing written, for a callback that has been noted before. */
MUST_CHECK enum status store_chat_callback_note(struct store *store, const struct hash *hash,
                                                int64_t now_ms, int64_t expires_ms,
                                                struct error *error);
