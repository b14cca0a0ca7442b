#include "approvals/query/voters.h"

#include "approvals/ledger/action_header.h"
#include "approvals/store/grants.h"

const char *const VOTER_WAY_NAMES[3] = {"vote", "grant", "plan"};

void voters_release(struct voters *voters)
{
    free(voters->items);
    *voters = (struct voters){0};
}

static enum status include(struct voters *voters, const struct voter *voter, struct error *error)
{
    for (size_t at = 0; at < voters->count; at++) {
        const struct voter *known = &voters->items[at];
        if (id_is(&known->user, voter->user.text) && known->approves == voter->approves &&
            known->how == voter->how) {
            return STATUS_OK;
        }
    }
    struct voter *added = LIST_PUSH(voters->items, voters->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = *voter;
    return STATUS_OK;
}

static bool is_covered_by_plan(const struct action *action)
{
    return action_is_covered_at(action, action_first_gate(action));
}

static bool approves_run(const struct audit_entry *entry)
{
    return audit_entry_is(entry, RECORD_VOTED) &&
           slice_is(json_get_slice(entry->record, "verdict"), "approve") &&
           slice_is(json_get_slice(entry->record, "gate"), ACTION_GATE_NAMES[GATE_RUN]);
}

/* An earlier vote covers nothing that its voter could not have voted on. */
static bool could_vote_on(const struct snapshot *snapshot, const struct action *action,
                          const char *user)
{
    const struct principal *person = snapshot_find(snapshot, user);
    const struct standing *standing =
        person == NULL ? NULL : principal_standing_at(person, action_first_record(action));
    return standing != NULL && !standing->disabled && (standing->roles & ROLE_APPROVER) != 0 &&
           !string_list_has(&action->barred, slice_of(user));
}

/* Whether this vote offered the grant that was made. Once terms are erased, any offer counts. */
static enum status gave_grant(struct store *store, const struct action *origin,
                              const struct audit_entry *vote, bool *did, struct error *error)
{
    *did = json_object_get(json_object_get(vote->record, "payloads"), "grant") != NULL;
    for (size_t at = 0; *did && at < origin->entries.count; at++) {
        const struct audit_entry *making = &origin->entries.items[at];
        if (making != vote && json_object_get(making->record, "granted") != NULL) {
            AUTO_ENTRY struct audit_entry offer = {0};
            AUTO_ENTRY struct audit_entry made = {0};
            TRY(record_load(store, audit_entry_index(vote), &offer, error));
            TRY(record_load(store, audit_entry_index(making), &made, error));
            const json_t *offered = json_object_get(offer.contents, "grant");
            const json_t *terms = json_object_get(made.contents, "grant");
            *did = offered == NULL || terms == NULL || json_same(offered, terms);
        }
    }
    return STATUS_OK;
}

/* `voter` says how, and through which action. */
static enum status include_earlier(struct store *store, const struct snapshot *snapshot,
                                   const struct action *action, struct voter voter,
                                   struct voters *voters, struct error *error)
{
    AUTO_ACTION_HEADER struct action_header origin = {0};
    TRY(action_header_find(store, voter.through.text, &origin, error));
    for (size_t at = 0; at < origin.action.entries.count; at++) {
        const struct audit_entry *entry = &origin.action.entries.items[at];
        voter.user = id_from(json_get_text(entry->record, "actor"));
        bool counts = approves_run(entry) && could_vote_on(snapshot, action, voter.user.text);
        if (counts && voter.how == VOTER_BY_GRANT) {
            TRY(gave_grant(store, &origin.action, entry, &counts, error));
        }
        TRY(counts ? include(voters, &voter, error) : STATUS_OK);
    }
    return STATUS_OK;
}

enum status voters_find(struct store *store, const struct snapshot *snapshot,
                        const struct action *action, struct voters *voters, struct error *error)
{
    if (is_covered_by_plan(action)) {
        const struct voter kind = {
            .approves = true, .how = VOTER_BY_PLAN, .through = id_from(action->plan)};
        TRY(include_earlier(store, snapshot, action, kind, voters, error));
    } else if (action->grant != NULL) {
        struct store_grant grant;
        TRY(store_grant_read(store, action->grant, &grant, error));
        const struct voter kind = {
            .approves = true, .how = VOTER_BY_GRANT, .through = grant.action};
        TRY(include_earlier(store, snapshot, action, kind, voters, error));
    }
    for (size_t at = 0; at < action->vote_count; at++) {
        const struct vote *vote = &action->votes[at];
        TRY(include(voters,
                    &(struct voter){.user = id_from(vote->user), .approves = vote->approves},
                    error));
    }
    return STATUS_OK;
}

bool voters_include(const struct voters *voters, const struct id *user, bool approves)
{
    for (size_t at = 0; at < voters->count; at++) {
        if (id_is(user, voters->items[at].user.text) && voters->items[at].approves == approves) {
            return true;
        }
    }
    return false;
}

bool voters_let_through(const struct action *action)
{
    bool have = action->grant != NULL || is_covered_by_plan(action);
    for (size_t at = 0; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        enum action_status status = action_status_parse(json_get_slice(entry->record, "status"));
        if (status == ACTION_PENDING || audit_entry_is(entry, RECORD_VOTED)) {
            have = status != ACTION_PENDING && status != ACTION_REJECTED;
        }
    }
    return have;
}
