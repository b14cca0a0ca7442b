#include "sandbox/egress/egress.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/log.h"
#include "sandbox/egress/confinement.h"
#include "sandbox/egress/proxy.h"

#define CA_BUNDLE "/etc/ssl/certs/ca-certificates.crt"

struct egress_proxy {
    pid_t child; /* 0: none */
    struct host_log *host_log;
    atomic_int *held;

    /*
     * Its standard error: a pipe, since the gateway's own could be a terminal or the log. First
     * comes a `struct error` that is empty if it is confined. Anything more is a last complaint.
     */
    int stderr_fd;
};

enum status egress_listen(int *listener_fd, struct error *error)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(EGRESS_PORT),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(fd, 2 * PROXY_CONNECTION_LIMIT) != 0) {
        return fail_errno(error, "cannot listen for the egress proxy");
    }
    *listener_fd = fd_take(&fd);
    return STATUS_OK;
}

static bool lists_loopback(const struct string_list *patterns)
{
    for (size_t i = 0; i < patterns->count; i++) {
        struct host_pattern pattern;
        struct error ignored;
        if (host_pattern_parse(slice_of(patterns->items[i]), &pattern, &ignored) == STATUS_OK &&
            pattern.host.is_address && host_classify(&pattern.host.address) == HOST_LOOPBACK) {
            return true;
        }
    }
    return false;
}

enum status egress_environment(const struct sandbox_job *job, struct string_list *variables,
                               struct error *error)
{
    AUTO_BUFFER struct buffer proxy = buffer_make(KIB);
    buffer_printf(&proxy, "http://127.0.0.1:%d", EGRESS_PORT);
    TRY(buffer_check(&proxy, error));
    /* Code that starts a server of its own must reach it, unless the profile means the host's. */
    const char *direct =
        lists_loopback(&job->network.hosts) ? "localhost" : "localhost,127.0.0.1,::1";
    /* Not REQUESTS_CA_BUNDLE: it would overrule what a program is told, as by `pip --cert`. */
    const struct sandbox_pair settings[] = {
        {"http_proxy", proxy.data},   {"HTTP_PROXY", proxy.data},  {"https_proxy", proxy.data},
        {"HTTPS_PROXY", proxy.data},  {"no_proxy", direct},        {"NO_PROXY", direct},
        {"SSL_CERT_FILE", CA_BUNDLE}, {"NODE_USE_ENV_PROXY", "1"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        AUTO_BUFFER struct buffer line = buffer_make(KIB);
        buffer_printf(&line, "%s=%s", settings[i].key, settings[i].value);
        TRY(buffer_check(&line, error));
        TRY(string_list_add(variables, buffer_slice(&line), error));
    }
    return STATUS_OK;
}

static _Noreturn void become_proxy(const struct egress_plan *plan, pid_t parent, int stderr_fd,
                                   struct host_log *host_log)
{
    if (dup2(stderr_fd, STDERR_FILENO) < 0 || prctl(PR_SET_NAME, "assent-proxy") != 0) {
        _exit(EXIT_FAILURE);
    }
    struct error failure = {0};
    enum status status =
        egress_confine(plan->filters, plan->owner, parent, plan->listener_fd, &failure);
    if (write(STDERR_FILENO, &failure, sizeof failure) == sizeof failure && status == STATUS_OK) {
        const struct sandbox_job *job = plan->job;
        const struct proxy proxy = {
            .rules = {job->network, plan->gateway_port},
            .host_log = host_log,
            .line = {.fd = -1},
        };
        proxy_serve(&proxy, plan->listener_fd);
        dprintf(STDERR_FILENO, "cannot accept connections: %s", strerror(errno));
    }
    _exit(EXIT_FAILURE);
}

/* The proxy has read nothing of the agent's yet, so this report can be trusted. */
static enum status await_confinement(const struct egress_proxy *proxy, struct error *error)
{
    struct error failure;
    if (TEMP_FAILURE_RETRY(read(proxy->stderr_fd, &failure, sizeof failure)) != sizeof failure) {
        return fail(error, STATUS_SYSTEM, "the egress proxy died as it started");
    }
    return failure.message[0] == '\0'
               ? STATUS_OK
               : fail(error, STATUS_SYSTEM, "cannot confine the egress proxy: %.*s",
                      (int)sizeof failure.message, failure.message);
}

enum status egress_start(const struct egress_plan *plan, struct egress_proxy **proxy,
                         struct error *error)
{
    AUTO_EGRESS struct egress_proxy *started = calloc(1, sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    started->stderr_fd = -1;
    void *shared = mmap(NULL, sizeof *started->host_log, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return fail_memory(error);
    }
    started->host_log = shared;
    shared = mmap(NULL, sizeof *started->held, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                  -1, 0);
    if (shared == MAP_FAILED) {
        return fail_memory(error);
    }
    started->held = shared;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(error, "cannot make a pipe");
    }
    started->stderr_fd = ends[0];
    AUTO_CLOSE int childs_end = ends[1];
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0) {
        return fail_errno(error, "cannot start the egress proxy");
    }
    if (child == 0) {
        become_proxy(plan, parent, childs_end, started->host_log);
    }
    started->child = child;
    fd_close(&childs_end);
    TRY(await_confinement(started, error));
    *proxy = TAKE(started);
    return STATUS_OK;
}

const atomic_int *egress_held(const struct egress_proxy *proxy)
{
    return proxy == NULL ? NULL : proxy->held;
}

void egress_stop(struct egress_proxy *proxy)
{
    if (proxy->child == 0) {
        return;
    }
    kill(proxy->child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(proxy->child, NULL, 0));
    proxy->child = 0;
    char complaint[4 * KIB];
    ssize_t length = read(proxy->stderr_fd, complaint, sizeof complaint);
    if (length > 0) {
        log_error("an egress proxy stopped: %.*s", (int)length, complaint);
    }
}

enum status egress_finish(struct egress_proxy *proxy, json_t **hosts, struct error *error)
{
    egress_stop(proxy);
    return egress_list_hosts(proxy, INT64_MAX, hosts, error);
}

enum status egress_list_hosts(const struct egress_proxy *proxy, int64_t since_ms, json_t **hosts,
                              struct error *error)
{
    return host_log_to_json(proxy->host_log, since_ms, hosts, error);
}

enum status egress_peek_hosts(const struct egress_proxy *proxy, json_t **hosts, struct error *error)
{
    return host_log_peek(proxy->host_log, hosts, error);
}

void egress_free(struct egress_proxy *proxy)
{
    if (proxy == NULL) {
        return;
    }
    egress_stop(proxy);
    fd_close(&proxy->stderr_fd);
    if (proxy->host_log != NULL) {
        munmap(proxy->host_log, sizeof *proxy->host_log);
    }
    if (proxy->held != NULL) {
        munmap(proxy->held, sizeof *proxy->held);
    }
    free(proxy);
}
