#include "approvals/model/person_names.h"

#include <strings.h>

#include "base/text.h"

static bool is_same(struct slice left, struct slice right)
{
    return left.length > 0 && left.length == right.length &&
           strncasecmp(left.data, right.data, left.length) == 0;
}

static struct slice local_part(struct slice address)
{
    struct slice local;
    slice_cut(&address, '@', &local);
    return local;
}

static bool is_address(struct slice text)
{
    return local_part(text).length < text.length;
}

bool person_email_is_valid(struct slice email)
{
    struct slice local;
    return email.length <= PERSON_EMAIL_LIMIT && slice_cut(&email, '@', &local) &&
           text_is_name(local, PERSON_EMAIL_LIMIT, "!#$%&'*+-./=?^_`{|}~") &&
           text_is_name(email, PERSON_EMAIL_LIMIT, "-.");
}

const struct principal *person_find(const struct snapshot *snapshot, struct slice named)
{
    const struct principal *found = snapshot_find_name(snapshot, PRINCIPAL_USER, named);
    if (found != NULL || !is_address(named)) {
        return found;
    }
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        if (is_same(json_get_slice(snapshot->principals[at]->identity, "email"), named)) {
            if (found != NULL) {
                return NULL;
            }
            found = snapshot->principals[at];
        }
    }
    return found;
}

const struct principal *person_find_owner(const struct snapshot *snapshot,
                                          const struct principal *agent)
{
    return agent == NULL
               ? NULL
               : person_find(snapshot, slice_of(policy_owner_of(snapshot->policy, agent->name)));
}

static struct slice without_trimmings(struct slice named)
{
    named = slice_trim(named);
    const char *bracket = memrchr(named.data, '<', named.length);
    if (bracket != NULL && slice_ends_with(named, ">")) {
        named = slice_make(bracket + 1, (size_t)(named.data + named.length - bracket) - 2);
    }
    return slice_from(named, slice_starts_with(named, "@") ? 1 : 0);
}

bool person_answers_for(const struct snapshot *snapshot, const char *actor, const char *agent)
{
    const struct principal *asker = snapshot_find(snapshot, actor);
    return asker != NULL && (id_is(&asker->id, agent) || principal_has_role(asker, ROLE_ADMIN) ||
                             asker == person_find_owner(snapshot, snapshot_find(snapshot, agent)));
}

bool person_may_be(const struct principal *person, struct slice named)
{
    if (person->kind != PRINCIPAL_USER || named.length == 0) {
        return false;
    }
    named = without_trimmings(named);
    struct slice name = slice_of(person->name);
    struct slice email = json_get_slice(person->identity, "email");
    if (!is_address(named)) {
        return is_same(named, local_part(name)) || is_same(named, local_part(email));
    }
    /* An address on record tells our sam from a customer who writes as sam@ somewhere else. */
    return is_same(named, name) || is_same(named, email) ||
           (email.length == 0 && is_same(local_part(named), name));
}

enum status person_include_meant(const struct snapshot *snapshot, struct slice named,
                                 struct string_list *ids, struct error *error)
{
    for (size_t at = 0; named.length > 0 && at < snapshot->principal_count; at++) {
        const struct principal *person = snapshot->principals[at];
        if (person_may_be(person, named)) {
            TRY(string_list_include(ids, slice_of(person->id.text), error));
        }
    }
    return STATUS_OK;
}
