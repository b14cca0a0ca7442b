#include "gateway/auth/origin.h"

#include <stdio.h>

#include "base/url.h"

enum status origin_describe_site(const char *public_url, bool has_tls, uint16_t port,
                                 struct site *site, struct error *error)
{
    char local_url[sizeof "https://localhost:65535"];
    snprintf(local_url, sizeof local_url, "%s://localhost:%u", has_tls ? "https" : "http", port);
    AUTO_URL struct url url = {0};
    enum status status =
        url_parse(slice_of(public_url == NULL ? local_url : public_url), &url, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "public_url");
    }
    /* The normal form spells scheme, host and port as a browser does. */
    struct origin origin;
    size_t length = (size_t)(strchr(url.text + strlen("https://"), '/') - url.text);
    slice_copy_into(slice_make(url.text, length), origin.text, sizeof origin.text);

    *site = (struct site){.is_https = url.is_https};
    if (public_url != NULL) {
        site->origin = origin;
    }
    if (!url.host.is_address && (url.is_https || host_is_localhost(&url.host))) {
        site->passkey_origin = origin;
        slice_copy_into(slice_of(url.host.name), site->rp_id, sizeof site->rp_id);
    }
    return STATUS_OK;
}

bool origin_is_of_site(const struct site *site, struct slice origin, bool is_https,
                       struct slice host)
{
    const char *scheme = is_https ? "https://" : "http://";
    if (site->origin.text[0] != '\0') {
        return slice_is(origin, site->origin.text);
    }
    return host.length > 0 && slice_starts_with(origin, scheme) &&
           slice_equal(slice_from(origin, strlen(scheme)), host);
}
