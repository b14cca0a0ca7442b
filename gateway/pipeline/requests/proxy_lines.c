#include "gateway/pipeline/requests/proxy_lines.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/thread.h"
#include "gateway/pipeline/requests/answers.h"
#include "gateway/pipeline/requests/code_request.h"
#include "sandbox/egress/question/question_line.h"

/* Open questions. Past the second limit, a line may have only its share. */
#define MOST_PER_LINE 512
#define MOST_IN_ALL 8192
#define SHARE_OF_LINE 16

/* A line's questions that take memory, from their first byte to their record. Others wait. */
#define MOST_UNRECORDED 32

/* How long a run's result waits for a log that cannot be written, or for a verifier. */
#define LONGEST_WAIT_FOR_ENDS_MS (5 * SECOND_MS)

#define RETRY_TICK_MS 50
#define FIXED_WATCHES 2

struct line {
    int fd; /* -1 once the proxy has gone */
    ino_t inode;
    struct request_origin origin;
    struct code_request *requests; /* oldest first */
    size_t request_count;
    size_t unrecorded_count;
    struct line *next;
};

struct proxy_lines {
    struct request_services services;
    int announcements_fd;
    pthread_t thread;
    bool has_thread;

    /* The thread's. After the fixed ones come each line and its requests, in their order. */
    struct pollfd *watches;
    size_t watch_room;
    bool has_drained;

    pthread_mutex_t lock; /* guards the rest. The thread lets go of it only to wait */
    pthread_cond_t moved;
    struct line *first;
    size_t line_count;
    size_t request_count;
};

/* Lines. */

static struct line *line_of(struct proxy_lines *lines, const struct announcement *announced,
                            int *line_fd)
{
    struct stat about;
    if (fstat(*line_fd, &about) != 0) {
        return NULL;
    }
    struct line **link = &lines->first;
    for (; *link != NULL; link = &(*link)->next) {
        if ((*link)->fd >= 0 && (*link)->inode == about.st_ino &&
            strcmp((*link)->origin.first.agent, announced->agent) == 0) {
            return *link;
        }
    }
    *link = malloc(sizeof **link);
    if (*link != NULL) {
        **link = (struct line){
            .fd = fd_take(line_fd),
            .inode = about.st_ino,
            .origin = {*announced, PARENTS_NONE},
        };
        lines->line_count++;
    }
    return *link;
}

/* Its supervisor has this end too, so closing it would not tell the proxy. */
static void cut_off(int *line_fd)
{
    if (*line_fd < 0) {
        return;
    }
    shutdown(*line_fd, SHUT_RDWR);
    for (enum status status = STATUS_OK; status == STATUS_OK;) {
        struct error ignored;
        char byte = 0;
        AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
        status = wire_receive_packet(*line_fd, &byte, 1, &fds, &ignored);
    }
    fd_close(line_fd);
}

static void take_announcement(struct proxy_lines *lines)
{
    struct error error;
    struct announcement announced;
    AUTO_CLOSE int line_fd = -1;
    AUTO_CLOSE int proc_fd = -1;
    enum status status =
        question_line_receive(lines->announcements_fd, &announced, &line_fd, &proc_fd, &error);
    struct line *line = status == STATUS_OK ? line_of(lines, &announced, &line_fd) : NULL;
    if (status == STATUS_OK) {
        status = line == NULL ? fail_memory(&error)
                              : parents_add(&line->origin.parents, announced.action,
                                            announced.program, &proc_fd, &error);
    }
    if (status != STATUS_OK) {
        log_error("a proxy's questions cannot be taken: %s", error.message);
        cut_off(&line_fd);
        cut_off(line == NULL ? &line_fd : &line->fd);
    }
}

static bool has_option(int fd, int name, int expected)
{
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 && value == expected;
}

