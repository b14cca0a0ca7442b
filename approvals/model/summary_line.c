#include "approvals/model/summary_line.h"

#include <inttypes.h>
#include <math.h>

#include "approvals/model/action.h"
#include "approvals/model/pushed_refs.h"
#include "approvals/model/telling_fields.h"
#include "base/text.h"
#include "policy/rule/argument.h"
#include "policy/tool.h"

#define TEXT_BYTES 80
#define URL_BYTES 72
#define VALUE_BYTES 48
#define NAME_BYTES 32
#define FULL_LINE_BYTES 120 /* past this, what is no amount, currency or recipient is left out */
#define MOST_STEPS 3
#define MOST_REFS 3

struct call {
    const char *tool;
    const json_t *args;
    const json_t *rules; /* the ids of those that decided it */
    const struct policy_profile *profile;
    const struct summary_mask *mask;
    bool is_by_code;
};

/* Appends a string's text or another value's JSON, masked. */
static enum status append_masked(struct buffer *out, const struct call *call, const char *name,
                                 const json_t *value, struct error *error)
{
    AUTO_JSON json_t *masked = NULL;
    if (call->mask != NULL && value != NULL) {
        TRY(call->mask->apply(call->mask->context, name, (json_t *)value, &masked, error));
        value = masked;
    }
    if (json_is_string(value) && !json_is_any_number(value)) {
        buffer_append(out, json_slice(value));
    } else if (value != NULL) {
        json_append(out, value);
    }
    return buffer_check(out, error);
}

static enum status append_first_line(struct buffer *out, const struct call *call,
                                     const json_t *value, struct error *error)
{
    AUTO_BUFFER struct buffer whole = buffer_make(AUDIT_PAYLOAD_LIMIT);
    TRY(append_masked(&whole, call, "", value, error));
    struct slice rest = slice_trim(buffer_slice(&whole));
    struct slice line;
    bool has_more = slice_cut(&rest, '\n', &line);
    line.length -= has_more && slice_ends_with(line, "\r");
    struct slice shown = text_clip(line, TEXT_BYTES);
    text_append_visible(out, shown, TEXT_ONE_LINE);
    buffer_append_text(out, has_more || shown.length < line.length ? " ..." : "");
    return STATUS_OK;
}

/* Padding goes at either end, so both ends are shown. */
static void append_both_ends(struct buffer *out, struct slice text, size_t room)
{
    if (text.length <= room) {
        buffer_append(out, text);
        return;
    }
    buffer_append(out, text_clip(text, room / 2));
    buffer_append_text(out, "...");
    buffer_append(out, slice_from(text, text_clip(text, text.length - room / 2).length));
}

/* In quotes if it could otherwise pass for more than one name or value. */
static void append_word(struct buffer *out, struct slice text, size_t room, bool is_json)
{
    AUTO_BUFFER struct buffer kept = buffer_make(KIB);
    AUTO_BUFFER struct buffer quoted = buffer_make(KIB);
    append_both_ends(&kept, text, room);
    bool is_bare = is_json || text_is_name(buffer_slice(&kept), KIB, "._-+@:/?[]$*,#%~");
    json_append_string(&quoted, buffer_slice(&kept));
    text_append_visible(out, buffer_slice(is_bare ? &kept : &quoted), TEXT_ONE_LINE);
}

static enum status append_field(struct buffer *out, const struct call *call, enum field_kind kind,
                                const struct field *field, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    AUTO_JSON json_t *name = NULL;
    TRY(json_yield(&name, json_string(field->name), error));
    TRY(append_masked(&text, call, "", name, error));
    if (text.length > 0) {
        append_word(out, buffer_slice(&text), NAME_BYTES, false);
        buffer_append_byte(out, '=');
    }
    buffer_reset(&text);
    TRY(append_masked(&text, call, field->name, field->value, error));
    size_t room = kind == FIELD_SUBJECT ? TEXT_BYTES : VALUE_BYTES;
    append_word(out, buffer_slice(&text), room, !json_is_string(field->value));
    if (text.length > room && json_is_array(field->value)) {
        buffer_printf(out, " (%zu items)", json_array_size(field->value));
    } else if (text.length > room && kind <= FIELD_RECIPIENT) {
        buffer_printf(out, " (%zu bytes long)", text.length);
    }
    return STATUS_OK;
}

