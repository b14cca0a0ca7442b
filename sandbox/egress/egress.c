#include "sandbox/egress/egress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "sandbox/egress/proxy_process.h"
#include "sandbox/egress/question/question_line.h"
#include "sandbox/ipc/wire.h"

#define DRAIN_MS (5 * SECOND_MS)
#define DRAIN_STEP_US 250

struct egress_proxy {
    pid_t child; /* 0: none */
    enum {
        PROXY_FORKED,
        PROXY_ENTERED,
        PROXY_READY
    } stage;
    struct proxy_board *board;
    struct error lack;
    int control_fd;
    int line_fd;
    int stderr_fd; /* a pipe, since the gateway's own could be a terminal or the log */
};

static void close_childs_ends(struct proxy_start *start)
{
    fd_close(&start->control_fd);
    fd_close(&start->stderr_fd);
    fd_close(&start->line_fd);
}

static enum status connect_ends(struct egress_proxy *proxy, struct proxy_start *start,
                                struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        return fail_errno(error, "cannot make a pipe");
    }
    proxy->stderr_fd = ends[0];
    start->stderr_fd = ends[1];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_errno(error, "cannot make a socket pair");
    }
    proxy->control_fd = ends[0];
    start->control_fd = ends[1];
    return question_line_is_needed(&start->plan->job->network)
               ? question_line_open(&start->line_fd, &proxy->line_fd, error)
               : STATUS_OK;
}

enum status egress_start(const struct egress_plan *plan, struct egress_proxy **proxy,
                         struct error *error)
{
    AUTO_EGRESS struct egress_proxy *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started = (struct egress_proxy){.control_fd = -1, .line_fd = -1, .stderr_fd = -1};
    void *shared = mmap(NULL, sizeof *started->board, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return fail_memory(error);
    }
    started->board = shared;
    CLEANUP(close_childs_ends)
    struct proxy_start start = {plan, getpid(), started->board, -1, -1, -1};
    TRY(connect_ends(started, &start, error));
    pid_t child = fork();
    if (child < 0) {
        return fail_errno(error, "cannot start the egress proxy");
    }
    if (child == 0) {
        proxy_process_main(&start);
    }
    started->child = child;
    *proxy = TAKE(started);
    return STATUS_OK;
}

static enum status hear(const struct egress_proxy *proxy, void *packet, size_t size,
                        struct wire_fds *fds, struct error *error)
{
    return wire_receive_packet(proxy->control_fd, packet, size, fds, error) == STATUS_OK
               ? STATUS_OK
               : fail(error, STATUS_SYSTEM, "the egress proxy died as it started");
}

enum status egress_enter(struct egress_proxy *proxy, struct authority_certificate *certificate,
                         struct error *error)
{
    certificate->length = 0;
    if (proxy->stage != PROXY_FORKED) {
        return STATUS_OK;
    }
    struct proxy_greeting greeting;
    AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
    TRY(hear(proxy, &greeting, sizeof greeting, &fds, error));
    if (greeting.failure.message[0] != '\0') {
        return fail(error, STATUS_SYSTEM, "cannot set up the sandbox's network: %s",
                    greeting.failure.message);
    }
    if (setns(fds.items[0], CLONE_NEWNET) != 0) {
        return fail_errno(error, "cannot enter the sandbox's network");
    }
    *certificate = greeting.certificate;
    proxy->stage = PROXY_ENTERED;
    return STATUS_OK;
}

enum status egress_await_ready(struct egress_proxy *proxy, struct error *error)
{
    if (proxy->stage == PROXY_READY) {
        return STATUS_OK;
    }
    struct proxy_readiness readiness;
    AUTO_WIRE_FDS struct wire_fds none = WIRE_NO_FDS;
    TRY(hear(proxy, &readiness, sizeof readiness, &none, error));
    if (readiness.failure.message[0] != '\0') {
        return fail(error, STATUS_SYSTEM, "cannot confine the egress proxy: %s",
                    readiness.failure.message);
    }
    if (readiness.lack.message[0] != '\0') {
        error_set(&proxy->lack, "Only programs that use `https_proxy` can reach the network (%s).",
                  readiness.lack.message);
    }
    proxy->stage = PROXY_READY;
    return STATUS_OK;
}

const char *egress_lack(const struct egress_proxy *proxy)
{
    if (proxy == NULL) {
        return NULL;
    }
    if (poll(&(struct pollfd){.fd = proxy->control_fd}, 1, 0) > 0) {
        return "This sandbox's proxy has died, so it has no network until it is started again.";
    }
    return proxy->lack.message[0] == '\0' ? NULL : proxy->lack.message;
}

int egress_line(const struct egress_proxy *proxy)
{
    return proxy == NULL ? -1 : proxy->line_fd;
}

const atomic_int *egress_held(const struct egress_proxy *proxy)
{
    return proxy == NULL ? NULL : &proxy->board->held;
}

bool egress_drain(const struct egress_proxy *proxy)
{
    const int64_t deadline_ms = clock_steady_ms() + DRAIN_MS;
    if (send(proxy->control_fd, "d", 1, MSG_NOSIGNAL | MSG_DONTWAIT) != 1 ||
        !wire_await(proxy->control_fd, DRAIN_MS)) {
        return false;
    }
    while (proxy->board->host_log.unsent > 0 && clock_steady_ms() < deadline_ms) {
        usleep(DRAIN_STEP_US);
    }
    return proxy->board->host_log.unsent <= 0;
}

static void reap(struct egress_proxy *proxy)
{
    TEMP_FAILURE_RETRY(waitpid(proxy->child, NULL, 0));
    proxy->child = 0;
    char complaint[4 * KIB];
    ssize_t length = read(proxy->stderr_fd, complaint, sizeof complaint);
    if (length > 0) {
        log_error("an egress proxy stopped: %.*s", (int)length, complaint);
    }
}

/* One that has never had a connection can do no more, so the result need not wait for its exit. */
void egress_stop(struct egress_proxy *proxy)
{
    if (proxy->child != 0 && kill(proxy->child, SIGKILL) == 0 && proxy->board->was_used) {
        reap(proxy);
    }
}

enum status egress_list_hosts(const struct egress_proxy *proxy, int64_t since_ms, json_t **hosts,
                              struct error *error)
{
    return host_log_to_json(&proxy->board->host_log, since_ms, hosts, error);
}

enum status egress_peek_hosts(const struct egress_proxy *proxy, json_t **hosts, struct error *error)
{
    return host_log_peek(&proxy->board->host_log, hosts, error);
}

void egress_free(struct egress_proxy *proxy)
{
    if (proxy == NULL) {
        return;
    }
    if (proxy->child != 0) {
        kill(proxy->child, SIGKILL);
        reap(proxy);
    }
    fd_close(&proxy->control_fd);
    fd_close(&proxy->line_fd);
    fd_close(&proxy->stderr_fd);
    if (proxy->board != NULL) {
        munmap(proxy->board, sizeof *proxy->board);
    }
    free(proxy);
}
