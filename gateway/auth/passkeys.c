#include "gateway/auth/passkeys.h"

#include "approvals/audit/assertion.h"
#include "approvals/queue/admin.h"
#include "gateway/auth/credential_age.h"
#include "gateway/auth/ways_in.h"

json_t *passkeys_of(const struct principal *person)
{
    return json_object_get(person->identity, "passkeys");
}

json_t *passkey_view(const json_t *passkey)
{
    return json_pack("{sO sO sO sO sO}", "id", json_object_get(passkey, "id"), "label",
                     json_object_get(passkey, "label"), "algorithm",
                     json_object_get(passkey, "algorithm"), "created_at",
                     json_object_get(passkey, "created_at"), "origin",
                     json_object_get(passkey, "origin"));
}

enum status passkeys_check_site(const struct site *site, struct error *error)
{
    if (site->rp_id[0] == '\0') {
        return fail(error, STATUS_CONFLICT,
                    "browsers offer passkeys only to an https name or to localhost; change "
                    "`public_url`");
    }
    return STATUS_OK;
}

static json_t *passkey_descriptor(const json_t *passkey)
{
    return json_pack("{ss sO}", "type", "public-key", "id", json_object_get(passkey, "id"));
}

static enum status spend_challenge(struct transaction *transaction, enum ticket_kind kind,
                                   const struct hash *challenge, const struct principal *person,
                                   struct error *error)
{
    struct store_ticket ticket = {0};
    enum status status = ticket_spend(transaction, kind, challenge, &ticket, error);
    if (status == STATUS_NOT_FOUND ||
        (status == STATUS_OK && !id_is(&ticket.person, person->id.text))) {
        return fail(error, STATUS_FORBIDDEN,
                    "this challenge has been used, has expired or was not issued to you; ask for "
                    "another");
    }
    return status;
}

static const struct principal *holder_of(const struct transaction *transaction,
                                         const struct session *session)
{
    return snapshot_find(transaction->snapshot, session->ticket.person.text);
}

enum status passkeys_check_keyholder(const struct transaction *transaction,
                                     const struct session *session, struct error *error)
{
    TRY(session_confirm(transaction, session, error));
    TRY(ways_in_check_adding(transaction, session, error));
    const struct principal *person = holder_of(transaction, session);
    /* An admin's invite must not be a way to put the admin's key beside, or in place of, theirs. */
    const json_t *oldest = json_array_get(passkeys_of(person), 0);
    if (oldest != NULL && json_get_integer(oldest, "record") < session->ticket.issued_record) {
        return fail(error, STATUS_FORBIDDEN,
                    "an admin's invite cannot change the passkeys that you had before it; ask the "
                    "operator to run: assent user invite %s",
                    person->name);
    }
    return STATUS_OK;
}

enum status passkeys_check_enroller(const struct transaction *transaction, const struct site *site,
                                    const struct session *session, struct error *error)
{
    TRY(passkeys_check_site(site, error));
    TRY(passkeys_check_keyholder(transaction, session, error));
    if (json_array_size(passkeys_of(holder_of(transaction, session))) >= PASSKEYS_MOST) {
        return fail(error, STATUS_CONFLICT, "a person has at most %d passkeys; remove one first",
                    PASSKEYS_MOST);
    }
    return STATUS_OK;
}

static json_t *algorithm_offer(enum webauthn_algorithm algorithm)
{
    return json_pack("{ss si}", "type", "public-key", "alg", algorithm);
}

enum status passkeys_offer_enrolment(struct transaction *transaction, const struct site *site,
                                     const struct session *session, json_t **options,
                                     struct error *error)
{
    TRY(passkeys_check_enroller(transaction, site, session, error));
    const struct principal *person = holder_of(transaction, session);
    struct store_ticket ticket = {.person = person->id};
    TRY(random_fill(ticket.hash.bytes, HASH_SIZE, error));
    TRY(ticket_issue(transaction, TICKET_ENROLMENT, PASSKEY_CHALLENGE_MS, &ticket, error));

    AUTO_JSON json_t *enrolled = json_array();
    size_t at = 0;
    json_t *passkey = NULL;
    json_array_foreach (passkeys_of(person), at, passkey) {
        TRY(json_push(enrolled, passkey_descriptor(passkey), error));
    }
    json_t *user = json_pack("{so ss ss}", "id", webauthn_encode(slice_of(person->id.text)), "name",
                             person->name, "displayName", person->name);
    json_t *algorithms =
        json_pack("[ooo]", algorithm_offer(WEBAUTHN_ES256), algorithm_offer(WEBAUTHN_ED25519),
                  algorithm_offer(WEBAUTHN_RS256));
    return json_yield(options,
                      json_pack("{so s{ss ss} so so sO s{ss ss sb} ss sI}", "challenge",
                                webauthn_encode(hash_slice(&ticket.hash)), "rp", "id", site->rp_id,
                                "name", "Assent", "user", user, "pubKeyCredParams", algorithms,
                                "excludeCredentials", enrolled, "authenticatorSelection",
                                "userVerification", "required", "residentKey", "required",
                                "requireResidentKey", true, "attestation", "none", "timeout",
                                (json_int_t)PASSKEY_CHALLENGE_MS),
                      error);
}

