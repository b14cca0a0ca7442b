#include "gateway/auth/oidc_users.h"

#include "approvals/model/person_names.h"
#include "approvals/queue/admin.h"
#include "base/text.h"
#include "gateway/auth/oidc_token.h"
#include "gateway/auth/ticket.h"

bool oidc_users_include(const struct principal *person)
{
    return json_object_get(person->identity, "oidc") != NULL;
}

/* By its whole name, which may be a URL; else as a path, as in realm_access.roles. */
static const json_t *find_claim(const json_t *claims, const char *name)
{
    const json_t *value = json_object_get(claims, name);
    if (value != NULL) {
        return value;
    }
    value = claims;
    for (struct slice rest = slice_of(name), part; rest.length > 0;) {
        slice_cut(&rest, '.', &part);
        value = json_object_getn(value, part.data, part.length);
    }
    return value;
}

static bool names_by_email(const struct oidc_settings *settings)
{
    return strcmp(settings->name_claim, "email") == 0;
}

bool oidc_users_has_all_claims(const struct oidc_settings *settings, const json_t *claims)
{
    return find_claim(claims, settings->name_claim) != NULL &&
           find_claim(claims, settings->groups_claim) != NULL &&
           find_claim(claims, settings->roles_claim) != NULL &&
           (!names_by_email(settings) || find_claim(claims, "email_verified") != NULL);
}

/* A list of strings, or one string. */
static size_t value_count(const json_t *claim)
{
    return json_is_string(claim) ? 1 : json_array_size(claim);
}

static struct slice value_at(const json_t *claim, size_t index)
{
    return json_slice(json_is_string(claim) ? claim : json_array_get(claim, index));
}

static unsigned roles_of(const struct oidc_settings *settings, const json_t *claims)
{
    const json_t *claim = find_claim(claims, settings->roles_claim);
    unsigned roles = 0;
    for (size_t at = 0; at < value_count(claim); at++) {
        struct slice value = value_at(claim, at);
        roles |= string_list_has(&settings->approvers, value) ? ROLE_APPROVER : 0;
        roles |= string_list_has(&settings->auditors, value) ? ROLE_AUDITOR : 0;
        roles |= string_list_has(&settings->admins, value) ? ROLE_ADMIN : 0;
    }
    return roles;
}

/* A group only ever gives rights, so one whose name Assent cannot hold is safely left out. */
static enum status read_groups(const struct oidc_settings *settings, const json_t *claims,
                               struct string_list *groups, struct error *error)
{
    const json_t *claim = find_claim(claims, settings->groups_claim);
    for (size_t at = 0; at < value_count(claim); at++) {
        struct slice group = value_at(claim, at);
        if (text_is_name(group, ADMIN_NAME_LIMIT, ADMIN_GROUP_MARKS) &&
            (settings->groups.count == 0 || string_list_has(&settings->groups, group))) {
            TRY(string_list_add(groups, group, error));
        }
    }
    string_list_sort(groups);
    if (groups->count > ADMIN_MOST_GROUPS) {
        return fail(error, STATUS_INVALID,
                    "the person is in more than %d groups; list those that matter in "
                    "`sign_in.oidc.groups`",
                    ADMIN_MOST_GROUPS);
    }
    return STATUS_OK;
}

static json_t *make_link(const struct oidc_settings *settings, const char *subject)
{
    return json_pack("{s{ss ss}}", "oidc", "issuer", settings->issuer, "subject", subject);
}

static const struct principal *find_linked(const struct snapshot *snapshot, const json_t *link)
{
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct principal *person = snapshot->principals[at];
        if (person->kind == PRINCIPAL_USER && oidc_users_include(person) &&
            json_same(json_object_get(person->identity, "oidc"), json_object_get(link, "oidc"))) {
            return person;
        }
    }
    return NULL;
}

/* Some providers never say whether an address is verified, so only a "no" rules one out. */
static enum status read_email(const json_t *claims, json_t *identity, struct error *error)
{
    bool is_usable = person_email_is_valid(json_get_slice(claims, "email")) &&
                     !json_is_false(json_object_get(claims, "email_verified"));
    return admin_put_identity_text(identity, "email",
                                   is_usable ? json_get_text(claims, "email") : NULL, error);
}

static bool is_up_to_date(const struct principal *person, const struct principal_change *change)
{
    const struct standing *standing = principal_standing(person);
    const json_t *email = json_object_get(change->identity, "email");
    bool is_same = standing->roles == *change->roles &&
                   standing->groups.count == change->groups->count &&
                   (email == NULL || json_same(email, json_object_get(person->identity, "email")));
    for (size_t at = 0; is_same && at < change->groups->count; at++) {
        is_same = string_list_has(&standing->groups, slice_of(change->groups->items[at]));
    }
    return is_same;
}

