#include "approvals/model/grant_terms.h"

#include <inttypes.h>

#include "base/units.h"
#include "base/url.h"

#define GRANT_NAME "grant"

/* Whether a pattern starts with a whole part, up to `separator`, that has no wildcard. */
static bool starts_literally(struct slice pattern, char separator)
{
    struct slice first = {0};
    while (first.length == 0 && pattern.length > 0) {
        slice_cut(&pattern, separator, &first);
    }
    return first.length > 0 && memchr(first.data, '*', first.length) == NULL;
}

static enum status check_narrow(const json_t *match, struct error *error)
{
    static const struct json_field fields[] = {
        {"command", KIND_STRING | KIND_ARRAY, false, 0},
        {"path", KIND_STRING, false, 0},
        {"host", KIND_STRING, false, 0},
        {"url_path", KIND_STRING, false, 0},
        {"method", KIND_STRING, false, 0},
        {"args", KIND_OBJECT, false, 0},
    };
    static const struct {
        const char *field;
        char separator;
        const char *part;
    } anchors[] = {
        {"command", ' ', "program"}, {"path", '/', "first folder"}, {"host", '/', "host"}};

    TRY(json_check_fields(match, fields, COUNT_OF(fields), error));
    bool is_anchored = json_object_size(json_object_get(match, "args")) > 0;
    for (size_t at = 0; at < COUNT_OF(anchors); at++) {
        const json_t *patterns = json_object_get(match, anchors[at].field);
        if (patterns == NULL || json_is_null(patterns)) {
            continue;
        }
        size_t count = json_is_array(patterns) ? json_array_size(patterns) : 1;
        if (count < 1 || count > GRANT_MOST_PATTERNS) {
            return fail(error, STATUS_INVALID, "give from 1 to %d patterns", GRANT_MOST_PATTERNS);
        }
        for (size_t place = 0; place < count; place++) {
            const json_t *one =
                json_is_array(patterns) ? json_array_get(patterns, place) : patterns;
            if (!starts_literally(json_slice(one), anchors[at].separator)) {
                return fail(error, STATUS_INVALID, "too wide: name the %s without a wildcard",
                            anchors[at].part);
            }
        }
        is_anchored = true;
    }
    if (!is_anchored) {
        return fail(error, STATUS_INVALID, "too wide: give a command, a path, a host or args");
    }
    AUTO_BUFFER struct buffer text = buffer_make(GRANT_MATCH_LIMIT);
    json_append(&text, match);
    return buffer_check(&text, error);
}

static enum status read_offer(const json_t *offer, json_t **terms, struct error *error)
{
    static const struct json_field fields[] = {
        {"for", KIND_STRING, false, 32},
        {"uses", KIND_INTEGER, false, 0},
        {"match", KIND_OBJECT, false, 0},
    };
    TRY(json_check_fields(offer, fields, COUNT_OF(fields), error));
    int64_t for_ms = GRANT_DEFAULT_MS;
    if (json_get_text(offer, "for") != NULL) {
        TRY(units_parse_duration(json_get_slice(offer, "for"), &for_ms, error));
    }
    if (for_ms < 1 || for_ms > GRANT_LONGEST_MS) {
        return fail(error, STATUS_INVALID, "\"for\" is more than nothing, and at most %s",
                    clock_format_span(GRANT_LONGEST_MS).text);
    }
    int64_t uses = json_get_integer(offer, "uses");
    if (json_is_integer(json_object_get(offer, "uses")) && (uses < 1 || uses > GRANT_MOST_USES)) {
        return fail(error, STATUS_INVALID, "\"uses\" is from 1 to %d", GRANT_MOST_USES);
    }
    json_t *match = json_object_get(offer, "match");
    match = json_is_object(match) ? match : NULL;
    if (match != NULL) {
        TRY(check_narrow(match, error));
    }
    return json_yield(terms,
                      json_pack("{sI sI sO*}", "for_ms", (json_int_t)for_ms, "uses",
                                (json_int_t)uses, "match", match),
                      error);
}

enum status grant_terms_read(const json_t *offer, json_t **terms, struct error *error)
{
    enum status status = read_offer(offer, terms, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, GRANT_NAME);
}

json_t *grant_terms_to_offer(const json_t *terms)
{
    static const struct {
        int64_t ms;
        const char *suffix;
    } units[] = {{HOUR_MS, "h"}, {MINUTE_MS, "m"}, {SECOND_MS, "s"}, {1, "ms"}};
    int64_t for_ms = json_get_integer(terms, "for_ms");
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && for_ms % units[unit].ms != 0) {
        unit++;
    }
    json_t *uses = json_get_integer(terms, "uses") == 0 ? NULL : json_object_get(terms, "uses");
    return json_pack("{so sO* sO*}", "for",
                     json_sprintf("%" PRId64 "%s", for_ms / units[unit].ms, units[unit].suffix),
                     "uses", uses, "match", json_object_get(terms, "match"));
}

