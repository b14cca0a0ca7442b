#include "approvals/model/snapshot.h"

#include <strings.h>

#include "base/encoding.h"
#include "base/text.h"

const char *const ROLE_NAMES[4] = {"agent", "approver", "auditor", "admin"};

struct shared_policy {
    atomic_int holders;
    struct policy *policy;
};

enum status snapshot_new(struct snapshot **snapshot, struct error *error)
{
    *snapshot = calloc(1, sizeof **snapshot);
    if (*snapshot == NULL) {
        return fail_memory(error);
    }
    atomic_init(&(*snapshot)->holders, 1);
    return STATUS_OK;
}

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
    atomic_fetch_add(&snapshot->holders, 1);
    return snapshot;
}

static void drop_policy(struct snapshot *snapshot)
{
    struct shared_policy *shared = TAKE(snapshot->shared_policy);
    snapshot->policy = NULL;
    if (shared != NULL && atomic_fetch_sub(&shared->holders, 1) == 1) {
        policy_free(shared->policy);
        free(shared);
    }
}

static void principal_free(struct principal *principal)
{
    for (size_t at = 0; at < principal->history_count; at++) {
        string_list_release(&principal->history[at].groups);
    }
    free(principal->history);
    json_decref(principal->identity);
    free(principal);
}
DEFINE_CLEANUP(cleanup_principal, struct principal, principal_free)

void snapshot_drop(struct snapshot *snapshot)
{
    if (atomic_fetch_sub(&snapshot->holders, 1) > 1) {
        return;
    }
    drop_policy(snapshot);
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        principal_free(snapshot->principals[at]);
    }
    free(snapshot->principals);
    string_list_release(&snapshot->frozen);
    free(snapshot);
}

void snapshot_share_policy(struct snapshot *snapshot, const struct snapshot *other)
{
    drop_policy(snapshot);
    snapshot->policy = other->policy;
    snapshot->shared_policy = other->shared_policy;
    snapshot->policy_record = other->policy_record;
    if (snapshot->shared_policy != NULL) {
        atomic_fetch_add(&snapshot->shared_policy->holders, 1);
    }
}

enum status snapshot_policy_text(const struct audit_entry *entry, struct buffer *text,
                                 struct error *error)
{
    const json_t *file = json_object_get(entry->contents, "policy");
    if (json_get_text(file, "text") == NULL) {
        return base64_decode(json_get_slice(file, "base64"), BASE64_STANDARD, text, error);
    }
    buffer_append(text, json_get_slice(file, "text"));
    return buffer_check(text, error);
}

static enum status absorb_policy(struct snapshot *snapshot, const struct audit_entry *entry,
                                 struct error *error)
{
    drop_policy(snapshot);
    snapshot->policy_record = audit_entry_index(entry);

    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    AUTO_POLICY struct policy *policy = NULL;
    enum status status = snapshot_policy_text(entry, &text, error);
    if (status == STATUS_OK) {
        status = policy_load_logged(buffer_slice(&text), "the logged policy", &policy, NULL, error);
    }
    if (status != STATUS_OK) {
        /* One that is erased, or that this version cannot read, leaves no policy in force. */
        return status_is_fault(status) ? status : STATUS_OK;
    }
    snapshot->shared_policy = calloc(1, sizeof *snapshot->shared_policy);
    if (snapshot->shared_policy == NULL) {
        return fail_memory(error);
    }
    atomic_init(&snapshot->shared_policy->holders, 1);
    snapshot->policy = policy;
    snapshot->shared_policy->policy = TAKE(policy);
    return STATUS_OK;
}

static struct principal *find(const struct snapshot *snapshot, const char *id)
{
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        if (id_is(&snapshot->principals[at]->id, id)) {
            return snapshot->principals[at];
        }
    }
    return NULL;
}

static void note_ways_in(struct principal *principal, const struct audit_entry *entry)
{
    int64_t record = audit_entry_index(entry);
    /* A newcomer's too: an edit would make them eligible for what was waiting before they came. */
    bool is_handed = !slice_is(json_get_slice(entry->record, "actor"), ACTOR_OPERATOR);
    if (json_get_boolean(entry->record, "new_token")) {
        principal->token_record = record;
        principal->issued_record = is_handed ? record : 0;
    }
    const json_t *identity = json_object_get(entry->contents, "identity");
    if (is_handed && !json_same(json_object_get(identity, "chat"),
                                json_object_get(principal->identity, "chat"))) {
        principal->chat_issued_record = record;
    }
}

static enum status add_standing(struct principal *principal, const struct audit_entry *entry,
                                struct error *error)
{
    unsigned roles = ROLE_AGENT;
    if (principal->kind == PRINCIPAL_USER) {
        AUTO_STRINGS struct string_list names = {0};
        TRY(json_to_strings(json_object_get(entry->record, "roles"), &names, error));
        TRY(roles_parse(&names, &roles, error));
    }
    struct standing *standing = LIST_PUSH(principal->history, principal->history_count);
    if (standing == NULL) {
        return fail_memory(error);
    }
    standing->record = audit_entry_index(entry);
    standing->disabled = json_get_boolean(entry->record, "disabled");
    standing->roles = roles;
    note_ways_in(principal, entry);

    json_decref(principal->identity);
    principal->identity = json_incref(json_object_get(entry->contents, "identity"));
    const char *name = json_get_text(principal->identity, "name");
    principal->name = name == NULL ? principal->id.text : name;
    principal->profile = json_get_text(principal->identity, "profile");
    return json_to_strings(json_object_get(entry->record, "groups"), &standing->groups, error);
}

