#include "approvals/queue/admin.h"

#include <ctype.h>

#include "approvals/ledger/record_load.h"
#include "approvals/model/person_names.h"
#include "approvals/queue/observers.h"
#include "approvals/queue/outbox.h"
#include "approvals/store/marks.h"
#include "approvals/store/principals.h"
#include "base/encoding.h"
#include "base/text.h"

#define TOKEN_RANDOM_BYTES 32

static const struct {
    const char *word;
    const char *id_prefix;
    const char *token_prefix;
    const char *record_type;
    const char *name_marks; /* an agent's name is also that of its workspace */
} KINDS[] = {
    [PRINCIPAL_AGENT] = {"agent", ID_AGENT, "assent_agent_", RECORD_AGENT_SET, "._-"},
    [PRINCIPAL_USER] = {"user", ID_USER, "assent_user_", RECORD_USER_SET, "._-@+"},
};

void token_wipe(struct token *token)
{
    explicit_bzero(token, sizeof *token);
}

static enum status make_token(const char *prefix, struct token *token, struct error *error)
{
    unsigned char random[TOKEN_RANDOM_BYTES];
    TRY(random_fill(random, sizeof random, error));
    slice_copy_into(slice_of(prefix), token->text, sizeof token->text);
    hex_encode(slice_make(random, sizeof random), token->text + strlen(prefix));
    explicit_bzero(random, sizeof random);
    return STATUS_OK;
}

enum status admin_find_principal(const struct snapshot *snapshot, enum principal_kind kind,
                                 const char *name, const struct principal **principal,
                                 struct error *error)
{
    *principal = snapshot_find_name(snapshot, kind, slice_of(name));
    if (*principal == NULL) {
        return fail(error, STATUS_NOT_FOUND, "there is no %s \"%s\"", KINDS[kind].word, name);
    }
    return STATUS_OK;
}

static enum status check_new_name(const struct snapshot *snapshot,
                                  const struct principal_change *change, struct error *error)
{
    struct slice name = slice_of(change->name);
    if (!text_is_name(name, ADMIN_NAME_LIMIT, KINDS[change->kind].name_marks) ||
        !isalnum((unsigned char)name.data[0])) {
        return fail(error, STATUS_INVALID,
                    "a name starts with a letter or a digit, and has up to %d of those and \"%s\"",
                    ADMIN_NAME_LIMIT, KINDS[change->kind].name_marks);
    }
    if (strcasecmp(name.data, ACTOR_GATEWAY) == 0 || strcasecmp(name.data, ACTOR_OPERATOR) == 0) {
        return fail(error, STATUS_INVALID, "the name \"%s\" is reserved", name.data);
    }
    const struct principal *taken = snapshot_find_name(snapshot, change->kind, name);
    if (taken != NULL) {
        return fail(error, STATUS_CONFLICT, "the %s \"%s\" exists already",
                    KINDS[change->kind].word, taken->name);
    }
    return STATUS_OK;
}

static enum status check_groups(const struct string_list *groups, struct error *error)
{
    if (groups->count > ADMIN_MOST_GROUPS) {
        return fail(error, STATUS_INVALID, "a person is in at most %d groups", ADMIN_MOST_GROUPS);
    }
    for (size_t at = 0; at < groups->count; at++) {
        struct slice group = slice_of(groups->items[at]);
        if (!text_is_name(group, ADMIN_NAME_LIMIT, ADMIN_GROUP_MARKS)) {
            return fail(error, STATUS_INVALID,
                        "a group's name has up to %d letters, digits, spaces and \"._-@+/:\"",
                        ADMIN_NAME_LIMIT);
        }
    }
    return STATUS_OK;
}

