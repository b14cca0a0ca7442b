#include "gateway/tools/http_request/tool.h"

#include "gateway/config/code_secrets.h"
#include "gateway/tools/http_request/fetch.h"

void http_request_run(const struct tool_call *call, struct tool_result *outcome)
{
    const struct fetch_job job = {
        .policy = call->policy,
        .action = *call->asked,
        .secrets = &call->tools->state->config->secrets,
        .gateway_port = call->tools->gateway_port,
        .cancel_fd = call->cancel_fd,
    };
    fetch_run(&job, outcome);
}

enum status http_request_name_secrets(const struct secrets *secrets,
                                      const struct policy_action *asked, struct string_list *names,
                                      struct error *error)
{
    struct host host;
    uint16_t port = 0;
    if (asked->sender != POLICY_SENT_BY_AGENT &&
        policy_read_connection(asked->args, &host, &port)) {
        return STATUS_OK;
    }
    AUTO_URL struct url url = {0};
    enum status parsed = url_parse(json_get_slice(asked->args, "url"), &url, error);
    if (parsed != STATUS_OK) {
        /* The policy denies such a URL, and the denial must still be recorded. */
        return status_is_fault(parsed) ? parsed : STATUS_OK;
    }
    return asked->sender == POLICY_SENT_BY_AGENT
               ? secrets_name_for(secrets, asked->profile->name, &url, names, error)
               : code_secrets_name_for(secrets, asked->profile->name, &url, names, error);
}
