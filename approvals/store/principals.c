#include "approvals/store/principals.h"

#include "approvals/store/driver.h"

enum status store_principal_put(struct store *store, const struct store_principal *principal,
                                struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO principals VALUES (?1, ?2, ?3)"
                                  " ON CONFLICT (id) DO UPDATE SET record = ?2, token_hash = ?3",
                                  store_text(principal->id.text), store_integer(principal->record),
                                  store_blob(principal->token_hash.bytes, HASH_SIZE)),
                        error);
}

struct principal_walk {
    store_principal_reader *reader;
    void *context;
};

static enum status read_principal(void *context, const struct store_value *row, struct error *error)
{
    const struct principal_walk *walk = context;
    struct store_principal principal = {.id = id_from(row[0].bytes.data), .record = row[1].integer};
    if (row[2].bytes.length != HASH_SIZE) {
        return fail(error, STATUS_CORRUPT, "the token hash of %s is damaged", principal.id.text);
    }
    memcpy(principal.token_hash.bytes, row[2].bytes.data, HASH_SIZE);
    return walk->reader(walk->context, &principal, error);
}

enum status store_principals_read(struct store *store, store_principal_reader *reader,
                                  void *context, struct error *error)
{
    struct principal_walk walk = {reader, context};
    return store_select(
        store, PLAIN_STATEMENT("SELECT id, record, token_hash FROM principals ORDER BY id"),
        read_principal, &walk, error);
}

enum status store_freeze_set(struct store *store, const char *subject, bool frozen,
                             struct error *error)
{
    const char *sql = frozen ? "INSERT INTO freezes VALUES (?1) ON CONFLICT DO NOTHING"
                             : "DELETE FROM freezes WHERE subject = ?1";
    return store_change(store, STATEMENT(sql, store_text(subject)), error);
}

enum status store_freezes_read(struct store *store, struct string_list *subjects,
                               struct error *error)
{
    return store_select_strings(
        store, PLAIN_STATEMENT("SELECT subject FROM freezes ORDER BY subject"), subjects, error);
}