/* One chat account must lead to one person, or a click could not be put down to anybody. */
static enum status check_chat(const struct snapshot *snapshot, const struct principal *self,
                              json_t *chat, struct error *error)
{
    const char *channel = NULL;
    json_t *account = NULL;
    json_object_foreach (chat, channel, account) {
        if (!text_is_name(slice_of(channel), ADMIN_NAME_LIMIT, "._-") ||
            !text_is_name(json_slice(account), ADMIN_NAME_LIMIT, "._-:@")) {
            return fail(error, STATUS_INVALID, "a chat account is CHANNEL=ID, as in ops=U0123");
        }
        for (size_t at = 0; at < snapshot->principal_count; at++) {
            const struct principal *other = snapshot->principals[at];
            const json_t *theirs = json_object_get(other->identity, "chat");
            if (other != self && json_same(json_object_get(theirs, channel), account)) {
                return fail(error, STATUS_CONFLICT, "that account in %s belongs to %s", channel,
                            other->name);
            }
        }
    }
    return STATUS_OK;
}

enum status admin_put_identity_text(json_t *identity, const char *key, const char *text,
                                    struct error *error)
{
    return text == NULL
               ? STATUS_OK
               : json_put(identity, key,
                          text[0] == '\0' ? json_null() : json_from_bytes(slice_of(text)), error);
}

static enum status merge_identity(const struct principal *old,
                                  const struct principal_change *change, json_t **identity,
                                  struct error *error)
{
    TRY(json_yield(identity,
                   old == NULL ? json_pack("{ss}", "name", change->name) : json_copy(old->identity),
                   error));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (change->identity, key, value) {
        if (json_is_null(value)) {
            json_object_del(*identity, key);
        } else {
            TRY(json_put(*identity, key, json_incref(value), error));
        }
    }
    const json_t *profile = json_object_get(*identity, "profile");
    if (profile != NULL && !text_is_name(json_slice(profile), ADMIN_NAME_LIMIT, "._-")) {
        return fail(error, STATUS_INVALID, "a profile's name has letters, digits and \"._-\"");
    }
    const json_t *email = json_object_get(*identity, "email");
    if (email != NULL && !person_email_is_valid(json_slice(email))) {
        return fail(error, STATUS_INVALID,
                    "an e-mail address is like lee@example.com, in up to %d ASCII characters",
                    PERSON_EMAIL_LIMIT);
    }
    return STATUS_OK;
}

static enum status describe_standing(const struct principal *old,
                                     const struct principal_change *change, json_t *record,
                                     struct error *error)
{
    static const struct standing fresh = {0};
    const struct standing *was = old == NULL ? &fresh : principal_standing(old);
    bool disabled = change->disabled == NULL ? was->disabled : *change->disabled;
    TRY(json_put(record, "disabled", json_boolean(disabled), error));
    if (old != NULL) {
        TRY(json_put(record, "previous", json_integer(was->record), error));
    }
    if (change->kind == PRINCIPAL_AGENT) {
        return STATUS_OK;
    }
    const struct string_list *groups = change->groups == NULL ? &was->groups : change->groups;
    TRY(check_groups(groups, error));
    TRY(json_put(record, "groups", json_from_strings(groups), error));
    return json_put(record, "roles",
                    roles_to_json(change->roles == NULL ? was->roles : *change->roles), error);
}

/* For a change that may alter whose votes count. */
static enum status change_voters(struct transaction *transaction, struct error *error)
{
    AUTO_SNAPSHOT struct snapshot *before = snapshot_hold(transaction->snapshot);
    TRY(transaction_change_snapshot(transaction, error));
    return outbox_note_quorums(transaction, before, error);
}

