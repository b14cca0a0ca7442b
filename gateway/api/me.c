/* Who the caller is, and what it may do. */
#include "gateway/api/api.h"
#include "gateway/api/common/permissions.h"

static enum status describe(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    const struct principal *caller = request->caller;
    AUTO_JSON json_t *me = NULL;
    if (caller->kind == PRINCIPAL_AGENT) {
        TRY(api_describe_permissions(request, &transaction, &me, error));
    } else {
        const struct standing *standing = principal_standing(caller);
        me = json_pack("{ss ss so so}", "kind", "user", "name", caller->name, "roles",
                       roles_to_json(standing->roles), "groups",
                       json_from_strings(&standing->groups));
    }
    return request_reply_json(request, MHD_HTTP_OK, me, error);
}

enum status api_me(struct request *request, struct error *error)
{
    return request_work(request, describe, NULL, error);
}
