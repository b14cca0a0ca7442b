#include "approvals/store/chat_messages.h"

#include "approvals/store/driver.h"

#define WHERE_KEY " WHERE channel = ?1 AND action = ?2 AND record = ?3"
#define KEY_VALUES(key) \
    store_text((key)->channel), store_text((key)->action), store_integer((key)->record)

enum status store_chat_message_add(struct store *store, const struct card_key *key,
                                   struct error *error)
{
    return store_change(
        store, STATEMENT("INSERT INTO cards VALUES (?1, ?2, ?3, '')", KEY_VALUES(key)), error);
}

static enum status read_record(void *context, const struct store_value *row, struct error *error)
{
    struct card_records *records = context;
    int64_t *record = LIST_PUSH(records->items, records->count);
    if (record == NULL) {
        return fail_memory(error);
    }
    *record = row[0].integer;
    return STATUS_OK;
}

enum status store_chat_messages_of(struct store *store, const char *channel, const char *action,
                                   struct card_records *records, struct error *error)
{
    return store_select(
        store,
        STATEMENT("SELECT record FROM cards WHERE channel = ?1 AND action = ?2 ORDER BY record",
                  store_text(channel), store_text(action)),
        read_record, records, error);
}

enum status store_chat_message_read(struct store *store, const struct card_key *key, bool *exists,
                                    struct message_id *message, struct error *error)
{
    AUTO_STRINGS struct string_list found = {0};
    TRY(store_select_strings(
        store, STATEMENT("SELECT message FROM cards" WHERE_KEY, KEY_VALUES(key)), &found, error));
    *exists = found.count > 0;
    slice_copy_into(slice_of(found.count > 0 ? found.items[0] : NULL), message->text,
                    sizeof message->text);
    return STATUS_OK;
}

enum status store_chat_message_set(struct store *store, const struct card_key *key,
                                   const struct message_id *message, struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE cards SET message = ?4" WHERE_KEY, KEY_VALUES(key),
                                  store_text(message->text)),
                        error);
}

enum status store_chat_message_remove(struct store *store, const struct card_key *key,
                                      struct error *error)
{
    return store_change(store, STATEMENT("DELETE FROM cards" WHERE_KEY, KEY_VALUES(key)), error);
}

enum status store_chat_callback_note(struct store *store, const struct hash *hash, int64_t now_ms,
                                     int64_t expires_ms, struct error *error)
{
    const struct store_value key = store_blob(hash->bytes, sizeof hash->bytes);
    int64_t is_known = 0;
    TRY(store_select_integer(store, STATEMENT("SELECT 1 FROM callbacks WHERE hash = ?1", key),
                             &is_known, error));
    if (is_known != 0) {
        return fail(error, STATUS_CONFLICT, "this callback has been received before");
    }
    TRY(store_change(store,
                     STATEMENT("DELETE FROM callbacks WHERE expires < ?1", store_integer(now_ms)),
                     error));
    return store_change(
        store, STATEMENT("INSERT INTO callbacks VALUES (?1, ?2)", key, store_integer(expires_ms)),
        error);
}