static enum status set_person(struct transaction *transaction, const char *actor,
                              const struct principal_change *change, struct error *error)
{
    /* Nobody is shown a new person's API token. */
    AUTO_TOKEN struct token token = {0};
    return admin_set_principal(transaction, actor, change, &token, error);
}

static enum status add_person(struct transaction *transaction, const struct oidc_settings *settings,
                              const json_t *claims, struct principal_change change,
                              struct oidc_users_outcome *outcome, struct error *error)
{
    outcome->refusal = "name";
    change.is_new = true;
    change.name = json_string_value(find_claim(claims, settings->name_claim));
    if (change.name == NULL) {
        return fail(error, STATUS_FORBIDDEN, "the provider sent no \"%s\" claim to name them by",
                    settings->name_claim);
    }
    if (names_by_email(settings) && !json_get_boolean(claims, "email_verified")) {
        return fail(error, STATUS_FORBIDDEN, "the provider has not verified their e-mail address");
    }
    const struct principal *taken =
        snapshot_find_name(transaction->snapshot, PRINCIPAL_USER, slice_of(change.name));
    if (taken != NULL) {
        outcome->refusal = "name_taken";
        return fail(error, STATUS_CONFLICT,
                    "the subject \"%s\" has the name of %s; if they are one person, run: assent "
                    "user link %s SUBJECT",
                    json_get_text(claims, "sub"), taken->name, taken->name);
    }
    TRY(set_person(transaction, ACTOR_GATEWAY, &change, error));
    outcome->person = find_linked(transaction->snapshot, change.identity)->id;
    return STATUS_OK;
}

enum status oidc_users_admit(struct transaction *transaction, const struct oidc_settings *settings,
                             const json_t *claims, struct oidc_users_outcome *outcome,
                             struct error *error)
{
    AUTO_JSON json_t *link = NULL;
    TRY(json_yield(&link, make_link(settings, json_get_text(claims, "sub")), error));
    const struct principal *person = find_linked(transaction->snapshot, link);
    outcome->person = id_from(person == NULL ? NULL : person->id.text);
    outcome->refusal = "provider";
    if (person != NULL && principal_standing(person)->disabled) {
        outcome->refusal = "disabled";
        return fail(error, STATUS_FORBIDDEN, "this person is disabled");
    }
    unsigned roles = roles_of(settings, claims);
    AUTO_STRINGS struct string_list groups = {0};
    TRY(read_groups(settings, claims, &groups, error));
    TRY(read_email(claims, link, error));
    struct principal_change change = {
        .kind = PRINCIPAL_USER, .roles = &roles, .groups = &groups, .identity = link};
    if (person == NULL && roles != 0) {
        return add_person(transaction, settings, claims, change, outcome, error);
    }
    if (person != NULL && !is_up_to_date(person, &change)) {
        change.name = person->name;
        TRY(set_person(transaction, ACTOR_GATEWAY, &change, error));
    }
    if (roles == 0) {
        outcome->refusal = "no_role";
        return fail(error, STATUS_FORBIDDEN,
                    "nothing in the \"%s\" claim is listed in `sign_in.oidc.roles`",
                    settings->roles_claim);
    }
    return STATUS_OK;
}

static enum status read_link(const struct snapshot *snapshot, const struct oidc_settings *settings,
                             const char *subject, json_t **link, struct error *error)
{
    if (subject[0] == '\0') {
        return json_yield(link, json_pack("{sn}", "oidc"), error);
    }
    if (settings->issuer == NULL) {
        return fail(error, STATUS_CONFLICT, "assent.yaml has no `sign_in.oidc`");
    }
    if (!text_is_valid(slice_of(subject)) || strlen(subject) > ID_TOKEN_SUBJECT_LIMIT) {
        return fail(error, STATUS_INVALID, "a subject is text of up to %d bytes",
                    ID_TOKEN_SUBJECT_LIMIT);
    }
    TRY(json_yield(link, make_link(settings, subject), error));
    const struct principal *linked = find_linked(snapshot, *link);
    if (linked != NULL) {
        return fail(error, STATUS_CONFLICT, "that subject is linked to %s already", linked->name);
    }
    return STATUS_OK;
}

enum status oidc_users_link(struct transaction *transaction, const struct oidc_settings *settings,
                            const char *name, const char *subject, struct error *error)
{
    const struct principal *person = NULL;
    AUTO_JSON json_t *link = NULL;
    TRY(admin_find_principal(transaction->snapshot, PRINCIPAL_USER, name, &person, error));
    TRY(read_link(transaction->snapshot, settings, subject, &link, error));
    TRY(ticket_revoke_all(transaction, TICKET_SESSION, person->id.text, NULL, error));
    TRY(ticket_revoke_all(transaction, TICKET_INVITE, person->id.text, NULL, error));
    const struct principal_change change = {.kind = PRINCIPAL_USER, .name = name, .identity = link};
    return set_person(transaction, ACTOR_OPERATOR, &change, error);
}
