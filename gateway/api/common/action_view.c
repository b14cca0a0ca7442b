#include "gateway/api/common/action_view.h"

#include "approvals/queue/queue.h"
#include "approvals/run/requests.h"
#include "gateway/api/common/choices.h"
#include "gateway/api/common/services.h"
#include "gateway/pipeline/review_files.h"
#include "gateway/render/change_list.h"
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

enum status api_check_view(const struct request *request, struct error *error)
{
    return request_query(request, "view") == NULL || api_viewer(request).outlines
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "\"view\" must be outline, or absent");
}

struct finding {
    const struct request *request;
    struct transaction transaction; /* begun for the first file */
    struct review_file_name name;   /* of the last one */
    bool is_there;
};

static void finding_release(struct finding *finding)
{
    transaction_end(&finding->transaction);
}

/* The log says what was stored. Whoever is about to decide must know what can still be read. */
static enum status mark_if_lost(void *context, const struct change_part *part, struct error *error)
{
    struct finding *finding = context;
    const struct request *request = finding->request;
    const struct action *action = &request->action;
    if (!json_get_boolean(part->totals, "whole") || json_get_integer(part->totals, "files") == 0) {
        return STATUS_OK;
    }
    const struct review_file_name name = review_file_of_part(part->name);
    if (strcmp(name.text, finding->name.text) != 0) {
        TRY(finding->name.text[0] != '\0'
                ? STATUS_OK
                : transaction_begin_reading(request->parts->ledger, &finding->transaction, error));
        finding->name = name;
        const struct blob file = {request->services->state->config, finding->transaction.store,
                                  action->id.text, name.text};
        TRY(review_files_find(&file, json_get_integer(action->outline, "review_bytes"),
                              &finding->is_there, error));
    }
    return finding->is_there ? STATUS_OK : json_put(part->totals, "whole", json_false(), error);
}

enum status api_render_action(const struct request *request, json_t **view, struct error *error)
{
    struct viewer viewer = api_viewer(request);
    TRY(render_action(&viewer, &request->action, view, error));
    if (viewer.outlines) {
        CLEANUP(finding_release) struct finding finding = {.request = request};
        TRY(change_list_visit(*view, mark_if_lost, &finding, error));
    }
    TRY(api_put_choices(request, *view, error));
    return render_put_related(&viewer, request->parts->ledger, &request->action, *view, error);
}

enum status api_ends_wait(const struct transaction *transaction, const struct action *action,
                          bool *ends, struct error *error)
{
    *ends = action_status_is_final(action->status);
    if (action->parent != NULL && action->status == ACTION_APPROVED) {
        struct id run;
        TRY(requests_find_waiting_run(transaction, action->id.text, &run, error));
        *ends = run.text[0] == '\0';
    }
    return STATUS_OK;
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