static void take_question(struct proxy_lines *lines, struct line *line)
{
    struct error error;
    char byte = 0;
    AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
    if (wire_receive_packet(line->fd, &byte, 1, &fds, &error) != STATUS_OK ||
        !has_option(fds.items[0], SO_DOMAIN, AF_UNIX) ||
        !has_option(fds.items[0], SO_TYPE, SOCK_STREAM)) {
        cut_off(&line->fd);
        return;
    }
    const size_t most = lines->request_count < MOST_IN_ALL ? MOST_PER_LINE : SHARE_OF_LINE;
    struct code_request **link = &line->requests;
    while (*link != NULL) {
        link = &(*link)->next;
    }
    *link = line->request_count < most
                ? code_request_new(&lines->services, &line->origin, &fds.items[0])
                : NULL;
    if (*link == NULL) {
        error_set(&error, "this sandbox has %zu requests that wait or are under way already",
                  line->request_count);
        const struct refusal refusal = refusal_of_failure(STATUS_THROTTLED, &error);
        answer_refuse(fds.items[0], &refusal, "");
        return;
    }
    line->request_count++;
    lines->request_count++;
}

/* Their requests. */

static bool is_unrecorded(const struct code_request *request)
{
    return request->state == REQUEST_DECIDING ||
           (request->state == REQUEST_UNREAD && request->incoming.received > 0);
}

static bool may_read(const struct line *line, const struct code_request *request)
{
    return request->state == REQUEST_SENT ||
           (request->state == REQUEST_UNREAD &&
            (is_unrecorded(request) || line->unrecorded_count < MOST_UNRECORDED));
}

/* `watches` begins with the line's own. Returns how many it had. */
static size_t serve_line(struct proxy_lines *lines, struct line *line, const struct pollfd *watches)
{
    size_t count = 1;
    for (struct code_request **link = &line->requests; *link != NULL; count++) {
        struct code_request *request = *link;
        const bool is_readable = watches != NULL && watches[count].revents != 0;
        const bool may = may_read(line, request);
        line->unrecorded_count -= is_unrecorded(request);
        code_request_advance(request, is_readable && may);
        line->unrecorded_count += is_unrecorded(request);
        if (request->state == REQUEST_DONE) {
            *link = request->next;
            code_request_free(request);
            line->request_count--;
            lines->request_count--;
        } else {
            link = &request->next;
        }
    }
    if (lines->services.is_stopping) {
        cut_off(&line->fd);
    } else if (line->fd >= 0 && watches != NULL && watches[0].revents != 0) {
        take_question(lines, line);
    }
    return count;
}

static void wake_held(const struct proxy_lines *lines)
{
    for (const struct line *line = lines->first; line != NULL; line = line->next) {
        for (const struct code_request *held = line->requests; held != NULL; held = held->next) {
            if (held->state == REQUEST_HELD) {
                waiters_announce(lines->services.pipeline->waiters, held->action.text);
            }
        }
    }
}

/* Without `watches`, nothing is known to be readable. */
static void serve_lines(struct proxy_lines *lines, const struct pollfd *watches)
{
    if (lines->services.is_draining && !lines->has_drained) {
        lines->has_drained = true;
        wake_held(lines);
    }
    for (struct line **link = &lines->first; *link != NULL;) {
        struct line *line = *link;
        const size_t count = serve_line(lines, line, watches);
        watches = watches == NULL ? NULL : watches + count;
        if (line->fd < 0 && line->requests == NULL) {
            *link = line->next;
            lines->line_count--;
            parents_release(&line->origin.parents);
            free(line);
        } else {
            link = &line->next;
        }
    }
    /* A call is announced before its code runs, so this is before any of its questions is read. */
    while (wire_await(lines->announcements_fd, 0)) {
        take_announcement(lines);
    }
}

/* The thread. */

static bool make_room(struct proxy_lines *lines)
{
    const size_t needed = FIXED_WATCHES + lines->line_count + lines->request_count;
    if (needed > lines->watch_room) {
        free(lines->watches);
        lines->watches = calloc(2 * needed, sizeof *lines->watches);
        lines->watch_room = lines->watches == NULL ? 0 : 2 * needed;
    }
    return lines->watches != NULL;
}

