#include "sandbox/egress/link/netlink.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#define DEVICE_NAME "eth0"
#define LARGEST_PACKET 65520

/* With IFLA_GSO_IPV4_MAX_SIZE, several packets cross as one. Linux before 6.3 ignores it. */
#define BATCH_ATTRIBUTE 63
#define LARGEST_BATCH (8 * 65535)

/* With one address for both ends, and no ARP, neither has to find the other. */
static const unsigned char HARDWARE_ADDRESS[] = {0x02, 0, 0, 0, 0, 1};

/* Every request here has a fixed size, far below this. */
struct request {
    struct nlmsghdr header;
    unsigned char rest[512];
};

static void append(struct request *request, const void *bytes, size_t size)
{
    memcpy(request->rest + request->header.nlmsg_len - NLMSG_HDRLEN, bytes, size);
    request->header.nlmsg_len += NLMSG_ALIGN(size);
}

static struct request request_of(uint16_t type, uint16_t flags, const void *body, size_t size)
{
    struct request request = {.header = {.nlmsg_len = NLMSG_HDRLEN,
                                         .nlmsg_type = type,
                                         .nlmsg_flags = NLM_F_REQUEST | flags}};
    append(&request, body, size);
    return request;
}

/* Gives its place, for end_nest(). */
static size_t put(struct request *request, uint16_t type, struct slice value)
{
    size_t place = request->header.nlmsg_len;
    const struct rtattr attribute = {(uint16_t)RTA_LENGTH(value.length), type};
    append(request, &attribute, sizeof attribute);
    append(request, value.data, value.length);
    return place;
}

static void put_number(struct request *request, uint16_t type, uint32_t number)
{
    put(request, type, slice_make(&number, sizeof number));
}

/* Gives its length in bits. */
static unsigned char put_address(struct request *request, uint16_t type, const char *text)
{
    const struct host_address address = link_address(text);
    put(request, type, link_bytes_of(&address));
    return (unsigned char)(8 * link_bytes_of(&address).length);
}

/* The attribute at `place` takes in all that has come after it. */
static void end_nest(struct request *request, size_t place)
{
    const uint16_t length = (uint16_t)(request->header.nlmsg_len - place);
    memcpy(request->rest + place - NLMSG_HDRLEN, &length, sizeof length);
}

static bool send_request(int netlink_fd, const struct request *request)
{
    return send(netlink_fd, request, request->header.nlmsg_len, 0) >= 0;
}

/* The kernel has done it by the time that send() returns, and answers only if it has failed. */
static bool perform(int netlink_fd, const struct request *request)
{
    struct {
        struct nlmsghdr header;
        struct nlmsgerr failure;
    } reply;
    if (!send_request(netlink_fd, request)) {
        return false;
    }
    if (recv(netlink_fd, &reply, sizeof reply, MSG_DONTWAIT) < 0) {
        return errno == EAGAIN;
    }
    errno = -reply.failure.error;
    return false;
}

int netlink_open(void)
{
    return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
}