static enum status append_fields(struct buffer *line, const struct call *call,
                                 const struct telling_fields *fields, struct error *error)
{
    size_t left_out[FIELD_KIND_COUNT] = {0};
    size_t all_left_out = 0;
    for (size_t kind = 0; kind < FIELD_KIND_COUNT; kind++) {
        left_out[kind] = fields->offered[kind];
        for (size_t at = 0; at < telling_fields_count(fields, kind) &&
                            (kind < FIELD_SUBJECT || line->length < FULL_LINE_BYTES);
             at++, left_out[kind]--) {
            buffer_append_text(line, line->length > 0 ? " " : "");
            TRY(append_field(line, call, kind, &fields->kept[kind][at], error));
        }
        all_left_out += left_out[kind];
    }
    size_t amounts = left_out[FIELD_MAIN_AMOUNT] + left_out[FIELD_AMOUNT];
    if (all_left_out > 0) {
        buffer_printf(line, " (+%zu more", all_left_out);
        if (amounts + left_out[FIELD_CURRENCY] + left_out[FIELD_RECIPIENT] > 0) {
            buffer_printf(line, ", with %s",
                          amounts > 0                    ? "other amounts"
                          : left_out[FIELD_CURRENCY] > 0 ? "other currencies"
                                                         : "other recipients");
        }
        buffer_append_byte(line, ')');
    }
    buffer_append_text(line, fields->has_unread_body ? " (body not read)" : "");
    return fields->lacked_memory ? fail_memory(error) : STATUS_OK;
}

static bool is_request(const struct call *call)
{
    return tool_kind_of(call->tool) == TOOL_HTTP_REQUEST &&
           json_get_text(call->args, "url") != NULL;
}

static void add_named_key(struct telling_fields *fields, const struct call *call, const char *key)
{
    struct slice name = slice_of(key);
    if (is_request(call)) {
        /* The rest of a request is shown anyway. */
        bool is_member = slice_starts_with(name, "json.") || slice_starts_with(name, "form.");
        name = is_member                             ? slice_from(name, strlen("json."))
               : slice_starts_with(name, "headers.") ? name
                                                     : slice_of("");
    }
    if (name.length > 0) {
        telling_fields_add_named(fields, name.data, argument_find(call->args, key));
    }
}

static void add_named_by(struct telling_fields *fields, const struct call *call,
                         const struct policy_rule_info *rule)
{
    const char *key = NULL;
    json_t *test = NULL;
    add_named_key(fields, call, rule->budget_sum);
    json_object_foreach (json_object_get(rule->written, "args"), key, test) {
        add_named_key(fields, call, key);
    }
}

/* A rule also decides by not matching, as an `allow` does for an amount above its limit. */
static void add_named(struct telling_fields *fields, const struct call *call)
{
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; at < json_array_size(call->rules); at++) {
        rule = policy_rule_named(call->profile, json_slice(json_array_get(call->rules, at)).data);
        if (rule != NULL) {
            add_named_by(fields, call, rule);
        }
    }
    for (size_t at = 0; (rule = policy_rule_at(call->profile, at)) != NULL; at++) {
        if ((rule->budget_sum != NULL || json_object_get(rule->written, "args") != NULL) &&
            policy_rule_concerns(call->profile, at, call->tool)) {
            add_named_by(fields, call, rule);
        }
    }
}

static void add_request(struct telling_fields *fields, const struct call *call)
{
    const json_t *args = call->args;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)args, key, value) {
        if (strcmp(key, "body") == 0) {
            telling_fields_add_body(fields, value);
        } else if (strcmp(key, "json") == 0 || strcmp(key, "form") == 0) {
            telling_fields_add_json(fields, json_is_object(value) ? "" : key, value);
        } else if (!call->is_by_code && strcmp(key, "url") != 0 && strcmp(key, "method") != 0 &&
                   strcmp(key, "headers") != 0) {
            telling_fields_add_json(fields, key, value);
        }
    }
    struct slice query = json_get_slice(args, "url");
    slice_cut(&query, '?', &(struct slice){0});
    telling_fields_add_query(fields, query);
}

