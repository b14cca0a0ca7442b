#include "base/clock.h"
#include "gateway/render/action.h"

static json_t *render_agent(const struct snapshot *snapshot, const struct principal *agent)
{
    const struct policy_profile *profile = snapshot_profile_of(snapshot, agent);
    const char *owner =
        snapshot->policy == NULL ? NULL : policy_owner_of(snapshot->policy, agent->name);
    return json_pack("{ss? ss? sb ss?}", "profile",
                     profile == NULL ? agent->profile : profile->name, "stored_profile",
                     agent->profile, "profile_defined", profile != NULL, "owner", owner);
}

static json_t *render_user(const struct principal *user)
{
    const struct standing *standing = principal_standing(user);
    return json_pack("{sb sb so so sO* sO*}", "erased", user->identity == NULL, "single_sign_on",
                     json_object_get(user->identity, "oidc") != NULL, "roles",
                     roles_to_json(standing->roles), "groups", json_from_strings(&standing->groups),
                     "chat", json_object_get(user->identity, "chat"), "email",
                     json_object_get(user->identity, "email"));
}

enum status render_principals(const struct snapshot *snapshot, enum principal_kind kind,
                              json_t **views, struct error *error)
{
    TRY(json_yield(views, json_array(), error));
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct principal *principal = snapshot->principals[at];
        if (principal->kind != kind) {
            continue;
        }
        bool is_agent = kind == PRINCIPAL_AGENT;
        bool is_disabled = principal_standing(principal)->disabled;
        bool is_frozen = is_agent && snapshot_is_frozen(snapshot, principal->id.text);
        json_t *view = json_pack(
            "{ss ss ss ss sb sI}", "id", principal->id.text, "name", principal->name, "created_at",
            clock_format(id_time_ms(&principal->id)).text, "state",
            is_disabled ? "disabled"
            : is_frozen ? "frozen"
                        : "active",
            "disabled", is_disabled, "version", (json_int_t)principal_standing(principal)->record);
        TRY(json_push(*views, view, error));
        if (json_object_update_new(view, is_agent ? render_agent(snapshot, principal)
                                                  : render_user(principal)) != 0) {
            return fail_memory(error);
        }
    }
    return STATUS_OK;
}
