/* What a proxy that misbehaves gets. None of these questions comes as far as the policy. */
#include "gateway/pipeline/requests/proxy_lines.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "sandbox/egress/question/question.h"
#include "sandbox/egress/question/question_line.h"
#include "sandbox/ipc/wire.h"
#include "tests/unit/test.h"

#define MOST_PER_LINE 512

static struct error error;
static struct config config;
static const struct state STATE = {.config = &config};
static struct pipeline pipeline = {.state = &STATE};
static struct proxy_lines *lines;
static int announcers_fd = -1;
static int announcements_fd = -1;

static int set_up(__attribute__((unused)) void **state)
{
    struct rlimit files;
    require(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    require(setrlimit(RLIMIT_NOFILE, &files) == 0);
    assert_ok(workers_start(&pipeline.workers, &error));
    assert_ok(question_line_open(&announcers_fd, &announcements_fd, &error));
    assert_ok(proxy_lines_start(&pipeline, NULL, announcements_fd, &lines, &error));
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    proxy_lines_stop(lines);
    workers_stop(pipeline.workers);
    proxy_lines_free(lines);
    fd_close(&announcers_fd);
    fd_close(&announcements_fd);
    return 0;
}

static int open_line(void)
{
    int proxy_fd = -1;
    AUTO_CLOSE int gateway_fd = -1;
    static const struct announcement announced = {.agent = "agt_1", .action = "act_1"};
    assert_ok(question_line_open(&proxy_fd, &gateway_fd, &error));
    assert_ok(wire_send_packet(announcers_fd, slice_make(&announced, sizeof announced),
                               (struct wire_fds){{gateway_fd, -1}}, &error));
    return proxy_fd;
}

/* Sends these bytes as the start of a question. */
static int begin_question(int line_fd, uint32_t length, const char *text)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    AUTO_CLOSE int theirs = ends[1];
    assert_ok(file_write_fd(ends[0], slice_make(&length, sizeof length), &error));
    assert_ok(file_write_fd(ends[0], slice_of(text), &error));
    assert_ok(wire_send_packet(line_fd, slice_of("q"), (struct wire_fds){{theirs, -1}}, &error));
    return ends[0];
}

static void assert_refused(int question_fd, int http_status, const char *words)
{
    AUTO_CLOSE int fd = question_fd;
    AUTO_JSON json_t *answer = NULL;
    assert_ok(wire_receive(fd, MIB, &answer, &error));
    assert_int_equal(json_get_integer(answer, "kind"), ANSWER_REFUSE);
    assert_int_equal(json_get_integer(answer, "status"), http_status);
    assert_contains(json_get_slice(answer, "reason").data, words);
}

static void assert_answered(int line_fd, int http_status, const char *words)
{
    atomic_int held = 0;
    AUTO_QUESTION struct question question = QUESTION_NONE;
    question_ask(&(struct question_line){line_fd, &held},
                 &(struct question_subject){.args = json_null(), .client_fd = -1}, &question);
    assert_int_equal(question.answer.kind, ANSWER_REFUSE);
    assert_int_equal(question.answer.http_status, http_status);
    assert_contains(question.answer.reason.message, words);
}

TEST(a_question_that_makes_no_sense_is_refused)
{
    AUTO_CLOSE int line_fd = open_line();
    assert_refused(begin_question(line_fd, 3, "{{{"), 400, "JSON");
    assert_refused(begin_question(line_fd, 0, ""), 400, "JSON");
    assert_refused(begin_question(line_fd, UINT32_MAX, ""), 413, "longer than");
    assert_answered(line_fd, 400, "no arguments");
}

TEST(a_proxy_that_stalls_and_floods_holds_up_only_itself)
{
    AUTO_CLOSE int flooded_fd = open_line();
    AUTO_CLOSE int other_fd = open_line();
    int stalled[MOST_PER_LINE];
    for (size_t at = 0; at < MOST_PER_LINE; at++) {
        stalled[at] = begin_question(flooded_fd, 2, "{");
    }
    assert_answered(flooded_fd, 429, "512 requests");
    assert_answered(other_fd, 400, "no arguments");

    /* Each is read to its end in its turn. */
    for (size_t at = 0; at < MOST_PER_LINE; at++) {
        assert_ok(file_write_fd(stalled[at], slice_of("}"), &error));
    }
    for (size_t at = 0; at < MOST_PER_LINE; at++) {
        assert_refused(stalled[at], 400, "no arguments");
    }
}

TEST(a_proxy_that_sends_anything_but_a_socket_is_cut_off)
{
    AUTO_CLOSE int line_fd = open_line();
    AUTO_CLOSE int file_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    assert_ok(wire_send_packet(line_fd, slice_of("q"), (struct wire_fds){{file_fd, -1}}, &error));
    assert_answered(line_fd, 503, "no decision");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_question_that_makes_no_sense_is_refused),
        cmocka_unit_test(a_proxy_that_stalls_and_floods_holds_up_only_itself),
        cmocka_unit_test(a_proxy_that_sends_anything_but_a_socket_is_cut_off),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
