/* A whole policy file: its two forms, its agents, and which profile extends which. */
#include "base/text.h"
#include "policy/lint/spelling.h"
#include "policy/lint/warnings.h"
#include "policy/profile.h"

#define MOST_PROFILES 10000

struct loader {
    struct policy *policy;
    struct yaml_file file;
    struct lineage *lineages; /* one for each profile */
    size_t lineage_count;
    size_t total_nodes; /* of all lineages, since each profile compiles what it inherits anew */
    size_t total_bytes;
};

static void loader_release(struct loader *loader)
{
    policy_free(loader->policy);
    yaml_file_release(&loader->file);
    free(loader->lineages);
}

void policy_free(struct policy *policy)
{
    if (policy == NULL) {
        return;
    }
    for (size_t at = 0; at < policy->profile_count; at++) {
        policy_profile_release(&policy->profiles[at]);
    }
    free(policy->profiles);
    json_decref(policy->profile_places);
    json_decref(policy->agents);
    free(policy);
}

static enum status place_profile(struct policy *policy, const struct yaml_node *name,
                                 struct error *error)
{
    size_t place = json_object_size(policy->profile_places);
    if (place == MOST_PROFILES) {
        return yaml_fail(name, error, "a policy has at most %d profiles", MOST_PROFILES);
    }
    return json_put(policy->profile_places, name->text, json_integer((json_int_t)place), error);
}

static struct policy_profile *add_profile(struct loader *loader, const struct lineage *lineage)
{
    struct lineage *kept = LIST_PUSH(loader->lineages, loader->lineage_count);
    if (kept == NULL) {
        return NULL;
    }
    *kept = *lineage;
    return LIST_PUSH(loader->policy->profiles, loader->policy->profile_count);
}

static enum status find_profile(const struct policy *policy, const struct yaml_node *profiles,
                                const struct yaml_node *name, const struct yaml_node **found,
                                struct error *error)
{
    TRY(name_read(name, "name of a profile", error));
    const json_t *place = json_object_get(policy->profile_places, name->text);
    if (place != NULL) {
        *found = profiles->entries[json_integer_value(place)].value;
        return STATUS_OK;
    }
    const char *likely = NULL;
    for (size_t at = 0; at < profiles->count; at++) {
        const char *pair[] = {likely, profiles->entries[at].key->text};
        likely = text_likely_word(slice_of(name->text), pair, COUNT_OF(pair));
    }
    if (likely != NULL) {
        return yaml_fail(name, error, "unknown profile \"%s\"; did you mean \"%s\"?", name->text,
                         likely);
    }
    return yaml_fail(name, error, "unknown profile \"%s\"", name->text);
}

static enum status trace_lineage(struct loader *loader, const struct yaml_node *profiles,
                                 const struct yaml_node *node, struct lineage *lineage,
                                 struct error *error)
{
    for (;;) {
        memmove(lineage->nodes + 1, lineage->nodes, lineage->count++ * sizeof *lineage->nodes);
        lineage->nodes[0] = node;
        loader->total_nodes += node->total_nodes;
        loader->total_bytes += node->total_bytes;
        if (loader->total_nodes > YAML_NODE_LIMIT || loader->total_bytes > YAML_EXPANDED_LIMIT) {
            return yaml_fail(lineage->nodes[lineage->count - 1], error,
                             "with extends worked in, the profiles pass the limit of %d values or "
                             "%zu MB",
                             YAML_NODE_LIMIT, YAML_EXPANDED_LIMIT / MIB);
        }
        const struct yaml_node *parent = yaml_get(node, "extends");
        if (parent == NULL) {
            return STATUS_OK;
        }
        TRY(find_profile(loader->policy, profiles, parent, &node, error));
        for (size_t at = 0; at < lineage->count; at++) {
            if (lineage->nodes[at] == node) {
                return yaml_fail(parent, error, "profile \"%s\" comes to extend itself",
                                 parent->text);
            }
        }
        if (lineage->count > POLICY_EXTENDS_LIMIT) {
            return yaml_fail(parent, error, "extends goes at most %d profiles deep",
                             POLICY_EXTENDS_LIMIT);
        }
    }
}