/* Adds the passkey to its holder's identity, or takes it out, then says so in a record. */
static enum status record_change(struct transaction *transaction, const struct session *session,
                                 json_t *changed, const char *type, struct error *error)
{
    const char *holder = session->ticket.person.text;
    const struct principal *person = snapshot_find(transaction->snapshot, holder);
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{sO sI}", "passkey", json_object_get(changed, "record"), "session",
                  (json_int_t)session->ticket.record),
        json_object(),
    };
    AUTO_JSON json_t *identity = json_pack("{s[]}", "passkeys");
    json_t *kept = json_object_get(identity, "passkeys");
    size_t at = 0;
    json_t *passkey = NULL;
    json_array_foreach (passkeys_of(person), at, passkey) {
        if (passkey != changed) {
            TRY(json_push(kept, json_incref(passkey), error));
        }
    }
    if (json_array_size(kept) == json_array_size(passkeys_of(person))) {
        TRY(json_push(kept, json_incref(changed), error));
    }
    const struct principal_change change = {
        .kind = PRINCIPAL_USER, .name = person->name, .identity = identity};
    AUTO_TOKEN struct token unused = {0};
    TRY(admin_set_principal(transaction, holder, &change, &unused, error));
    return transaction_append(transaction, type, holder, &entry, error);
}

/* One key under two names would be two votes from one hand. */
static enum status check_unknown(const struct snapshot *snapshot, const json_t *response,
                                 struct error *error)
{
    for (size_t person = 0; person < snapshot->principal_count; person++) {
        size_t at = 0;
        json_t *known = NULL;
        json_array_foreach (passkeys_of(snapshot->principals[person]), at, known) {
            if (json_same(json_object_get(known, "id"), json_object_get(response, "id")) ||
                json_same(json_object_get(known, "public_key"),
                          json_object_get(response, "public_key"))) {
                return fail(error, STATUS_CONFLICT, "this passkey is enrolled already");
            }
        }
    }
    return STATUS_OK;
}

enum status passkeys_enrol(struct transaction *transaction, const struct site *site,
                           const struct session *session, const json_t *response, json_t **passkey,
                           struct error *error)
{
    TRY(passkeys_check_enroller(transaction, site, session, error));
    const struct principal *person = holder_of(transaction, session);
    const struct webauthn_expectation expected = {"webauthn.create", site->passkey_origin.text,
                                                  site->rp_id};
    AUTO_WEBAUTHN_RESPONSE struct webauthn_response made = {0};
    TRY(webauthn_read_response(response, &expected, &made, error));
    TRY(webauthn_check_made(&made, response, error));
    TRY(webauthn_check_key(response, error));
    TRY(spend_challenge(transaction, TICKET_ENROLMENT, &made.challenge, person, error));
    TRY(check_unknown(transaction->snapshot, response, error));

    int64_t record = transaction->head.size;
    const char *label = json_get_text(response, "label");
    TRY(json_yield(passkey,
                   json_pack("{sO ss sO sO ss ss sI ss}", "id", json_object_get(response, "id"),
                             "label", label == NULL || label[0] == '\0' ? "Passkey" : label,
                             "algorithm", json_object_get(response, "algorithm"), "public_key",
                             json_object_get(response, "public_key"), "origin", expected.origin,
                             "rp_id", expected.rp_id, "record", (json_int_t)record, "created_at",
                             clock_format(transaction->now_ms).text),
                   error));
    TRY(record_change(transaction, session, *passkey, RECORD_PASSKEY_ENROLLED, error));
    return store_counter_put(transaction->store, record, made.counter, error);
}

enum status passkeys_remove(struct transaction *transaction, const struct session *session,
                            const char *id, struct error *error)
{
    TRY(passkeys_check_keyholder(transaction, session, error));
    json_t *passkey =
        assertion_find_passkey(holder_of(transaction, session)->identity, slice_of(id));
    if (passkey == NULL) {
        return fail(error, STATUS_NOT_FOUND, "you have no passkey with this id");
    }
    /* Whoever has the lost device may have signed in with it. */
    TRY(ticket_revoke_all(transaction, TICKET_SESSION, session->ticket.person.text,
                          &session->ticket, error));
    return record_change(transaction, session, passkey, RECORD_PASSKEY_REMOVED, error);
}

static enum status describe_vote(const struct transaction *transaction, const struct ballot *ballot,
                                 const struct action *action, struct signed_vote *vote,
                                 struct error *error)
{
    *vote = (struct signed_vote){
        .voter = ballot->voter,
        .action = action->id.text,
        .digest = ballot->digest,
        .approves = ballot->approves,
        .grant = ballot->grant,
    };
    return queue_first_asked(transaction, action, &vote->submitted_record, error);
}