static enum status absorb_principal(struct snapshot *snapshot, enum principal_kind kind,
                                    const struct audit_entry *entry, struct error *error)
{
    struct slice id = json_get_slice(entry->record, "subject");
    if (!id_is_valid(kind == PRINCIPAL_AGENT ? ID_AGENT : ID_USER, id)) {
        return fail(error, STATUS_MALFORMED, "the record's subject is not an id of its kind");
    }
    if (audit_entry_index(entry) > snapshot->people_record) {
        snapshot->people_record = audit_entry_index(entry);
    }
    struct principal *known = find(snapshot, id.data);
    if (known != NULL) {
        return add_standing(known, entry, error);
    }
    CLEANUP(cleanup_principal) struct principal *added = calloc(1, sizeof *added);
    if (added == NULL) {
        return fail_memory(error);
    }
    added->id = id_from(id.data);
    added->kind = kind;
    TRY(add_standing(added, entry, error));
    struct principal **place = LIST_PUSH(snapshot->principals, snapshot->principal_count);
    if (place == NULL) {
        return fail_memory(error);
    }
    *place = TAKE(added);
    return STATUS_OK;
}

static enum status absorb_freeze(struct snapshot *snapshot, const struct audit_entry *entry,
                                 struct error *error)
{
    struct slice subject = json_get_slice(entry->record, "subject");
    if (json_get_boolean(entry->record, "frozen")) {
        return string_list_include(&snapshot->frozen, subject, error);
    }
    struct string_list *frozen = &snapshot->frozen;
    int at = text_index_of(subject, (const char *const *)frozen->items, frozen->count);
    if (at >= 0) {
        free(frozen->items[at]);
        frozen->items[at] = frozen->items[--frozen->count];
    }
    return STATUS_OK;
}

enum status snapshot_absorb(struct snapshot *snapshot, const struct audit_entry *entry,
                            struct error *error)
{
    if (audit_entry_is(entry, RECORD_POLICY_LOADED)) {
        return absorb_policy(snapshot, entry, error);
    }
    if (audit_entry_is(entry, RECORD_AGENT_SET)) {
        return absorb_principal(snapshot, PRINCIPAL_AGENT, entry, error);
    }
    if (audit_entry_is(entry, RECORD_USER_SET)) {
        return absorb_principal(snapshot, PRINCIPAL_USER, entry, error);
    }
    return audit_entry_is(entry, RECORD_FREEZE_SET) ? absorb_freeze(snapshot, entry, error)
                                                    : STATUS_OK;
}

const struct principal *snapshot_find(const struct snapshot *snapshot, const char *id)
{
    return find(snapshot, id);
}

const struct principal *snapshot_find_name(const struct snapshot *snapshot,
                                           enum principal_kind kind, struct slice name)
{
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct principal *principal = snapshot->principals[at];
        if (principal->kind == kind && strlen(principal->name) == name.length &&
            strncasecmp(principal->name, name.data, name.length) == 0) {
            return principal;
        }
    }
    return NULL;
}

const struct principal *snapshot_find_token(const struct snapshot *snapshot, struct slice token)
{
    /* Timing can tell how much of a hash matched, which says nothing about any token. */
    struct hash hash = hash_of(token);
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        if (memcmp(snapshot->principals[at]->token_hash.bytes, hash.bytes, HASH_SIZE) == 0) {
            return snapshot->principals[at];
        }
    }
    return NULL;
}

const char *snapshot_name_of(const struct snapshot *snapshot, const char *id)
{
    const struct principal *principal = find(snapshot, id);
    return principal == NULL ? id : principal->name;
}

const struct policy_profile *snapshot_profile_of(const struct snapshot *snapshot,
                                                 const struct principal *agent)
{
    if (snapshot->policy == NULL || agent == NULL) {
        return NULL;
    }
    return policy_profile_of(snapshot->policy, agent->name, agent->profile);
}

bool snapshot_is_frozen(const struct snapshot *snapshot, const char *agent_id)
{
    return string_list_has(&snapshot->frozen, slice_of(FREEZE_ALL)) ||
           string_list_has(&snapshot->frozen, slice_of(agent_id));
}

const struct standing *principal_standing(const struct principal *principal)
{
    return &principal->history[principal->history_count - 1];
}

const struct standing *principal_standing_at(const struct principal *principal, int64_t record)
{
    for (size_t count = principal->history_count; count > 0; count--) {
        if (principal->history[count - 1].record < record) {
            return &principal->history[count - 1];
        }
    }
    return NULL;
}

bool principal_has_role(const struct principal *principal, unsigned roles)
{
    return principal != NULL && !principal_standing(principal)->disabled &&
           (principal_standing(principal)->roles & roles) != 0;
}

json_t *roles_to_json(unsigned roles)
{
    return json_from_flags(roles, ROLE_NAMES, COUNT_OF(ROLE_NAMES));
}

enum status roles_parse(const struct string_list *names, unsigned *roles, struct error *error)
{
    *roles = 0;
    for (size_t at = 0; at < names->count; at++) {
        int bit = text_index_of(slice_of(names->items[at]), ROLE_NAMES, COUNT_OF(ROLE_NAMES));
        if (bit < 0 || 1U << bit == ROLE_AGENT) {
            return fail(error, STATUS_INVALID,
                        "\"%s\" is not a role; the roles are approver, auditor and admin",
                        names->items[at]);
        }
        *roles |= 1U << bit;
    }
    return STATUS_OK;
}
