#include "gateway/auth/passkey_sign_in.h"

#include <inttypes.h>

#include "approvals/audit/assertion.h"
#include "approvals/ledger/record_load.h"
#include "approvals/store/marks.h"
#include "base/encoding.h"
#include "gateway/auth/oidc_users.h"
#include "gateway/auth/passkeys.h"

/* One answer for every cause, so that it does not tell who exists. */
#define fail_unknown(error)                                                                  \
    fail((error), STATUS_UNAUTHENTICATED,                                                    \
         "this passkey is not known here, or has been removed; use another way, or ask for " \
         "an invite link")

/* A restore or a setback of the clock can forget which have been used, so either ends them all. */
static enum status challenge_of(const struct transaction *transaction, struct slice nonce,
                                struct hash *challenge, struct error *error)
{
    int64_t restored = 0;
    int64_t set_back = 0;
    TRY(store_mark_read(transaction->store, MARK_RESTORED, &restored, error));
    TRY(store_mark_read(transaction->store, MARK_SET_BACK, &set_back, error));
    AUTO_BUFFER struct buffer message = buffer_make(KIB);
    buffer_printf(&message, "assent.sign-in.v1 %" PRId64 " %" PRId64 " ", restored, set_back);
    buffer_append(&message, nonce);
    return ledger_authenticate(transaction->ledger, &message, challenge, error);
}

enum status passkey_sign_in_offer(const struct transaction *transaction, const struct site *site,
                                  json_t **offer, struct error *error)
{
    TRY(passkeys_check_site(site, error));
    AUTO_JSON json_t *allowed = json_array();
    struct ticket_secret random;
    TRY(ticket_secret_make(&random, error));
    AUTO_JSON json_t *nonce = NULL;
    TRY(json_yield(
        &nonce,
        json_sprintf("%" PRId64 ".%s", transaction->now_ms + PASSKEY_CHALLENGE_MS, random.text),
        error));
    struct hash challenge;
    TRY(challenge_of(transaction, json_slice(nonce), &challenge, error));
    return passkeys_describe_request(site, json_string_value(nonce), &challenge, allowed, offer,
                                     error);
}

static enum status check_challenge(const struct transaction *transaction, struct slice nonce,
                                   const struct hash *signed_challenge, struct error *error)
{
    struct hash challenge;
    TRY(challenge_of(transaction, nonce, &challenge, error));
    struct slice digits;
    uint64_t expires_ms = 0;
    if (!hash_equal(&challenge, signed_challenge) || !slice_cut(&nonce, '.', &digits) ||
        !slice_to_unsigned(digits, INT64_MAX, &expires_ms) ||
        (int64_t)expires_ms <= transaction->now_ms) {
        return fail(error, STATUS_UNAUTHENTICATED,
                    "this challenge has expired, or was not issued for signing in here; try again");
    }
    return STATUS_OK;
}

/* Whose the user handle is; or NULL. */
static enum status find_claimant(const struct snapshot *snapshot, struct slice handle,
                                 const struct principal **person, struct error *error)
{
    if (handle.length == 0) {
        return fail(
            error, STATUS_INVALID,
            "this passkey does not say whose it is; sign in another way, and add a new one");
    }
    AUTO_BUFFER struct buffer id = buffer_make(KIB);
    enum status status = base64_decode(handle, BASE64_URL, &id, error);
    bool is_id = status == STATUS_OK && id_is_valid(ID_USER, buffer_slice(&id));
    *person = is_id ? snapshot_find(snapshot, buffer_text(&id)) : NULL;
    return status_is_fault(status) ? status : STATUS_OK;
}

/* A passkey is no more its holder's own than the session that enrolled it, which the log names. */
static enum status inherit_source(const struct transaction *transaction, struct sign_in *sign_in,
                                  struct error *error)
{
    AUTO_ENTRY struct audit_entry enrolled = {0};
    TRY(record_load_bare(transaction->store, sign_in->credential_record + 1, &enrolled, error));
    AUTO_ENTRY struct audit_entry opened = {0};
    TRY(record_load_bare(transaction->store, json_get_integer(enrolled.record, "session"), &opened,
                         error));
    if (!audit_entry_is(&enrolled, RECORD_PASSKEY_ENROLLED) ||
        !audit_entry_is(&opened, RECORD_SESSION_OPENED)) {
        return fail(error, STATUS_CORRUPT, "the log does not say who enrolled this passkey");
    }
    sign_in->issued_record = json_get_integer(opened.record, "handed");
    return STATUS_OK;
}

static enum status check_standing(const struct principal *person, struct error *error)
{
    if (principal_standing(person)->disabled) {
        return fail(error, STATUS_UNAUTHENTICATED, "your account is disabled");
    }
    /* Only the provider knows whether they still work here. */
    if (oidc_users_include(person)) {
        return fail(error, STATUS_UNAUTHENTICATED,
                    "you sign in by single sign-on; your passkey only signs votes");
    }
    return STATUS_OK;
}

static enum status admit(struct transaction *transaction, const struct site *site,
                         const json_t *assertion, struct sign_in *sign_in, struct error *error)
{
    const struct webauthn_expectation expected = {"webauthn.get", site->passkey_origin.text,
                                                  site->rp_id};
    AUTO_WEBAUTHN_RESPONSE struct webauthn_response response = {0};
    TRY(webauthn_read_response(assertion, &expected, &response, error));
    TRY(webauthn_check_backup_flags(&response, error));
    TRY(check_challenge(transaction, json_get_slice(assertion, "nonce"), &response.challenge,
                        error));

    const struct principal *person = NULL;
    TRY(find_claimant(transaction->snapshot, json_get_slice(assertion, "user_handle"), &person,
                      error));
    if (person == NULL) {
        return fail_unknown(error);
    }
    sign_in->person = person->id;
    const json_t *passkey =
        assertion_find_passkey(person->identity, json_get_slice(assertion, "id"));
    if (passkey == NULL || !passkey_is_for_site(passkey, site)) {
        return fail_unknown(error);
    }
    enum status status = webauthn_check_signature(passkey, &response, assertion, error);
    if (status != STATUS_OK) {
        return status_is_fault(status) ? status : fail_unknown(error);
    }
    sign_in->credential_record = json_get_integer(passkey, "record");
    TRY(inherit_source(transaction, sign_in, error));
    TRY(ticket_note_used(transaction, TICKET_SIGN_IN, &response.challenge, 2 * PASSKEY_CHALLENGE_MS,
                         error));
    TRY(passkeys_advance_counter(transaction, sign_in->credential_record, response.counter, error));
    return check_standing(person, error);
}

enum status passkey_sign_in_accept(struct transaction *transaction, const struct site *site,
                                   const json_t *assertion, struct sign_in *sign_in,
                                   struct error *error)
{
    TRY(passkeys_check_site(site, error));
    TRY(assertion_check_shape(assertion, error));
    enum status status = admit(transaction, site, assertion, sign_in, error);
    return status == STATUS_FORBIDDEN ? STATUS_UNAUTHENTICATED : status;
}
