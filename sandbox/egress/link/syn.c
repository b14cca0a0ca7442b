#include "sandbox/egress/link/syn.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "base/cleanup.h"
#include "sandbox/egress/link/netlink.h"

#define MARK 1
#define FLAGS_OFFSET 13
#define QUEUE_BYTES (1 << 20)

union packet_info {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

int syn_watch(int family)
{
    bool is_v4 = family == AF_INET;
    /* A packet of IPv4 comes with its IP header, and one of IPv6 without. */
    struct sock_filter only_syns[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_IFINDEX)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NETLINK_PROXY_END, 0, 5),
        BPF_STMT(is_v4 ? BPF_LDX | BPF_B | BPF_MSH : BPF_LDX | BPF_IMM, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, FLAGS_OFFSET),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK | TH_RST),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog filter = {COUNT_OF(only_syns), only_syns};
    AUTO_CLOSE int fd = socket(family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP);
    bool is_ready = fd >= 0 &&
                    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
                    set_option(fd, SOL_SOCKET, SO_MARK, MARK) &&
                    set_option(fd, SOL_SOCKET, SO_RCVBUF, QUEUE_BYTES) &&
                    (is_v4 ? set_option(fd, IPPROTO_IP, IP_TRANSPARENT, 1)
                           : set_option(fd, IPPROTO_IPV6, IPV6_TRANSPARENT, 1) &&
                                 set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
    return is_ready ? fd_take(&fd) : -1;
}

/* Gives what follows the IP header. */
static struct slice read_addresses(const struct msghdr *message, struct slice packet,
                                   struct syn *syn)
{
    const struct cmsghdr *info = CMSG_FIRSTHDR(message);
    if (info != NULL) {
        memcpy(syn->destination.bytes, CMSG_DATA(info), sizeof syn->destination.bytes);
        return packet;
    }
    struct ip header;
    memcpy(&header, packet.data, sizeof header);
    syn->destination = link_address_from_v4(header.ip_dst);
    return slice_from(packet, 4 * (size_t)header.ip_hl);
}

/* The sandbox's kernel wrote these headers: code has no raw sockets. */
bool syn_receive(int raw_fd, struct syn *syn)
{
    for (;;) {
        char packet[2 * sizeof syn->segment] = {0};
        union link_socket_address from;
        union packet_info info;
        struct msghdr message = {
            &from, sizeof from, &(struct iovec){packet, sizeof packet}, 1, &info, sizeof info, 0};
        if (recvmsg(raw_fd, &message, 0) < 0) {
            return false;
        }
        struct slice segment = read_addresses(&message, slice_make(packet, sizeof packet), syn);
        struct tcphdr header;
        memcpy(&header, segment.data, sizeof header);
        memcpy(syn->segment, segment.data, sizeof syn->segment);
        syn->length = 4 * (size_t)header.th_off;
        syn->port = ntohs(header.th_dport);
        if (host_address_from_socket(&from.any, &syn->source) &&
            (link_address_equals(&syn->source, LINK_SANDBOX) ||
             link_address_equals(&syn->source, LINK_SANDBOX_V6))) {
            return true;
        }
    }
}

static uint32_t add_words(uint32_t sum, struct slice bytes)
{
    for (size_t at = 0; at < bytes.length; at++) {
        sum += (uint32_t)(unsigned char)bytes.data[at] << (at % 2 == 0 ? 8 : 0);
    }
    return sum;
}

static void set_checksum(struct syn *packet)
{
    unsigned char *place = packet->segment + offsetof(struct tcphdr, th_sum);
    place[0] = place[1] = 0;
    uint32_t sum = IPPROTO_TCP + (uint32_t)packet->length;
    sum = add_words(sum, link_bytes_of(&packet->source));
    sum = add_words(sum, link_bytes_of(&packet->destination));
    sum = add_words(sum, slice_make(packet->segment, packet->length));
    while (sum > UINT16_MAX) {
        sum = (sum & UINT16_MAX) + (sum >> 16);
    }
    const uint16_t checksum = htons((uint16_t)~sum);
    memcpy(place, &checksum, sizeof checksum);
}

static void send_segment(int raw_fd, struct syn packet)
{
    set_checksum(&packet);
    int family = link_family_of(&packet.destination);
    bool is_v4 = family == AF_INET;
    size_t size = is_v4 ? sizeof(struct in_pktinfo) : sizeof(struct in6_pktinfo);
    union packet_info info = {.room = {0}};
    info.header.cmsg_len = CMSG_LEN(size);
    info.header.cmsg_level = is_v4 ? IPPROTO_IP : IPPROTO_IPV6;
    info.header.cmsg_type = is_v4 ? IP_PKTINFO : IPV6_PKTINFO;
    const struct slice source = link_bytes_of(&packet.source);
    memcpy(info.room + CMSG_LEN(0) + (is_v4 ? offsetof(struct in_pktinfo, ipi_spec_dst) : 0),
           source.data, source.length);
    union link_socket_address to = link_socket_address(&packet.destination, 0);
    const struct msghdr message = {.msg_name = &to,
                                   .msg_namelen = sizeof to,
                                   .msg_iov = &(struct iovec){packet.segment, packet.length},
                                   .msg_iovlen = 1,
                                   .msg_control = &info,
                                   .msg_controllen = CMSG_SPACE(size)};
    sendmsg(raw_fd, &message, 0); /* if it is lost, the client sends its SYN again */
}

void syn_refuse(int raw_fd, const struct syn *syn)
{
    struct tcphdr asked;
    memcpy(&asked, syn->segment, sizeof asked);
    const struct tcphdr header = {.th_sport = asked.th_dport,
                                  .th_dport = asked.th_sport,
                                  .th_ack = htonl(ntohl(asked.th_seq) + 1),
                                  .th_off = sizeof header / 4,
                                  .th_flags = TH_RST | TH_ACK};
    struct syn reset = {
        .source = syn->destination, .destination = syn->source, .length = sizeof header};
    memcpy(reset.segment, &header, sizeof header);
    send_segment(raw_fd, reset);
}

void syn_repeat(int raw_fd, const struct syn *syn)
{
    send_segment(raw_fd, *syn);
}
