/* How a request moves from step to step. */
#include "gateway/http/request.h"

#include "gateway/http/access_log.h"
#include "gateway/http/body_quota.h"
#include "gateway/http/problem.h"
#include "gateway/http/route.h"
#include "gateway/http/server.h"

static enum MHD_Result proceed(struct request *request)
{
    /* Once paused, the request belongs to another thread until the server calls here again. */
    request->is_paused = false;
    if (request->status == STATUS_OK && request->next != NULL) {
        struct error error;
        enum status status = TAKE(request->next)(request, &error);
        if (request->is_paused) {
            return MHD_YES;
        }
        if (status != STATUS_OK) {
            request->status = status;
            request->error = error;
        }
    }
    if (request->status != STATUS_OK && !problem_reply(request)) {
        request->code = MHD_HTTP_SERVICE_UNAVAILABLE;
        return http_server_reply_without_memory(request->server, request->connection);
    }
    MHD_add_response_header(request->response, ACCESS_LOG_ID_HEADER, request->id);
    return MHD_queue_response(request->connection, request->code, request->response);
}

enum MHD_Result request_proceed(struct request *request)
{
    log_set_request(request->id);
    enum MHD_Result result = proceed(request);
    log_set_request(NULL);
    return result;
}

void request_free(struct request *request)
{
    if (request->state != NULL && request->release_state != NULL) {
        request->release_state(request->state);
    }
    free(request->state);
    free(request->command);
    action_release(&request->action);
    json_decref(request->json);
    cleanup_snapshot(&request->snapshot);
    if (request->response != NULL) {
        MHD_destroy_response(request->response);
    }
    free(request);
}

void *request_make_state(struct request *request, size_t size, void (*release)(void *))
{
    request->state = calloc(1, size);
    request->release_state = release;
    return request->state;
}

enum status request_read(struct request *request, struct transaction *transaction,
                         struct error *error)
{
    TRY(transaction_begin_reading(request->parts->ledger, transaction, error));
    if (request->session.is_open) {
        TRY(session_confirm(transaction, &request->session, error));
    }
    if (request->snapshot == transaction->snapshot) {
        return STATUS_OK;
    }
    AUTO_SNAPSHOT struct snapshot *earlier = request->snapshot;
    const struct principal *was = request->caller;
    request->snapshot = snapshot_hold(transaction->snapshot);
    request->caller = snapshot_find(request->snapshot, request->caller_id.text);
    if (request->caller == NULL) {
        return STATUS_OK;
    }
    if (principal_standing(request->caller)->disabled) {
        return fail(error, STATUS_UNAUTHENTICATED, "this token is disabled");
    }
    if (was != NULL && !request->session.is_open &&
        !hash_equal(&was->token_hash, &request->caller->token_hash)) {
        return fail(error, STATUS_UNAUTHENTICATED, "this token has been replaced");
    }
    return STATUS_OK;
}

enum status request_pause(struct request *request, request_step *then, struct error *error)
{
    if (!http_server_suspend(request)) {
        return fail(error, STATUS_UNAVAILABLE, "the gateway is stopping");
    }
    request->next = then;
    request->is_paused = true;
    return STATUS_OK;
}

void request_resume(void *context, enum status status, const struct error *error)
{
    struct request *request = context;
    request->status = status;
    if (status != STATUS_OK) {
        request->error = *error;
    }
    http_server_resume(request);
}

static void written(struct writer_command *command)
{
    request_resume(command->context, command->status, &command->error);
}

enum status request_write(struct request *request, writer_step *apply, request_step *then,
                          struct error *error)
{
    if (request->command == NULL) {
        request->command = malloc(sizeof *request->command);
    }
    if (request->command == NULL) {
        return fail_memory(error);
    }
    *request->command =
        (struct writer_command){.apply = apply, .done = written, .context = request};
    TRY(request_pause(request, then, error));
    writer_send(request->parts->writer, request->command);
    return STATUS_OK;
}

enum status request_do_work(struct request *request, struct error *error)
{
    log_set_request(request->id);
    enum status status = request->work(request, error);
    log_set_request(NULL);
    return status;
}

static void do_work(void *context)
{
    struct request *request = context;
    struct error error;
    request_resume(request, request_do_work(request, &error), &error);
}

enum status request_work(struct request *request, request_step *work, request_step *then,
                         struct error *error)
{
    /* Anybody can probe, which must not crowd out chat's votes: those have no caller either. */
    bool is_probe = request->caller_id.text[0] == '\0' &&
                    strcmp(request->route->method, MHD_HTTP_METHOD_GET) == 0;
    const char *share = is_probe ? "probes" : request->worker_share;
    request->work = work;
    request->task =
        (struct worker_task){.run = do_work,
                             .context = request,
                             .owner = share != NULL ? id_from(share) : request->caller_id};
    TRY(request_pause(request, then, error));
    enum status status = workers_send(request->parts->workers, &request->task, error);
    if (status != STATUS_OK) {
        request_resume(request, status, error);
    }
    return STATUS_OK;
}

static void woken(void *request)
{
    const struct error *none = &((struct request *)request)->error;
    request_resume(request, STATUS_OK, none);
}

enum status request_wait(struct request *request, const char *topic, uint64_t version,
                         int64_t until_ms, request_step *then, struct error *error)
{
    body_quota_release(request);
    request->waiter = (struct waiter){
        .topic = topic,
        .until_ms = until_ms,
        .client_fd = request->client->fd,
        .wake = woken,
        .context = request,
    };
    TRY(request_pause(request, then, error));
    waiters_add(request->parts->waiters, &request->waiter, version);
    return STATUS_OK;
}
