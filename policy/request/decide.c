#include "policy/request/decide.h"

#include "policy/request/body.h"

static const struct slice NO_SOURCE = {"", 0};

#define note_host(builder, effect, url, ...) \
    decision_builder_note((builder), (effect), "The host", slice_of((url)->host.name), __VA_ARGS__)

static enum host_reach reach_of(const struct policy_profile *profile, const struct url *url)
{
    return host_reach_of(profile->network_any, &profile->network_hosts, &url->host, url->port);
}

/* What a name resolves to is checked by whoever connects. */
static bool excludes_host(struct decision_builder *builder, const struct url *url)
{
    const struct policy_profile *profile = builder->profile;
    enum host_reach reach = reach_of(profile, url);
    if (reach == HOST_REACH_NONE && !profile->asks_about_hosts) {
        AUTO_BUFFER struct buffer hosts = buffer_make(16 * KIB);
        reason_list_some(&hosts, &profile->network_hosts);
        note_host(builder, POLICY_DENY, url,
                  "cannot be reached on port %u: profile \"%s\" has network%s%s.", url->port,
                  profile->name, hosts.length == 0 ? ": none" : " only for ", buffer_text(&hosts));
        return true;
    }
    reach = reach == HOST_REACH_NONE ? HOST_REACH_PUBLIC : reach;
    if (url->host.is_address ? !host_may_use(reach, &url->host.address)
                             : host_is_localhost(&url->host)) {
        note_host(builder, POLICY_DENY, url,
                  "is not public, and the network of profile \"%s\" does not list it as a literal "
                  "address and port.",
                  profile->name);
        return true;
    }
    return false;
}

static void ask_if_unlisted(struct decision_builder *builder, const struct url *url)
{
    if (reach_of(builder->profile, url) == HOST_REACH_NONE) {
        note_host(builder, POLICY_ASK, url,
                  "is not in the network of profile \"%s\" on port %u, so a person must open it "
                  "(other_hosts: ask).",
                  builder->profile->name, url->port);
    }
}

/* For a host that is not known yet. */
static enum status sketch_request(struct decision_builder *builder, struct error *error)
{
    const struct policy_profile *profile = builder->profile;
    const struct subject subject = {.tool = TOOLS[TOOL_HTTP_REQUEST].name, .args = builder->args};
    if (!policy_has_network(profile)) {
        decision_builder_note(builder, POLICY_DENY, "The tool", slice_of(subject.tool),
                              "can reach nothing: profile \"%s\" has network: none.",
                              profile->name);
    }
    return decision_builder_weigh(builder, &subject, NO_SOURCE, FALLBACK_PROFILE, error);
}

/* Nothing that passes unseen can be counted, so it is taken to be past each budget. */
static void ask_if_budgeted(struct decision_builder *builder, const struct url *url)
{
    const struct policy_profile *profile = builder->profile;
    if (!policy_asks_by_default(profile, TOOLS[TOOL_HTTP_REQUEST].name)) {
        return;
    }
    for (size_t at = 0; at < profile->rules->count; at++) {
        const struct rule *rule = &profile->rules->items[at];
        const char *pattern = NULL;
        if (rule->info.budget_window_ms != 0 && rule_binds_code(rule) &&
            rule_matches_host(rule, url, &pattern)) {
            note_host(builder, POLICY_ASK, url,
                      "has the budget of rule \"%s\", and a connection that does not speak "
                      "HTTP/1.1 cannot be counted, so it needs approval.",
                      rule->info.id);
            return;
        }
    }
}

static enum status decide_connection(struct decision_builder *builder, const struct url *url,
                                     struct error *error)
{
    if (excludes_host(builder, url)) {
        return STATUS_OK;
    }
    bool is_unlisted = json_get_boolean(builder->args, "unlisted");
    if (is_unlisted) {
        ask_if_unlisted(builder, url);
    } else {
        ask_if_budgeted(builder, url);
    }
    const struct subject subject = {
        .tool = TOOLS[TOOL_HTTP_REQUEST].name,
        .args = builder->args,
        .url = url,
        .traffic = is_unlisted ? TRAFFIC_UNLISTED : TRAFFIC_UNINSPECTED,
    };
    return decision_builder_weigh(builder, &subject, NO_SOURCE, FALLBACK_BY_CODE, error);
}

static enum status weigh_request(struct decision_builder *builder, const struct url *url,
                                 bool is_in_full, struct error *error)
{
    AUTO_BUFFER struct buffer loose = buffer_make(URL_SIZE_LIMIT);
    url_path_loosen(slice_of(url->path), &loose);
    TRY(buffer_check(&loose, error));
    const char *method = json_get_text(builder->args, "method");
    const struct subject subject = {
        .tool = TOOLS[TOOL_HTTP_REQUEST].name,
        .args = builder->args,
        .url = url,
        .loose_url_path = buffer_text(&loose),
        .method = method == NULL ? "GET" : method,
        .traffic = is_in_full ? TRAFFIC_IN_FULL : TRAFFIC_BY_CODE,
    };
    return decision_builder_weigh(builder, &subject, NO_SOURCE,
                                  is_in_full ? FALLBACK_PROFILE : FALLBACK_BY_CODE, error);
}

enum status request_decide(struct decision_builder *builder, enum policy_sender sender,
                           struct error *error)
{
    if (builder->sketched != NULL && json_object_get(builder->args, "url") == NULL) {
        return sketch_request(builder, error);
    }
    AUTO_URL struct url url = {0};
    if (sender != POLICY_SENT_BY_AGENT &&
        policy_read_connection(builder->args, &url.host, &url.port)) {
        return decide_connection(builder, &url, error);
    }
    enum status status = url_parse(json_get_slice(builder->args, "url"), &url, error);
    if (status == STATUS_FORBIDDEN) {
        decision_builder_note(builder, POLICY_DENY, "The argument", slice_of("url"),
                              "is refused: %s.", error->message);
        return STATUS_OK;
    }
    TRY(status);
    if (excludes_host(builder, &url)) {
        return STATUS_OK;
    }
    if (sender == POLICY_SENT_BY_AGENT) {
        /* Code has such a host only once a person has opened it. */
        ask_if_unlisted(builder, &url);
    } else {
        TRY(request_decode_body(builder->args, &builder->decoded_args, error));
        builder->args = builder->decoded_args;
    }
    return weigh_request(builder, &url, sender != POLICY_SENT_BY_CODE, error);
}
