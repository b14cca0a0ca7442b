/* Reading one action. */
#include "gateway/api/actions.h"

#include <math.h>

#include "approvals/query/export.h"
#include "approvals/queue/queue.h"
#include "approvals/run/requests.h"
#include "approvals/store/interpreters.h"
#include "approvals/store/plans.h"
#include "base/text.h"
#include "gateway/api/api.h"
#include "gateway/api/common/services.h"
#include "gateway/cluster/blob_store.h"
#include "gateway/pipeline/requests/body_file.h"
#include "gateway/render/change_set.h"
#include "gateway/render/long_output.h"
#include "gateway/render/requests.h"

enum status api_reply_action(struct request *request, unsigned code, struct error *error)
{
    AUTO_JSON json_t *view = NULL;
    TRY(api_render_action(request, &view, error));
    return request_reply_json(request, code, view, error);
}

enum status api_read_patience(const struct request *request, struct patience *patience,
                              struct error *error)
{
    const char *text = request_query(request, "wait");
    if (text == NULL) {
        return STATUS_OK;
    }
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds >= 0 && seconds <= API_LONGEST_WAIT_SECONDS)) {
        return fail(error, STATUS_INVALID, "\"wait\" must be a number of seconds from 0 to %d",
                    API_LONGEST_WAIT_SECONDS);
    }
    patience->until_ms = clock_steady_ms() + llround(seconds * SECOND_MS);
    patience->waits_for_people = true;
    return STATUS_OK;
}

static enum status note_held_requests(const struct transaction *transaction, const struct id *run,
                                      bool *waits, struct error *error)
{
    AUTO_STRINGS struct string_list held = {0};
    TRY(requests_list_pending(transaction, run->text, &held, error));
    *waits |= held.count > 0;
    return STATUS_OK;
}

/* Itself, by one of its steps, by a request of its code, or by an earlier call to its interpreter.
 */
static enum status waits_for_people(const struct transaction *transaction,
                                    const struct action *action, bool *waits, struct error *error)
{
    *waits = action->status == ACTION_PENDING;
    if (action->status == ACTION_RUNNING && plan_is_tool(action->tool)) {
        struct store_steps steps;
        TRY(store_steps_read(transaction->store, action->id.text, &steps, error));
        for (size_t at = 0; at < COUNT_OF(steps.items); at++) {
            *waits |= steps.items[at].status == ACTION_PENDING;
            TRY(steps.items[at].status == ACTION_RUNNING
                    ? note_held_requests(transaction, &steps.items[at].action, waits, error)
                    : STATUS_OK);
        }
    } else if (action->status == ACTION_RUNNING && render_may_have_requests(action)) {
        TRY(note_held_requests(transaction, &action->id, waits, error));
    } else if (action->status == ACTION_APPROVED && action->interpreter_id != 0) {
        struct id held;
        TRY(store_call_held_before(transaction->store, action->interpreter_id,
                                   action_first_record(action), &held, error));
        *waits = held.text[0] != '\0';
    }
    return STATUS_OK;
}

enum status api_end_wait(struct request *request, unsigned code, struct error *error)
{
    const struct patience *patience = request->state;
    AUTO_JSON json_t *view = NULL;
    TRY(api_render_action(request, &view, error));
    bool is_short = false;
    TRY(api_read_output_form(request, &is_short, error));
    TRY(is_short ? long_output_shorten(view, error) : STATUS_OK);
    if (patience->has_joined) {
        TRY(json_put(view, "joined", json_true(), error));
    }
    return request_reply_json(request, code, view, error);
}

enum status api_await(struct request *request, struct error *error)
{
    const struct patience *patience = request->state;
    const char *id = patience->action.text;
    uint64_t version = waiters_version(request->parts->waiters, id);
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_viewer(request).outlines ? api_load_outline(request, &transaction, id, error)
                                     : api_load_action(request, &transaction, id, error));

    if (action_status_is_final(request->action.status)) {
        return api_end_wait(request, MHD_HTTP_OK, error);
    }
    bool has_ended = false;
    bool is_held = false;
    TRY(api_ends_wait(&transaction, &request->action, &has_ended, error));
    TRY(waits_for_people(&transaction, &request->action, &is_held, error));
    if (request->waiter.is_over || clock_steady_ms() >= patience->until_ms || has_ended ||
        (is_held && !patience->waits_for_people)) {
        return api_end_wait(request, patience->open_code, error);
    }
    /* Thousands may wait at once, so each keeps as little as it can. */
    action_release(&request->action);
    return request_wait(request, id, version, patience->until_ms, api_await, error);
}

