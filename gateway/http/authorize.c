/* What happens to a request before its handler: the route, the caller, the role, the query. */
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "gateway/http/browser.h"
#include "gateway/http/forwarded.h"
#include "gateway/http/route.h"

#define PUBLIC_BODY_LIMIT (256 * KIB)

/* A quick look, as far as the pattern's first parameter. */
static bool may_match(const char *pattern, const char *path)
{
    while (*pattern != '\0' && *pattern == *path) {
        pattern++;
        path++;
    }
    return *pattern == '{' || *pattern == *path;
}

static bool match_path(struct slice pattern, struct slice path, struct request *request)
{
    size_t taken = 0;
    bool has_more = true;
    while (has_more) {
        struct slice expected;
        struct slice segment;
        has_more = slice_cut(&pattern, '/', &expected);
        if (slice_cut(&path, '/', &segment) != has_more) {
            return false;
        }
        if (!slice_starts_with(expected, "{")) {
            if (!slice_equal(expected, segment)) {
                return false;
            }
        } else if (taken == REQUEST_MOST_PARAMETERS || segment.length == 0 ||
                   !text_is_valid(segment) ||
                   !slice_copy_into(segment, request->parameters[taken++],
                                    sizeof request->parameters[0])) {
            return false;
        }
    }
    return true;
}

static enum status find_route(struct request *request, const char *method, const char *path,
                              struct error *error)
{
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    char *allowed = request->allowed_methods;
    const struct route *routes = request->parts->routes;
    for (const struct route *route = routes; route < routes + request->parts->route_count;
         route++) {
        if (!may_match(route->path, path) ||
            !match_path(slice_of(route->path), slice_of(path), request)) {
            continue;
        }
        if (strcmp(route->method, wanted) == 0) {
            request->route = route;
            return STATUS_OK;
        }
        size_t length = strlen(allowed);
        snprintf(allowed + length, sizeof request->allowed_methods - length, "%s%s",
                 length == 0 ? "" : ", ", route->method);
    }
    return allowed[0] == '\0' ? fail(error, STATUS_NOT_FOUND, "there is no route %s", path)
                              : fail(error, STATUS_WRONG_METHOD, "this route takes %s", allowed);
}

static enum status admit_token(struct request *request, struct slice token, struct error *error)
{
    request->caller = snapshot_find_token(request->snapshot, slice_trim(token));
    if (request->caller == NULL) {
        return fail(error, STATUS_UNAUTHENTICATED, "this token is not known");
    }
    request->caller_id = request->caller->id;
    request->via = POLICY_VIA_API;
    request->issued_record = request->caller->issued_record;
    return principal_standing(request->caller)->disabled
               ? fail(error, STATUS_UNAUTHENTICATED, "this token is disabled")
               : STATUS_OK;
}

static enum status admit_cookie(struct request *request, const struct transaction *transaction,
                                struct slice cookie, struct error *error)
{
    const struct session *session = &request->session;
    enum status status =
        session_find(transaction, request->parts->auth->settings, cookie, &request->session, error);
    request->caller_id = session->ticket.person;
    request->caller = snapshot_find(request->snapshot, request->caller_id.text);
    request->via = POLICY_VIA_DASHBOARD;
    request->issued_record = session->ticket.issued_record;
    if (status != STATUS_OK || strcmp(request->route->method, "GET") == 0) {
        return status;
    }
    return browser_check_csrf(request, error);
}