static struct pollfd watch(int fd)
{
    return (struct pollfd){.fd = fd, .events = POLLIN};
}

/* Gives their number, and how long to wait for them. */
static size_t list_watches(struct proxy_lines *lines, int *timeout_ms)
{
    size_t count = 0;
    *timeout_ms = lines->services.is_stopping ? RETRY_TICK_MS : -1;
    lines->watches[count++] = watch(lines->services.wake_fd);
    lines->watches[count++] = watch(lines->announcements_fd);
    for (const struct line *line = lines->first; line != NULL; line = line->next) {
        lines->watches[count++] = watch(line->fd);
        for (const struct code_request *each = line->requests; each != NULL; each = each->next) {
            lines->watches[count++] = watch(may_read(line, each) ? each->socket_fd : -1);
            *timeout_ms = each->retry_ms != 0 ? RETRY_TICK_MS : *timeout_ms;
        }
    }
    return count;
}

static void *serve(void *context)
{
    struct proxy_lines *lines = context;
    HOLD_LOCK(&lines->lock);
    while (!lines->services.is_stopping || lines->first != NULL) {
        int timeout_ms = RETRY_TICK_MS;
        const size_t count = make_room(lines) ? list_watches(lines, &timeout_ms) : 0;
        pthread_mutex_unlock(&lines->lock);
        const bool has_polled = poll(lines->watches, count, timeout_ms) >= 0 && count > 0;
        eventfd_t wakes = 0;
        eventfd_read(lines->services.wake_fd, &wakes);
        pthread_mutex_lock(&lines->lock);
        serve_lines(lines, has_polled ? lines->watches + FIXED_WATCHES : NULL);
        pthread_cond_broadcast(&lines->moved);
    }
    return NULL;
}

enum status proxy_lines_start(const struct pipeline *pipeline, struct runners *runners,
                              int announcements_fd, struct proxy_lines **lines, struct error *error)
{
    struct proxy_lines *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started = (struct proxy_lines){
        .services = {pipeline, runners, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), false, false},
        .announcements_fd = announcements_fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .moved = PTHREAD_COND_INITIALIZER,
    };
    *lines = started;
    if (started->services.wake_fd < 0) {
        return fail_errno(error, "cannot serve the egress proxies");
    }
    TRY(thread_start(&started->thread, "proxy-lines", serve, started, error));
    started->has_thread = true;
    return STATUS_OK;
}

static bool has_closing_request(struct proxy_lines *lines, const char *run)
{
    for (struct line *line = lines->first; line != NULL; line = line->next) {
        const bool is_used = line->requests != NULL && parents_include(&line->origin.parents, run);
        for (const struct code_request *each = is_used ? line->requests : NULL; each != NULL;
             each = each->next) {
            /* While it is being decided, its `run` is the worker's. */
            if ((each->state == REQUEST_DECIDING || id_is(&each->run, run)) &&
                code_request_is_closing(each)) {
                return true;
            }
        }
    }
    return false;
}

void proxy_lines_await_ends(struct proxy_lines *lines, const char *run)
{
    const int64_t until_ms = clock_steady_ms() + LONGEST_WAIT_FOR_ENDS_MS;
    HOLD_LOCK(&lines->lock);
    while (has_closing_request(lines, run) && clock_steady_ms() < until_ms) {
        thread_wait_until(&lines->moved, &lines->lock, until_ms);
    }
}

void proxy_lines_drain(struct proxy_lines *lines)
{
    lines->services.is_draining = true;
    thread_signal_fd(lines->services.wake_fd);
}

void proxy_lines_stop(struct proxy_lines *lines)
{
    if (lines != NULL && lines->has_thread) {
        lines->services.is_draining = true;
        lines->services.is_stopping = true;
        thread_signal_fd(lines->services.wake_fd);
        pthread_join(lines->thread, NULL);
    }
}

void proxy_lines_free(struct proxy_lines *lines)
{
    if (lines != NULL) {
        fd_close(&lines->services.wake_fd);
        free(lines->watches);
        free(lines);
    }
}
