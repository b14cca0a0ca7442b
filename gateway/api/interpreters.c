/* Listing interpreters, and ending one. */
#include "approvals/run/interpreters.h"

#include "approvals/queue/admin.h"
#include "approvals/store/drafts.h"
#include "gateway/api/api.h"

static json_t *describe(const struct snapshot *snapshot,
                        const struct store_interpreter *interpreter, const char *draft)
{
    const struct policy_profile *profile =
        snapshot_profile_of(snapshot, snapshot_find(snapshot, interpreter->agent.text));
    bool is_idle = interpreter->open_calls == 0 && profile != NULL;
    return json_pack("{ss ss* ss ss sI ss ss?}", "name", interpreter->name, "draft", draft, "agent",
                     snapshot_name_of(snapshot, interpreter->agent.text), "state",
                     interpreter->node.text[0] == '\0' ? "new"
                     : is_idle                         ? "idle"
                                                       : "busy",
                     "open_calls", (json_int_t)interpreter->open_calls, "used_at",
                     clock_format(interpreter->used_ms).text, "ends_at",
                     is_idle ? clock_format(interpreter->used_ms + profile->limits.idle_ms).text
                             : NULL);
}

enum status api_list_interpreters(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    const char *agent = request->caller->kind == PRINCIPAL_AGENT ? request->caller_id.text : NULL;
    AUTO_INTERPRETERS struct store_interpreters alive = {0};
    TRY(store_interpreters_alive(transaction.store, agent, &alive, error));
    AUTO_JSON json_t *reply = json_pack("{s[]}", "interpreters");
    for (size_t at = 0; at < alive.count; at++) {
        const struct store_interpreter *interpreter = &alive.items[at];
        struct store_draft draft = {0};
        if (interpreter->draft.text[0] != '\0') {
            TRY(store_draft_read(transaction.store, interpreter->draft.text, &draft, error));
        }
        TRY(json_push(
            json_object_get(reply, "interpreters"),
            describe(request->snapshot, interpreter, draft.name[0] == '\0' ? NULL : draft.name),
            error));
    }
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

static enum status end(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    const char *name = request_query(request, "agent");
    const struct principal *agent = request->caller;
    if (agent->kind != PRINCIPAL_AGENT && name == NULL) {
        return fail(error, STATUS_INVALID, "say whose interpreter it is, with ?agent=NAME");
    }
    if (agent->kind != PRINCIPAL_AGENT) {
        TRY(admin_find_principal(request->snapshot, PRINCIPAL_AGENT, name, &agent, error));
    } else if (name != NULL && strcmp(name, agent->name) != 0) {
        return fail(error, STATUS_FORBIDDEN, "an agent may end only its own interpreters");
    }
    TRY(json_yield(&request->json,
                   json_pack("{ss ss ss}", "name", request->parameters[0], "agent", agent->name,
                             "state", "ended"),
                   error));
    return interpreters_end_by_request(transaction, agent->id.text, request_query(request, "draft"),
                                       request->parameters[0], request->caller_id.text, error);
}

static enum status reply_ended(struct request *request, struct error *error)
{
    return request_reply_json(request, MHD_HTTP_OK, request->json, error);
}

enum status api_end_interpreter(struct request *request, struct error *error)
{
    return request_write(request, end, reply_ended, error);
}
