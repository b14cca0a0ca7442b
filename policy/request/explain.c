#include "policy/request/explain.h"

#include "base/text.h"
#include "base/url.h"
#include "policy/tool.h"

const char *const POLICY_SENDER_NAMES[3] = {
    [POLICY_SENT_BY_AGENT] = "agent",
    [POLICY_SENT_BY_CODE] = "code",
    [POLICY_SENT_BY_CODE_SECRET] = "code_with_secret",
};

enum status policy_read_sender(const json_t *question, enum policy_sender *sender,
                               struct error *error)
{
    const char *name = json_get_text(question, "sent_by");
    int index = name == NULL ? POLICY_SENT_BY_AGENT
                             : text_index_of(slice_of(name), POLICY_SENDER_NAMES,
                                             COUNT_OF(POLICY_SENDER_NAMES));
    if (index < 0) {
        return fail(error, STATUS_INVALID, "\"sent_by\" is agent, code or code_with_secret");
    }
    *sender = (enum policy_sender)index;
    return STATUS_OK;
}

enum status policy_check_sent_tool(const char *tool, struct error *error)
{
    return tool_kind_of(tool) == TOOL_HTTP_REQUEST
               ? STATUS_OK
               : fail(error, STATUS_INVALID,
                      "what code sends has the tool http_request, not \"%s\"", tool);
}

enum status policy_opening_before(const struct policy_action *action,
                                  const struct policy_decision *decision, json_t **opening,
                                  struct error *error)
{
    if (action->sender == POLICY_SENT_BY_AGENT || decision->effect != POLICY_ALLOW) {
        return STATUS_OK;
    }
    AUTO_URL struct url url = {0};
    if (!policy_read_connection(action->args, &url.host, &url.port)) {
        TRY(url_parse(json_get_slice(action->args, "url"), &url, error));
    }
    const struct policy_profile *profile = action->profile;
    if (host_reach_of(profile->network_any, &profile->network_hosts, &url.host, url.port) !=
        HOST_REACH_NONE) {
        return STATUS_OK;
    }
    return json_yield(opening,
                      json_pack("{ss so sb}", "method", "CONNECT", "url",
                                json_sprintf("tcp://%s", host_label_of(&url.host, url.port).text),
                                "unlisted", true),
                      error);
}
