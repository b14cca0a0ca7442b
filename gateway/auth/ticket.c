#include "gateway/auth/ticket.h"

#include "base/encoding.h"

static const struct {
    const char *name;
    int64_t most; /* for one person; 0: any number */
} KINDS[] = {
    [TICKET_SESSION] = {"session", 32},    [TICKET_INVITE] = {"invite", 1},
    [TICKET_ENROLMENT] = {"enrolment", 8}, [TICKET_VOTE] = {"vote", 64},
    [TICKET_OIDC_FLOW] = {"oidc", 0},      [TICKET_SIGN_IN] = {"sign-in", 0},
};

enum status ticket_secret_make(struct ticket_secret *secret, struct error *error)
{
    unsigned char random[HASH_SIZE];
    TRY(random_fill(random, sizeof random, error));
    hex_encode(slice_make(random, sizeof random), secret->text);
    explicit_bzero(random, sizeof random);
    return STATUS_OK;
}

void ticket_secret_wipe(struct ticket_secret *secret)
{
    explicit_bzero(secret, sizeof *secret);
}

struct ticket_secret ticket_secret_derive(struct slice secret, const char *purpose)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make(purpose, strlen(purpose) + 1));
    hasher_add(&hasher, secret);
    struct hash hash = hasher_finish(&hasher);
    struct ticket_secret derived;
    hex_encode(hash_slice(&hash), derived.text);
    return derived;
}

bool ticket_secret_is(const struct ticket_secret *secret, struct slice text)
{
    struct hash ours = hash_of(slice_of(secret->text));
    struct hash theirs = hash_of(text);
    return hash_equal(&ours, &theirs);
}

enum status ticket_issue(struct transaction *transaction, enum ticket_kind kind, int64_t life_ms,
                         struct store_ticket *ticket, struct error *error)
{
    ticket->record = transaction->head.size;
    ticket->issued_ms = transaction->now_ms;
    ticket->expires_ms = transaction->now_ms + life_ms;
    if (KINDS[kind].most > 0) {
        TRY(store_tickets_trim(transaction->store, KINDS[kind].name, ticket->person.text,
                               KINDS[kind].most - 1, error));
    }
    return store_ticket_add(transaction->store, KINDS[kind].name, ticket, error);
}

/* Enabling a person again must not revive what a thief may hold. */
static bool was_enabled_since(const struct principal *person, int64_t record)
{
    for (size_t at = person->history_count; at-- > 0;) {
        if (person->history[at].disabled) {
            return false;
        }
        if (person->history[at].record < record) {
            break;
        }
    }
    return true;
}

enum status ticket_find(const struct transaction *transaction, enum ticket_kind kind,
                        const struct hash *hash, struct store_ticket *ticket, struct error *error)
{
    TRY(store_ticket_read(transaction->store, KINDS[kind].name, hash, ticket, error));
    const struct principal *person = snapshot_find(transaction->snapshot, ticket->person.text);
    if (ticket->expires_ms <= transaction->now_ms || person == NULL ||
        !was_enabled_since(person, ticket->record)) {
        return fail(error, STATUS_NOT_FOUND, "this %s has ended", KINDS[kind].name);
    }
    return STATUS_OK;
}

enum status ticket_spend(struct transaction *transaction, enum ticket_kind kind,
                         const struct hash *hash, struct store_ticket *ticket, struct error *error)
{
    TRY(ticket_find(transaction, kind, hash, ticket, error));
    return store_ticket_drop(transaction->store, hash, error);
}

enum status ticket_note_used(struct transaction *transaction, enum ticket_kind kind,
                             const struct hash *hash, int64_t memory_ms, struct error *error)
{
    struct store_ticket ticket = {.hash = *hash, .person = id_from(ACTOR_GATEWAY)};
    enum status status =
        store_ticket_read(transaction->store, KINDS[kind].name, hash, &ticket, error);
    if (status == STATUS_OK) {
        return fail(error, STATUS_UNAUTHENTICATED, "this sign-in has been finished already");
    }
    return status == STATUS_NOT_FOUND ? ticket_issue(transaction, kind, memory_ms, &ticket, error)
                                      : status;
}

enum status ticket_revoke_all(struct transaction *transaction, enum ticket_kind kind,
                              const char *person, const struct store_ticket *kept,
                              struct error *error)
{
    TRY(store_tickets_trim(transaction->store, KINDS[kind].name, person, 0, error));
    return kept == NULL ? STATUS_OK
                        : store_ticket_add(transaction->store, KINDS[kind].name, kept, error);
}
