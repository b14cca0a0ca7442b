#include "gateway/render/siem.h"

#include "approvals/ledger/action_header.h"
#include "base/version.h"

#define OCSF_VERSION "1.8.0"

enum {
    CLASS_AUTHENTICATION = 3002,
    CLASS_API_ACTIVITY = 6003,
    CLASSES_PER_CATEGORY = 1000,
    TYPES_PER_CLASS = 100,
    OTHER = 99,
};

enum {
    ACTION_ALLOWED = 1,
    ACTION_DENIES = 2
};
enum {
    SEVERITY_INFORMATIONAL = 1,
    SEVERITY_LOW = 2
};

/* By the status after a decision or a vote. */
static const struct {
    int action_id;
    int disposition_id;
} OUTCOMES[ACTION_STATUS_COUNT] = {
    [ACTION_PENDING] = {OTHER, 14},           [ACTION_APPROVED] = {ACTION_ALLOWED, 1},
    [ACTION_RUNNING] = {ACTION_ALLOWED, 1},   [ACTION_AUTHORIZED] = {ACTION_ALLOWED, 1},
    [ACTION_SUCCEEDED] = {ACTION_ALLOWED, 1}, [ACTION_DENIED] = {ACTION_DENIES, 2},
    [ACTION_REJECTED] = {ACTION_DENIES, 25},
};
#define DISPOSITION_APPROVED 8

static enum status put_names(const struct transaction *transaction, json_t *line,
                             struct error *error)
{
    static const char *const fields[][2] = {
        {"actor", "actor_name"}, {"agent", "agent_name"}, {"subject", "subject_name"}};
    if (slice_starts_with(json_get_slice(line, "type"), "action.") &&
        json_object_get(line, "tool") == NULL) {
        AUTO_ACTION_HEADER struct action_header header = {0};
        TRY(action_header_load(transaction->store, json_get_integer(line, "index"),
                               ACTION_HEADER_RECORDS, &header, error));
        TRY(json_put(line, "agent", json_string(header.action.agent), error));
        TRY(json_put(line, "tool", json_string(header.action.tool), error));
        TRY(json_put_texts(line, &(struct json_text){"parent", header.action.parent}, 1, error));
    }
    for (size_t at = 0; at < COUNT_OF(fields); at++) {
        const char *id = json_get_text(line, fields[at][0]);
        TRY(id == NULL ? STATUS_OK
                       : json_put(line, fields[at][1],
                                  json_string(snapshot_name_of(transaction->snapshot, id)), error));
    }
    return STATUS_OK;
}

static enum status put_control(const json_t *line, json_t *event, struct error *error)
{
    struct slice type = json_get_slice(line, "type");
    bool is_vote = slice_is(type, RECORD_VOTED);
    enum action_status status = slice_is(type, RECORD_VOTE_REFUSED)
                                    ? ACTION_DENIED
                                    : action_status_parse(json_get_slice(line, "status"));
    bool is_decision =
        is_vote || status == ACTION_DENIED || json_object_get(line, "effect") != NULL;
    if (!is_decision || OUTCOMES[status].action_id == 0) {
        return STATUS_OK;
    }
    int action_id = OUTCOMES[status].action_id;
    int disposition_id = is_vote && action_id == ACTION_ALLOWED ? DISPOSITION_APPROVED
                                                                : OUTCOMES[status].disposition_id;
    TRY(json_put(json_object_get(event, "metadata"), "profiles",
                 json_pack("[s]", "security_control"), error));
    return json_object_update_new(
               event,
               json_pack("{si ss* si si}", "action_id", action_id, "action",
                         action_id == OTHER ? "Held" : NULL, "disposition_id", disposition_id,
                         "severity_id",
                         action_id == ACTION_DENIES ? SEVERITY_LOW : SEVERITY_INFORMATIONAL)) == 0
               ? STATUS_OK
               : fail_memory(error);
}

static json_t *describe_sign_in(const json_t *line, const char *origin)
{
    bool is_refused = slice_is(json_get_slice(line, "type"), RECORD_SESSION_REFUSED);
    const char *id = json_get_text(line, is_refused ? "subject" : "actor");
    const char *name = json_get_text(line, is_refused ? "subject_name" : "actor_name");
    return json_pack("{s{ss* ss} s{ss} si}", "user", "uid", id, "name",
                     name == NULL ? "unknown" : name, "service", "name", origin, "status_id",
                     is_refused ? 2 : 1);
}

static json_t *describe_call(const json_t *line, const char *origin)
{
    const char *action = json_get_text(line, "action");
    const char *tool = json_get_text(line, "tool");
    json_t *resources =
        action == NULL ? NULL
                       : json_pack("[{ss ss ss*}]", "type", "action", "uid", action, "name", tool);
    return json_pack("{s{s{ss ss}} s{ss s{ss}} s{ss} ss* so*}", "actor", "user", "uid",
                     json_get_text(line, "actor"), "name", json_get_text(line, "actor_name"), "api",
                     "operation", json_get_text(line, "type"), "service", "name", origin,
                     "src_endpoint", "name", json_get_text(line, "actor_name"), "status_detail",
                     json_get_text(line, "status"), "resources", resources);
}

static enum status to_ocsf(json_t *line, const char *origin, json_t **event, struct error *error)
{
    struct slice type = json_get_slice(line, "type");
    bool is_sign_in = slice_starts_with(type, "session.");
    int class = is_sign_in ? CLASS_AUTHENTICATION : CLASS_API_ACTIVITY;
    /* Logon and Logoff; Create and Update. */
    int activity = is_sign_in                           ? 1 + slice_is(type, RECORD_SESSION_CLOSED)
                   : slice_is(type, RECORD_SUBMITTED)   ? 1
                   : slice_starts_with(type, "action.") ? 3
                                                        : OTHER;
    TRY(json_yield(
        event,
        json_pack("{si si si si ss* sI si s{ss s{ss ss ss} ss sO ss* ss} sO}", "class_uid", class,
                  "category_uid", class / CLASSES_PER_CATEGORY, "activity_id", activity, "type_uid",
                  class * TYPES_PER_CLASS + activity, "activity_name",
                  activity == OTHER ? type.data : NULL, "time",
                  (json_int_t)audit_time_of(line, "time"), "severity_id", SEVERITY_INFORMATIONAL,
                  "metadata", "version", OCSF_VERSION, "product", "name", "Assent", "vendor_name",
                  "Assent", "version", ASSENT_VERSION, "log_name", origin, "sequence",
                  json_object_get(line, "index"), "correlation_uid", json_get_text(line, "action"),
                  "event_code", type.data, "unmapped", line),
        error));
    if (json_object_update_new(*event, is_sign_in ? describe_sign_in(line, origin)
                                                  : describe_call(line, origin)) != 0) {
        return fail_memory(error);
    }
    return put_control(line, *event, error);
}

enum status siem_describe(const struct transaction *transaction, int64_t index,
                          enum siem_format format, bool has_content, json_t **event,
                          struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(has_content ? record_load(transaction->store, index, &entry, error)
                    : record_load_bare(transaction->store, index, &entry, error));
    TRY(put_names(transaction, entry.record, error));
    if (has_content) {
        TRY(json_put(entry.record, "content", json_incref(entry.contents), error));
    }
    return format == SIEM_OCSF
               ? to_ocsf(entry.record, ledger_origin(transaction->ledger), event, error)
               : json_yield(event, TAKE(entry.record), error);
}
