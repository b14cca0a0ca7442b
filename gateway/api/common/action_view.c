#include "gateway/api/common/action_view.h"

#include "approvals/queue/queue.h"
#include "gateway/api/common/choices.h"
#include "gateway/render/related.h"

struct viewer api_viewer(const struct request *request)
{
    return (struct viewer){
        .url = request->parts->url,
        .snapshot = request->snapshot,
        .principal = request->caller,
        .is_in_dashboard = request->via == POLICY_VIA_DASHBOARD,
        .issued_record = request->issued_record,
        .unfolds = request_query(request, "unfold") != NULL,
        .outlines = slice_is(slice_of(request_query(request, "view")), "outline"),
    };
}

enum status api_render_action(const struct request *request, json_t **view, struct error *error)
{
    struct viewer viewer = api_viewer(request);
    TRY(render_action(&viewer, &request->action, view, error));
    TRY(api_put_choices(request, *view, error));
    return render_put_related(&viewer, request->parts->ledger, &request->action, *view, error);
}

enum status api_read_output_form(const struct request *request, bool *is_short, struct error *error)
{
    const char *form = request_query(request, "output");
    *is_short = slice_is(slice_of(form), "short");
    return form == NULL || *is_short || strcmp(form, "whole") == 0
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "\"output\" must be whole or short");
}

enum status api_load_action(struct request *request, const struct transaction *transaction,
                            const char *id, struct error *error)
{
    action_release(&request->action);
    TRY(queue_load(transaction, id, &request->action, error));
    if (request->caller->kind == PRINCIPAL_AGENT &&
        !id_is(&request->caller_id, request->action.agent)) {
        return queue_fail_missing(error, id);
    }
    return STATUS_OK;
}

enum status api_load_outline(struct request *request, const struct transaction *transaction,
                             const char *id, struct error *error)
{
    /* What an agent may know of a set is worked out from each of its entries. */
    if (request->caller->kind == PRINCIPAL_AGENT) {
        return api_load_action(request, transaction, id, error);
    }
    action_release(&request->action);
    return queue_load_outline(transaction, id, &request->action, error);
}
