/* Groups and other names. A group exists by having a member, or by being named in the policy. */
#include "gateway/api/api.h"

/* A policy may give one name in place of a list. */
static enum status add_written(const json_t *groups, struct string_list *names, struct error *error)
{
    size_t count = json_is_array(groups) ? json_array_size(groups) : 1;
    for (size_t at = 0; at < count; at++) {
        struct slice name = json_slice(json_is_array(groups) ? json_array_get(groups, at) : groups);
        if (name.length > 0) {
            TRY(string_list_include(names, name, error));
        }
    }
    return STATUS_OK;
}

static enum status add_needed(const struct policy_requirement *requirement,
                              struct string_list *names, struct error *error)
{
    TRY(string_list_merge(names, &requirement->groups, error));
    return string_list_merge(names, &requirement->escalate_groups, error);
}

static enum status add_groups_of(const struct policy_profile *profile, struct string_list *names,
                                 struct error *error)
{
    TRY(add_needed(&profile->approval, names, error));
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; (rule = policy_rule_at(profile, at)) != NULL; at++) {
        const json_t *approval = json_object_get(rule->written, "approval");
        TRY(add_written(json_object_get(approval, "groups"), names, error));
        TRY(add_written(json_object_get(json_object_get(approval, "escalate"), "groups"), names,
                        error));
    }
    return STATUS_OK;
}

struct names {
    struct string_list agents;
    struct string_list users;
    struct string_list profiles;
    struct string_list groups;
    struct string_list policy_groups;
};

static void names_release(struct names *names)
{
    string_list_release(&names->agents);
    string_list_release(&names->users);
    string_list_release(&names->profiles);
    string_list_release(&names->groups);
    string_list_release(&names->policy_groups);
}

static enum status gather(const struct request *request, struct names *names, struct error *error)
{
    const struct snapshot *snapshot = request->snapshot;
    TRY(add_needed(&request->parts->config->policy_changes, &names->policy_groups, error));
    const struct policy *policy = snapshot->policy;
    const struct policy_profile *profile = NULL;
    for (size_t at = 0; policy != NULL && (profile = policy_profile_at(policy, at)) != NULL; at++) {
        TRY(string_list_add(&names->profiles, slice_of(profile->name), error));
        TRY(add_groups_of(profile, &names->policy_groups, error));
    }
    TRY(string_list_merge(&names->groups, &names->policy_groups, error));
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct principal *principal = snapshot->principals[at];
        TRY(string_list_add(principal->kind == PRINCIPAL_AGENT ? &names->agents : &names->users,
                            slice_of(principal->name), error));
        TRY(string_list_merge(&names->groups, &principal_standing(principal)->groups, error));
    }
    string_list_sort(&names->agents);
    string_list_sort(&names->users);
    string_list_sort(&names->profiles);
    string_list_sort(&names->groups);
    return STATUS_OK;
}

enum status api_names(struct request *request, struct error *error)
{
    CLEANUP(names_release) struct names names = {0};
    TRY(gather(request, &names, error));
    AUTO_JSON json_t *reply =
        json_pack("{so so so so}", "agents", json_from_strings(&names.agents), "users",
                  json_from_strings(&names.users), "groups", json_from_strings(&names.groups),
                  "profiles", json_from_strings(&names.profiles));
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

static enum status push_group(json_t *groups, const struct snapshot *snapshot, const char *name,
                              bool is_in_policy, struct error *error)
{
    AUTO_STRINGS struct string_list members = {0};
    json_int_t approvers = 0;
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct principal *person = snapshot->principals[at];
        if (string_list_has(&principal_standing(person)->groups, slice_of(name))) {
            TRY(string_list_add(&members, slice_of(person->name), error));
            approvers += principal_has_role(person, ROLE_APPROVER);
        }
    }
    string_list_sort(&members);
    return json_push(groups,
                     json_pack("{ss so sI sb}", "name", name, "members",
                               json_from_strings(&members), "approvers", approvers, "in_policy",
                               is_in_policy),
                     error);
}

enum status api_list_groups(struct request *request, struct error *error)
{
    CLEANUP(names_release) struct names names = {0};
    TRY(gather(request, &names, error));
    AUTO_JSON json_t *reply = json_pack("{s[]}", "groups");
    for (size_t at = 0; at < names.groups.count; at++) {
        const char *name = names.groups.items[at];
        TRY(push_group(json_object_get(reply, "groups"), request->snapshot, name,
                       string_list_has(&names.policy_groups, slice_of(name)), error));
    }
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}
