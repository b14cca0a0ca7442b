#include "gateway/tools/tool.h"

#include <math.h>

#include "approvals/model/change_fate.h"
#include "base/clock.h"
#include "gateway/config/code_secrets.h"
#include "gateway/tools/draft_tools.h"
#include "gateway/tools/draft_workspace.h"
#include "gateway/tools/http_request/tool.h"
#include "gateway/tools/job_secrets.h"
#include "gateway/tools/mcp_call.h"
#include "gateway/tools/reading.h"
#include "policy/plan/plan.h"

/* Of the address that an agent commits under by default. No mail can go there. */
#define AGENT_MAIL_DOMAIN "agents.invalid"

/* What an interpreter wrote to a layer could not be taken from it again. */
static unsigned reach_of(const struct policy_action *asked)
{
    unsigned reach = tool_of(asked->tool)->reach;
    bool is_read_only = asked->profile->writes == POLICY_WRITES_STAGED &&
                        json_object_get(asked->args, "interpreter") != NULL;
    return is_read_only ? reach & ~(unsigned)TOOL_WRITES : reach;
}

/* An action from before its profile began or ceased to have drafts gets another context by this. */
static bool is_in_draft(const struct policy_action *asked)
{
    return asked->profile->writes == POLICY_WRITES_DRAFT && asked->draft.name != NULL;
}

static enum status describe_call(const struct tools *tools, const struct policy_action *asked,
                                 struct run_context *context, struct error *error)
{
    struct run_description description = {.profile = asked->profile};
    if (asked->profile == NULL || *asked->enforcement == POLICY_ENFORCED_BY_CALLER) {
        return run_context_make(&description, context, error);
    }
    description.reach = reach_of(asked);
    struct file_path workspace;
    if ((description.reach & TOOL_READS) != 0 && is_in_draft(asked)) {
        /* A draft can be discarded wherever it is. */
        TRY(tool_kind_of(asked->tool) == TOOL_DISCARD_DRAFT
                ? STATUS_OK
                : draft_workspace_check(tools->state, asked, error));
        description.draft = asked->draft;
        description.workspace = asked->draft.workspace;
    } else if ((description.reach & TOOL_READS) != 0) {
        TRY(state_workspace(tools->state, asked->agent, asked->profile, &workspace, error));
        description.workspace = workspace.text;
    }
    AUTO_STRINGS struct string_list secrets = {0};
    struct hash_text definition;
    enum tool_kind kind = tool_kind_of(asked->tool);
    if (kind == TOOL_HTTP_REQUEST) {
        TRY(http_request_name_secrets(&tools->state->config->secrets, asked, &secrets, error));
        description.secrets = secrets;
    } else if ((description.reach & TOOL_RUNS_CODE) != 0) {
        TRY(code_secrets_name_placeholders(&tools->state->config->secrets, asked->profile, &secrets,
                                           error));
        description.placeholders = secrets;
    } else if (kind == TOOL_OTHER) {
        mcp_call_describe(tools->upstreams, asked->tool, &definition, &description);
    }
    return run_context_make(&description, context, error);
}

/* A plan's digest binds the context of each step that a vote on it may cover. */
static enum status describe_plan(const struct tools *tools, const struct policy_action *asked,
                                 struct run_context *context, struct error *error)
{
    struct plan plan = {0};
    TRY(plan_read(asked->args, &plan, error));
    const struct run_description description = {
        .profile = asked->profile,
        .is_plan = true,
        .draft = is_in_draft(asked) ? asked->draft : (struct policy_draft){0}};
    TRY(run_context_make(&description, context, error));
    for (const struct plan_step *step = plan.steps; step < plan.steps + plan.count; step++) {
        enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
        if (!step->is_known || !policy_offers_tool(asked->profile, step->tool, &enforcement)) {
            continue;
        }
        AUTO_JSON json_t *args = NULL;
        AUTO_RUN_CONTEXT struct run_context own = {0};
        TRY(plan_known_args(asked->profile, step, &args, error));
        const struct policy_action known = {
            asked->agent,         asked->profile, step->tool, args, .enforcement = &enforcement,
            .draft = asked->draft};
        TRY(describe_call(tools, &known, &own, error));
        TRY(run_context_add_step(context, step->id, &own, error));
    }
    return STATUS_OK;
}

