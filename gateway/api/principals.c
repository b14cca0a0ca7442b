/* An admin's work on agents and people. */
#include "approvals/model/person_names.h"
#include "approvals/query/policy_warnings.h"
#include "approvals/queue/admin.h"
#include "gateway/api/api.h"
#include "gateway/api/common/services.h"
#include "gateway/http/route.h"
#include "gateway/render/action.h"

/* The first field is for adding only, and the last two for changing only. */
#define CHANGING_FIELDS 2

static const struct json_field AGENT_FIELDS[] = {
    {"name", KIND_STRING, true, ADMIN_NAME_LIMIT},
    {"profile", KIND_STRING, false, ADMIN_NAME_LIMIT},
    {"disabled", KIND_BOOLEAN, false, 0},
    {"if_version", KIND_INTEGER, false, 0},
};

static const struct json_field USER_FIELDS[] = {
    {"name", KIND_STRING, true, ADMIN_NAME_LIMIT},
    {"roles", KIND_ARRAY, false, 0},
    {"groups", KIND_ARRAY, false, 0},
    {"chat", KIND_OBJECT, false, 0},
    {"email", KIND_STRING, false, PERSON_EMAIL_LIMIT},
    {"disabled", KIND_BOOLEAN, false, 0},
    {"if_version", KIND_INTEGER, false, 0},
};

#define MOST_CHAT_ACCOUNTS 64

static const struct {
    const char *singular;
    const char *plural;
    const struct json_field *fields;
    size_t field_count;
} KINDS[] = {
    [PRINCIPAL_AGENT] = {"agent", "agents", AGENT_FIELDS, COUNT_OF(AGENT_FIELDS)},
    [PRINCIPAL_USER] = {"user", "users", USER_FIELDS, COUNT_OF(USER_FIELDS)},
};

struct amendment {
    struct principal_change change; /* points into the rest, and into the request */
    bool disabled;
    unsigned roles;
    struct string_list groups;

    struct token token;
    struct snapshot *outcome;
};

static void release_amendment(void *state)
{
    struct amendment *amendment = state;
    json_decref(amendment->change.identity);
    string_list_release(&amendment->groups);
    token_wipe(&amendment->token);
    cleanup_snapshot(&amendment->outcome);
}

static enum principal_kind kind_of(const struct request *request)
{
    return slice_starts_with(slice_of(request->route->path), "/v1/agents") ? PRINCIPAL_AGENT
                                                                           : PRINCIPAL_USER;
}

enum status api_list_principals(struct request *request, struct error *error)
{
    enum principal_kind kind = kind_of(request);
    AUTO_JSON json_t *views = NULL;
    TRY(render_principals(request->snapshot, kind, &views, error));
    AUTO_JSON json_t *reply = json_pack("{sO}", KINDS[kind].plural, views);
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

static enum status read_names(const json_t *body, const char *field, struct string_list *names,
                              struct error *error)
{
    const json_t *array = json_object_get(body, field);
    if (json_array_size(array) > ADMIN_MOST_GROUPS) {
        return fail(error, STATUS_INVALID, "\"%s\" has more than %d names", field,
                    ADMIN_MOST_GROUPS);
    }
    enum status status = json_to_strings(array, names, error);
    string_list_sort(names);
    return status == STATUS_INVALID ? fail_within(error, status, "\"%s\"", field) : status;
}

static enum status read_standing(const json_t *body, struct amendment *amendment,
                                 struct error *error)
{
    struct principal_change *change = &amendment->change;
    if (json_is_boolean(json_object_get(body, "disabled"))) {
        amendment->disabled = json_get_boolean(body, "disabled");
        change->disabled = &amendment->disabled;
    }
    if (json_is_array(json_object_get(body, "roles"))) {
        AUTO_STRINGS struct string_list names = {0};
        TRY(read_names(body, "roles", &names, error));
        TRY(roles_parse(&names, &amendment->roles, error));
        change->roles = &amendment->roles;
    }
    if (json_is_array(json_object_get(body, "groups"))) {
        TRY(read_names(body, "groups", &amendment->groups, error));
        change->groups = &amendment->groups;
    }
    return STATUS_OK;
}

static enum status read_identity(const json_t *body, json_t **identity, struct error *error)
{
    TRY(json_yield(identity, json_object(), error));
    TRY(admin_put_identity_text(*identity, "profile", json_get_text(body, "profile"), error));
    TRY(admin_put_identity_text(*identity, "email", json_get_text(body, "email"), error));
    json_t *chat = json_object_get(body, "chat");
    if (json_object_size(chat) > MOST_CHAT_ACCOUNTS) {
        return fail(error, STATUS_INVALID, "a person has at most %d chat accounts",
                    MOST_CHAT_ACCOUNTS);
    }
    return json_is_object(chat) ? json_put(*identity, "chat", json_incref(chat), error) : STATUS_OK;
}

static enum status keep_an_admin(const struct snapshot *snapshot,
                                 const struct principal_change *change, struct error *error)
{
    bool ends_adminship = (change->disabled != NULL && *change->disabled) ||
                          (change->roles != NULL && (*change->roles & ROLE_ADMIN) == 0);
    const struct principal *subject =
        snapshot_find_name(snapshot, change->kind, slice_of(change->name));
    if (change->is_new || !ends_adminship || !principal_has_role(subject, ROLE_ADMIN)) {
        return STATUS_OK;
    }
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct principal *other = snapshot->principals[at];
        if (other != subject && principal_has_role(other, ROLE_ADMIN)) {
            return STATUS_OK;
        }
    }
    return fail(error, STATUS_CONFLICT, "%s is the last admin; make somebody else an admin first",
                subject->name);
}

