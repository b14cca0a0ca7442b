/* A route: what can be asked, and who may ask it. The table of them is gateway/api/routes.c. */
#pragma once

#include "gateway/http/request.h"

#define ROLES_OF_PEOPLE (ROLE_APPROVER | ROLE_AUDITOR | ROLE_ADMIN)

/* Besides the bits of enum role. A route that names no role admits nobody. */
enum {
    ROUTE_ANY_TOKEN = 1 << 8,
    ROUTE_PUBLIC = 1 << 9,

    /* No role: the handler runs before the body has come, and sets `take_body` and `next`. */
    ROUTE_STREAMS_BODY = 1 << 10,

    /* Any user's token, even without a role; or none, from the addresses under `metrics_from`. */
    ROUTE_MONITORS = 1 << 11,
};

struct route {
    const char *method;
    const char *path; /* a {part} stands for one segment */
    unsigned roles;   /* any one of them will do */
    request_step *handle;

    /* The parameters that it takes, with spaces between; or NULL. A last * lets others pass. */
    const char *query;

    /* Runs in place of the plain 403 where a refusal is to be logged; or NULL. */
    request_step *refuse;
};

#define ROUTES_LIMIT 128

/* Finds the route, authenticates, checks the role and the query, and sets the first step. */
MUST_CHECK enum status routes_admit(struct request *request, const char *method, const char *path,
                                    struct error *error);

/* Why a request came to its route's `refuse`: mostly STATUS_FORBIDDEN, naming the roles needed. */
MUST_CHECK enum status routes_refuse(const struct request *request, struct error *error);
