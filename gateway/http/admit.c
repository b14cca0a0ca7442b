/* What happens to a request before its handler: the route, the caller, the role, the query. */
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "gateway/http/routes.h"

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
    for (const struct route *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        if (!match_path(slice_of(route->path), slice_of(path), request)) {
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

static enum status authenticate(struct request *request, struct error *error)
{
    static const char scheme[] = "Bearer ";
    const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header == NULL || strncasecmp(header, scheme, strlen(scheme)) != 0) {
        return fail(error, STATUS_UNAUTHENTICATED, "send a token as: Authorization: Bearer TOKEN");
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    request->caller =
        authority_find_token(request->authority, slice_trim(slice_of(header + strlen(scheme))));
    if (request->caller == NULL) {
        return fail(error, STATUS_UNAUTHENTICATED, "this token is not known");
    }
    if (principal_standing(request->caller)->disabled) {
        return fail(error, STATUS_UNAUTHENTICATED, "this token is disabled");
    }
    request->caller_id = request->caller->id;
    request->via = POLICY_VIA_API;
    return STATUS_OK;
}

enum status routes_refuse(const struct request *request, struct error *error)
{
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
    if (key_size == 0) {
        return MHD_YES;
    }
    if (!slice_equal(name, slice_make(key, key_size))) {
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

enum status routes_admit(struct request *request, const char *method, const char *path,
                         struct error *error)
{
    TRY(find_route(request, method, path, error));
    const struct route *route = request->route;
    if ((route->roles & ROUTE_PUBLIC) == 0) {
        TRY(authenticate(request, error));
        if ((route->roles & ROUTE_ANY_TOKEN) == 0 &&
            !principal_has_role(request->caller, route->roles)) {
            request->next = route->refuse;
            return route->refuse == NULL ? routes_refuse(request, error) : STATUS_OK;
        }
    }
    struct query_check check = {.known = route->query, .error = error};
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
                                &check);
    request->next = route->handle;
    return check.status;
}
