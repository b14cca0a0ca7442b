#include "sandbox/egress/environment.h"

#include "sandbox/egress/trust/upstream_trust.h"

bool egress_is_needed(const struct sandbox_network *network)
{
    return network->any || network->hosts.count > 0 || network->asks_about_hosts;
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

enum status egress_environment(const struct sandbox_job *job, const char *host_name,
                               struct string_list *variables, struct error *error)
{
    AUTO_BUFFER struct buffer proxy = buffer_make(KIB);
    buffer_printf(&proxy, "http://127.0.0.1:%d", LINK_PROXY_PORT);
    TRY(buffer_check(&proxy, error));
    /* Where loopback can mean the host's, the proxy is asked, so that a wrong port is explained. */
    AUTO_BUFFER struct buffer direct = buffer_make(KIB);
    buffer_printf(&direct, "localhost,%s0.0.0.0,%s," LINK_SANDBOX,
                  lists_loopback(&job->network.hosts) ? "" : "127.0.0.1,::1,127.0.0.0/8,",
                  host_name);
    TRY(buffer_check(&direct, error));
    /* Not REQUESTS_CA_BUNDLE: it would overrule what a program is told, as by `pip --cert`. */
    const struct sandbox_pair settings[] = {
        {"http_proxy", proxy.data},          {"HTTP_PROXY", proxy.data},
        {"https_proxy", proxy.data},         {"HTTPS_PROXY", proxy.data},
        {"no_proxy", direct.data},           {"NO_PROXY", direct.data},
        {"SSL_CERT_FILE", SYSTEM_CA_BUNDLE}, {"NODE_USE_ENV_PROXY", "1"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        AUTO_BUFFER struct buffer line = buffer_make(KIB);
        buffer_printf(&line, "%s=%s", settings[i].key, settings[i].value);
        TRY(buffer_check(&line, error));
        TRY(string_list_add(variables, buffer_slice(&line), error));
    }
    return STATUS_OK;
}