/* The end of a host says whose it is, so a long path never takes its room. */
static enum status append_method_and_url(struct buffer *line, const struct call *call,
                                         struct error *error)
{
    const json_t *method = json_object_get(call->args, "method");
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    TRY(append_masked(&text, call, "", method, error));
    append_word(line, method == NULL ? slice_of("GET") : buffer_slice(&text), NAME_BYTES, false);
    buffer_append_byte(line, ' ');
    buffer_reset(&text);
    TRY(append_masked(&text, call, "", json_object_get(call->args, "url"), error));
    struct slice url = slice_upto(buffer_slice(&text), strcspn(buffer_text(&text), "?"));
    const char *host = memmem(url.data, url.length, "://", strlen("://"));
    host = host == NULL ? url.data : host + strlen("://");
    struct slice origin = slice_upto(url, (size_t)(host - url.data) + strcspn(host, "/?"));
    AUTO_BUFFER struct buffer shown = buffer_make(KIB);
    append_both_ends(&shown, origin, URL_BYTES);
    size_t room = shown.length + NAME_BYTES < URL_BYTES ? URL_BYTES - shown.length : NAME_BYTES;
    append_both_ends(&shown, slice_from(url, origin.length), room);
    append_word(line, buffer_slice(&shown), KIB, strchr(buffer_text(&shown), ' ') == NULL);
    return STATUS_OK;
}

static enum status append_ref_name(struct buffer *line, const struct call *call, const json_t *ref,
                                   struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    TRY(append_masked(&text, call, "", json_object_get(ref, "name"), error));
    struct slice name = buffer_slice(&text);
    if (slice_starts_with(name, "refs/heads/")) {
        name = slice_from(name, strlen("refs/heads/"));
    }
    append_word(line, name, VALUE_BYTES, false);
    return STATUS_OK;
}

/* Each kind has places of its own, so that no number of deletions hides a move. */
static enum status append_refs(struct buffer *line, const struct call *call, const json_t *refs,
                               struct error *error)
{
    const char *separator = " (push: ";
    for (size_t kind = 0; kind < PUSHED_KIND_COUNT; kind++) {
        size_t count = 0;
        for (size_t at = 0; at < json_array_size(refs); at++) {
            if (pushed_kind_of(json_array_get(refs, at)) != kind || ++count > MOST_REFS) {
                continue;
            }
            buffer_printf(line, "%s%s ", count == 1 ? separator : ",",
                          count == 1 ? PUSHED_VERBS[kind] : "");
            TRY(append_ref_name(line, call, json_array_get(refs, at), error));
            separator = "; ";
        }
        if (count > MOST_REFS) {
            buffer_printf(line, " and %zu more", count - MOST_REFS);
        }
    }
    const size_t options = json_array_size(json_object_get(call->args, "push_options"));
    if (options > 0) {
        buffer_printf(line, "; with %zu option%s", options, options == 1 ? "" : "s");
    }
    buffer_append_byte(line, ')');
    return STATUS_OK;
}

static enum status append_unread_body(struct buffer *line, const struct call *call,
                                      struct error *error)
{
    const json_t *refs = json_object_get(call->args, "refs");
    if (json_array_size(refs) > 0) {
        return append_refs(line, call, refs, error);
    }
    if (json_get_text(call->args, "body_sha256") != NULL) {
        buffer_printf(line, " (body of %" PRId64 " bytes, not read)",
                      json_get_integer(call->args, "body_bytes"));
    }
    return STATUS_OK;
}

/* The argument that says it all, for a tool that has one. */
static const json_t *main_argument(const struct call *call)
{
    static const char *const names[TOOL_BUILT_IN_COUNT] = {
        [TOOL_EXECUTE_PYTHON] = "code", [TOOL_SHELL] = "command",   [TOOL_READ_FILE] = "path",
        [TOOL_LIST_FILES] = "path",     [TOOL_WRITE_FILE] = "path", [TOOL_EDIT_FILE] = "path",
        [TOOL_SUBMIT_DRAFT] = "summary"};
    enum tool_kind kind = tool_kind_of(call->tool);
    const char *name = kind != TOOL_OTHER                            ? names[kind]
                       : strcmp(call->tool, TOOL_CHANGE_POLICY) == 0 ? "hash"
                                                                     : NULL;
    bool has_text = name != NULL && slice_trim(json_get_slice(call->args, name)).length > 0;
    return has_text ? json_object_get(call->args, name) : NULL;
}