bool netlink_raise(int netlink_fd, enum netlink_device device)
{
    const struct ifinfomsg link = {.ifi_index = device, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    const struct request request = request_of(RTM_SETLINK, 0, &link, sizeof link);
    return perform(netlink_fd, &request);
}

bool netlink_is_running(int netlink_fd, enum netlink_device device)
{
    const struct ifinfomsg link = {.ifi_index = device};
    struct request request = request_of(RTM_GETLINK, 0, &link, sizeof link);
    struct {
        struct nlmsghdr header;
        struct ifinfomsg link;
        unsigned char attributes[256]; /* the first few, among which is the state */
    } reply = {0};
    if (!send_request(netlink_fd, &request) ||
        recv(netlink_fd, &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply) {
        return false;
    }
    struct rtattr attribute = {0};
    for (size_t at = 0; at + sizeof attribute < sizeof reply.attributes;
         at += RTA_ALIGN(attribute.rta_len)) {
        memcpy(&attribute, reply.attributes + at, sizeof attribute);
        if (attribute.rta_type == IFLA_OPERSTATE || attribute.rta_len == 0) {
            return reply.attributes[at + sizeof attribute] == IF_OPER_UP;
        }
    }
    return false;
}

static void describe_end(struct request *request)
{
    put(request, IFLA_IFNAME, slice_make(DEVICE_NAME, sizeof DEVICE_NAME));
    put(request, IFLA_ADDRESS, slice_make(HARDWARE_ADDRESS, sizeof HARDWARE_ADDRESS));
    put_number(request, IFLA_MTU, LARGEST_PACKET);
    put_number(request, BATCH_ATTRIBUTE, LARGEST_BATCH);
    /* Otherwise there is a queue for each core, and each takes time to make. */
    put_number(request, IFLA_NUM_TX_QUEUES, 1);
    put_number(request, IFLA_NUM_RX_QUEUES, 1);
}

bool netlink_add_veth(int netlink_fd, int sandbox_namespace_fd)
{
    const struct ifinfomsg near = {.ifi_index = NETLINK_PROXY_END,
                                   .ifi_flags = IFF_UP | IFF_NOARP,
                                   .ifi_change = IFF_UP | IFF_NOARP | IFF_MULTICAST};
    const struct ifinfomsg far = {.ifi_index = NETLINK_SANDBOX_END,
                                  .ifi_flags = IFF_NOARP,
                                  .ifi_change = IFF_NOARP | IFF_MULTICAST};
    struct request request = request_of(RTM_NEWLINK, NLM_F_CREATE, &near, sizeof near);
    describe_end(&request);
    size_t info = put(&request, IFLA_LINKINFO, slice_of(""));
    put(&request, IFLA_INFO_KIND, slice_of("veth"));
    size_t data = put(&request, IFLA_INFO_DATA, slice_of(""));
    size_t peer = put(&request, VETH_INFO_PEER, slice_make(&far, sizeof far));
    describe_end(&request);
    put_number(&request, IFLA_NET_NS_FD, (uint32_t)sandbox_namespace_fd);
    end_nest(&request, peer);
    end_nest(&request, data);
    end_nest(&request, info);
    return perform(netlink_fd, &request);
}

bool netlink_add_address(int netlink_fd, enum netlink_device device, const char *address)
{
    const struct host_address plain = link_address(address);
    const struct ifaddrmsg about = {.ifa_family = (uint8_t)link_family_of(&plain),
                                    .ifa_prefixlen = (uint8_t)(8 * link_bytes_of(&plain).length),
                                    .ifa_flags = IFA_F_NODAD,
                                    .ifa_index = device};
    struct request request = request_of(RTM_NEWADDR, NLM_F_CREATE, &about, sizeof about);
    put(&request, IFA_LOCAL, link_bytes_of(&plain));
    return perform(netlink_fd, &request);
}

static unsigned char scope_of(const struct netlink_route *route)
{
    if (route->type == RTN_LOCAL) {
        return RT_SCOPE_HOST;
    }
    return route->type == RTN_UNICAST && route->router == NULL ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE;
}

bool netlink_add_route(int netlink_fd, const struct netlink_route *route)
{
    struct rtmsg about = {
        .rtm_family = (unsigned char)route->family,
        .rtm_table = route->table,
        .rtm_protocol = RTPROT_STATIC,
        .rtm_scope = scope_of(route),
        .rtm_type = route->type,
        .rtm_flags = route->router != NULL && route->family == AF_INET ? RTNH_F_ONLINK : 0,
    };
    struct request request = request_of(RTM_NEWROUTE, NLM_F_CREATE, &about, sizeof about);
    if (route->destination != NULL) {
        about.rtm_dst_len = put_address(&request, RTA_DST, route->destination);
        memcpy(request.rest, &about, sizeof about);
    }
    if (route->router != NULL) {
        put_address(&request, RTA_GATEWAY, route->router);
    }
    if (route->device != NETLINK_NO_DEVICE) {
        put_number(&request, RTA_OIF, route->device);
    }
    return perform(netlink_fd, &request);
}

bool netlink_drop_unmarked_tcp(int netlink_fd, const char *destination)
{
    const struct host_address plain = link_address(destination);
    const struct fib_rule_hdr rule = {.family = (uint8_t)link_family_of(&plain),
                                      .dst_len = (uint8_t)(8 * link_bytes_of(&plain).length),
                                      .action = FR_ACT_BLACKHOLE};
    struct request request = request_of(RTM_NEWRULE, NLM_F_CREATE, &rule, sizeof rule);
    put(&request, FRA_DST, link_bytes_of(&plain));
    put(&request, FRA_IP_PROTO, slice_make(&(uint8_t){IPPROTO_TCP}, 1));
    put_number(&request, FRA_FWMARK, 0);
    put_number(&request, FRA_FWMASK, UINT32_MAX);
    return perform(netlink_fd, &request);
}
