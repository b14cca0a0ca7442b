#include "approvals/model/run_context.h"

static const char *const WRITES_NAMES[RUN_WRITES_UNKNOWN] = {
    [RUN_WRITES_NONE] = "none",
    [RUN_WRITES_DIRECT] = "direct",
    [RUN_WRITES_STAGED] = "staged",
    [RUN_WRITES_DRAFT] = "draft",
};

enum run_writes run_writes_of(const struct policy_profile *profile)
{
    static const enum run_writes modes[] = {
        [POLICY_WRITES_NONE] = RUN_WRITES_NONE,
        [POLICY_WRITES_DIRECT] = RUN_WRITES_DIRECT,
        [POLICY_WRITES_STAGED] = RUN_WRITES_STAGED,
        [POLICY_WRITES_DRAFT] = RUN_WRITES_DRAFT,
    };
    return modes[profile->writes];
}

const char *run_writes_name(enum run_writes writes)
{
    return writes < RUN_WRITES_UNKNOWN ? WRITES_NAMES[writes] : NULL;
}

json_t *run_network_to_json(const struct policy_profile *profile)
{
    if (profile->network_any) {
        return json_string("any");
    }
    return policy_has_network(profile) ? json_from_strings(&profile->network_hosts)
                                       : json_string("none");
}

static enum run_writes read_writes(const json_t *name)
{
    if (name == NULL) {
        return RUN_WRITES_UNUSED;
    }
    enum run_writes writes = RUN_WRITES_NONE;
    while (writes < RUN_WRITES_UNKNOWN && !slice_is(json_slice(name), WRITES_NAMES[writes])) {
        writes++;
    }
    return writes;
}

/* What cannot be read counts as the widest. */
static enum run_network read_network(const json_t *setting)
{
    if (setting == NULL) {
        return RUN_NETWORK_UNUSED;
    }
    if (json_is_array(setting)) {
        return RUN_NETWORK_HOSTS;
    }
    return slice_is(json_slice(setting), "none") ? RUN_NETWORK_NONE : RUN_NETWORK_ANY;
}

struct run_context run_context_read(json_t *json)
{
    json_t *network = json_object_get(json, "network");
    return (struct run_context){
        .json = json,
        .workspace = json_get_text(json, "workspace"),
        .draft = json_get_text(json_object_get(json, "draft"), "id"),
        .draft_name = json_get_text(json_object_get(json, "draft"), "name"),
        .writes = read_writes(json_object_get(json, "writes")),
        .mounts = json_object_get(json, "mounts"),
        .pins = json_object_get(json, "files"),
        .watched = json_object_get(json, "watched"),
        .network = read_network(network),
        .network_setting = network,
        .asks_about_hosts = json_object_get(json, "other_hosts") != NULL,
        .secrets = json_object_get(json, "secrets"),
        .server = json_get_text(json_object_get(json, "server"), "name"),
        .definition = json_get_text(json, "definition"),
        .verifiers = json_object_get(json, "verifiers"),
    };
}

struct run_context run_context_of_step(const struct run_context *plan, const char *step)
{
    return run_context_read(json_object_get(json_object_get(plan->json, "steps"), step));
}

enum policy_sender run_context_sender(const struct run_context *context)
{
    return json_array_size(context->secrets) > 0 ? POLICY_SENT_BY_CODE_SECRET : POLICY_SENT_BY_CODE;
}

static const char *first_difference(const json_t *left, const json_t *right)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)left, key, value) {
        bool is_of_pins = strcmp(key, "files") == 0 || strcmp(key, "watched") == 0;
        if (!is_of_pins && !json_same(value, json_object_get(right, key))) {
            return key;
        }
    }
    return NULL;
}

const char *run_context_difference(const struct run_context *left, const struct run_context *right)
{
    const char *key = first_difference(left->json, right->json);
    return key != NULL ? key : first_difference(right->json, left->json);
}

static enum status put_pairs(json_t *json, const char *key, const struct policy_pair *pairs,
                             size_t count, struct error *error)
{
    if (count == 0) {
        return STATUS_OK;
    }
    json_t *object = json_object();
    TRY(json_put(json, key, object, error));
    for (size_t at = 0; at < count; at++) {
        TRY(json_put(object, pairs[at].key, json_string(pairs[at].value), error));
    }
    return STATUS_OK;
}

static enum status put_names(json_t *json, const char *key, const struct string_list *names,
                             struct error *error)
{
    return names->count == 0 ? STATUS_OK : json_put(json, key, json_from_strings(names), error);
}

