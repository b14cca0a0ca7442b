#include "approvals/queue/grants.h"
#include "gateway/api/api.h"
#include "gateway/render/grants.h"

enum status api_list_grants(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    AUTO_JSON json_t *reply = json_pack("{s[] s[]}", "grants", "suspended");
    bool is_person = request->caller->kind == PRINCIPAL_USER;
    json_t *suspended = is_person ? json_object_get(reply, "suspended") : NULL;
    for (size_t at = 0; at < request->snapshot->principal_count; at++) {
        const struct principal *agent = request->snapshot->principals[at];
        bool is_visible = is_person || agent == request->caller;
        if (agent->kind == PRINCIPAL_AGENT && is_visible) {
            TRY(render_grants(&transaction, agent, json_object_get(reply, "grants"), suspended,
                              error));
        }
    }
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

static enum status revoke_grant(struct transaction *transaction, void *context, struct error *error)
{
    const struct request *request = context;
    return grants_revoke(transaction, request->parameters[0], request->caller_id.text, error);
}

static enum status revoked(struct request *request, struct error *error)
{
    AUTO_JSON json_t *reply = json_pack("{ss sb}", "id", request->parameters[0], "revoked", true);
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

enum status api_revoke_grant(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    return request_write(request, revoke_grant, revoked, error);
}