/* `weight` is how much a reader of a plan would miss this step. */
static enum status append_call(struct buffer *line, const struct call *call, double *weight,
                               struct error *error)
{
    *weight = -1;
    const json_t *upload = json_object_get(call->args, "upload");
    if (main_argument(call) != NULL) {
        return append_first_line(line, call, main_argument(call), error);
    }
    if (tool_kind_of(call->tool) == TOOL_EXECUTE_PYTHON &&
        json_get_text(upload, "variable") != NULL) {
        TRY(append_first_line(line, call, json_object_get(upload, "variable"), error));
        buffer_printf(line, " = (an upload of %" PRId64 " bytes)",
                      json_get_integer(upload, "bytes"));
        return STATUS_OK;
    }
    AUTO_TELLING_FIELDS struct telling_fields fields = {0};
    if (call->profile != NULL) {
        add_named(&fields, call);
    }
    if (is_request(call)) {
        TRY(append_method_and_url(line, call, error));
        TRY(call->is_by_code ? append_unread_body(line, call, error) : STATUS_OK);
        add_request(&fields, call);
    } else {
        telling_fields_add_json(&fields, "", call->args);
    }
    double amount = telling_fields_largest_amount(&fields);
    bool only_reads = is_request(call) ? slice_starts_with(buffer_slice(line), "GET ")
                                       : tool_kind_of(call->tool) != TOOL_OTHER;
    amount = fields.has_unread_body ? INFINITY : amount;
    *weight = amount >= 0 ? amount + 1 : only_reads ? -1 : 0;
    return append_fields(line, call, &fields, error);
}

static enum status append_step(struct buffer *out, const struct call *plan, const json_t *step,
                               double *weight, struct error *error)
{
    struct call call = *plan;
    call.tool = json_get_slice(step, "tool").data;
    call.args = json_object_get(step, "args");
    AUTO_BUFFER struct buffer line = buffer_make(SUMMARY_LINE_LIMIT);
    TRY(append_call(&line, &call, weight, error));
    if (!is_request(&call)) {
        append_word(out, slice_of(call.tool), VALUE_BYTES, false);
        buffer_append_text(out, line.length > 0 ? " " : "");
    }
    buffer_append(out, buffer_slice(&line));
    return buffer_check(&line, error);
}

/* Shows the steps with the largest amounts, then those that act outside, in the plan's order. */
static enum status append_plan(struct buffer *out, const struct call *plan, struct error *error)
{
    const json_t *steps = json_object_get(plan->args, "steps");
    size_t count = json_array_size(steps);
    AUTO_FREE double *weights = calloc(count + 1, sizeof *weights);
    if (weights == NULL) {
        return fail_memory(error);
    }
    struct call unmasked = *plan;
    unmasked.mask = NULL;
    for (size_t at = 0; count > MOST_STEPS && at < count; at++) {
        AUTO_BUFFER struct buffer unused = buffer_make(SUMMARY_LINE_LIMIT);
        TRY(append_step(&unused, &unmasked, json_array_get(steps, at), &weights[at], error));
    }
    buffer_printf(out, "%zu step%s:", count, count == 1 ? "" : "s");
    for (size_t at = 0; at < count; at++) {
        size_t ahead = 0;
        for (size_t other = 0; other < count && ahead < MOST_STEPS; other++) {
            ahead += other < at ? weights[other] >= weights[at] : weights[other] > weights[at];
        }
        if (ahead < MOST_STEPS) {
            buffer_printf(out, " (%zu) ", at + 1);
            TRY(append_step(out, plan, json_array_get(steps, at), &(double){0}, error));
        }
    }
    if (count > MOST_STEPS) {
        buffer_printf(out, " and %zu more", count - MOST_STEPS);
    }
    return STATUS_OK;
}

enum status summary_line_append(struct buffer *out, const struct snapshot *snapshot,
                                const struct action *action, const struct summary_mask *mask,
                                struct error *error)
{
    const struct call call = {
        .tool = action->tool,
        .args = action->args,
        .rules = json_object_get(action->entries.items[0].record, "rules"),
        .profile = snapshot_profile_of(snapshot, snapshot_find(snapshot, action->agent)),
        .mask = mask,
        .is_by_code = action->parent != NULL,
    };
    struct host host;
    uint16_t port = 0;
    AUTO_BUFFER struct buffer line = buffer_make(SUMMARY_LINE_LIMIT);
    if (plan_is_tool(action->tool) && action->args != NULL) {
        TRY(append_plan(&line, &call, error));
    } else if (call.is_by_code && policy_read_connection(action->args, &host, &port)) {
        buffer_printf(&line, "connect to %s (%s)", host_label_of(&host, port).text,
                      json_get_boolean(action->args, "unlisted") ? "not a listed host"
                                                                 : "cannot be inspected");
    } else {
        TRY(append_call(&line, &call, &(double){0}, error));
    }
    TRY(buffer_check(&line, error));
    buffer_append(out, buffer_slice(&line));
    return buffer_check(out, error);
}
