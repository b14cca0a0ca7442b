/* A datagram that code sends to the sandbox's resolver. */
#include "sandbox/egress/link/dns.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(struct slice input)
{
    struct dns_query query;
    if (!dns_read_query(input, &query)) {
        return;
    }
    const struct in_addr address = {htonl(LINK_FIRST_NAME_ADDRESS)};
    const struct dns_reply reply = dns_reply_to(&query, query.wants_address ? &address : NULL);
    insist(reply.length >= NS_HFIXEDSZ && reply.length <= sizeof reply.bytes);
    insist(memcmp(reply.bytes, input.data, sizeof(uint16_t)) == 0);

    /* A reply is never answered, so two resolvers cannot keep each other busy. */
    struct dns_query again;
    insist(!dns_read_query(slice_make(reply.bytes, reply.length), &again));
    if (query.wants_address) {
        struct error error;
        struct host host;
        insist_ok(host_parse(slice_of(query.host.name), &host, &error));
        insist(!host.is_address && strcmp(host.name, query.host.name) == 0);
        fuzz_reach();
    }
}
