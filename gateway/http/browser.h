/* A request as it concerns signing in: cookies, forgery, and work that strangers can ask for. */
#pragma once

#include "gateway/auth/auth.h"
#include "gateway/http/request.h"

enum browser_cookie {
    COOKIE_SESSION,
    COOKIE_OIDC_FLOW,
};

/* NULL if the browser sent none. */
const char *browser_cookie(const struct request *request, enum browser_cookie cookie);

/* After a reply. A life of 0 removes the cookie. */
MUST_CHECK enum status browser_set_cookie(struct request *request, enum browser_cookie cookie,
                                          const char *value, int64_t life_ms, struct error *error);

/* STATUS_FORBIDDEN if a page of another origin sent the request. */
MUST_CHECK enum status browser_check_origin(const struct request *request, struct error *error);

/* The same, and also without its session's CSRF token. */
MUST_CHECK enum status browser_check_csrf(const struct request *request, struct error *error);

/* STATUS_CONFLICT for a request that came with a bearer token. */
MUST_CHECK enum status browser_check_session(const struct request *request, struct error *error);

/* The start of a sign-in: where it comes from, and the session that it replaces. */
struct sign_in browser_sign_in(const struct request *request, enum sign_in_method method);

/* Like request_work(), in a lane whose queue is short. */
MUST_CHECK enum status browser_work(struct request *request, struct auth_lane *lane,
                                    request_step *work, request_step *then, struct error *error);
