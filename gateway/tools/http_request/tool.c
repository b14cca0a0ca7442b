#include "gateway/tools/http_request/tool.h"

#include "gateway/tools/http_request/fetch.h"

void http_request_run(const struct tool *tool, const struct tool_call *call,
                      struct tool_result *outcome)
{
    (void)tool;
    const struct fetch_job job = {
        .policy = call->policy,
        .action = *call->asked,
        .secrets = &call->tools->state->config->secrets,
        .gateway_port = call->tools->gateway_port,
        .cancel_fd = call->cancel_fd,
    };
    fetch_run(&job, outcome);
}

enum status http_request_describe(const struct tools *tools, const struct policy_action *asked,
                                  json_t *context, struct error *error)
{
    AUTO_URL struct url url = {0};
    enum status parsed = url_parse(json_get_slice(asked->args, "url"), &url, error);
    if (parsed != STATUS_OK) {
        /* The policy denies such a URL, and the denial must still be recorded. */
        return status_is_fault(parsed) ? parsed : STATUS_OK;
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(secrets_name_for(&tools->state->config->secrets, asked->profile->name, &url, &names,
                         error));
    return names.count == 0 ? STATUS_OK
                            : json_put(context, "secrets", json_from_strings(&names), error);
}
