#include "gateway/api/common/permissions.h"

#include <math.h>

#include "approvals/model/summary_line.h"
#include "approvals/queue/limits.h"
#include "approvals/queue/queue.h"
#include "approvals/store/actions.h"
#include "gateway/api/common/action_view.h"
#include "gateway/api/common/services.h"
#include "gateway/render/grants.h"
#include "gateway/render/profile_text.h"
#include "gateway/render/secrets_text.h"
#include "gateway/tools/catalog.h"

#define MOST_REFUSALS 10
#define REFUSALS_WITHIN_MS DAY_MS

static json_t *limits_to_json(const struct policy_limits *limits)
{
    const struct {
        const char *name;
        int64_t value;
    } rows[] = {
        {"timeout_ms", limits->timeout_ms},
        {"cpu_ms", limits->cpu_ms},
        {"memory_bytes", limits->memory_bytes},
        {"processes", limits->processes},
        {"output_bytes", limits->output_bytes},
        {"disk_bytes", limits->disk_bytes},
        {"pending", limits->pending},
        {"rate_actions", limits->rate_count},
        {"rate_window_ms", limits->rate_window_ms},
        {"tokens_per_action", limits->tokens_per_action},
        {"interpreters", limits->interpreters},
        {"drafts", limits->drafts},
        {"idle_ms", limits->idle_ms},
        {"upload_bytes", limits->upload_bytes},
    };
    AUTO_JSON json_t *object = json_object();
    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        if (rows[at].value != 0 &&
            json_object_set_new(object, rows[at].name, json_integer(rows[at].value)) != 0) {
            return NULL;
        }
    }
    return TAKE(object);
}

/* Not `hide`, whose names may be part of what is hidden, nor anything's place on the host. */
static enum status put_reach(const struct policy_profile *profile, json_t *me, struct error *error)
{
    struct policy_writing writing = policy_writing_of(profile);
    TRY(json_put(me, "network", run_network_to_json(profile), error));
    TRY(profile->asks_about_hosts ? json_put(me, "other_hosts", json_string("ask"), error)
                                  : STATUS_OK);
    TRY(json_put(me, "writes", json_string(run_writes_name(run_writes_of(profile))), error));
    if (writing.patterns != NULL) {
        TRY(json_put(me, "writable", json_from_strings(writing.patterns), error));
    }
    TRY(json_put(me, "may_delete", json_boolean(writing.may_delete), error));
    json_t *mounts = json_array();
    TRY(json_put(me, "mounts", mounts, error));
    for (size_t at = 0; at < profile->mount_count; at++) {
        TRY(json_push(mounts, json_string(profile->mounts[at].key), error));
    }
    return json_put(me, "limits", limits_to_json(&profile->limits), error);
}

static enum status put_tools(const struct services *services, const struct policy_profile *profile,
                             json_t *me, struct error *error)
{
    AUTO_JSON json_t *definitions = NULL;
    const struct secrets *secrets = &services->state->config->secrets;
    AUTO_JSON json_t *usable = NULL;
    TRY(secrets_text_list(secrets, profile, &usable, error));
    TRY(json_array_size(usable) == 0 ? STATUS_OK : json_put(me, "secrets", TAKE(usable), error));
    TRY(catalog_list(services->upstreams, secrets, profile,
                     CATALOG_GATEWAY_TOOLS | CATALOG_CALLER_TOOLS, &definitions, error));
    for (size_t at = 0; at < json_array_size(definitions); at++) {
        const char *name = json_get_slice(json_array_get(definitions, at), "name").data;
        enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
        policy_offers_tool(profile, name, &enforcement);
        TRY(json_push(json_object_get(me, "tools"),
                      json_pack("{ss ss ss}", "name", name, "enforcement",
                                POLICY_ENFORCEMENT_NAMES[enforcement], "otherwise",
                                POLICY_EFFECT_NAMES[policy_usual_effect(profile, name)]),
                      error));
    }
    AUTO_STRINGS struct string_list patterns = {0};
    TRY(policy_caller_tools(profile, &patterns, error));
    return json_put(me, "caller_tools", json_from_strings(&patterns), error);
}

/* In millionths, as budgets are compared. */
static json_t *amount_to_json(double amount)
{
    return json_real(round(amount * 1e6) / 1e6);
}