enum status tool_describe(const void *tools, const struct policy_action *asked,
                          struct run_context *context, struct error *error)
{
    return asked->profile != NULL && plan_is_tool(asked->tool)
               ? describe_plan(tools, asked, context, error)
               : describe_call(tools, asked, context, error);
}

struct tool_call tool_call_of(const struct tools *tools, const struct snapshot *snapshot,
                              const struct policy_action *asked, const struct run_context *context,
                              const struct id *action)
{
    return (struct tool_call){
        .tools = tools,
        .policy = snapshot->policy,
        .asked = asked,
        .context = context,
        .action = action->text,
        .cancel_fd = -1,
    };
}

static struct sandbox_pair *borrow_pairs(const struct policy_pair *pairs, size_t count)
{
    struct sandbox_pair *borrowed = calloc(count + 1, sizeof *borrowed);
    for (size_t at = 0; borrowed != NULL && at < count; at++) {
        borrowed[at] = (struct sandbox_pair){pairs[at].key, pairs[at].value};
    }
    return borrowed;
}

/* A call can shorten its time, and never lengthen it. */
static int64_t timeout_ms_of(const struct policy_limits *limits, const json_t *args)
{
    double asked_ms = ceil(json_number_value(json_object_get(args, "timeout")) * SECOND_MS);
    return asked_ms > 0 && asked_ms < (double)limits->timeout_ms ? (int64_t)asked_ms
                                                                 : limits->timeout_ms;
}

/* Where that cannot be told, they count as changed. */
static bool has_current_settings(const struct tool_call *call)
{
    struct error ignored;
    struct ledger *ledger = call->tools->state->ledger;
    AUTO_SNAPSHOT struct snapshot *now = ledger_hold_certain_snapshot(ledger);
    if (now == NULL) {
        AUTO_TRANSACTION struct transaction transaction = {0};
        if (transaction_begin_reading(ledger, &transaction, &ignored) != STATUS_OK) {
            return false;
        }
        now = snapshot_hold(transaction.snapshot);
    }
    const struct policy_profile *profile = snapshot_profile_of(
        now, snapshot_find_name(now, PRINCIPAL_AGENT, slice_of(call->asked->agent)));
    struct hash_text used;
    struct hash_text current;
    return profile == call->asked->profile ||
           (run_context_hash_sandbox(call->asked->profile, &used, &ignored) == STATUS_OK &&
            run_context_hash_sandbox(profile, &current, &ignored) == STATUS_OK &&
            strcmp(used.text, current.text) == 0);
}

bool tool_is_unattended(const struct tool_call *call)
{
    /* A write may be staged for the diff with which it is held, and so may a plan's. */
    return (tool_of(call->asked->tool)->reach & TOOL_RUNS_CODE) != 0 &&
           !plan_is_tool(call->asked->tool) &&
           (call->context->writes == RUN_WRITES_DIRECT ||
            !call->asked->profile->may_ask_about_changes);
}

static enum status check_secrets(const struct tool_call *call, const struct sandbox_job *job,
                                 struct error *error)
{
    const struct secrets *secrets = &call->tools->state->config->secrets;
    const struct policy_profile *profile = call->asked->profile;
    TRY(job->task < SANDBOX_CHECK_CHANGES ? code_secrets_check(secrets, profile, error)
                                          : STATUS_OK);
    return job->draft == NULL ? STATUS_OK
                              : job_secrets_enter_draft(secrets, profile, job->draft, error);
}

