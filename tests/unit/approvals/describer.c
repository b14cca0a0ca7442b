#include "tests/unit/approvals/describer.h"

#include "base/file.h"
#include "policy/plan/plan.h"

bool test_gets_secret(const json_t *args)
{
    return slice_starts_with(json_get_slice(args, "url"), "https://secret.example/");
}

static enum status describe_call(const struct policy_action *asked, struct run_context *context,
                                 struct error *error)
{
    struct file_path own;
    TRY(file_path_format(&own, error, "/workspaces/%s", asked->agent));
    struct run_description description = {
        .profile = asked->profile,
        .reach = *asked->enforcement == POLICY_ENFORCED_BY_CALLER ? 0 : tool_of(asked->tool)->reach,
        .workspace = asked->profile->workspace == NULL ? own.text : asked->profile->workspace,
        .draft = asked->draft,
        .secrets = {(char *[]){"token"}, test_gets_secret(asked->args)},
    };
    char server[TOOL_LONGEST_NAME];
    if (tool_is_upstream(asked->tool)) {
        slice_copy_into(slice_make(asked->tool, strcspn(asked->tool, "_")), server, sizeof server);
        description.server = description.server_identity = server;
    }
    return run_context_make(&description, context, error);
}

static enum status describe_plan(const struct policy_action *asked, struct run_context *context,
                                 struct error *error)
{
    struct plan plan = {0};
    TRY(plan_read(asked->args, &plan, error));
    TRY(run_context_make(&(struct run_description){asked->profile, .is_plan = true}, context,
                         error));
    for (const struct plan_step *step = plan.steps; step < plan.steps + plan.count; step++) {
        enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
        if (step->is_known && policy_offers_tool(asked->profile, step->tool, &enforcement)) {
            const struct policy_action known = {asked->agent, asked->profile, step->tool,
                                                .enforcement = &enforcement};
            AUTO_RUN_CONTEXT struct run_context own = {0};
            TRY(describe_call(&known, &own, error));
            TRY(run_context_add_step(context, step->id, &own, error));
        }
    }
    return STATUS_OK;
}

enum status test_describe(__attribute__((unused)) const void *describer,
                          const struct policy_action *action, struct run_context *context,
                          struct error *error)
{
    return plan_is_tool(action->tool) ? describe_plan(action, context, error)
                                      : describe_call(action, context, error);
}
