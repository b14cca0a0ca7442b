/* Who the caller is, and what it may do. */
#include "gateway/api/api.h"
#include "gateway/api/grants.h"
#include "gateway/tools/tool.h"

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

static enum status describe_agent(const struct transaction *transaction,
                                  const struct principal *agent, json_t **me, struct error *error)
{
    const struct authority *authority = transaction->authority;
    const struct policy_profile *profile = authority_profile_of(authority, agent);
    *me = json_pack("{ss ss ss? sb s[]}", "kind", "agent", "name", agent->name, "profile",
                    profile == NULL ? NULL : profile->name, "frozen",
                    authority_is_frozen(authority, agent->id.text), "grants");
    if (profile != NULL) {
        TRY(json_put(*me, "network", tool_network_to_json(profile), error));
        TRY(json_put(*me, "writes", json_string(tool_writes_name(profile)), error));
        TRY(json_put(*me, "limits", limits_to_json(&profile->limits), error));
    }
    return api_push_grants(transaction, agent, json_object_get(*me, "grants"), error);
}

enum status api_me(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    const struct principal *caller = request->caller;
    AUTO_JSON json_t *me = NULL;
    if (caller->kind == PRINCIPAL_AGENT) {
        TRY(describe_agent(&transaction, caller, &me, error));
    } else {
        const struct standing *standing = principal_standing(caller);
        me = json_pack("{ss ss so so}", "kind", "user", "name", caller->name, "roles",
                       roles_to_json(standing->roles), "groups",
                       json_from_strings(&standing->groups));
    }
    return request_reply_json(request, MHD_HTTP_OK, me, error);
}
