#include "gateway/tools/tool.h"

#include "base/text.h"
#include "gateway/config/state_dir.h"
#include "gateway/tools/http_request/tool.h"
#include "gateway/tools/mcp_call.h"
#include "policy/plan/plan.h"

/* As the context names them, by enum sandbox_writes. */
static const char *const WRITES_NAMES[] = {"none", "direct", "staged"};

static void run_in_sandbox(const struct tool *tool, const struct tool_call *call,
                           struct tool_result *outcome)
{
    int writes = text_index_of(json_get_slice(call->context, "writes"), WRITES_NAMES,
                               COUNT_OF(WRITES_NAMES));
    tool_execute(call, call->interpreter != NULL ? SANDBOX_CALL : tool->task, call->asked->args,
                 writes < 0 ? SANDBOX_READ_ONLY : (enum sandbox_writes)writes, outcome);
}

#define CODE_REACH (TOOL_READS | TOOL_WRITES | TOOL_NETWORK | TOOL_RUNS_CODE)

static const struct tool TOOLS[] = {
    {"execute_python", CODE_REACH, SANDBOX_PYTHON, run_in_sandbox, NULL},
    {"shell", CODE_REACH, SANDBOX_SHELL, run_in_sandbox, NULL},
    {"read_file", TOOL_READS, SANDBOX_READ_FILE, run_in_sandbox, NULL},
    {"list_files", TOOL_READS, SANDBOX_LIST_FILES, run_in_sandbox, NULL},
    {"write_file", TOOL_READS | TOOL_WRITES, SANDBOX_WRITE_FILE, run_in_sandbox, NULL},
    {"http_request", TOOL_NETWORK, .run = http_request_run, .describe = http_request_describe},
};

static const struct tool UPSTREAM_TOOL = {"SERVER__TOOL", .run = mcp_call_run,
                                          .describe = mcp_call_describe};

const struct tool *tool_find(const char *name)
{
    for (size_t at = 0; at < COUNT_OF(TOOLS); at++) {
        if (strcmp(TOOLS[at].name, name) == 0) {
            return &TOOLS[at];
        }
    }
    return strstr(name, UPSTREAM_SEPARATOR) != NULL ? &UPSTREAM_TOOL : NULL;
}

static enum status put_pairs(json_t *context, const char *key, const struct policy_pair *pairs,
                             size_t count, struct error *error)
{
    if (count == 0) {
        return STATUS_OK;
    }
    json_t *object = json_object();
    TRY(json_put(context, key, object, error));
    for (size_t at = 0; at < count; at++) {
        TRY(json_put(object, pairs[at].key, json_string(pairs[at].value), error));
    }
    return STATUS_OK;
}

const char *tool_writes_name(const struct policy_profile *profile)
{
    static const enum sandbox_writes modes[] = {
        [POLICY_WRITES_NONE] = SANDBOX_READ_ONLY,
        [POLICY_WRITES_DIRECT] = SANDBOX_DIRECT,
        [POLICY_WRITES_STAGED] = SANDBOX_STAGED,
    };
    return WRITES_NAMES[modes[profile->writes]];
}

static enum status describe_files(const struct tools *tools, const struct tool *tool,
                                  const struct policy_action *asked, json_t *context,
                                  struct error *error)
{
    const struct policy_profile *profile = asked->profile;
    struct file_path workspace;
    TRY(state_workspace(tools->state, asked->agent, profile, &workspace, error));
    TRY(json_put(context, "workspace", json_from_bytes(slice_of(workspace.text)), error));
    /* What an interpreter wrote to a layer could not be taken from it again. */
    bool may_write =
        (tool->reach & TOOL_WRITES) != 0 && (profile->writes != POLICY_WRITES_STAGED ||
                                             json_object_get(asked->args, "interpreter") == NULL);
    const char *writes = may_write ? tool_writes_name(profile) : WRITES_NAMES[SANDBOX_READ_ONLY];
    TRY(json_put(context, "writes", json_string(writes), error));
    if (profile->hide.count > 0) {
        TRY(json_put(context, "hide", json_from_strings(&profile->hide), error));
    }
    return put_pairs(context, "mounts", profile->mounts, profile->mount_count, error);
}

json_t *tool_network_to_json(const struct policy_profile *profile)
{
    if (profile->network_any) {
        return json_string("any");
    }
    return profile->network_hosts.count == 0 ? json_string("none")
                                             : json_from_strings(&profile->network_hosts);
}