bool passkey_is_for_site(const json_t *passkey, const struct site *site)
{
    return slice_is(json_get_slice(passkey, "origin"), site->passkey_origin.text);
}

static enum status list_usable(const struct principal *voter, const struct site *site,
                               const struct signed_vote *vote, json_t *usable, struct error *error)
{
    size_t on_this_site = 0;
    size_t at = 0;
    json_t *passkey = NULL;
    json_array_foreach (passkeys_of(voter), at, passkey) {
        if (!passkey_is_for_site(passkey, site)) {
            continue;
        }
        on_this_site++;
        if (assertion_passkey_counts(passkey, vote)) {
            TRY(json_push(usable, passkey_descriptor(passkey), error));
        }
    }
    if (on_this_site == 0) {
        return fail(error, STATUS_FORBIDDEN,
                    "you have no passkey for %s; one that you enrol now will count for actions "
                    "submitted afterwards",
                    site->passkey_origin.text);
    }
    if (json_array_size(usable) == 0) {
        return fail(error, STATUS_FORBIDDEN,
                    "your passkey was enrolled after this action was submitted, and counts only "
                    "for later ones; the agent can submit it again");
    }
    return STATUS_OK;
}

enum status passkeys_check_usable(const struct transaction *transaction, const struct site *site,
                                  const struct principal *voter, const struct action *action,
                                  struct error *error)
{
    TRY(passkeys_check_site(site, error));
    struct signed_vote vote = {0};
    TRY(queue_first_asked(transaction, action, &vote.submitted_record, error));
    AUTO_JSON json_t *usable = json_array();
    return list_usable(voter, site, &vote, usable, error);
}

enum status passkeys_describe_request(const struct site *site, const char *nonce,
                                      const struct hash *challenge, json_t *allowed, json_t **offer,
                                      struct error *error)
{
    return json_yield(offer,
                      json_pack("{ss s{so ss sO ss sI}}", "nonce", nonce, "options", "challenge",
                                webauthn_encode(hash_slice(challenge)), "rpId", site->rp_id,
                                "allowCredentials", allowed, "userVerification", "required",
                                "timeout", (json_int_t)PASSKEY_CHALLENGE_MS),
                      error);
}

enum status passkeys_offer_vote(struct transaction *transaction, const struct site *site,
                                const struct ballot *ballot, const struct action *action,
                                json_t **offer, struct error *error)
{
    TRY(passkeys_check_site(site, error));
    const struct principal *voter = snapshot_find(transaction->snapshot, ballot->voter);
    struct signed_vote vote;
    TRY(describe_vote(transaction, ballot, action, &vote, error));
    AUTO_JSON json_t *usable = json_array();
    TRY(list_usable(voter, site, &vote, usable, error));

    struct ticket_secret nonce;
    struct store_ticket ticket = {.person = voter->id};
    TRY(ticket_secret_make(&nonce, error));
    TRY(assertion_challenge(&vote, nonce.text, &ticket.hash, error));
    TRY(ticket_issue(transaction, TICKET_VOTE, PASSKEY_CHALLENGE_MS, &ticket, error));
    return passkeys_describe_request(site, nonce.text, &ticket.hash, usable, offer, error);
}

enum status passkeys_accept_vote(struct transaction *transaction, const struct site *site,
                                 const struct ballot *ballot, const struct action *action,
                                 struct error *error)
{
    const struct principal *voter = snapshot_find(transaction->snapshot, ballot->voter);
    struct signed_vote vote;
    TRY(describe_vote(transaction, ballot, action, &vote, error));
    struct assertion_facts facts;
    TRY(assertion_check(voter->identity, &vote, ballot->assertion, &facts, error));
    /* A former address may be somebody else's by now, whose page could ask for any signature. */
    struct slice id = json_get_slice(ballot->assertion, "id");
    if (!passkey_is_for_site(assertion_find_passkey(voter->identity, id), site)) {
        return fail(error, STATUS_FORBIDDEN, "this passkey was enrolled at another origin than %s",
                    site->passkey_origin.text);
    }
    TRY(spend_challenge(transaction, TICKET_VOTE, &facts.challenge, voter, error));
    return passkeys_advance_counter(transaction, facts.passkey_record, facts.counter, error);
}

enum status passkeys_advance_counter(struct transaction *transaction, int64_t passkey_record,
                                     uint32_t counter, struct error *error)
{
    /* Passkeys that are synced between devices always say 0. */
    int64_t last = 0;
    TRY(store_counter_read(transaction->store, passkey_record, &last, error));
    if (counter <= last && last != 0) {
        return fail(error, STATUS_FORBIDDEN,
                    "the passkey's counter did not rise, so it may have been copied; remove it");
    }
    return store_counter_put(transaction->store, passkey_record, counter, error);
}