enum status admin_set_principal(struct transaction *transaction, const char *actor,
                                const struct principal_change *change, struct token *token,
                                struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    const struct principal *old = NULL;
    struct store_principal row = {.record = transaction->head.size};
    if (change->is_new) {
        TRY(check_new_name(snapshot, change, error));
        TRY(id_generate(KINDS[change->kind].id_prefix, &row.id, error));
    } else {
        TRY(admin_find_principal(snapshot, change->kind, change->name, &old, error));
        if (old->identity == NULL) {
            return fail(error, STATUS_CONFLICT, "%s has been erased, and stays disabled",
                        old->name);
        }
        row.id = old->id;
        row.token_hash = old->token_hash;
    }
    bool has_new_token = change->is_new || change->rotates_token;
    if (has_new_token) {
        TRY(make_token(KINDS[change->kind].token_prefix, token, error));
        row.token_hash = hash_of(slice_of(token->text));
    }

    AUTO_JSON json_t *identity = NULL;
    TRY(merge_identity(old, change, &identity, error));
    TRY(check_chat(snapshot, old, json_object_get(identity, "chat"), error));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss sb}", "subject", row.id.text, "new_token", has_new_token),
        json_pack("{sO}", "identity", identity),
    };
    TRY(describe_standing(old, change, entry.record, error));
    TRY(transaction_append(transaction, KINDS[change->kind].record_type, actor, &entry, error));
    TRY(store_principal_put(transaction->store, &row, error));
    return change_voters(transaction, error);
}

json_t *admin_policy_to_json(struct slice text)
{
    return text_is_valid(text) ? json_pack("{so}", "text", json_from_bytes(text))
                               : json_pack("{so}", "base64", json_from_base64_of(text));
}

enum status admin_set_policy(struct transaction *transaction, json_t *file, const char *hash,
                             const char *action, struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss*}", "hash", hash, "approved_as", action),
        json_pack("{sO}", "policy", file),
    };
    int64_t replaced = transaction->head.policy_record;
    if (replaced != 0) {
        TRY(json_put(entry.record, "previous", json_integer(replaced), error));
    }
    TRY(transaction_append(transaction, RECORD_POLICY_LOADED, ACTOR_OPERATOR, &entry, error));
    transaction->head.policy_record = audit_entry_index(&entry);
    transaction->head.reload_record = 0;
    return change_voters(transaction, error);
}

enum status admin_refuse_policy(struct transaction *transaction, const char *cause,
                                struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_pack("{ss}", "cause", cause)};
    TRY(transaction_append(transaction, RECORD_POLICY_REFUSED, ACTOR_OPERATOR, &entry, error));
    transaction->head.reload_record = audit_entry_index(&entry);
    return STATUS_OK;
}

enum status admin_load_freeze(const struct transaction *transaction, const char *subject,
                              struct audit_entry *entry, struct error *error)
{
    int64_t record = 0;
    TRY(store_mark_read(transaction->store, store_mark_of(MARK_FROZEN, subject).text, &record,
                        error));
    return record == 0 ? STATUS_OK : record_load(transaction->store, record, entry, error);
}

enum status admin_set_freeze(struct transaction *transaction, const char *actor,
                             const char *agent_name, bool frozen, const char *comment,
                             struct error *error)
{
    const char *subject = FREEZE_ALL;
    if (agent_name != NULL) {
        const struct principal *agent = NULL;
        TRY(admin_find_principal(transaction->snapshot, PRINCIPAL_AGENT, agent_name, &agent,
                                 error));
        subject = agent->id.text;
    }
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss sb}", "subject", subject, "frozen", frozen),
        json_pack("{ss*}", "comment", comment),
    };
    TRY(transaction_append(transaction, RECORD_FREEZE_SET, actor, &entry, error));
    if (agent_name == NULL && !frozen) {
        TRY(store_mark_write(transaction->store, MARK_THAWED, audit_entry_index(&entry), error));
    }
    if (frozen) {
        TRY(store_mark_write(transaction->store, store_mark_of(MARK_FROZEN, subject).text,
                             audit_entry_index(&entry), error));
    }
    TRY(store_freeze_set(transaction->store, subject, frozen, error));
    if (frozen) {
        TRY_OBSERVERS(freeze, transaction, agent_name == NULL ? NULL : subject, error);
    }
    return transaction_change_snapshot(transaction, error);
}
