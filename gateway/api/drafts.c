/* Listing drafts; stopping or discarding one as a person. An agent uses its tools for its own. */
#include "gateway/api/drafts.h"

#include "approvals/model/person_names.h"
#include "approvals/queue/admin.h"
#include "approvals/run/drafts.h"
#include "gateway/api/api.h"
#include "gateway/api/common/action_view.h"
#include "gateway/http/route.h"
#include "gateway/render/draft_calls.h"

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

static enum status put_for_person(const struct request *request,
                                  const struct transaction *transaction,
                                  const struct store_draft *draft, json_t *view,
                                  struct error *error)
{
    struct viewer viewer = api_viewer(request);
    viewer.snapshot = transaction->snapshot;
    bool answers = person_answers_for(viewer.snapshot, request->caller_id.text, draft->agent.text);
    TRY(json_put(view, "workspace", json_from_bytes(slice_of(draft->workspace.text)), error));
    TRY(json_put(view, "you", json_pack("{sb sb}", "may_stop", answers, "may_discard", answers),
                 error));
    /* An owner without a role may stop a draft, but reads no actions. */
    if ((principal_standing(request->caller)->roles & ROLES_OF_PEOPLE) == 0) {
        return STATUS_OK;
    }
    json_t *part = NULL;
    if (draft->untold_stop != 0) {
        TRY(render_draft_stop(&viewer, transaction->store, draft->untold_stop, &part, error));
        TRY(json_put(view, "stopped", TAKE(part), error));
    }
    AUTO_DRAFT_CALLS struct store_draft_calls current = {0};
    TRY(store_draft_calls_current(transaction->store, draft->id.text, &current, error));
    if (current.count == 0) {
        return STATUS_OK;
    }
    size_t read_bytes = 0;
    TRY(render_draft_call(&viewer, transaction->store, current.items, &part, &read_bytes, error));
    return json_put(view, "call", part, error);
}

static enum status describe(const struct request *request, const struct transaction *transaction,
                            const struct store_draft *draft, json_t **view, struct error *error)
{
    AUTO_STRINGS struct string_list applied = {0};
    AUTO_STRINGS struct string_list open = {0};
    TRY(store_draft_submissions(transaction->store, draft->id.text, &applied, &open, error));
    AUTO_JSON json_t *built = json_pack(
        "{ss ss ss ss ss ss so}", "id", draft->id.text, "name", draft->name, "agent",
        snapshot_name_of(transaction->snapshot, draft->agent.text), "state",
        state_of(draft, open.count), "opened_at", clock_format(draft->opened_ms).text, "used_at",
        clock_format(draft->used_ms).text, "submissions", json_from_strings(&open));
    /* An agent is not told where things are on the host. */
    TRY(request->caller->kind == PRINCIPAL_AGENT
            ? STATUS_OK
            : put_for_person(request, transaction, draft, built, error));
    return json_yield(view, TAKE(built), error);
}

static enum status list(struct request *request, struct error *error)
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

enum status api_list_drafts(struct request *request, struct error *error)
{
    return request_work(request, list, NULL, error);
}

enum status api_find_draft(const struct request *request, const struct transaction *transaction,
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

static enum status show(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    struct store_draft draft;
    TRY(api_find_draft(request, &transaction, &draft, error));
    AUTO_JSON json_t *view = NULL;
    TRY(describe(request, &transaction, &draft, &view, error));
    return request_reply_json(request, MHD_HTTP_OK, view, error);
}

enum status api_show_draft(struct request *request, struct error *error)
{
    return request_work(request, show, NULL, error);
}

static enum status stop(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    struct store_draft draft;
    TRY(api_find_draft(request, transaction, &draft, error));
    return drafts_stop(transaction, draft.id.text, request->caller_id.text,
                       json_get_text(request->json, "comment"), error);
}

enum status api_stop_draft(struct request *request, struct error *error)
{
    static const struct json_field fields[] = {{"comment", KIND_TEXT, false, API_COMMENT_LIMIT}};
    if (request->caller->kind == PRINCIPAL_AGENT) {
        return fail(error, STATUS_FORBIDDEN, "only its agent's owner or an admin stops a draft");
    }
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    return request_write(request, stop, api_show_draft, error);
}

static enum status discard(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    struct store_draft draft;
    TRY(api_find_draft(request, transaction, &draft, error));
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
