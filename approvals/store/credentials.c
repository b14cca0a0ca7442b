#include "approvals/store/credentials.h"

#include "approvals/store/driver.h"

static struct store_value store_hash(const struct hash *hash)
{
    return store_blob(hash->bytes, HASH_SIZE);
}

enum status store_ticket_add(struct store *store, const char *kind,
                             const struct store_ticket *ticket, struct error *error)
{
    TRY(store_change(
        store,
        STATEMENT("DELETE FROM tickets WHERE expires <= ?1", store_integer(ticket->issued_ms)),
        error));
    return store_change(
        store,
        STATEMENT("INSERT INTO tickets VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                  store_hash(&ticket->hash), store_text(kind), store_text(ticket->person.text),
                  store_integer(ticket->method), store_integer(ticket->record),
                  store_integer(ticket->issued_record), store_integer(ticket->issued_ms),
                  store_integer(ticket->expires_ms)),
        error);
}

static enum status read_ticket(void *context, const struct store_value *row, struct error *error)
{
    (void)error;
    struct store_ticket *ticket = context;
    ticket->person = id_from(row[0].bytes.data);
    ticket->method = row[1].integer;
    ticket->record = row[2].integer;
    ticket->issued_record = row[3].integer;
    ticket->issued_ms = row[4].integer;
    ticket->expires_ms = row[5].integer;
    return STATUS_OK;
}

enum status store_ticket_read(struct store *store, const char *kind, const struct hash *hash,
                              struct store_ticket *ticket, struct error *error)
{
    struct store_ticket found = {.hash = *hash};
    TRY(store_select(store,
                     STATEMENT("SELECT person, method, record, handed, issued, expires"
                               " FROM tickets WHERE hash = ?1 AND kind = ?2",
                               store_hash(hash), store_text(kind)),
                     read_ticket, &found, error));
    if (found.person.text[0] == '\0') {
        return fail(error, STATUS_NOT_FOUND, "there is no such %s", kind);
    }
    *ticket = found;
    return STATUS_OK;
}

enum status store_ticket_drop(struct store *store, const struct hash *hash, struct error *error)
{
    return store_change(store, STATEMENT("DELETE FROM tickets WHERE hash = ?1", store_hash(hash)),
                        error);
}

enum status store_tickets_trim(struct store *store, const char *kind, const char *person,
                               int64_t kept, struct error *error)
{
    return store_change(store,
                        STATEMENT("DELETE FROM tickets WHERE person = ?1 AND kind = ?2"
                                  " AND hash NOT IN (SELECT hash FROM tickets"
                                  " WHERE person = ?1 AND kind = ?2 ORDER BY issued DESC LIMIT ?3)",
                                  store_text(person), store_text(kind), store_integer(kept)),
                        error);
}

static enum status read_password(void *context, const struct store_value *row, struct error *error)
{
    struct store_password *password = context;
    password->issued_record = row[1].integer;
    if (!slice_copy_into(row[0].bytes, password->hash, sizeof password->hash)) {
        return fail(error, STATUS_CORRUPT, "a password's hash is too long");
    }
    return STATUS_OK;
}

enum status store_password_read(struct store *store, const char *person,
                                struct store_password *password, struct error *error)
{
    *password = (struct store_password){0};
    return store_select(
        store,
        STATEMENT("SELECT hash, handed FROM passwords WHERE person = ?1", store_text(person)),
        read_password, password, error);
}

enum status store_password_put(struct store *store, const char *person,
                               const struct store_password *password, struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO passwords VALUES (?1, ?2, ?3) ON CONFLICT (person)"
                                  " DO UPDATE SET hash = ?2, handed = ?3",
                                  store_text(person), store_text(password->hash),
                                  store_integer(password->issued_record)),
                        error);
}

enum status store_counter_read(struct store *store, int64_t passkey, int64_t *counter,
                               struct error *error)
{
    *counter = 0;
    return store_select_integer(
        store,
        STATEMENT("SELECT counter FROM passkey_counters WHERE record = ?1", store_integer(passkey)),
        counter, error);
}

enum status store_counter_put(struct store *store, int64_t passkey, int64_t counter,
                              struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO passkey_counters VALUES (?1, ?2)"
                                  " ON CONFLICT (record) DO UPDATE SET counter = ?2",
                                  store_integer(passkey), store_integer(counter)),
                        error);
}

enum status store_credentials_revoke(struct store *store, const char *person, struct error *error)
{
    if (person == NULL) {
        return store_change(store, PLAIN_STATEMENT("DELETE FROM tickets"), error);
    }
    TRY(store_change(store, STATEMENT("DELETE FROM tickets WHERE person = ?1", store_text(person)),
                     error));
    return store_change(
        store, STATEMENT("DELETE FROM passwords WHERE person = ?1", store_text(person)), error);
}
