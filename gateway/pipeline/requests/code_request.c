#include "gateway/pipeline/requests/code_request.h"

#include "base/log.h"
#include "base/thread.h"
#include "gateway/metrics/counters.h"
#include "gateway/pipeline/requests/answers.h"
#include "gateway/pipeline/requests/decision.h"
#include "gateway/pipeline/stages.h"
#include "sandbox/egress/question/question_messages.h"
#include "sandbox/egress/socket_wait.h"

#define REPORT_LIMIT (16 * KIB)
#define END_RETRY_MS 250
#define HIGHEST_HTTP_STATUS 999

struct code_request *code_request_new(struct request_services *services,
                                      struct request_origin *origin, int *socket_fd)
{
    struct code_request *request = calloc(1, sizeof *request);
    if (request != NULL) {
        request->services = services;
        request->origin = origin;
        request->socket_fd = fd_take(socket_fd);
        request->body_fd = -1;
    }
    return request;
}

/* A request may wait or stream for long, and its arguments can be large. */
static void forget_content(struct code_request *request)
{
    pipeline_call_release(&request->call);
    request->call = (struct pipeline_call){0};
    action_release(&request->parent);
    scrubber_release(&request->held_secrets);
    request->held_secrets = (struct scrubber){0};
    json_decref(TAKE(request->args));
    fd_close(&request->body_fd);
}

static void end_hold(struct code_request *request)
{
    counters.code_requests_held -= request->is_held;
    request->is_held = false;
}

void code_request_free(struct code_request *request)
{
    end_hold(request);
    forget_content(request);
    request_secrets_release(&request->secrets);
    wire_partial_release(&request->incoming);
    fd_close(&request->socket_fd);
    free(request);
}

/* Lending it. */

static void lend(struct code_request *request, enum request_state state,
                 void (*resume)(struct code_request *request))
{
    request->state = state;
    request->resume = resume;
    request->is_back = false;
}

/* On any thread. The request may be freed at once. */
static void hand_back(void *context)
{
    struct code_request *request = context;
    const int wake_fd = request->services->wake_fd;
    request->is_back = true;
    thread_signal_fd(wake_fd);
}

static void hand_back_with(void *context, enum status status, const struct error *error)
{
    struct code_request *request = context;
    request->status = status;
    if (status != STATUS_OK) {
        request->error = *error;
    }
    hand_back(request);
}

static void written(struct writer_command *command)
{
    hand_back_with(command->context, command->status, &command->error);
}

static void lend_to_writer(struct code_request *request, enum request_state state,
                           writer_step *apply, void (*resume)(struct code_request *request))
{
    lend(request, state, resume);
    action_release(&request->call.action);
    request->command = (struct writer_command){.apply = apply, .done = written, .context = request};
    writer_send(request->services->pipeline->writer, &request->command);
}

static void refuse(struct code_request *request, struct refusal refusal)
{
    counters.code_requests_refused++;
    answer_refuse(request->socket_fd, &refusal, request->action.text);
    request->state = REQUEST_DONE;
}

static void pass(struct code_request *request)
{
    counters.code_requests_passed++;
    answer_pass(request->socket_fd, request->action.text, &request->secrets);
    request->state = REQUEST_DONE;
}

/* Its end. */

static enum status record_end(struct transaction *transaction, void *context, struct error *error)
{
    struct code_request *request = context;
    return requests_end(transaction, request->action.text, &request->outcome, &request->call.action,
                        error);
}

/* Insists, since this is the only witness of the outcome. */
static void after_end(struct code_request *request)
{
    if (request->status == STATUS_UNAVAILABLE && !request->services->is_stopping) {
        request->retry_ms = clock_steady_ms() + END_RETRY_MS;
        return;
    }
    if (status_is_fault(request->status)) {
        log_error("the end of %s is not recorded: %s", request->action.text,
                  request->error.message);
    }
    runners_drop_lease(request->services->runners, &request->lease);
    request->state = REQUEST_DONE;
}

static void end(struct code_request *request, enum action_status status, const char *lead,
                struct slice cause)
{
    error_set(&request->cause, "%s%.*s", lead, SLICE_PRINT(cause));
    request->outcome.status = status;
    request->outcome.cause = request->cause.message[0] == '\0' ? NULL : request->cause.message;
    fd_close(&request->socket_fd);
    lend_to_writer(request, REQUEST_ENDING, record_end, after_end);
}

static void end_plainly(struct code_request *request, enum action_status status, const char *cause)
{
    end(request, status, cause, slice_of(""));
}

/* As when its run ends, and the proxy with it. */
static void end_unreported(struct code_request *request)
{
    if (request->outcome.http_status != 0) {
        end_plainly(request, ACTION_SUCCEEDED, "Its reply was not read to the end.");
    } else {
        end_plainly(request, ACTION_UNKNOWN,
                    "Its client or its run ended before a reply came. It may have been sent.");
    }
}

static void break_off(struct code_request *request)
{
    if (request->outcome.http_status != 0) {
        end_plainly(request, ACTION_CANCELLED, "It was stopped during its reply.");
    } else {
        end_plainly(request, ACTION_UNKNOWN,
                    "It was stopped before a reply came. It may have been sent.");
    }
}