static enum status read_profiles(struct loader *loader, const struct yaml_node *profiles,
                                 struct error *error)
{
    TRY(yaml_expect_mapping(profiles, error));
    for (size_t at = 0; at < profiles->count; at++) {
        TRY(name_read(profiles->entries[at].key, "name of a profile", error));
        TRY(place_profile(loader->policy, profiles->entries[at].key, error));
    }
    for (size_t at = 0; at < profiles->count; at++) {
        struct lineage lineage = {0};
        TRY(trace_lineage(loader, profiles, profiles->entries[at].value, &lineage, error));
        struct policy_profile *profile = add_profile(loader, &lineage);
        if (profile == NULL) {
            return fail_memory(error);
        }
        TRY(profile_read(profiles->entries[at].key->text, &lineage, profile, error));
    }
    return STATUS_OK;
}

struct agent_keys {
    const struct yaml_node *profile;
    const struct yaml_node *owner;
};

static enum status add_agent(struct policy *policy, const struct yaml_node *name,
                             struct agent_keys keys, struct error *error)
{
    TRY(name_read(name, "name of an agent", error));
    TRY(keys.owner == NULL ? STATUS_OK : name_read(keys.owner, "name of a person", error));
    return json_put(policy->agents, name->text,
                    json_pack("{ss ss*}", "profile", keys.profile->text, "owner",
                              keys.owner == NULL ? NULL : keys.owner->text),
                    error);
}

static enum status read_agents(struct policy *policy, const struct yaml_node *agents,
                               const struct yaml_node *profiles, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("profile", YAML_AS_NODE, struct agent_keys, profile), .required = true},
        {YAML_FIELD("owner", YAML_AS_NODE, struct agent_keys, owner)},
    };
    TRY(yaml_expect_mapping(agents, error));
    for (size_t at = 0; at < agents->count; at++) {
        const struct yaml_entry *entry = &agents->entries[at];
        struct agent_keys keys = {.profile = entry->value};
        const struct yaml_node *found = NULL;
        if (entry->value->kind == YAML_MAPPING) {
            TRY(yaml_read_fields(entry->value, fields, COUNT_OF(fields), &keys, error));
        }
        TRY(find_profile(policy, profiles, keys.profile, &found, error));
        TRY(add_agent(policy, entry->key, keys, error));
    }
    return STATUS_OK;
}

static enum status read_full_form(struct loader *loader, struct error *error)
{
    struct keys {
        int64_t version;
        const struct yaml_node *agents;
        const struct yaml_node *profiles;
    };
    static const struct yaml_field fields[] = {
        {YAML_FIELD("version", YAML_AS_INTEGER, struct keys, version), .least = 0,
         .most = INT32_MAX, .required = true},
        {YAML_FIELD("agents", YAML_AS_NODE, struct keys, agents)},
        {YAML_FIELD("profiles", YAML_AS_NODE, struct keys, profiles)},
    };
    static const struct yaml_node nothing = {.kind = YAML_MAPPING};
    const struct yaml_node *root = loader->file.root;
    struct keys keys = {.agents = &nothing, .profiles = &nothing};
    if (yaml_is_null(root)) {
        return yaml_fail(root, error, "the file is empty; a policy starts with \"version: 1\"");
    }
    TRY(yaml_read_fields(root, fields, COUNT_OF(fields), &keys, error));
    if (keys.version != 1) {
        return yaml_fail(yaml_get(root, "version"), error, "this Assent reads only version 1");
    }
    TRY(read_profiles(loader, keys.profiles, error));
    return read_agents(loader->policy, keys.agents, keys.profiles, error);
}

/* The agent gets a profile of its own name. */
static enum status read_one_agent(struct loader *loader, const struct yaml_node *node,
                                  struct error *error)
{
    struct keys {
        const struct yaml_node *name;
        const struct yaml_node *sandbox;
    };
    static const struct yaml_field fields[] = {
        {YAML_FIELD("agent_id", YAML_AS_NODE, struct keys, name), .required = true},
        {YAML_FIELD("sandbox", YAML_AS_NODE, struct keys, sandbox), .required = true},
    };
    struct keys keys = {0};
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), &keys, error));
    if (keys.name->text != NULL && json_object_get(loader->policy->agents, keys.name->text)) {
        return yaml_fail(keys.name, error, "the agent \"%s\" is repeated", keys.name->text);
    }
    TRY(add_agent(loader->policy, keys.name, (struct agent_keys){.profile = keys.name}, error));
    TRY(place_profile(loader->policy, keys.name, error));
    struct policy_profile *profile = add_profile(loader, &(struct lineage){{keys.sandbox}, 1});
    return profile == NULL ? fail_memory(error)
                           : profile_read_one_agent(keys.name->text, keys.sandbox, profile, error);
}

