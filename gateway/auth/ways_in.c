#include "gateway/auth/ways_in.h"

#include "approvals/store/marks.h"
#include "gateway/auth/oidc_users.h"
#include "gateway/auth/passkeys.h"

enum status ways_in_find(const struct transaction *transaction,
                         const struct sign_in_settings *settings, const struct site *site,
                         const struct principal *person, unsigned *methods, struct error *error)
{
    if (oidc_users_include(person)) {
        *methods = 1U << SIGN_IN_OIDC & settings->methods;
        return STATUS_OK;
    }
    struct store_password password;
    TRY(store_password_read(transaction->store, person->id.text, &password, error));
    unsigned held = password.hash[0] == '\0' ? 0 : 1U << SIGN_IN_PASSWORD;
    size_t at = 0;
    json_t *passkey = NULL;
    json_array_foreach (passkeys_of(person), at, passkey) {
        held |= passkey_is_for_site(passkey, site) ? 1U << SIGN_IN_PASSKEY : 0;
    }
    *methods = held & settings->methods;
    return STATUS_OK;
}

enum status ways_in_check_adding(const struct transaction *transaction,
                                 const struct session *session, struct error *error)
{
    const struct principal *person =
        snapshot_find(transaction->snapshot, session->ticket.person.text);
    struct store_password password;
    TRY(store_password_read(transaction->store, person->id.text, &password, error));
    int64_t invited = 0;
    TRY(store_mark_read(transaction->store, store_mark_of(MARK_INVITED, person->id.text).text,
                        &invited, error));
    bool is_first = session->ticket.method == SIGN_IN_INVITE && session->ticket.record > invited &&
                    password.hash[0] == '\0' && json_array_size(passkeys_of(person)) == 0 &&
                    !oidc_users_include(person);
    return is_first ? STATUS_OK : session_check_fresh(session, transaction->now_ms, error);
}
