#include "gateway/cli/policy_file.h"

#include "base/file.h"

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

enum status policy_file_decide(const struct policy *policy, struct policy_action action,
                               const struct policy_facts *facts, struct policy_decision *decision,
                               struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    TRY(policy_normalize(action.profile, action.tool, action.args, &args, error));
    action.args = args;
    return policy_decide(policy, &action, facts, decision, error);
}
