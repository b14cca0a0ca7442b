#include "sandbox/egress/proxy_process.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "sandbox/egress/confinement.h"
#include "sandbox/egress/link/link.h"
#include "sandbox/egress/link/own_server.h"
#include "sandbox/egress/proxy.h"
#include "sandbox/egress/trust/upstream_trust.h"
#include "sandbox/ipc/wire.h"

struct process {
    const struct proxy_start *start;
    struct proxy proxy;
    struct link_namespaces namespaces;
    struct proxy_greeting greeting;
    sem_t has_certificate; /* or a failure, in the greeting */
    bool has_greeted;
};

static bool tell(const struct process *process, struct slice packet, int fd)
{
    struct error ignored;
    return wire_send_packet(process->start->control_fd, packet, (struct wire_fds){{fd, -1}},
                            &ignored) == STATUS_OK;
}

/* The supervisor waits for the greeting, so that goes out between the two, and from here. */
static void *make_namespaces(void *whole)
{
    struct process *process = whole;
    struct link_namespaces *made = &process->namespaces;
    struct proxy_greeting *greeting = &process->greeting;
    struct error failure;
    enum status status =
        link_namespaces_make_first(&process->proxy.rules.network.hosts, made, &failure);
    TEMP_FAILURE_RETRY(sem_wait(&process->has_certificate));
    if (status != STATUS_OK) {
        greeting->failure = failure;
    }
    process->has_greeted =
        tell(process, slice_make(greeting, sizeof *greeting), made->sandbox_fd) &&
        greeting->failure.message[0] == '\0';
    if (process->has_greeted) {
        link_namespaces_make_second(made);
    }
    fd_close(&made->sandbox_fd);
    return NULL;
}

static void make_authority(struct process *process)
{
    const struct sandbox_network *network = &process->proxy.rules.network;
    if (network->inspected_hosts.count == 0) {
        return;
    }
    process->proxy.trusted_fd = upstream_trust_open(network->authorities);
    if (authority_new(&process->proxy.authority, &process->greeting.failure) == STATUS_OK) {
        process->greeting.certificate = *authority_certificate(process->proxy.authority);
    }
}

static enum status confine(struct process *process, struct error *error)
{
    struct link_namespaces *made = &process->namespaces;
    const int fixed[] = {
        process->start->control_fd,
        process->start->line_fd,
        process->proxy.trusted_fd,
        made->sandbox_sockets.namespace_fd,
        made->outer_sockets.namespace_fd,
        made->netlink_fd,
        made->dns_fd,
        made->syn_fds[0],
        made->syn_fds[1],
    };
    size_t count = COUNT_OF(fixed) + made->loopback_listener_count;
    AUTO_FREE int *kept_fds = calloc(count, sizeof *kept_fds);
    if (kept_fds == NULL) {
        return fail_memory(error);
    }
    memcpy(kept_fds, fixed, sizeof fixed);
    for (size_t index = 0; index < made->loopback_listener_count; index++) {
        kept_fds[COUNT_OF(fixed) + index] = made->loopback_listeners[index].fd;
    }
    const struct egress_plan *plan = process->start->plan;
    const struct egress_confinement wanted = {
        .filters = plan->filters,
        .owner = plan->owner,
        .parent = process->start->parent,
        .kept_fds = kept_fds,
        .kept_fd_count = count,
        .sources = {&made->sandbox_sockets, &made->outer_sockets},
    };
    return egress_confine(&wanted, error);
}

static bool set_up(struct process *process)
{
    /* A namespace is one thread's, and an ordinary user's thread cannot return to the host's. */
    pthread_t thread;
    sem_init(&process->has_certificate, 0, 0);
    if (pthread_create(&thread, NULL, make_namespaces, process) != 0) {
        return false;
    }
    make_authority(process);
    sem_post(&process->has_certificate);
    struct error failure;
    enum status status = egress_confine_files(&failure);
    pthread_join(thread, NULL);
    if (!process->has_greeted) {
        return false;
    }
    struct proxy_readiness readiness = {.lack = process->namespaces.lack};
    bool is_confined = status == STATUS_OK && confine(process, &failure) == STATUS_OK;
    if (!is_confined) {
        readiness.failure = failure;
    }
    return tell(process, slice_make(&readiness, sizeof readiness), -1) && is_confined;
}

static void take_connection(void *whole, int client_fd, const struct host *host, uint16_t port)
{
    struct process *process = whole;
    process->start->board->was_used = true;
    proxy_take(&process->proxy, client_fd, host, port);
}

static void note_refusal(void *whole, const struct host *host, uint16_t port,
                         const struct error *reason)
{
    const struct host_label label = host_label_of(host, port);
    host_log_refuse(((struct process *)whole)->proxy.host_log, &label, reason->message);
}

static int connect_own_server(void *namespaces, const struct host *host, uint16_t port)
{
    return own_server_connect(namespaces, host, port);
}

static void serve(struct process *process)
{
    link_namespaces_settle(&process->namespaces);
    const struct link_handlers handlers = {process, take_connection, note_refusal};
    struct link *link = link_new(&process->namespaces, &process->proxy.rules, &handlers);
    int control_fd = process->start->control_fd;
    while (link != NULL && link_serve(link, control_fd)) {
        char byte = 0;
        if (recv(control_fd, &byte, 1, 0) != 1 || !tell(process, slice_make(&byte, 1), -1)) {
            return;
        }
    }
    dprintf(STDERR_FILENO, "cannot accept connections: %s", strerror(errno));
}

_Noreturn void proxy_process_main(const struct proxy_start *start)
{
    struct process process = {
        .start = start,
        .proxy = {.rules = {start->plan->job->network, start->plan->gateway_port},
                  .host_log = &start->board->host_log,
                  .line = {start->line_fd, &start->board->held},
                  .trusted_fd = -1,
                  .own_servers = {.connect = connect_own_server, .context = &process.namespaces}},
    };
    if (confine_die_with(start->parent) && dup2(start->stderr_fd, STDERR_FILENO) >= 0 &&
        prctl(PR_SET_NAME, "assent-proxy") == 0 && set_up(&process)) {
        serve(&process);
    }
    _exit(EXIT_FAILURE);
}