/* So that an edit which began from what somebody else has since changed does not undo their work.
 */
static enum status check_version(const struct snapshot *snapshot,
                                 const struct principal_change *change, const json_t *expected,
                                 struct error *error)
{
    const struct principal *subject =
        snapshot_find_name(snapshot, change->kind, slice_of(change->name));
    if (json_is_integer(expected) && subject != NULL &&
        json_integer_value(expected) != principal_standing(subject)->record) {
        return fail(error, STATUS_CONFLICT, "%s has been changed since you looked; look again",
                    subject->name);
    }
    return STATUS_OK;
}

static enum status apply(struct transaction *transaction, void *context, struct error *error)
{
    const struct request *request = context;
    struct amendment *amendment = request->state;
    const char *actor = request->caller_id.text;
    if (!principal_has_role(snapshot_find(transaction->snapshot, actor), ROLE_ADMIN)) {
        return fail(error, STATUS_FORBIDDEN, "only an admin changes agents and people");
    }
    TRY(check_version(transaction->snapshot, &amendment->change,
                      json_object_get(request->json, "if_version"), error));
    TRY(keep_an_admin(transaction->snapshot, &amendment->change, error));
    TRY(admin_set_principal(transaction, actor, &amendment->change, &amendment->token, error));
    cleanup_snapshot(&amendment->outcome);
    amendment->outcome = snapshot_hold(transaction->snapshot);
    return STATUS_OK;
}

/* False if there is nothing to warn of. */
static bool find_warning(const struct snapshot *snapshot, const struct principal *subject,
                         struct error *warning)
{
    if (subject->kind == PRINCIPAL_USER) {
        error_set(warning, "%s has no role, and so can neither see nor decide actions.",
                  subject->name);
        return principal_standing(subject)->roles == 0;
    }
    const struct policy_profile *profile = snapshot_profile_of(snapshot, subject);
    if (profile == NULL) {
        error_set(warning,
                  "%s is denied everything until it has a profile that the policy defines.",
                  subject->name);
        return true;
    }
    if (policy_warns_of_owner(snapshot, snapshot->policy, subject->name, warning)) {
        return true;
    }
    error_set(warning, "The policy gives %s the profile \"%s\", which wins.", subject->name,
              profile->name);
    return subject->profile != NULL && strcmp(subject->profile, profile->name) != 0;
}

static json_t *pick(const json_t *views, const struct principal *subject)
{
    size_t index = 0;
    json_t *view = NULL;
    json_array_foreach (views, index, view) {
        if (id_is(&subject->id, json_get_text(view, "id"))) {
            return view;
        }
    }
    return NULL;
}

/* Does not look at the caller again, who may have just given up their own role. */
static enum status answer(struct request *request, struct error *error)
{
    const struct amendment *amendment = request->state;
    const struct principal_change *change = &amendment->change;
    const struct principal *subject = NULL;
    AUTO_JSON json_t *views = NULL;
    TRY(admin_find_principal(amendment->outcome, change->kind, change->name, &subject, error));
    TRY(render_principals(amendment->outcome, change->kind, &views, error));

    struct error warning;
    bool warns = find_warning(amendment->outcome, subject, &warning);
    if (change->is_new && change->kind == PRINCIPAL_AGENT) {
        /* Now, so that files can be put there. A failure must not cost the admin the token. */
        struct file_path workspace;
        warns |= state_workspace(request->services->state, subject->name, NULL, &workspace,
                                 &warning) != STATUS_OK;
    }
    const char *token = amendment->token.text;
    AUTO_JSON json_t *reply =
        json_pack("{sO ss* ss*}", KINDS[change->kind].singular, pick(views, subject), "token",
                  token[0] == '\0' ? NULL : token, "warning", warns ? warning.message : NULL);
    return request_reply_json(request, change->is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, reply,
                              error);
}

static enum status amend(struct request *request, struct principal_change change,
                         struct error *error)
{
    struct amendment *amendment = request_make_state(request, sizeof *amendment, release_amendment);
    if (amendment == NULL) {
        return fail_memory(error);
    }
    change.kind = kind_of(request);
    change.name = change.is_new ? json_get_text(request->json, "name") : request->parameters[0];
    amendment->change = change;
    TRY(read_standing(request->json, amendment, error));
    TRY(read_identity(request->json, &amendment->change.identity, error));
    return request_write(request, apply, answer, error);
}

enum status api_add_principal(struct request *request, struct error *error)
{
    enum principal_kind kind = kind_of(request);
    TRY(request_parse(request, KINDS[kind].fields, KINDS[kind].field_count - CHANGING_FIELDS,
                      error));
    return amend(request, (struct principal_change){.is_new = true}, error);
}

enum status api_change_principal(struct request *request, struct error *error)
{
    enum principal_kind kind = kind_of(request);
    TRY(request_parse(request, KINDS[kind].fields + 1, KINDS[kind].field_count - 1, error));
    size_t conditions = json_object_get(request->json, "if_version") != NULL;
    if (json_object_size(request->json) == conditions) {
        return fail(error, STATUS_INVALID, "the body names nothing to change");
    }
    return amend(request, (struct principal_change){0}, error);
}

enum status api_rotate_principal(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    return amend(request, (struct principal_change){.rotates_token = true}, error);
}