static enum status read_either_form(struct loader *loader, struct error *error)
{
    const struct yaml_node *root = loader->file.root;
    if (root->kind != YAML_LIST && yaml_get(root, "agent_id") == NULL &&
        yaml_get(root, "sandbox") == NULL) {
        return read_full_form(loader, error);
    }
    for (size_t at = 0; at < yaml_item_count(root); at++) {
        TRY(read_one_agent(loader, yaml_item(root, at), error));
    }
    return STATUS_OK;
}

static enum status load(struct slice text, const char *file_name, bool checks_spelling,
                        struct policy **policy, struct string_list *warnings, struct error *error)
{
    CLEANUP(loader_release) struct loader loader = {.policy = calloc(1, sizeof *loader.policy)};
    if (loader.policy == NULL) {
        return fail_memory(error);
    }
    TRY(json_yield(&loader.policy->profile_places, json_object(), error));
    TRY(json_yield(&loader.policy->agents, json_object(), error));
    TRY(yaml_parse(text, file_name, &loader.file, error));
    TRY(read_either_form(&loader, error));
    for (size_t at = 0; checks_spelling && at < loader.lineage_count; at++) {
        const struct lineage *lineage = &loader.lineages[at];
        TRY(spelling_check(lineage->nodes[lineage->count - 1], error));
    }
    if (warnings != NULL) {
        TRY(warnings_find(loader.policy, loader.lineages, warnings, error));
    }
    struct hash hash = hash_of(text);
    loader.policy->hash = hash_format(&hash);
    *policy = TAKE(loader.policy);
    return STATUS_OK;
}

enum status policy_load(struct slice text, const char *file_name, struct policy **policy,
                        struct string_list *warnings, struct error *error)
{
    return load(text, file_name, true, policy, warnings, error);
}

enum status policy_load_logged(struct slice text, const char *file_name, struct policy **policy,
                               struct string_list *warnings, struct error *error)
{
    return load(text, file_name, false, policy, warnings, error);
}

const char *policy_hash(const struct policy *policy)
{
    return policy == NULL ? NULL : policy->hash.text;
}

const struct policy_profile *policy_profile_at(const struct policy *policy, size_t index)
{
    return policy != NULL && index < policy->profile_count ? &policy->profiles[index] : NULL;
}

const struct policy_profile *policy_profile_named(const struct policy *policy, const char *name)
{
    const json_t *place = policy == NULL ? NULL : json_object_get(policy->profile_places, name);
    return place == NULL ? NULL : &policy->profiles[json_integer_value(place)];
}

static const json_t *entry_of(const struct policy *policy, const char *agent)
{
    return policy == NULL ? NULL : json_object_get(policy->agents, agent);
}

const struct policy_profile *policy_profile_of(const struct policy *policy, const char *agent,
                                               const char *fallback)
{
    const char *name = json_get_text(entry_of(policy, agent), "profile");
    return policy_profile_named(policy, name == NULL ? fallback : name);
}

const char *policy_spelling_of(const struct policy *policy, const char *agent)
{
    if (policy == NULL || entry_of(policy, agent) != NULL) {
        return policy == NULL ? NULL : agent;
    }
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (policy->agents, name, entry) {
        if (strcasecmp(name, agent) == 0) {
            return name;
        }
    }
    return NULL;
}

const char *policy_owner_of(const struct policy *policy, const char *agent)
{
    return json_get_text(entry_of(policy, agent), "owner");
}

const struct policy_rule_info *policy_rule_at(const struct policy_profile *profile, size_t index)
{
    return index < profile->rules->count ? &profile->rules->items[index].info : NULL;
}

static int compare_id(const void *id, const void *rule)
{
    return strcmp(id, ((const struct rule *)rule)->info.id);
}

const struct policy_rule_info *policy_rule_named(const struct policy_profile *profile,
                                                 const char *id)
{
    const struct policy_rules *rules = profile->rules;
    const struct rule *found =
        rules->count == 0 ? NULL
                          : bsearch(id, rules->items, rules->count, sizeof *found, compare_id);
    return found == NULL ? NULL : &found->info;
}
