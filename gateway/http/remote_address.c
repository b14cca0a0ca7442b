#include "gateway/http/remote_address.h"

/* Some proxies add the port, and then put an IPv6 address in brackets. */
static bool parse_hop(struct slice hop, struct host_address *address)
{
    unsigned bits = 0;
    if (networks_parse_address(hop, address, &bits)) {
        return true;
    }
    const char *colon = memrchr(hop.data, ':', hop.length);
    size_t host_length = colon == NULL ? hop.length : (size_t)(colon - hop.data);
    uint64_t port = 0;
    if (slice_to_unsigned(slice_from(hop, host_length + 1), UINT16_MAX, &port)) {
        hop = slice_upto(hop, host_length);
    }
    bool is_bracketed = slice_starts_with(hop, "[") && slice_ends_with(hop, "]");
    return networks_parse_address(is_bracketed ? slice_make(hop.data + 1, hop.length - 2) : hop,
                                  address, &bits) &&
           is_bracketed == (bits == IPV6_BITS);
}

static struct slice take_last_hop(struct slice *hops)
{
    const char *comma = memrchr(hops->data, ',', hops->length);
    size_t before = comma == NULL ? 0 : (size_t)(comma - hops->data);
    struct slice last = slice_from(*hops, comma == NULL ? 0 : before + 1);
    *hops = slice_upto(*hops, before);
    return slice_trim(last);
}

/* Each proxy appends whom it heard from. Left of the first stranger, the stranger wrote. */
struct host_address remote_address_behind(const struct networks *proxies,
                                          const struct host_address *connected,
                                          struct slice forwarded_for)
{
    struct host_address client = *connected;
    struct host_address hop;
    while (networks_hold(proxies, &client) && parse_hop(take_last_hop(&forwarded_for), &hop)) {
        client = hop;
    }
    return client;
}

bool remote_address_is_exposed(const struct remote_address *remote)
{
    return !remote->is_https && !remote->is_proxied &&
           host_classify(&remote->address) != HOST_LOOPBACK;
}

enum status remote_address_check_listening(const char *address, bool has_tls,
                                           const struct networks *proxies, struct error *error)
{
    struct host_address parsed;
    unsigned bits = 0;
    if (has_tls || proxies->count > 0 ||
        (networks_parse_address(slice_of(address), &parsed, &bits) &&
         host_classify(&parsed) == HOST_LOOPBACK)) {
        return STATUS_OK;
    }
    return fail(error, STATUS_INVALID,
                "refusing plain HTTP on %s, where tokens would cross the network unencrypted; in "
                "assent.yaml, set `tls: {certificate: FILE, key: FILE}`, or name the proxy that "
                "adds TLS, as in `trusted_proxies: [10.0.0.7]`",
                address);
}
