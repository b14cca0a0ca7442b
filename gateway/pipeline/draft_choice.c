#include "gateway/pipeline/draft_choice.h"

#include "approvals/run/drafts.h"
#include "base/text.h"
#include "gateway/tools/draft_workspace.h"

static bool has_workspace(const char *tool, enum policy_enforcement enforcement)
{
    return enforcement == POLICY_ENFORCED_BY_SANDBOX && (tool_of(tool)->reach & TOOL_READS) != 0;
}

static enum status uses_draft(const struct submission *submission, bool *uses, struct error *error)
{
    const struct policy_action *asked = &submission->asked;
    *uses = has_workspace(asked->tool, submission->decision.enforcement);
    if (!plan_is_tool(asked->tool)) {
        return STATUS_OK;
    }
    struct plan plan = {0};
    TRY(plan_read(asked->args, &plan, error));
    for (const struct plan_step *step = plan.steps; step < plan.steps + plan.count; step++) {
        enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
        *uses |= policy_offers_tool(asked->profile, step->tool, &enforcement) &&
                 has_workspace(step->tool, enforcement);
    }
    return STATUS_OK;
}

static enum status check_fields(const struct pipeline_call *call, struct error *error)
{
    if (call->submission.asked.profile->writes != POLICY_WRITES_DRAFT) {
        return call->draft == NULL && call->workspace == NULL
                   ? STATUS_OK
                   : fail(error, STATUS_INVALID,
                          "\"%s\" is for a profile with file_write: draft, and this agent's has "
                          "none",
                          call->draft != NULL ? "draft" : "workspace");
    }
    return call->draft == NULL || text_is_name(slice_of(call->draft), DRAFT_LONGEST_NAME, "_-")
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "a draft's name is 1 to %d letters, digits, _ and -",
                      DRAFT_LONGEST_NAME);
}

static enum status check_named_workspace(const struct pipeline_call *call, struct error *error)
{
    const struct store_draft *draft = &call->chosen_draft;
    if (call->workspace == NULL || strcmp(call->workspace, draft->workspace.text) == 0) {
        return STATUS_OK;
    }
    struct file_path named;
    TRY(draft_workspace_choose(call->pipeline->state, &call->submission.asked, call->workspace,
                               &named, error));
    return strcmp(named.text, draft->workspace.text) == 0
               ? STATUS_OK
               : fail(error, STATUS_INVALID,
                      "draft \"%s\" is open on %s; for another workspace, name another draft",
                      draft->name, draft->workspace.text);
}

enum status draft_choose(struct pipeline_call *call, struct error *error)
{
    struct submission *submission = &call->submission;
    struct policy_action *asked = &submission->asked;
    asked->draft = (struct policy_draft){0};
    submission->opens_draft = false;
    bool uses = false;
    TRY(asked->profile == NULL ? STATUS_OK : check_fields(call, error));
    if (asked->profile != NULL && asked->profile->writes == POLICY_WRITES_DRAFT) {
        TRY(uses_draft(submission, &uses, error));
    }
    if (!uses) {
        return STATUS_OK;
    }
    const char *name = call->draft != NULL ? call->draft : DRAFT_DEFAULT_NAME;
    struct store_draft *draft = &call->chosen_draft;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(call->pipeline->state->ledger, &transaction, error));
    TRY(store_draft_find(transaction.store, call->agent, name, draft, error));
    transaction_end(&transaction);
    if (draft->id.text[0] != '\0') {
        TRY(check_named_workspace(call, error));
    } else {
        TRY(draft_workspace_choose(call->pipeline->state, asked, call->workspace, &draft->workspace,
                                   error));
        submission->opens_draft = action_tool_opens_draft(asked->tool);
        TRY(submission->opens_draft ? id_generate(ID_DRAFT, &draft->id, error) : STATUS_OK);
    }
    asked->draft = (struct policy_draft){draft->id.text[0] == '\0' ? NULL : draft->id.text, name,
                                         draft->workspace.text};
    return STATUS_OK;
}
