#include "sandbox/egress/question/question.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/thread.h"
#include "sandbox/egress/question/question_messages.h"
#include "sandbox/ipc/wire.h"

#define HTTP_UNAVAILABLE 503

static void answer_clear(struct answer *answer)
{
    json_decref(answer->headers);
    json_decref(answer->scrubbed);
    *answer = (struct answer){.body_fd = answer->body_fd, .body_limit = answer->body_limit};
}

void question_release(struct question *question)
{
    answer_clear(&question->answer);
    fd_close(&question->answer.body_fd);
    fd_close(&question->socket_fd);
}

static enum status open_socket(const struct question_line *line, struct question *question,
                               struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_errno(error, "cannot make a socket pair");
    }
    question->socket_fd = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    return wire_send_packet(line->fd, slice_of("q"), (struct wire_fds){{theirs, -1}}, error);
}

/* One at a time: as JSON a body can be six times its size, and the gateway may keep it waiting. */
static enum status send_question(const struct question_line *line, json_t *asked,
                                 struct question *question, struct error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    HOLD_LOCK(&lock);
    TRY(question->socket_fd < 0 ? open_socket(line, question, error) : STATUS_OK);
    /* The gateway may have refused it unread, and said why. */
    enum status sent = wire_send(question->socket_fd, asked, QUESTION_MESSAGE_LIMIT, error);
    return sent == STATUS_SYSTEM && wire_await(question->socket_fd, 0) ? STATUS_OK : sent;
}

static bool client_has_left(int client_fd)
{
    struct pollfd client = {.fd = client_fd, .events = POLLRDHUP};
    return TEMP_FAILURE_RETRY(poll(&client, 1, 0)) > 0;
}

/*
 * STATUS_CONFLICT if the client leaves first. That counts only once people are asked: a client may
 * well close its sending side and then read the reply to a request that passes at once.
 */
static enum status await_message(int socket_fd, int client_fd, json_t **message,
                                 struct error *error)
{
    struct pollfd watched[] = {{.fd = socket_fd, .events = POLLIN},
                               {.fd = client_fd, .events = POLLRDHUP}};
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) < 0) {
        return fail_errno(error, "cannot wait");
    }
    if (watched[0].revents == 0) {
        return fail(error, STATUS_CONFLICT, "its client left");
    }
    return wire_receive(socket_fd, ANSWER_MESSAGE_LIMIT, message, error);
}

static void note_action(struct answer *answer, const json_t *message)
{
    snprintf(answer->action, sizeof answer->action, "%.*s",
             SLICE_PRINT(json_get_slice(message, "action")));
}

static enum status read_answer(struct question *question, const json_t *message,
                               struct error *error)
{
    struct answer *answer = &question->answer;
    answer->kind = (enum answer_kind)json_get_integer(message, "kind");
    answer->http_status = (int)json_get_integer(message, "status");
    error_set(&answer->reason, "%.*s", SLICE_PRINT(json_get_slice(message, "reason")));
    note_action(answer, message);
    answer->headers = json_incref(json_object_get(message, "headers"));
    answer->scrubbed = json_incref(json_object_get(message, "scrubbed"));
    if (answer->kind == ANSWER_NEEDS_BODY) {
        char byte = 0;
        AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
        TRY(wire_receive_packet(question->socket_fd, &byte, 1, &fds, error));
        fd_close(&answer->body_fd);
        answer->body_fd = fd_take(&fds.items[0]);
        answer->body_limit = json_get_integer(message, "body_limit");
    }
    return STATUS_OK;
}

static enum status wait_for_people(const struct question_line *line,
                                   const struct question_subject *subject,
                                   struct question *question, json_t **message, struct error *error)
{
    AUTO_JSON json_t *notice = TAKE(*message);
    note_action(&question->answer, notice);
    if (subject->on_held != NULL) {
        subject->on_held(subject->listener, question->answer.action,
                         json_get_text(notice, "reason"));
    }
    ++*line->held;
    enum status status = await_message(question->socket_fd, subject->client_fd, message, error);
    --*line->held;
    return status;
}

static enum status exchange(const struct question_line *line,
                            const struct question_subject *subject, struct question *question,
                            struct error *error)
{
    AUTO_JSON json_t *asked = json_pack("{sO sb si}", "args", subject->args, "lacks_body",
                                        subject->lacks_body, "client_port", subject->client_port);
    if (asked == NULL) {
        return fail_memory(error);
    }
    TRY(send_question(line, asked, question, error));
    AUTO_JSON json_t *message = NULL;
    TRY(await_message(question->socket_fd, -1, &message, error));
    const bool was_held = json_get_boolean(message, "held");
    TRY(was_held ? wait_for_people(line, subject, question, &message, error) : STATUS_OK);
    TRY(read_answer(question, message, error));
    if (question->answer.kind == ANSWER_SEND && client_has_left(subject->client_fd)) {
        question_report_unsent(question, "its client had left");
        return fail(error, STATUS_INVALID,
                    "its client had left, or closed its side of the connection");
    }
    return STATUS_OK;
}

void question_ask(const struct question_line *line, const struct question_subject *subject,
                  struct question *question)
{
    struct answer *answer = &question->answer;
    struct error error;
    answer_clear(answer);
    enum status status = exchange(line, subject, question, &error);
    if (status == STATUS_OK) {
        return;
    }
    fd_close(&question->socket_fd);
    json_decref(TAKE(answer->headers));
    answer->kind = ANSWER_REFUSE;
    answer->http_status = HTTP_UNAVAILABLE;
    if (status == STATUS_CONFLICT) {
        error_set(&answer->reason,
                  "its client left while it waited for approval as %s. Once that is "
                  "approved, send the same again.",
                  answer->action);
    } else if (status == STATUS_INVALID) {
        error_set(&answer->reason, "%s.", error.message);
    } else {
        error_set(&answer->reason, "no decision could be had: %s.", error.message);
    }
}

/* If it fails, the gateway records that the end is unknown. */
static void report(const struct question *question, enum question_report kind, int http_status,
                   const char *cause)
{
    struct error ignored;
    AUTO_JSON json_t *message = json_pack("{si si so*}", "report", kind, "status", http_status,
                                          "cause", cause ? json_from_bytes(slice_of(cause)) : NULL);
    if (question->socket_fd >= 0 && message != NULL &&
        wire_send(question->socket_fd, message, QUESTION_MESSAGE_LIMIT, &ignored) != STATUS_OK) {
        shutdown(question->socket_fd, SHUT_WR);
    }
}

void question_report_unsent(struct question *question, const char *cause)
{
    report(question, REPORT_UNSENT, 0, cause);
}

void question_report_answered(struct question *question, int http_status)
{
    report(question, REPORT_ANSWERED, http_status, NULL);
}

void question_report_ended(struct question *question, const char *cause)
{
    report(question, REPORT_ENDED, 0, cause);
}