static void take_report(struct code_request *request, const json_t *report)
{
    const int64_t kind = json_get_integer(report, "report");
    const int64_t http_status = json_get_integer(report, "status");
    const struct slice cause = json_get_slice(report, "cause");
    const bool is_answered = request->outcome.http_status != 0;
    if (kind == REPORT_ANSWERED && !is_answered && http_status > 0 &&
        http_status <= HIGHEST_HTTP_STATUS) {
        request->outcome.http_status = (int)http_status;
    } else if (kind == REPORT_UNSENT && !is_answered) {
        end(request, ACTION_FAILED, "It was not sent: ", cause);
    } else if (kind == REPORT_ENDED && is_answered) {
        end(request, cause.length == 0 ? ACTION_SUCCEEDED : ACTION_FAILED,
            cause.length == 0 ? "" : "Its reply broke off: ", cause);
    } else if (kind == REPORT_ENDED && cause.length > 0) {
        end(request, ACTION_UNKNOWN, "It may have been sent, and no reply came: ", cause);
    } else {
        end_unreported(request);
    }
}

static void read_report(struct code_request *request)
{
    struct error error;
    bool is_whole = false;
    AUTO_JSON json_t *report = NULL;
    enum status status =
        wire_receive_more(request->socket_fd, REPORT_LIMIT, &request->incoming, &is_whole, &error);
    if (status == STATUS_OK && is_whole) {
        status = wire_partial_parse(&request->incoming, &report, &error);
    }
    if (status == STATUS_CONFLICT) {
        end_plainly(request, ACTION_FAILED, "It was not sent: its client had left.");
    } else if (status != STATUS_OK) {
        end_unreported(request);
    } else if (is_whole) {
        take_report(request, report);
    }
}

/* Its start. */

static void ask_to_stop(void *context)
{
    struct code_request *request = context;
    request->must_stop = true;
    thread_signal_fd(request->services->wake_fd);
}

/* They were looked up before the wait, and the digest binds their names. */
static bool has_recorded_secrets(const struct code_request *request, const struct action *action)
{
    const struct string_list *names = &request->secrets.names;
    bool is_same = json_array_size(action->context.secrets) == names->count;
    for (size_t at = 0; at < names->count && is_same; at++) {
        is_same = string_list_has(names, json_slice(json_array_get(action->context.secrets, at)));
    }
    return is_same;
}

static void send_it(struct code_request *request, const struct action *action)
{
    struct error error;
    end_hold(request);
    request->lease = (struct request_lease){.stop = ask_to_stop, .context = request};
    runners_keep_lease(request->services->runners, &request->lease, action);
    if (!has_recorded_secrets(request, action)) {
        const struct refusal refusal = refusal_of_failure(
            fail(&error, STATUS_UNAVAILABLE, "its profile has just changed; send it again"),
            &error);
        answer_refuse(request->socket_fd, &refusal, request->action.text);
        end(request, ACTION_FAILED, "It was not sent: ", slice_of(error.message));
    } else if (answer_send(request->socket_fd, request->action.text, &request->secrets, &error) !=
               STATUS_OK) {
        end(request, ACTION_FAILED, "It was not sent: ",
            slice_of(socket_has_hung_up(request->socket_fd) ? "its client had left."
                                                            : error.message));
    } else {
        counters.code_requests_sent++;
        request->state = REQUEST_SENT;
    }
    request_secrets_release(&request->secrets);
}

/* The wait for people. */

static void follow(struct code_request *request);

static enum status record_leaving(struct transaction *transaction, void *context,
                                  struct error *error)
{
    const struct code_request *request = context;
    return requests_leave(transaction, request->action.text, request->run.text, error);
}

static void after_leaving(struct code_request *request)
{
    refuse(request, refusal_of_waiting(request->action.text, request->services->is_draining));
}

static enum status record_start(struct transaction *transaction, void *context, struct error *error)
{
    struct code_request *request = context;
    /* At the last moment, so that its approval is left for a retry. */
    enum status status = socket_has_hung_up(request->socket_fd)
                             ? fail(error, STATUS_CONFLICT, "its client had left")
                             : requests_start(transaction, request->action.text, request->run.text,
                                              &request->call.action, error);
    TRY(status == STATUS_CONFLICT ? record_leaving(transaction, request, error) : STATUS_OK);
    return status;
}

static void look_again(struct code_request *request)
{
    request->version = waiters_version(request->services->pipeline->waiters, request->action.text);
    lend_to_writer(request, REQUEST_MOVING, record_start, follow);
}

static void after_wait(struct code_request *request)
{
    if (request->services->is_draining || clock_steady_ms() >= request->hold_until_ms ||
        socket_has_hung_up(request->socket_fd)) {
        lend_to_writer(request, REQUEST_MOVING, record_leaving, after_leaving);
    } else {
        look_again(request);
    }
}

