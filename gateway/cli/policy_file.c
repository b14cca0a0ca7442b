#include "gateway/cli/policy_file.h"

#include "base/file.h"
#include "base/url.h"
#include "policy/tool.h"

const char *const POLICY_FILE_SENDERS[3] = {
    [POLICY_SENT_BY_AGENT] = "agent",
    [POLICY_SENT_BY_CODE] = "code",
    [POLICY_SENT_BY_CODE_SECRET] = "code_with_secret",
};

enum status policy_file_read(const char *path, struct buffer *text, struct error *error)
{
    *text = buffer_make(POLICY_SIZE_LIMIT);
    enum status status = file_read(path, text, error);
    return status != STATUS_TOO_LARGE
               ? status
               : fail(error, status, "%s:1:1: the file is larger than the limit of %zu MB", path,
                      POLICY_SIZE_LIMIT / MIB);
}

enum status policy_file_load(const char *path, struct policy **policy, struct string_list *warnings,
                             struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(policy_file_read(path, &text, error));
    return policy_load(buffer_slice(&text), path, policy, warnings, error);
}

/* Code's first connection to an unlisted host is decided before anything that is sent on it. */
static enum status decide_opening(const struct policy *policy, struct policy_action action,
                                  struct policy_decision *decision, struct error *error)
{
    AUTO_URL struct url url = {0};
    if (!policy_read_connection(action.args, &url.host, &url.port)) {
        TRY(url_parse(json_get_slice(action.args, "url"), &url, error));
    }
    const struct policy_profile *profile = action.profile;
    if (host_reach_of(profile->network_any, &profile->network_hosts, &url.host, url.port) !=
        HOST_REACH_NONE) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *args = NULL;
    TRY(json_yield(&args,
                   json_pack("{ss so sb}", "method", "CONNECT", "url",
                             json_sprintf("tcp://%s", host_label_of(&url.host, url.port).text),
                             "unlisted", true),
                   error));
    action.args = args;
    action.sender = POLICY_SENT_BY_CODE;
    policy_decision_release(decision);
    return policy_decide(policy, &action, NULL, decision, error);
}

static enum status decide_by_code(const struct policy *policy, struct policy_action action,
                                  const struct policy_facts *facts,
                                  struct policy_decision *decision, struct error *error)
{
    if (tool_kind_of(action.tool) != TOOL_HTTP_REQUEST) {
        return fail(error, STATUS_INVALID, "what code sends has the tool http_request, not \"%s\"",
                    action.tool);
    }
    AUTO_JSON json_t *args = NULL;
    TRY(policy_normalize_by_code(action.args, &args, error));
    action.args = args;
    TRY(policy_decide(policy, &action, facts, decision, error));
    return decision->effect == POLICY_ALLOW ? decide_opening(policy, action, decision, error)
                                            : STATUS_OK;
}

enum status policy_file_decide(const struct policy *policy, struct policy_action action,
                               const struct policy_facts *facts, struct policy_decision *decision,
                               struct error *error)
{
    if (action.sender != POLICY_SENT_BY_AGENT) {
        return decide_by_code(policy, action, facts, decision, error);
    }
    AUTO_JSON json_t *args = NULL;
    TRY(policy_normalize(action.profile, action.tool, action.args, &args, error));
    action.args = args;
    return policy_decide(policy, &action, facts, decision, error);
}