static enum status put_profile(const struct run_description *description, json_t *json,
                               struct error *error)
{
    const struct policy_profile *profile = description->profile;
    unsigned reach = description->reach;
    TRY(put_names(json, "verifiers", &profile->verifiers, error));
    if ((reach & TOOL_READS) != 0) {
        enum run_writes writes =
            (reach & TOOL_WRITES) != 0 ? run_writes_of(profile) : RUN_WRITES_NONE;
        TRY(json_put(json, "workspace", json_from_bytes(slice_of(description->workspace)), error));
        TRY(json_put(json, "writes", json_string(run_writes_name(writes)), error));
        TRY(put_names(json, "hide", &profile->hide, error));
        TRY(put_names(json, "scratch", &profile->scratch, error));
        TRY(put_pairs(json, "mounts", profile->mounts, profile->mount_count, error));
    }
    if ((reach & TOOL_NETWORK) != 0) {
        TRY(json_put(json, "network", run_network_to_json(profile), error));
        TRY(profile->asks_about_hosts ? json_put(json, "other_hosts", json_string("ask"), error)
                                      : STATUS_OK);
    }
    if ((reach & TOOL_RUNS_CODE) != 0) {
        TRY(json_put(json, "python", json_string(profile->python), error));
        TRY(put_pairs(json, "env", profile->env, profile->env_count, error));
        TRY(put_pairs(json, "env_secrets", profile->env_secrets, profile->env_secret_count, error));
        TRY(put_names(json, "toolchains", &profile->toolchains, error));
    }
    if ((reach & TOOL_RUNS_CODE) != 0 &&
        (profile->git_name != NULL || profile->git_email != NULL)) {
        TRY(json_put(json, "git",
                     json_pack("{ss* ss*}", "name", profile->git_name, "email", profile->git_email),
                     error));
    }
    return STATUS_OK;
}

enum status run_context_make(const struct run_description *description, struct run_context *context,
                             struct error *error)
{
    TRY(json_yield(&context->json, json_object(), error));
    json_t *json = context->json;
    if (description->profile != NULL) {
        TRY(put_profile(description, json, error));
    }
    const struct policy_draft *draft = &description->draft;
    if (draft->name != NULL) {
        TRY(json_put(json, "draft", json_pack("{ss* ss}", "id", draft->id, "name", draft->name),
                     error));
    }
    if (description->is_plan && draft->name != NULL) {
        TRY(json_put(json, "workspace", json_from_bytes(slice_of(draft->workspace)), error));
    }
    TRY(put_names(json, "secrets", &description->secrets, error));
    TRY(put_names(json, "placeholders", &description->placeholders, error));
    if (description->server != NULL) {
        TRY(json_put(json, "server",
                     json_pack("{ss ss}", "name", description->server, "identity",
                               description->server_identity),
                     error));
    }
    if (description->definition != NULL) {
        TRY(json_put(json, "definition", json_string(description->definition), error));
    }
    if (description->is_plan) {
        TRY(json_put(json, "steps", json_object(), error));
    }
    *context = run_context_read(json);
    return STATUS_OK;
}

enum status run_context_add_step(struct run_context *plan, const char *step,
                                 const struct run_context *context, struct error *error)
{
    if (context->workspace != NULL && plan->workspace == NULL) {
        TRY(json_put(plan->json, "workspace", json_string(context->workspace), error));
        *plan = run_context_read(plan->json);
    }
    return json_put(json_object_get(plan->json, "steps"), step, json_incref(context->json), error);
}

enum status run_context_add_pins(struct run_context *context, json_t *pins, struct error *error)
{
    TRY(json_put(context->json, "files", json_incref(pins), error));
    context->pins = pins;
    return STATUS_OK;
}

enum status run_context_hash_sandbox(const struct policy_profile *profile, struct hash_text *hash,
                                     struct error *error)
{
    *hash = (struct hash_text){0};
    if (profile == NULL) {
        return STATUS_OK;
    }
    const struct run_description description = {.profile = profile,
                                                .reach = TOOLS[TOOL_EXECUTE_PYTHON].reach,
                                                .workspace = profile->workspace};
    AUTO_RUN_CONTEXT struct run_context context = {0};
    TRY(run_context_make(&description, &context, error));
    TRY(put_names(context.json, "denied_hosts", &profile->denied_hosts, error));
    TRY(put_names(context.json, "denied_addresses", &profile->denied_addresses, error));
    TRY(put_names(context.json, "inspected_hosts", &profile->inspected_hosts, error));
    TRY(put_names(context.json, "workspace_roots", &profile->workspace_roots, error));

    const struct policy_limits *limits = &profile->limits;
    const int64_t bounds[] = {limits->timeout_ms, limits->cpu_ms,       limits->memory_bytes,
                              limits->processes,  limits->output_bytes, limits->disk_bytes};
    AUTO_BUFFER struct buffer text = buffer_make(8 * POLICY_SIZE_LIMIT);
    json_append_canonical(&text, context.json);
    buffer_append(&text, slice_make(bounds, sizeof bounds));
    TRY(buffer_check(&text, error));
    struct hash sum = hash_of(buffer_slice(&text));
    *hash = hash_format(&sum);
    return STATUS_OK;
}

enum status run_context_watch(struct run_context *context, const json_t *pins,
                              const struct string_list *paths, struct error *error)
{
    AUTO_JSON json_t *kept = json_object();
    for (size_t at = 0; at < paths->count; at++) {
        json_t *fingerprint = json_object_get(pins, paths->items[at]);
        TRY(fingerprint == NULL
                ? STATUS_OK
                : json_put(kept, paths->items[at], json_incref(fingerprint), error));
    }
    TRY(json_put(context->json, "watched", json_from_strings(paths), error));
    context->watched = json_object_get(context->json, "watched");
    return run_context_add_pins(context, kept, error);
}

void run_context_release(struct run_context *context)
{
    json_decref(context->json);
    *context = (struct run_context){0};
}
