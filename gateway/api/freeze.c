#include "approvals/queue/admin.h"
#include "gateway/api/api.h"

/* `agent` is NULL for the freeze of all. */
static enum status push_freeze(const struct transaction *transaction, const struct principal *agent,
                               json_t *freezes, struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(admin_load_freeze(transaction, agent == NULL ? FREEZE_ALL : agent->id.text, &entry, error));
    const char *actor = json_get_text(entry.record, "actor");
    return json_push(
        freezes,
        json_pack("{ss? ss* ss* sO*}", "agent", agent == NULL ? NULL : agent->name, "by",
                  actor == NULL ? NULL : snapshot_name_of(transaction->snapshot, actor), "at",
                  json_get_text(entry.record, "time"), "comment",
                  json_object_get(entry.contents, "comment")),
        error);
}

enum status api_list_freezes(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    const struct string_list *frozen = &request->snapshot->frozen;
    bool is_all = string_list_has(frozen, slice_of(FREEZE_ALL));
    AUTO_JSON json_t *reply = json_pack("{sb s[] s[]}", "all", is_all, "agents", "freezes");
    json_t *freezes = json_object_get(reply, "freezes");
    if (is_all) {
        TRY(push_freeze(&transaction, NULL, freezes, error));
    }
    for (size_t at = 0; at < frozen->count; at++) {
        const struct principal *agent = snapshot_find(request->snapshot, frozen->items[at]);
        if (agent != NULL) {
            TRY(json_push(json_object_get(reply, "agents"), json_string(agent->name), error));
            TRY(push_freeze(&transaction, agent, freezes, error));
        }
    }
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

static enum status set_freeze(struct transaction *transaction, const struct request *request,
                              bool frozen, struct error *error)
{
    const char *actor = request->caller_id.text;
    if (!principal_has_role(snapshot_find(transaction->snapshot, actor), ROLE_ADMIN)) {
        return fail(error, STATUS_FORBIDDEN, "only an admin freezes and thaws");
    }
    return admin_set_freeze(transaction, actor, json_get_text(request->json, "agent"), frozen,
                            json_get_text(request->json, "comment"), error);
}

static enum status freeze(struct transaction *transaction, void *request, struct error *error)
{
    return set_freeze(transaction, request, true, error);
}

static enum status thaw(struct transaction *transaction, void *request, struct error *error)
{
    return set_freeze(transaction, request, false, error);
}

static const struct json_field FIELDS[] = {
    {"agent", KIND_STRING, false, ADMIN_NAME_LIMIT},
    {"comment", KIND_TEXT, false, API_COMMENT_LIMIT},
};

enum status api_freeze(struct request *request, struct error *error)
{
    TRY(request_parse(request, FIELDS, COUNT_OF(FIELDS), error));
    return request_write(request, freeze, api_list_freezes, error);
}

enum status api_thaw(struct request *request, struct error *error)
{
    TRY(request_parse(request, FIELDS, COUNT_OF(FIELDS), error));
    return request_write(request, thaw, api_list_freezes, error);
}
