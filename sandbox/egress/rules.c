#include "sandbox/egress/rules.h"

#include <errno.h>
#include <netinet/in.h>

static const char *const CLASS_OBJECTIONS[] = {
    [HOST_UNUSABLE] = "an address that cannot be used",
    [HOST_LOOPBACK] = "a loopback address, which `network` must list as ADDRESS:PORT",
    [HOST_LINK_LOCAL] = "a link-local address, which `network` must list as ADDRESS:PORT",
    [HOST_PRIVATE] = "a private address, so `network` must list this host exactly",
    [HOST_PUBLIC] = "an address that `network` does not cover",
};

bool egress_is_unlisted(const struct egress_rules *rules, const struct host *host, uint16_t port)
{
    return host_reach_of(rules->network.any, &rules->network.hosts, host, port) == HOST_REACH_NONE;
}

bool egress_is_inspected(const struct egress_rules *rules, const struct host *host, uint16_t port)
{
    return host_is_among(&rules->network.inspected_hosts, host, port);
}

static enum host_reach reach_of(const struct egress_rules *rules, const struct host *host,
                                uint16_t port)
{
    enum host_reach reach = host_reach_of(rules->network.any, &rules->network.hosts, host, port);
    return reach == HOST_REACH_NONE && rules->network.asks_about_hosts ? HOST_REACH_PUBLIC : reach;
}

enum status egress_permit_host(const struct egress_rules *rules, const struct host *host,
                               uint16_t port, struct error *error)
{
    if (host_is_among(&rules->network.denied_hosts, host, port)) {
        return fail(error, STATUS_FORBIDDEN, "%s is denied by a rule of the profile",
                    host_label_of(host, port).text);
    }
    if (reach_of(rules, host, port) == HOST_REACH_NONE) {
        return fail(error, STATUS_FORBIDDEN, "%s is not in the profile's `network`",
                    host_label_of(host, port).text);
    }
    const bool is_local = host->is_address ? !host_may_use(HOST_REACH_PUBLIC, &host->address)
                                           : host_is_localhost(host);
    if (is_local && egress_is_unlisted(rules, host, port)) {
        return fail(error, STATUS_FORBIDDEN,
                    "%s is not in the profile's `network`, and a person can open only public hosts",
                    host_label_of(host, port).text);
    }
    return STATUS_OK;
}

/*
 * Only this machine's own addresses can be bound, however they were set up, and binding sends
 * nothing. Any doubt counts as yes.
 */
static bool is_this_machine(const struct sockaddr *address)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } local = {0};
    socklen_t size = address->sa_family == AF_INET ? sizeof local.v4 : sizeof local.v6;
    memcpy(&local, address, size);
    if (address->sa_family == AF_INET) {
        local.v4.sin_port = 0;
    } else {
        local.v6.sin6_port = 0;
    }
    AUTO_CLOSE int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd < 0 || bind(fd, &local.any, size) == 0 || errno != EADDRNOTAVAIL;
}

enum status egress_permit_address(const struct egress_rules *rules, const struct host *host,
                                  uint16_t port, const struct sockaddr *address,
                                  struct error *error)
{
    TRY(egress_permit_host(rules, host, port, error));
    struct host_label label = host_label_of(host, port);
    struct host_address plain;
    if (!host_address_from_socket(address, &plain)) {
        return fail(error, STATUS_FORBIDDEN, "%s has no IP address", label.text);
    }
    enum host_class class = host_classify(&plain);
    if (port == rules->gateway_port && (class == HOST_LOOPBACK || is_this_machine(address))) {
        return fail(error, STATUS_FORBIDDEN, "%s is the gateway's own port", label.text);
    }
    struct host literal = host_of_address(&plain);
    if (!host->is_address && host_is_among(&rules->network.denied_addresses, &literal, port)) {
        return fail(error, STATUS_FORBIDDEN, "%s has an address that is denied by a rule",
                    label.text);
    }
    if (!host_may_use(reach_of(rules, host, port), &plain)) {
        return fail(error, STATUS_FORBIDDEN, "%s has %s", label.text, CLASS_OBJECTIONS[class]);
    }
    return STATUS_OK;
}
