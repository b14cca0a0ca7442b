/* Sessions: opening, finding and ending them, and the records of it. */
#pragma once

#include "base/clock.h"
#include "gateway/auth/ticket.h"
#include "gateway/config/sign_in.h"

#define SESSION_FRESH_MS (15 * MINUTE_MS)

struct session {
    bool is_open;
    struct store_ticket ticket;
    struct ticket_secret csrf_token;
};

/* Somebody at the door. */
struct sign_in {
    enum sign_in_method method;
    struct id person;          /* empty while it is not known who */
    int64_t issued_record;     /* see struct request */
    int64_t credential_record; /* which made the invite, token or passkey that was shown; or 0 */
    struct host address;
    struct hash replaced; /* of the cookie that the browser came with */

    /* Set by session_open(). */
    struct ticket_secret cookie;
    struct session session;
};

MUST_CHECK enum status session_open(struct transaction *transaction,
                                    const struct sign_in_settings *settings,
                                    struct sign_in *sign_in, struct error *error);

/* `unlogged` counts the refusals since the last that was logged. */
MUST_CHECK enum status session_log_refusal(struct transaction *transaction,
                                           const struct sign_in *sign_in, const char *cause,
                                           int64_t unlogged, struct error *error);

/*
 * STATUS_UNAUTHENTICATED unless the cookie is that of a session which still holds. The
 * ticket of one that has ended may be filled in all the same.
 */
MUST_CHECK enum status session_find(const struct transaction *transaction,
                                    const struct sign_in_settings *settings, struct slice cookie,
                                    struct session *session, struct error *error);

/* The same for one that was found earlier. */
MUST_CHECK enum status session_confirm(const struct transaction *transaction,
                                       const struct session *session, struct error *error);

MUST_CHECK enum status session_close(struct transaction *transaction, const struct session *session,
                                     struct error *error);

/* Whether it may change what its person signs in and signs with. */
bool session_is_fresh(const struct session *session, int64_t now_ms);

/* STATUS_FORBIDDEN, saying what to do, unless it is fresh. */
MUST_CHECK enum status session_check_fresh(const struct session *session, int64_t now_ms,
                                           struct error *error);