/* A plan's digest binds the context of each step that a vote on it may cover. */
static enum status describe_plan(const struct tools *tools, const struct policy_action *asked,
                                 json_t *context, struct error *error)
{
    struct plan plan = {0};
    TRY(plan_read(asked->args, &plan, error));
    json_t *contexts = json_object();
    TRY(json_put(context, "steps", contexts, error));
    for (const struct plan_step *step = plan.steps; step < plan.steps + plan.count; step++) {
        enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
        if (!step->is_known || !policy_offers_tool(asked->profile, step->tool, &enforcement)) {
            continue;
        }
        AUTO_JSON json_t *args = NULL;
        AUTO_JSON json_t *own = NULL;
        TRY(plan_known_args(asked->profile, step, &args, error));
        const struct policy_action known = {asked->agent, asked->profile, step->tool, args,
                                            .enforcement = &enforcement};
        TRY(tool_describe(tools, &known, &own, error));
        json_t *workspace = json_object_get(own, "workspace");
        TRY(workspace == NULL ? STATUS_OK
                              : json_put(context, "workspace", json_incref(workspace), error));
        TRY(json_put(contexts, step->id, TAKE(own), error));
    }
    return STATUS_OK;
}

enum status tool_describe(const void *tools, const struct policy_action *asked, json_t **context,
                          struct error *error)
{
    TRY(json_yield(context, json_object(), error));
    const struct tool *tool = tool_find(asked->tool);
    const struct policy_profile *profile = asked->profile;
    if (profile != NULL && profile->verifiers.count > 0) {
        TRY(json_put(*context, "verifiers", json_from_strings(&profile->verifiers), error));
    }
    if (profile != NULL && plan_is_tool(asked->tool)) {
        return describe_plan(tools, asked, *context, error);
    }
    if (tool == NULL || profile == NULL || *asked->enforcement == POLICY_ENFORCED_BY_CALLER) {
        return STATUS_OK;
    }
    if ((tool->reach & TOOL_READS) != 0) {
        TRY(describe_files(tools, tool, asked, *context, error));
    }
    if ((tool->reach & TOOL_NETWORK) != 0) {
        TRY(json_put(*context, "network", tool_network_to_json(profile), error));
    }
    if ((tool->reach & TOOL_RUNS_CODE) != 0) {
        TRY(json_put(*context, "python", json_string(profile->python), error));
        TRY(put_pairs(*context, "env", profile->env, profile->env_count, error));
    }
    return tool->describe == NULL ? STATUS_OK : tool->describe(tools, asked, *context, error);
}

struct tool_call tool_call_of(const struct tools *tools, const struct snapshot *snapshot,
                              const struct policy_action *asked, const json_t *context,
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

void tool_execute(const struct tool_call *call, enum sandbox_task task, json_t *args,
                  enum sandbox_writes writes, struct tool_result *outcome)
{
    const struct policy_profile *profile = call->asked->profile;
    const struct policy_limits *limits = &profile->limits;
    AUTO_FREE struct sandbox_pair *mounts = borrow_pairs(profile->mounts, profile->mount_count);
    AUTO_FREE struct sandbox_pair *env = borrow_pairs(profile->env, profile->env_count);
    struct file_path spool;
    error_set(&outcome->cause, "out of memory");
    if (mounts == NULL || env == NULL || args == NULL ||
        file_path_format(&spool, &outcome->cause, "%s/" STATE_STAGED "/%s",
                         call->tools->state->config->folder, call->action) != STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
        return;
    }
    const struct sandbox_job job = {
        .task = task,
        .args = args,
        .workspace = json_get_slice(call->context, "workspace").data,
        .writes = writes,
        .hide = profile->hide,
        .mounts = mounts,
        .mount_count = profile->mount_count,
        .python = profile->python,
        .env = env,
        .env_count = profile->env_count,
        .limits = {.timeout_ms = limits->timeout_ms,
                   .cpu_ms = limits->cpu_ms,
                   .memory_bytes = limits->memory_bytes,
                   .processes = limits->processes,
                   .output_bytes = limits->output_bytes,
                   .disk_bytes = limits->disk_bytes},
        .network_any = profile->network_any,
        .network_hosts = profile->network_hosts,
        .denied_hosts = profile->denied_hosts,
        .spool = spool.text,
    };
    *outcome = (struct tool_result){0};
    if (task == SANDBOX_CALL) {
        sandbox_call(call->tools->executor, call->interpreter, &job, call->cancel_fd, outcome);
    } else {
        sandbox_run(call->tools->executor, &job, call->cancel_fd, outcome);
    }
}