static void send_job(const struct tool_call *call, const struct sandbox_job *job,
                     struct tool_result *outcome)
{
    *outcome = (struct tool_result){0};
    if (job->draft != NULL && access(job->draft, F_OK) != 0) {
        outcome->end = TOOL_NOT_RUN;
        error_set(&outcome->cause,
                  "The files of draft \"%s\" are gone from the state folder. Call discard_draft to "
                  "begin anew.",
                  call->context->draft_name);
    } else if (check_secrets(call, job, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
        error_prefix(&outcome->cause, "Nothing ran");
    } else if (job->task == SANDBOX_CALL) {
        sandbox_call(call->tools->executor, call->interpreter, job, call->cancel_fd, outcome);
    } else {
        sandbox_run(call->tools->executor, job, call->cancel_fd, outcome);
    }
    /* A call that a reload overtook has opened the draft again, and must leave nothing running. */
    if (job->draft != NULL && !has_current_settings(call)) {
        sandbox_draft_stop_like(call->tools->executor, job);
    }
}

void tool_execute(const struct tool_call *call, enum sandbox_task task, json_t *args,
                  enum sandbox_writes writes, struct tool_result *outcome)
{
    const struct policy_profile *profile = call->asked->profile;
    const struct policy_limits *limits = &profile->limits;
    AUTO_FREE struct sandbox_pair *mounts = borrow_pairs(profile->mounts, profile->mount_count);
    AUTO_JOB_SECRETS struct job_secrets secrets = {0};
    struct file_path spool;
    struct file_path draft;
    struct file_path email;
    /* A change set is checked against the workspace itself, and applied to that. */
    bool uses_draft = call->context->draft != NULL && task < SANDBOX_CHECK_CHANGES;
    error_set(&outcome->cause, "out of memory");
    if (mounts == NULL || args == NULL ||
        job_secrets_make(&call->tools->state->config->secrets, profile, &secrets,
                         &outcome->cause) != STATUS_OK ||
        file_path_format(&spool, &outcome->cause, "%s/" STATE_STAGED "/%s",
                         call->tools->state->config->folder, call->action) != STATUS_OK ||
        file_path_format(&draft, &outcome->cause, "%s/" STATE_DRAFTS "/%s",
                         call->tools->state->config->folder,
                         slice_of(call->context->draft).data) != STATUS_OK ||
        file_path_format(&email, &outcome->cause, "%s@" AGENT_MAIL_DOMAIN, call->asked->agent) !=
            STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
        return;
    }
    const struct sandbox_job job = {
        .task = task,
        .args = args,
        .workspace = slice_of(call->context->workspace).data,
        .draft = uses_draft ? draft.text : NULL,
        .pins = call->pins,
        .writes = writes,
        .hide = profile->hide,
        .scratch = profile->scratch,
        .toolchains = profile->toolchains,
        .git_name = profile->git_name != NULL ? profile->git_name : call->asked->agent,
        .git_email = profile->git_email != NULL ? profile->git_email : email.text,
        .mounts = mounts,
        .mount_count = profile->mount_count,
        .python = profile->python,
        .env = secrets.env,
        .env_count = secrets.env_count,
        .secrets = secrets.held,
        .limits = {.timeout_ms = timeout_ms_of(limits, args),
                   .cpu_ms = limits->cpu_ms,
                   .memory_bytes = limits->memory_bytes,
                   .processes = limits->processes,
                   .output_bytes = limits->output_bytes,
                   .disk_bytes = limits->disk_bytes,
                   .idle_ms = limits->idle_ms},
        .network = secrets.network,
        .origin = {call->agent_id, call->agent_id == NULL ? NULL : call->action, profile->name},
        .spool = call->spool != NULL ? call->spool : spool.text,
        .is_unattended = tool_is_unattended(call),
    };
    send_job(call, &job, outcome);
    job_secrets_scrub(&secrets, outcome);
}

/* Stands in for direct writes. Leaves `end` as the program made it, unless they cannot be kept. */
static void apply_at_once(struct tool_call call, struct tool_result *outcome)
{
    AUTO_JSON json_t *changes = TAKE(outcome->changes);
    AUTO_JSON json_t *git = TAKE(outcome->git);
    AUTO_JSON json_t *args = json_pack("{sO sO*}", "changes", changes, "git", git);
    AUTO_TOOL_RESULT struct tool_result applied = {0};
    call.cancel_fd = -1;
    tool_execute(&call, SANDBOX_APPLY_CHANGES, args, SANDBOX_STAGED, &applied);
    AUTO_TOOL_RESULT struct tool_result again = {0};
    if (applied.end == TOOL_LOST) { /* this rolls it forward, or at least takes its locks away */
        tool_execute(&call, SANDBOX_APPLY_CHANGES, args, SANDBOX_STAGED, &again);
    }
    if (applied.end == TOOL_SUCCEEDED || again.end == TOOL_SUCCEEDED) {
        return;
    }
    outcome->end = applied.end == TOOL_NOT_RUN ? TOOL_FAILED : applied.end;
    outcome->cause = applied.cause;
    if (applied.end == TOOL_LOST) {
        error_prefix(&outcome->cause, "It ran, but only some of its changes may be in place");
    } else {
        outcome->dropped = change_fate_brief(changes);
    }
}

enum sandbox_writes tool_writes_of(const struct run_context *context)
{
    bool writes_to_draft = context->writes == RUN_WRITES_DRAFT && context->draft != NULL;
    return context->writes == RUN_WRITES_DIRECT || writes_to_draft ? SANDBOX_DIRECT
           : context->writes == RUN_WRITES_STAGED                  ? SANDBOX_STAGED
                                                                   : SANDBOX_READ_ONLY;
}

static void run_in_sandbox(const struct tool_call *call, enum sandbox_task task,
                           struct tool_result *outcome)
{
    tool_execute(call, task, call->asked->args, tool_writes_of(call->context), outcome);
    if (call->context->writes == RUN_WRITES_DIRECT && outcome->changes != NULL) {
        apply_at_once(*call, outcome);
    }
}

/* With no default, so that the compiler names a new tool that nothing runs. */
void tool_run(const struct tool_call *call, struct tool_result *outcome)
{
    switch (tool_kind_of(call->asked->tool)) {
    case TOOL_EXECUTE_PYTHON:
        run_in_sandbox(call, call->interpreter != NULL ? SANDBOX_CALL : SANDBOX_PYTHON, outcome);
        break;
    case TOOL_SHELL:
        run_in_sandbox(call, SANDBOX_SHELL, outcome);
        break;
    case TOOL_READ_FILE:
        reading_run(call, SANDBOX_READ_FILE, outcome);
        break;
    case TOOL_LIST_FILES:
        reading_run(call, SANDBOX_LIST_FILES, outcome);
        break;
    case TOOL_SEARCH_FILES:
        reading_run(call, SANDBOX_FIND_FILES, outcome);
        break;
    case TOOL_WRITE_FILE:
    case TOOL_EDIT_FILE:
        run_in_sandbox(call, SANDBOX_WRITE_FILE, outcome);
        break;
    case TOOL_HTTP_REQUEST:
        http_request_run(call, outcome);
        break;
    case TOOL_SHOW_DRAFT:
        draft_tools_run(call, SANDBOX_SHOW_DRAFT, outcome);
        break;
    case TOOL_SUBMIT_DRAFT:
        draft_tools_run(call, SANDBOX_SUBMIT_DRAFT, outcome);
        break;
    case TOOL_UPDATE_DRAFT:
        draft_tools_run(call, SANDBOX_UPDATE_DRAFT, outcome);
        break;
    case TOOL_DISCARD_DRAFT:
        draft_tools_discard(call, outcome);
        break;
    case TOOL_OTHER:
    case TOOL_BUILT_IN_COUNT:
        mcp_call_run(call, outcome);
        break;
    }
}
