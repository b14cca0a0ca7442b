/* What the handlers for sessions and for passwords share. */
#pragma once

#include "gateway/http/browser.h"

/* What a session may do about its person's password. */
struct password_rights {
    struct store_password stored;
    bool requirements_current;
    enum status verdict; /* STATUS_OK if it may set one */
    struct error cause;
};

MUST_CHECK enum status api_password_rights(const struct transaction *transaction,
                                           const struct sign_in_settings *settings,
                                           const struct session *session,
                                           struct password_rights *rights, struct error *error);
