/* A proxy's question, with the test for its gateway and its client. */
#include "sandbox/egress/question/question.h"

#include <sys/socket.h>

#include "base/thread.h"
#include "sandbox/egress/question/question_line.h"
#include "sandbox/egress/question/question_messages.h"
#include "sandbox/ipc/wire.h"
#include "tests/unit/test.h"

static struct error error;

struct asking {
    atomic_int held;
    struct question_line line;
    int gateway_fd;
    int client_fds[2];
    int answer_fd;
    pthread_t thread;
    struct question question;
};

static void *ask(void *context)
{
    struct asking *asking = context;
    const struct question_subject subject = {.args = json_null(),
                                             .client_fd = asking->client_fds[0]};
    question_ask(&asking->line, &subject, &asking->question);
    return NULL;
}

/* Returns once the question has been read. */
static void begin(struct asking *asking)
{
    asking->line.held = &asking->held;
    asking->question = QUESTION_NONE;
    assert_ok(question_line_open(&asking->line.fd, &asking->gateway_fd, &error));
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, asking->client_fds) == 0);
    assert_ok(thread_start(&asking->thread, "asker", ask, asking, &error));
    char byte = 0;
    struct wire_fds fds = WIRE_NO_FDS;
    AUTO_JSON json_t *question = NULL;
    assert_ok(wire_receive_packet(asking->gateway_fd, &byte, 1, &fds, &error));
    asking->answer_fd = fds.items[0];
    assert_ok(wire_receive(asking->answer_fd, KIB, &question, &error));
}

static void tell(const struct asking *asking, json_t *message)
{
    AUTO_JSON json_t *told = message;
    assert_ok(wire_send(asking->answer_fd, told, KIB, &error));
}

static void assert_refused(struct asking *asking, const char *words)
{
    pthread_join(asking->thread, NULL);
    assert_int_equal(asking->question.answer.kind, ANSWER_REFUSE);
    assert_null(asking->question.answer.headers);
    assert_contains(asking->question.answer.reason.message, words);
    assert_int_equal(asking->held, 0);
}

static void release(struct asking *asking)
{
    question_release(&asking->question);
    fd_close(&asking->line.fd);
    fd_close(&asking->gateway_fd);
    fd_close(&asking->client_fds[0]);
    fd_close(&asking->client_fds[1]);
    fd_close(&asking->answer_fd);
}

TEST(a_held_question_is_withdrawn_when_its_client_leaves)
{
    struct asking asking = {0};
    begin(&asking);
    tell(&asking, json_pack("{sb ss}", "held", true, "action", "act_1"));
    fd_close(&asking.client_fds[1]);
    assert_refused(&asking, "approval as act_1");
    assert_int_equal(recv(asking.answer_fd, &(char){0}, 1, MSG_DONTWAIT), 0);
    release(&asking);
}

TEST(an_approval_whose_client_has_just_left_is_reported_unsent)
{
    struct asking asking = {0};
    begin(&asking);
    fd_close(&asking.client_fds[1]);
    tell(&asking, json_pack("{si s{ss}}", "kind", ANSWER_SEND, "headers", "Authorization", "key"));
    assert_refused(&asking, "client had left");
    AUTO_JSON json_t *report = NULL;
    assert_ok(wire_receive(asking.answer_fd, KIB, &report, &error));
    assert_int_equal(json_get_integer(report, "report"), REPORT_UNSENT);
    release(&asking);
}

TEST(a_gateway_that_goes_away_has_refused)
{
    struct asking asking = {0};
    begin(&asking);
    tell(&asking, json_pack("{sb ss}", "held", true, "action", "act_1"));
    fd_close(&asking.answer_fd);
    assert_refused(&asking, "no decision");
    release(&asking);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_held_question_is_withdrawn_when_its_client_leaves),
        cmocka_unit_test(an_approval_whose_client_has_just_left_is_reported_unsent),
        cmocka_unit_test(a_gateway_that_goes_away_has_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