enum status api_show(struct request *request, struct error *error)
{
    struct patience *patience = request_make_state(request, sizeof *patience, NULL);
    if (patience == NULL) {
        return fail_memory(error);
    }
    patience->action = id_from(request->parameters[0]);
    patience->open_code = MHD_HTTP_OK;
    if (!id_is_valid(ID_ACTION, slice_of(request->parameters[0]))) {
        return queue_fail_missing(error, request->parameters[0]);
    }
    TRY(api_check_view(request, error));
    TRY(api_read_patience(request, patience, error));
    return api_await(request, error);
}

static enum status send_artifact(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_outline(request, &transaction, request->parameters[0], error));

    /* A caller tool's result is the agent's own word, and names no file of ours. */
    const struct action *action = &request->action;
    bool has_files = action->enforcement == POLICY_ENFORCED_BY_SANDBOX;
    const char *name = request->parameters[1];
    size_t index = 0;
    json_t *artifact = NULL;
    struct viewer viewer = api_viewer(request);
    json_array_foreach (json_object_get(render_result_of(&viewer, action), "artifacts"), index,
                        artifact) {
        if (!has_files || !slice_is(json_get_slice(artifact, "name"), name) || name[0] == '.' ||
            !text_is_name(slice_of(name), NAME_MAX, "._-")) {
            continue;
        }
        int fd = -1;
        TRY(blob_store_open(request->services->state, action->id.text, name, &fd, error));
        return request_reply_file(request, fd, json_get_slice(artifact, "media_type").data, name,
                                  error);
    }
    return fail(error, STATUS_NOT_FOUND, "the action has no artifact \"%s\"", name);
}

/* On a worker, since with several nodes it is first copied out of the database. */
enum status api_artifact(struct request *request, struct error *error)
{
    return request_work(request, send_artifact, NULL, error);
}

static enum status send_body(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_action(request, &transaction, request->parameters[0], error));
    transaction_end(&transaction);
    struct file_path name;
    TRY(file_path_format(&name, error, "%s.body", request->action.id.text));
    int fd = -1;
    TRY(body_file_open(request->services->state, &request->action, &fd, error));
    return request_reply_file(request, fd, "application/octet-stream", name.text, error);
}

/* On a worker, since all of it is hashed first. */
enum status api_request_body(struct request *request, struct error *error)
{
    return request_work(request, send_body, NULL, error);
}

enum status api_receipt(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_action(request, &transaction, request->parameters[0], error));
    struct viewer viewer = api_viewer(request);
    if (request->caller->kind == PRINCIPAL_AGENT && action_is_withheld(&request->action)) {
        return fail(error, STATUS_CONFLICT,
                    "the run is withheld from its agent, and so is its receipt");
    }
    bool sees_diffs = false;
    TRY(render_shows_diffs(&viewer, &request->action, &sees_diffs, error));
    /* The fingerprint of a short file would give it away to an agent that may not read it. */
    bool hides_pins = request->caller->kind == PRINCIPAL_AGENT &&
                      json_object_size(request->action.context.pins) > 0;
    AUTO_STRINGS struct string_list withheld = {0};
    if (hides_pins) {
        TRY(string_list_add(&withheld, slice_of("request"), error));
        TRY(string_list_add(&withheld, slice_of("previews"), error));
    }
    if (!sees_diffs) {
        TRY(string_list_add(&withheld, slice_of("changes"), error));
        TRY(string_list_add(&withheld, slice_of("outline"), error));
    }
    AUTO_JSON json_t *receipt = NULL;
    TRY(export_receipt(&transaction, &request->action, &withheld, &receipt, error));
    return request_reply_json(request, MHD_HTTP_OK, receipt, error);
}