/* The origin's network. Where that lacks its host, people have just been asked about this too. */
static enum status network_of(const struct action *origin, json_t **network, struct error *error)
{
    json_t *setting = origin->context.network_setting;
    if (!origin->context.asks_about_hosts || !json_is_array(setting) ||
        tool_kind_of(origin->tool) != TOOL_HTTP_REQUEST) {
        *network = json_incref(setting);
        return STATUS_OK;
    }
    AUTO_URL struct url url = {0};
    TRY(url_parse(json_get_slice(origin->args, "url"), &url, error));
    TRY(json_yield(network, json_pack("[s]", host_label_of(&url.host, url.port).text), error));
    return json_array_extend(*network, setting) == 0 ? STATUS_OK : fail_memory(error);
}

/* A policy that asks about everything but the pattern, so the one evaluator does the matching. */
static enum status compile(const json_t *match, const struct action *origin, bool checks_spelling,
                           struct policy **policy, struct error *error)
{
    AUTO_JSON json_t *rule = json_copy((json_t *)match);
    TRY(json_put(rule, "effect", json_string("allow"), error));
    TRY(json_put(rule, "tool", json_string(origin->tool), error));
    const char *tools = origin->enforcement == POLICY_ENFORCED_BY_CALLER ? "caller_tools" : "tools";
    AUTO_JSON json_t *network = NULL;
    TRY(network_of(origin, &network, error));
    AUTO_JSON json_t *file =
        json_pack("{si s{s{s[s] sO* sO* sb sb s[O]}}}", "version", 1, "profiles", GRANT_NAME, tools,
                  origin->tool, "network", network, "mounts", origin->context.mounts, "file_write",
                  true, "approval_required", true, "rules", rule);
    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    json_append(&text, file);
    TRY(buffer_check(&text, error));
    return (checks_spelling ? policy_load : policy_load_logged)(buffer_slice(&text), GRANT_NAME,
                                                                policy, NULL, error);
}

enum status grant_terms_cover(const json_t *terms, const struct action *origin, json_t *args,
                              bool *covers, struct error *error)
{
    const json_t *match = json_object_get(terms, "match");
    *covers = match == NULL && json_same(args, origin->args);
    if (match == NULL || action_is_connection(origin)) {
        return STATUS_OK;
    }
    AUTO_POLICY struct policy *policy = NULL;
    TRY(compile(match, origin, false, &policy, error));
    const struct policy_action asked = {
        .agent = GRANT_NAME,
        .profile = policy_profile_of(policy, GRANT_NAME, GRANT_NAME),
        .tool = origin->tool,
        .args = args,
        /* This is the sender by code to whom `approval_required` applies. */
        .sender = origin->parent == NULL ? POLICY_SENT_BY_AGENT : POLICY_SENT_BY_CODE_SECRET,
    };
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(policy_decide(policy, &asked, NULL, &decision, error));
    /* What passes on a connection is not seen, so no pattern can say that it is covered. */
    *covers = decision.effect == POLICY_ALLOW &&
              (origin->parent == NULL ||
               !policy_read_connection(args, &(struct host){0}, &(uint16_t){0}));
    return STATUS_OK;
}

enum status grant_terms_fail_missing(const json_t *terms, const struct action *origin,
                                     struct error *error)
{
    static const char missing[] = "the grant's pattern does not cover this action itself";
    if (action_is_connection(origin)) {
        return fail(error, STATUS_INVALID,
                    "a grant for a connection takes no pattern: it covers that host and port");
    }
    AUTO_POLICY struct policy *policy = NULL;
    struct error cause;
    if (compile(json_object_get(terms, "match"), origin, true, &policy, &cause) != STATUS_INVALID) {
        return fail(error, STATUS_INVALID, "%s", missing);
    }
    /* The place in a file that nobody wrote is left out. */
    return fail(error, STATUS_INVALID, "%s:%s", missing, strchrnul(cause.message, ' '));
}

const json_t *grant_terms_of(const struct action *origin)
{
    for (size_t count = origin->vote_count; origin->granted != NULL && count > 0; count--) {
        if (origin->votes[count - 1].gate == GATE_RUN) {
            return origin->votes[count - 1].grant; /* the vote that made the quorum */
        }
    }
    return NULL;
}