/* A refusal leaves `caller` set if it is known who is being refused. */
static enum status authenticate(struct request *request, struct error *error)
{
    static const char scheme[] = "Bearer ";
    const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    bool has_token = header != NULL && strncasecmp(header, scheme, strlen(scheme)) == 0;
    const char *cookie = browser_cookie(request, COOKIE_SESSION);
    if (!has_token && cookie == NULL) {
        return fail(error, STATUS_UNAUTHENTICATED, "send a token as: Authorization: Bearer TOKEN");
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    bool is_first_look = has_token && request->snapshot == NULL; /* a stream looks again */
    if (is_first_look) {
        request->snapshot = ledger_hold_certain_snapshot(request->parts->ledger);
    }
    if (!is_first_look || request->snapshot == NULL) {
        TRY(request_read(request, &transaction, error));
    }
    return has_token ? admit_token(request, slice_of(header + strlen(scheme)), error)
                     : admit_cookie(request, &transaction, slice_of(cookie), error);
}

enum status routes_refuse(const struct request *request, struct error *error)
{
    if (request->refusal != STATUS_OK) {
        *error = request->error;
        return request->refusal;
    }
    AUTO_BUFFER struct buffer roles = buffer_make(KIB);
    for (size_t bit = 0; bit < COUNT_OF(ROLE_NAMES); bit++) {
        if ((request->route->roles >> bit & 1) != 0) {
            buffer_printf(&roles, "%s%s", roles.length == 0 ? "" : " or ", ROLE_NAMES[bit]);
        }
    }
    return fail(error, STATUS_FORBIDDEN, "this takes the %s role, which the %s %s does not have",
                buffer_text(&roles), request->caller->kind == PRINCIPAL_AGENT ? "agent" : "user",
                request->caller->name);
}

struct query_check {
    const char *known;
    uint64_t seen; /* a bit for each known parameter */
    enum status status;
    struct error *error;
};

static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                       size_t key_size, const char *value, size_t value_size)
{
    (void)kind;
    struct query_check *check = context;
    struct slice rest = slice_of(check->known);
    struct slice name = {0};
    uint64_t bit = 1;
    for (; rest.length > 0; bit <<= 1) {
        slice_cut(&rest, ' ', &name);
        if (slice_equal(name, slice_make(key, key_size))) {
            break;
        }
    }
    bool is_known = slice_equal(name, slice_make(key, key_size));
    if (key_size == 0 || (!is_known && slice_is(name, "*"))) {
        return MHD_YES;
    }
    if (!is_known) {
        check->status = fail(check->error, STATUS_INVALID,
                             "unknown query parameter \"%s\"; this route takes: %s", key,
                             check->known == NULL ? "none" : check->known);
    } else if ((check->seen & bit) != 0 || !text_is_valid(slice_make(value, value_size))) {
        check->status = fail(check->error, STATUS_INVALID,
                             "the query parameter \"%s\" is repeated, or is not text", key);
    }
    check->seen |= bit;
    return check->status == STATUS_OK ? MHD_YES : MHD_NO;
}

/* A proxy that is not trusted shows only its own address, which says nothing of its clients. */
static bool is_monitor(const struct request *request)
{
    bool is_hidden =
        !request->remote.is_proxied && (request_header(request, "X-Forwarded-For") != NULL ||
                                        request_header(request, "Forwarded") != NULL);
    return !is_hidden &&
           networks_hold(&request->parts->config->metrics_from, &request->remote.address);
}

static enum status authorize(struct request *request, struct error *error)
{
    unsigned roles = request->route->roles;
    bool is_for_monitors = (roles & ROUTE_MONITORS) != 0;
    if (is_for_monitors && is_monitor(request)) {
        return STATUS_OK;
    }
    enum status status = authenticate(request, error);
    if (status == STATUS_UNAUTHENTICATED && is_for_monitors) {
        error_prefix(error, "from an address that is not under `metrics_from`, this takes a user");
    }
    TRY(status);
    bool may = (roles & ROUTE_ANY_TOKEN) != 0 || principal_has_role(request->caller, roles) ||
               (is_for_monitors && request->caller->kind != PRINCIPAL_AGENT);
    return may ? STATUS_OK : routes_refuse(request, error);
}

enum status routes_admit(struct request *request, const char *method, const char *path,
                         struct error *error)
{
    TRY(find_route(request, method, path, error));
    TRY(forwarded_check(request, error));
    const struct route *route = request->route;
    bool is_public = (route->roles & ROUTE_PUBLIC) != 0;
    if (is_public) {
        request->body.limit = PUBLIC_BODY_LIMIT;
    }
    struct error cause;
    enum status status = is_public ? STATUS_OK : authorize(request, &cause);
    if (status != STATUS_OK) {
        *error = cause;
        if (route->refuse == NULL || request->caller == NULL || status_is_fault(status)) {
            return status;
        }
        request->refusal = status;
        request->error = cause;
        request->next = route->refuse;
        return STATUS_OK;
    }
    struct query_check check = {.known = route->query, .error = error};
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
                                &check);
    request->next = route->handle;
    return check.status;
}
