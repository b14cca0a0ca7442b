#include "gateway/http/forwarded.h"

#include <strings.h>

#include "base/text.h"
#include "gateway/http/route.h"

#define FORWARDED_LIMIT (16 * KIB)

/* A proxy may add a line of its own after the client's, so every line counts, in order. */
static enum MHD_Result note_hops(void *hops, enum MHD_ValueKind kind, const char *name,
                                 const char *value)
{
    (void)kind;
    if (strcasecmp(name, "X-Forwarded-For") == 0) {
        buffer_append_byte(hops, ',');
        buffer_append(hops, slice_of(value));
    }
    return MHD_YES;
}

/* The first proxy's word comes first. A client that lies here only spoils its own cookie. */
static bool began_as_https(const struct request *request)
{
    struct slice schemes = slice_of(request_header(request, "X-Forwarded-Proto"));
    struct slice first;
    slice_cut(&schemes, ',', &first);
    return slice_is(slice_trim(first), "https");
}

enum status forwarded_identify(struct request *request, struct error *error)
{
    const struct config *config = request->parts->config;
    struct remote_address *remote = &request->remote;
    *remote = (struct remote_address){
        .address = request->client->address,
        .is_proxied = networks_hold(&config->trusted_proxies, &request->client->address),
        .is_https = config->listen.is_https,
    };
    if (!remote->is_proxied) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer hops = buffer_make(FORWARDED_LIMIT);
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, note_hops, &hops);
    remote->address =
        remote_address_behind(&config->trusted_proxies, &remote->address, buffer_slice(&hops));
    remote->is_https |= began_as_https(request);
    return buffer_check(&hops, error);
}

enum status forwarded_check(const struct request *request, struct error *error)
{
    static const char *const probes[] = {"/healthz", "/readyz", "/metrics"};
    if (!remote_address_is_exposed(&request->remote)) {
        return STATUS_OK;
    }
    if (text_index_of(slice_of(request->route->path), probes, COUNT_OF(probes)) >= 0 &&
        request_header(request, MHD_HTTP_HEADER_AUTHORIZATION) == NULL &&
        request_header(request, MHD_HTTP_HEADER_COOKIE) == NULL) {
        return STATUS_OK;
    }
    return fail(error, STATUS_FORBIDDEN,
                "plain HTTP is taken only from loopback and `trusted_proxies`, and not from %s; "
                "go through the proxy",
                host_of_address(&request->remote.address).name);
}