static void wait_until(struct code_request *request, int64_t until_ms)
{
    lend(request, REQUEST_HELD, after_wait);
    request->waiter = (struct waiter){
        .topic = request->action.text,
        .until_ms = request->services->is_draining ? 0 : until_ms,
        .client_fd = request->socket_fd,
        .wake = hand_back,
        .context = request,
    };
    waiters_add(request->services->pipeline->waiters, &request->waiter, request->version);
}

static void hold(struct code_request *request, const struct action *action)
{
    if (request->is_held) {
        wait_until(request, request->hold_until_ms);
        return;
    }
    request->is_held = true;
    counters.code_requests_held++;
    answer_held(request->socket_fd, action);
    /* A vote may have come since the commit. */
    look_again(request);
}

/* Goes on as the action now stands. */
static void follow(struct code_request *request)
{
    AUTO_ACTION struct action action = request->call.action;
    request->call.action = (struct action){0};
    forget_content(request);
    if (request->status == STATUS_UNAVAILABLE && request->is_held) {
        int64_t retry_ms = clock_steady_ms() + SECOND_MS;
        wait_until(request, retry_ms < request->hold_until_ms ? retry_ms : request->hold_until_ms);
        return;
    }
    if (request->status == STATUS_CONFLICT && request->is_held && action.status == ACTION_PENDING) {
        after_leaving(request);
        return;
    }
    if (request->status != STATUS_OK) {
        refuse(request, refusal_of_failure(request->status, &request->error));
        return;
    }
    request->action = action.id;
    struct host host;
    uint16_t port = 0;
    if (action.status == ACTION_RUNNING) {
        send_it(request, &action);
    } else if (action.status == ACTION_PENDING || action.status == ACTION_APPROVED) {
        hold(request, &action);
    } else if (action.status == ACTION_SUCCEEDED &&
               policy_read_connection(action.args, &host, &port)) {
        pass(request);
    } else {
        refuse(request, refusal_of_action(&action));
    }
}

/* Its question. */

static void ask_for_body(struct code_request *request)
{
    struct error error;
    enum status status = answer_needs_body(request->socket_fd, request->body_fd,
                                           request->origin->first.disk_bytes, &error);
    if (status != STATUS_OK) {
        refuse(request, refusal_of_failure(status, &error));
        return;
    }
    int body_fd = fd_take(&request->body_fd);
    forget_content(request);
    request_secrets_release(&request->secrets);
    request->body_fd = body_fd;
    request->state = REQUEST_UNREAD;
}

static void after_decision(struct code_request *request)
{
    if (request->status != STATUS_OK) {
        refuse(request, refusal_of_failure(request->status, &request->error));
    } else if (request->verdict == ANSWER_PASS) {
        pass(request);
    } else if (request->verdict == ANSWER_NEEDS_BODY) {
        ask_for_body(request);
    } else if (request->verdict == ANSWER_SEND) {
        follow(request);
    } else {
        refuse(request, (struct refusal){HTTP_REFUSED, request->error});
    }
}

static void decide_on_worker(void *context)
{
    struct code_request *request = context;
    request->status = code_request_decide(request, &request->error);
    if (request->status == STATUS_OK && request->verdict == ANSWER_SEND) {
        request->call.done = hand_back_with;
        request->call.context = request;
        stage_resume(&request->call, STAGE_VERIFY);
    } else {
        hand_back(request);
    }
}

static void read_question(struct code_request *request)
{
    const struct pipeline *pipeline = request->services->pipeline;
    struct error error;
    bool is_whole = false;
    enum status status = wire_receive_more(request->socket_fd, QUESTION_MESSAGE_LIMIT,
                                           &request->incoming, &is_whole, &error);
    if (status == STATUS_OK && is_whole) {
        request->hold_until_ms =
            clock_steady_ms() + pipeline->state->config->timeouts.held_request_ms;
        lend(request, REQUEST_DECIDING, after_decision);
        request->task = (struct worker_task){.run = decide_on_worker,
                                             .context = request,
                                             .owner = id_from(request->origin->first.agent)};
        status = workers_send(pipeline->workers, &request->task, &error);
    }
    if (status != STATUS_OK) {
        request->resume = NULL;
        refuse(request, refusal_of_failure(status, &error));
    }
}

void code_request_advance(struct code_request *request, bool is_readable)
{
    const bool is_stopping = request->services->is_stopping;
    if (request->resume != NULL) {
        if (request->is_back) {
            TAKE(request->resume)(request);
        }
    } else if (request->state == REQUEST_UNREAD && is_stopping) {
        request->state = REQUEST_DONE;
    } else if (request->state == REQUEST_UNREAD && is_readable) {
        read_question(request);
    } else if (request->state == REQUEST_SENT && is_readable && !request->must_stop) {
        read_report(request);
    } else if (request->state == REQUEST_SENT && (request->must_stop || is_stopping)) {
        break_off(request);
    } else if (request->state == REQUEST_ENDING && clock_steady_ms() >= request->retry_ms) {
        request->retry_ms = 0;
        lend_to_writer(request, REQUEST_ENDING, record_end, after_end);
    }
}

bool code_request_is_closing(const struct code_request *request)
{
    return request->state == REQUEST_ENDING ||
           (request->state != REQUEST_UNREAD && wire_await(request->socket_fd, 0));
}
