#include "sandbox/egress/question/connection_question.h"

#include <pthread.h>

#include "sandbox/egress/socket_wait.h"

/* It lives on the stack of the thread that asks, which waits for the others to have read it. */
struct shared_question {
    struct shared_question *next;
    const struct connection_subject *subject;
    pthread_cond_t changed;
    size_t sharers;
    bool is_answered;
    bool was_held;
    bool was_withdrawn; /* so one of the others must ask */
    enum status status;
    struct error reason;
    struct request_log *log;
    const char *url;
    struct open_request *listed;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_question *questions;

static void on_held(void *listener, const char *action, const char *reason)
{
    struct shared_question *shared = listener;
    shared->was_held = true;
    shared->listed = request_log_open(shared->log, "CONNECT", shared->url);
    request_log_hold(shared->listed, action, reason);
}

static enum status ask(const struct proxy *proxy, struct shared_question *shared,
                       struct error *error)
{
    const struct connection_subject *subject = shared->subject;
    AUTO_JSON json_t *args =
        json_pack("{ss ss+ so*}", "method", "CONNECT", "url", "tcp://", subject->label.text,
                  "unlisted", subject->is_unlisted ? json_true() : NULL);
    if (args == NULL) {
        return fail_memory(error);
    }
    shared->log = &proxy->host_log->requests;
    shared->url = json_get_text(args, "url");
    AUTO_QUESTION struct question question = QUESTION_NONE;
    question_ask(&proxy->line,
                 &(struct question_subject){.args = args,
                                            .client_fd = subject->client_fd,
                                            .client_port = subject->client_port,
                                            .on_held = on_held,
                                            .listener = shared},
                 &question);
    const enum answer_kind kind = question.answer.kind;
    if (kind == ANSWER_SEND) { /* the action is the opening, whatever the host then does */
        question_report_answered(&question, 0);
        question_report_ended(&question, NULL);
    }
    enum status status = STATUS_OK;
    if (kind != ANSWER_SEND && kind != ANSWER_PASS) {
        status = fail(error, STATUS_FORBIDDEN, "%s %s: %s", subject->label.text,
                      subject->is_unlisted ? "is not in the profile's `network`"
                                           : "has rules on its requests",
                      question.answer.reason.message);
        host_log_refuse(proxy->host_log, &subject->label, error->message);
        shared->was_withdrawn = socket_has_hung_up(subject->client_fd);
    } else if (question.answer.action[0] != '\0') {
        host_log_open(proxy->host_log, &subject->label);
    }
    request_log_forget(shared->listed);
    return status;
}

/* This and the next take the lock held, and leave it so. */
static enum status lead(const struct proxy *proxy, const struct connection_subject *subject,
                        struct error *error)
{
    struct shared_question shared = {
        .next = questions, .subject = subject, .changed = PTHREAD_COND_INITIALIZER};
    questions = &shared;
    pthread_mutex_unlock(&lock);
    shared.status = ask(proxy, &shared, &shared.reason);
    pthread_mutex_lock(&lock);
    struct shared_question **link = &questions;
    while (*link != &shared) {
        link = &(*link)->next;
    }
    *link = shared.next;
    shared.is_answered = true;
    pthread_cond_broadcast(&shared.changed);
    while (shared.sharers > 0) {
        pthread_cond_wait(&shared.changed, &lock);
    }
    pthread_cond_destroy(&shared.changed);
    *error = shared.reason;
    return shared.status;
}

/* False if the answer is none for this connection. */
static bool share(struct shared_question *shared, const struct connection_subject *subject,
                  enum status *status, struct error *error)
{
    shared->sharers++;
    while (!shared->is_answered) {
        pthread_cond_wait(&shared->changed, &lock);
    }
    if (--shared->sharers == 0) {
        pthread_cond_broadcast(&shared->changed);
    }
    if (shared->was_held && socket_has_hung_up(subject->client_fd)) {
        *status = fail(error, STATUS_FORBIDDEN, "its client left");
        return true;
    }
    *status = shared->status;
    *error = shared->reason;
    return !shared->was_withdrawn;
}

static struct shared_question *find(const struct connection_subject *subject)
{
    struct shared_question *shared = questions;
    while (shared != NULL && (shared->subject->is_unlisted != subject->is_unlisted ||
                              strcmp(shared->subject->label.text, subject->label.text) != 0)) {
        shared = shared->next;
    }
    return shared;
}

enum status connection_question_ask(const struct proxy *proxy,
                                    const struct connection_subject *subject, struct error *error)
{
    enum status status = STATUS_OK;
    pthread_mutex_lock(&lock);
    struct shared_question *shared = find(subject);
    while (shared != NULL && !share(shared, subject, &status, error)) {
        shared = find(subject);
    }
    if (shared == NULL) {
        status = lead(proxy, subject, error);
    }
    pthread_mutex_unlock(&lock);
    return status;
}