static enum status push_budget(const struct transaction *transaction, const char *agent,
                               const struct policy_rule_info *rule, json_t *budgets,
                               struct error *error)
{
    double spent = 0;
    TRY(limits_read_spent(transaction, agent, rule->id, rule->budget_window_ms, &spent, error));
    double remaining = spent < rule->budget_maximum ? rule->budget_maximum - spent : 0;
    return json_push(budgets,
                     json_pack("{ss ss? so sI so so}", "rule", rule->id, "sum", rule->budget_sum,
                               "max", amount_to_json(rule->budget_maximum), "per_ms",
                               (json_int_t)rule->budget_window_ms, "spent", amount_to_json(spent),
                               "remaining", amount_to_json(remaining)),
                     error);
}

static enum status put_rules(const struct transaction *transaction, const char *agent,
                             const struct policy_profile *profile, json_t *me, struct error *error)
{
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; (rule = policy_rule_at(profile, at)) != NULL; at++) {
        TRY(json_push(json_object_get(me, "rules"),
                      json_pack("{ss ss so ss*}", "id", rule->id, "effect",
                                POLICY_EFFECT_NAMES[rule->effect], "when",
                                profile_text_conditions(rule), "reason", rule->reason),
                      error));
        if (rule->budget_window_ms != 0) {
            TRY(push_budget(transaction, agent, rule, json_object_get(me, "budgets"), error));
        }
    }
    return STATUS_OK;
}

static enum status push_refusal(const struct request *request,
                                const struct transaction *transaction, const char *id,
                                json_t *refusals, struct error *error)
{
    AUTO_ACTION struct action action = {0};
    TRY(queue_load(transaction, id, &action, error));
    struct viewer viewer = api_viewer(request);
    AUTO_JSON json_t *view = NULL;
    TRY(render_action(&viewer, &action, &view, error));
    AUTO_BUFFER struct buffer summary = buffer_make(SUMMARY_LINE_LIMIT);
    TRY(summary_line_append(&summary, viewer.snapshot, &action, NULL, error));
    return json_push(refusals,
                     json_pack("{ss ss ss ss ss ss}", "action", id, "at",
                               clock_format(id_time_ms(&action.id)).text, "tool", action.tool,
                               "summary", buffer_text(&summary), "status",
                               ACTION_STATUS_NAMES[action.status], "reason",
                               json_get_slice(view, "error").data),
                     error);
}

static enum status put_refusals(const struct request *request,
                                const struct transaction *transaction, json_t *refusals,
                                struct error *error)
{
    static const enum action_status statuses[] = {ACTION_DENIED, ACTION_REJECTED};
    struct id oldest = id_floor(ID_ACTION, transaction->now_ms - REFUSALS_WITHIN_MS);
    AUTO_STRINGS struct string_list ids = {0};
    for (size_t at = 0; at < COUNT_OF(statuses); at++) {
        const struct store_action_filter filter = {
            .status = ACTION_STATUS_NAMES[statuses[at]],
            .agent = request->caller_id.text,
            .from_id = oldest.text,
            .limit = MOST_REFUSALS,
        };
        TRY(store_actions_list(transaction->store, &filter, &ids, error));
    }
    string_list_sort(&ids);
    for (size_t at = 0; at < ids.count && at < MOST_REFUSALS; at++) {
        TRY(push_refusal(request, transaction, ids.items[ids.count - 1 - at], refusals, error));
    }
    return STATUS_OK;
}

enum status api_describe_permissions(const struct request *request,
                                     const struct transaction *transaction, json_t **me,
                                     struct error *error)
{
    const struct principal *agent = request->caller;
    const struct snapshot *snapshot = transaction->snapshot;
    const struct policy_profile *profile = snapshot_profile_of(snapshot, agent);
    int64_t pending = 0;
    TRY(store_actions_count(transaction->store, agent->id.text, "pending", &pending, error));
    TRY(json_yield(me,
                   json_pack("{ss ss ss? sb sI s[] s[] s[] s[] s[]}", "kind", "agent", "name",
                             agent->name, "profile", profile == NULL ? NULL : profile->name,
                             "frozen", snapshot_is_frozen(snapshot, agent->id.text), "pending",
                             (json_int_t)pending, "tools", "rules", "budgets", "grants",
                             "refusals"),
                   error));
    if (profile != NULL) {
        TRY(put_reach(profile, *me, error));
        TRY(put_tools(request->services, profile, *me, error));
        TRY(put_rules(transaction, agent->id.text, profile, *me, error));
    }
    TRY(render_grants(transaction, agent, json_object_get(*me, "grants"), NULL, error));
    return put_refusals(request, transaction, json_object_get(*me, "refusals"), error);
}
