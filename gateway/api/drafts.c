/* Listing drafts, and discarding one as a person. An agent works on its own through its tools. */
#include "approvals/run/drafts.h"

#include "approvals/queue/admin.h"
#include "gateway/api/api.h"

static const char *state_of(const struct store_draft *draft, size_t open_submissions)
{
    if (drafts_is_out_of_reach(draft)) {
        return "unreachable";
    }
    if (draft->open_actions > (int64_t)open_submissions) {
        return "busy";
    }
    return open_submissions > 0 ? "submitted" : "idle";
}

static enum status describe(const struct request *request, const struct transaction *transaction,
                            const struct store_draft *draft, json_t **view, struct error *error)
{
    AUTO_STRINGS struct string_list applied = {0};
    AUTO_STRINGS struct string_list open = {0};
    TRY(store_draft_submissions(transaction->store, draft->id.text, &applied, &open, error));
    /* An agent is not told where things are on the host. */
    bool is_agent = request->caller->kind == PRINCIPAL_AGENT;
    return json_yield(
        view,
        json_pack("{ss ss ss so* ss ss ss so}", "id", draft->id.text, "name", draft->name, "agent",
                  snapshot_name_of(transaction->snapshot, draft->agent.text), "workspace",
                  is_agent ? NULL : json_from_bytes(slice_of(draft->workspace.text)), "state",
                  state_of(draft, open.count), "opened_at", clock_format(draft->opened_ms).text,
                  "used_at", clock_format(draft->used_ms).text, "submissions",
                  json_from_strings(&open)),
        error);
}

enum status api_list_drafts(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    const char *agent = request->caller->kind == PRINCIPAL_AGENT ? request->caller_id.text : NULL;
    AUTO_DRAFTS struct store_drafts drafts = {0};
    TRY(store_drafts_list(transaction.store, agent, &drafts, error));
    AUTO_JSON json_t *reply = json_pack("{s[]}", "drafts");
    for (size_t at = 0; at < drafts.count; at++) {
        json_t *view = NULL;
        TRY(describe(request, &transaction, &drafts.items[at], &view, error));
        TRY(json_push(json_object_get(reply, "drafts"), view, error));
    }
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

static enum status find(const struct request *request, const struct transaction *transaction,
                        struct store_draft *draft, struct error *error)
{
    const char *named = request->parameters[0];
    const char *agent_name = request_query(request, "agent");
    if (agent_name != NULL) {
        const struct principal *agent = NULL;
        TRY(admin_find_principal(transaction->snapshot, PRINCIPAL_AGENT, agent_name, &agent,
                                 error));
        TRY(store_draft_find(transaction->store, agent->id.text, named, draft, error));
    } else if (id_is_valid(ID_DRAFT, slice_of(named))) {
        TRY(store_draft_read(transaction->store, named, draft, error));
    } else {
        return fail(error, STATUS_INVALID, "give the draft's id, or its name with ?agent=NAME");
    }
    return draft->id.text[0] != '\0'
               ? STATUS_OK
               : fail(error, STATUS_NOT_FOUND, "there is no open draft \"%s\"", named);
}

static enum status discard(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    struct store_draft draft;
    TRY(find(request, transaction, &draft, error));
    json_decref(TAKE(request->json));
    TRY(describe(request, transaction, &draft, &request->json, error));
    TRY(json_put(request->json, "state", json_string("discarded"), error));
    TRY(json_put(request->json, "submissions", json_array(), error));
    return drafts_discard_by_request(transaction, draft.agent.text, draft.name,
                                     request->caller_id.text, error);
}

static enum status reply_discarded(struct request *request, struct error *error)
{
    return request_reply_json(request, MHD_HTTP_OK, request->json, error);
}

enum status api_discard_draft(struct request *request, struct error *error)
{
    /* This way would take it past the rules on that tool. */
    if (request->caller->kind == PRINCIPAL_AGENT) {
        return fail(error, STATUS_FORBIDDEN,
                    "an agent discards its draft with the tool discard_draft");
    }
    return request_write(request, discard, reply_discarded, error);
}
