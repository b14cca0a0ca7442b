#include "sandbox/egress/link/dns.h"

#include <resolv.h>

/* The question's own name, type A, class IN, an hour to live, and four bytes to come. */
static const unsigned char ANSWER_HEAD[] = {
    NS_CMPRSFLGS, NS_HFIXEDSZ, 0, ns_t_a, 0, ns_c_in, 0, 0, 0x0E, 0x10, 0, NS_INADDRSZ};

bool dns_read_query(struct slice packet, struct dns_query *query)
{
    HEADER header;
    if (packet.length < NS_HFIXEDSZ) {
        return false;
    }
    memcpy(&header, packet.data, NS_HFIXEDSZ);
    *query =
        (struct dns_query){.question = slice_upto(packet, NS_HFIXEDSZ),
                           .failure = header.opcode == ns_o_query ? ns_r_formerr : ns_r_notimpl};
    if (header.qr || header.opcode != ns_o_query || ntohs(header.qdcount) != 1) {
        return !header.qr;
    }
    /* It escapes a dot or an odd byte within a label, which host_parse() then refuses. */
    char name[NS_MAXDNAME];
    const unsigned char *start = (const unsigned char *)packet.data;
    int name_size = dn_expand(start, start + packet.length, start + NS_HFIXEDSZ, name, sizeof name);
    size_t size = NS_HFIXEDSZ + (size_t)name_size + NS_QFIXEDSZ;
    if (name_size < 0 || name_size > NS_MAXCDNAME || size > packet.length) {
        return true;
    }
    static const unsigned char ADDRESS_IN_INTERNET[NS_QFIXEDSZ] = {0, ns_t_a, 0, ns_c_in};
    struct error ignored;
    bool is_name =
        host_parse(slice_of(name), &query->host, &ignored) == STATUS_OK && !query->host.is_address;
    query->question = slice_upto(packet, size);
    query->failure = is_name ? ns_r_noerror : ns_r_nxdomain;
    query->wants_address =
        is_name && memcmp(start + size - NS_QFIXEDSZ, ADDRESS_IN_INTERNET, NS_QFIXEDSZ) == 0;
    return true;
}

struct dns_reply dns_reply_to(const struct dns_query *query, const struct in_addr *address)
{
    HEADER asked;
    memcpy(&asked, query->question.data, NS_HFIXEDSZ);
    const HEADER header = {
        .id = asked.id,
        .qr = 1,
        .opcode = asked.opcode,
        .aa = 1,
        .rd = asked.rd,
        .ra = 1,
        .rcode = query->failure,
        .qdcount = htons(query->question.length > NS_HFIXEDSZ),
        .ancount = htons(address != NULL),
    };
    struct dns_reply reply = {.length = query->question.length};
    memcpy(reply.bytes, query->question.data, query->question.length);
    memcpy(reply.bytes, &header, NS_HFIXEDSZ);
    if (address != NULL) {
        memcpy(reply.bytes + reply.length, ANSWER_HEAD, sizeof ANSWER_HEAD);
        memcpy(reply.bytes + reply.length + sizeof ANSWER_HEAD, address, sizeof *address);
        reply.length += sizeof ANSWER_HEAD + sizeof *address;
    }
    return reply;
}
