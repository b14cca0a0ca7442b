#include "gateway/cli/policy_file.h"

#include "base/file.h"
#include "policy/request/explain.h"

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

static enum status decide_by_code(const struct policy *policy, struct policy_action action,
                                  const struct policy_facts *facts,
                                  struct policy_decision *decision, struct error *error)
{
    TRY(policy_check_sent_tool(action.tool, error));
    AUTO_JSON json_t *args = NULL;
    TRY(policy_normalize_by_code(action.args, &args, error));
    action.args = args;
    TRY(policy_decide(policy, &action, facts, decision, error));
    AUTO_JSON json_t *opening = NULL;
    TRY(policy_opening_before(&action, decision, &opening, error));
    if (opening == NULL) {
        return STATUS_OK;
    }
    action.args = opening;
    action.sender = POLICY_SENT_BY_CODE;
    policy_decision_release(decision);
    return policy_decide(policy, &action, NULL, decision, error);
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
