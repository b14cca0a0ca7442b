#include "gateway/cli/commands.h"
#include "gateway/gateway.h"

static enum status serve(struct cli_call *call, struct error *error)
{
    struct config_listen listen;
    const char *address = cli_value(call, "listen");
    if (address != NULL && config_parse_listen(slice_of(address), &listen, error) != STATUS_OK) {
        return cli_misuse(call, error, "--listen: %s", error->message);
    }
    return gateway_serve(cli_value(call, "dir"), address == NULL ? NULL : &listen, error);
}

const struct cli_command COMMAND_SERVE = {
    .name = "serve",
    .summary = "Run the gateway",
    .details = "SIGHUP reloads the policy and the certificate. SIGTERM lets the runs in progress\n"
               "end, then exits; a second one stops them. To listen beyond loopback, set `tls` or\n"
               "`trusted_proxies` in assent.yaml.",
    .options = {CLI_OPTION_DIR,
                {.name = "listen", .value = "HOST:PORT", .help = "default 127.0.0.1:8470"}},
    .run = serve,
};
