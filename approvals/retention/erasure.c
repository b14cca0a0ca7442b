#include "approvals/retention/erasure.h"

#include "approvals/audit/verify/erasures.h"
#include "approvals/ledger/action_header.h"
#include "approvals/model/person_names.h"
#include "approvals/queue/admin.h"
#include "approvals/retention/draft_erasure.h"
#include "approvals/retention/legal_holds.h"
#include "approvals/retention/restore.h"
#include "approvals/store/actions.h"
#include "approvals/store/cluster.h"
#include "approvals/store/credentials.h"
#include "approvals/store/definitions.h"
#include "approvals/store/erasure.h"
#include "approvals/store/marks.h"
#include "approvals/store/plans.h"
#include "approvals/store/requests.h"

/* What a person leaves in an action. The rest of it is the agent's. */
static const char *const PERSONAL_PAYLOADS[] = {"comment", "notes", "assertion", "on_behalf_of"};
#define ON_BEHALF_OF (COUNT_OF(PERSONAL_PAYLOADS) - 1)

void erasure_release(struct erasure *erasure)
{
    store_indexes_release(&erasure->candidates);
}

/* Finding. */

struct person_search {
    struct erasure *erasure;
    int64_t index;
};

static enum status note_if_named(void *context, struct slice leaf, struct error *error)
{
    struct person_search *search = context;
    const char *id = search->erasure->person;
    int64_t index = search->index++;
    return memmem(leaf.data, leaf.length, id, strlen(id)) == NULL
               ? STATUS_OK
               : store_indexes_add(&search->erasure->candidates, index, error);
}

static enum status is_on_behalf_of(const struct transaction *transaction, int64_t record,
                                   const char *person, bool *is, struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(record_load(transaction->store, record, &entry, error));
    const struct principal *known = snapshot_find(transaction->snapshot, person);
    *is = known != NULL && person_may_be(known, json_get_slice(entry.contents, "on_behalf_of"));
    return STATUS_OK;
}

static enum status find_for_person(const struct transaction *transaction, struct erasure *erasure,
                                   struct error *error)
{
    struct person_search search = {.erasure = erasure};
    TRY(store_records_read(transaction->store, 0, transaction->head.size, note_if_named, &search,
                           error));
    /* One that was denied, or asked for before they had an account, does not bar them by id. */
    AUTO_INDEXES struct store_indexes asked = {0};
    TRY(store_records_with_payload(transaction->store, "on_behalf_of", &asked, error));
    for (size_t at = 0; at < asked.count; at++) {
        bool is_theirs = false;
        TRY(is_on_behalf_of(transaction, asked.items[at], erasure->person, &is_theirs, error));
        TRY(is_theirs ? store_indexes_add(&erasure->candidates, asked.items[at], error)
                      : STATUS_OK);
    }
    return STATUS_OK;
}

enum status erasure_find(const struct transaction *transaction, struct erasure *erasure,
                         struct error *error)
{
    store_indexes_release(&erasure->candidates);
    if (erasure->before_ms == 0) {
        return erasure->person == NULL ? STATUS_OK : find_for_person(transaction, erasure, error);
    }
    return ages_find_old(transaction, erasure->before_ms, &erasure->pass, &erasure->candidates,
                         error);
}

/* Choosing. */

struct selection {
    struct transaction *transaction;
    struct erasure *erasure;
    struct store_legal_holds holds;
    struct store_indexes whole;
    struct store_indexes partly[COUNT_OF(PERSONAL_PAYLOADS)];
    json_t *seen_actions;
    struct string_list with_files;
    struct string_list drafts;
};

static void selection_release(struct selection *selection)
{
    store_legal_holds_release(&selection->holds);
    store_indexes_release(&selection->whole);
    for (size_t at = 0; at < COUNT_OF(selection->partly); at++) {
        store_indexes_release(&selection->partly[at]);
    }
    json_decref(selection->seen_actions);
    string_list_release(&selection->with_files);
    string_list_release(&selection->drafts);
}

static enum status check_holds(const struct selection *selection, const json_t *record,
                               struct error *error)
{
    static const char *const fields[] = {"action", "plan",  "parent", "used_by",
                                         "agent",  "actor", "subject"};
    for (size_t at = 0; at < selection->holds.count; at++) {
        const struct store_legal_hold *hold = &selection->holds.items[at];
        bool applies = id_is(&hold->subject, LEGAL_HOLD_ALL) ||
                       hold->record == json_get_integer(record, "index");
        for (size_t field = 0; field < COUNT_OF(fields); field++) {
            applies |= id_is(&hold->subject, json_get_text(record, fields[field]));
        }
        const json_t *barred = json_object_get(record, "barred");
        for (size_t place = 0; place < json_array_size(barred); place++) {
            applies |= id_is(&hold->subject, json_string_value(json_array_get(barred, place)));
        }
        if (!applies && slice_starts_with(slice_of(hold->subject.text), ID_USER) &&
            json_object_get(json_object_get(record, "payloads"), "on_behalf_of") != NULL) {
            TRY(is_on_behalf_of(selection->transaction, json_get_integer(record, "index"),
                                hold->subject.text, &applies, error));
        }
        if (applies) {
            return fail(error, STATUS_CONFLICT, "it is under the legal hold %s", hold->id.text);
        }
    }
    return STATUS_OK;
}

static enum status check_action_holds(const struct selection *selection,
                                      const struct action *action, struct error *error)
{
    for (size_t at = 0; at < action->entries.count; at++) {
        TRY(check_holds(selection, action->entries.items[at].record, error));
    }
    return STATUS_OK;
}

/* STATUS_CONFLICT, saying why, if the action must be kept. */
static enum status check_erasable(const struct selection *selection, const struct action *action,
                                  struct error *error)
{
    const struct transaction *transaction = selection->transaction;
    bool is_claimable = action->status == ACTION_AUTHORIZED && !action->is_claimed &&
                        !action->is_reported && transaction->now_ms < action->expires_ms;
    if (!action_status_is_final(action->status) || is_claimable) {
        return fail(error, STATUS_CONFLICT, "it is still open%s",
                    is_claimable ? " to a claim" : "");
    }
    TRY(check_action_holds(selection, action, error));
    bool is_drawn_on = false;
    if (action->granted != NULL || action->plan != NULL || action->interpreter_id != 0) {
        TRY(store_action_is_drawn_on(transaction->store, action->id.text, action->agent,
                                     action->plan, action->interpreter_id, transaction->now_ms,
                                     &is_drawn_on, error));
    }
    return is_drawn_on ? fail(error, STATUS_CONFLICT,
                              "its grant, its plan or its interpreter is still in use")
                       : STATUS_OK;
}

typedef enum status erasure_check(const struct selection *selection, const struct action *action,
                                  struct error *error);

static enum status load_checked(const struct selection *selection, const char *id,
                                erasure_check *check, struct action_header *header,
                                struct error *error)
{
    struct store *store = selection->transaction->store;
    int64_t record = 0;
    TRY(store_action_find(store, id, &record, error));
    if (record == 0) {
        return queue_fail_missing(error, id);
    }
    TRY(action_header_load(store, record, ACTION_HEADER_RECORDS, header, error));
    enum status status = check(selection, &header->action, error);
    return status == STATUS_CONFLICT
               ? fail_within(error, status, "nothing is erased, as %s must be kept", id)
               : status;
}

static enum status select_whole(struct selection *selection, const struct action *action,
                                struct error *error)
{
    for (size_t at = 0; at < action->entries.count; at++) {
        TRY(store_indexes_add(&selection->whole, audit_entry_index(&action->entries.items[at]),
                              error));
    }
    /* A plan has the review files of its previews, and a held request its body. */
    return action->enforcement != POLICY_ENFORCED_BY_SANDBOX && !plan_is_tool(action->tool) &&
                   action->parent == NULL
               ? STATUS_OK
               : string_list_add(&selection->with_files, slice_of(action->id.text), error);
}

/* For one that is erased by its id, which is to leave no copy in its draft or its requests. */
static enum status select_with_copies(struct selection *selection, const struct action *action,
                                      struct error *error)
{
    AUTO_STRINGS struct string_list requests = {0};
    TRY(store_requests_of_run(selection->transaction->store, action->id.text, &requests, error));
    for (size_t at = 0; at < requests.count; at++) {
        AUTO_ACTION_HEADER struct action_header request = {0};
        TRY(load_checked(selection, requests.items[at], check_erasable, &request, error));
        TRY(select_whole(selection, &request.action, error));
    }
    TRY(draft_erasure_select(selection->transaction, selection->erasure, &selection->holds, action,
                             &selection->drafts, error));
    return select_whole(selection, action, error);
}

/* With the earlier actions of an edited or repeated step, which the index of steps no longer lists.
 */
static enum status select_step(struct selection *selection, struct id id, struct error *error)
{
    while (id.text[0] != '\0') {
        AUTO_ACTION_HEADER struct action_header step = {0};
        TRY(load_checked(selection, id.text, check_erasable, &step, error));
        TRY(select_with_copies(selection, &step.action, error));
        id = id_from(step.action.supersedes != NULL ? step.action.supersedes : step.action.repeats);
    }
    return STATUS_OK;
}

/* With a plan go its steps, which repeat its arguments. */
static enum status select_action(struct selection *selection, const char *id, struct error *error)
{
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(load_checked(selection, id, check_erasable, &header, error));
    TRY(select_with_copies(selection, &header.action, error));
    struct store_steps steps = {0};
    TRY(plan_is_tool(header.action.tool)
            ? store_steps_read(selection->transaction->store, id, &steps, error)
            : STATUS_OK);
    for (size_t at = 0; at < COUNT_OF(steps.items); at++) {
        if (steps.items[at].status != ACTION_NONE) {
            TRY(select_step(selection, steps.items[at].action, error));
        }
    }
    return STATUS_OK;
}

static bool is_of_action(const struct audit_entry *entry)
{
    return slice_starts_with(json_get_slice(entry->record, "type"), "action.");
}

static enum status select_personal(struct selection *selection, const struct audit_entry *entry,
                                   struct error *error)
{
    const json_t *record = entry->record;
    const char *person = selection->erasure->person;
    int64_t index = audit_entry_index(entry);
    bool is_actor = slice_is(json_get_slice(record, "actor"), person);
    if (!is_of_action(entry)) {
        /* What they did to somebody else's account describes that person. */
        bool is_theirs =
            json_get_text(record, "subject") != NULL && !audit_entry_is(entry, RECORD_FREEZE_SET)
                ? slice_is(json_get_slice(record, "subject"), person)
                : is_actor;
        TRY(is_theirs ? check_holds(selection, record, error) : STATUS_OK);
        return is_theirs ? store_indexes_add(&selection->whole, index, error) : STATUS_OK;
    }
    /* An action that names them needs their name, to be understood and to be replayed. */
    AUTO_ACTION_HEADER struct action_header named = {0};
    TRY(selection->holds.count == 0 ? STATUS_OK
                                    : load_checked(selection, json_get_text(record, "action"),
                                                   check_action_holds, &named, error));
    for (size_t at = 0; at < COUNT_OF(PERSONAL_PAYLOADS); at++) {
        bool is_theirs =
            json_object_get(json_object_get(record, "payloads"), PERSONAL_PAYLOADS[at]) != NULL;
        if (is_theirs && at == ON_BEHALF_OF) {
            TRY(is_on_behalf_of(selection->transaction, index, person, &is_theirs, error));
        }
        if (is_theirs && (is_actor || at == ON_BEHALF_OF)) {
            AUTO_ACTION_HEADER struct action_header header = {0};
            TRY(load_checked(selection, json_get_text(record, "action"), check_erasable, &header,
                             error));
            TRY(store_indexes_add(&selection->partly[at], index, error));
        }
    }
    return STATUS_OK;
}

/*
 * At the record that replaced it, since by then every action that was decided under it has been
 * looked at. It stays if any action so far is kept.
 */
static enum status select_replaced_policy(struct selection *selection, const json_t *successor,
                                          struct error *error)
{
    struct erasure *erasure = selection->erasure;
    int64_t replaced = json_get_integer(successor, "previous");
    erasure->has_met_hold |= selection->holds.count > 0;
    bool follows_young = erasure->pass.first_young != 0 &&
                         erasure->pass.first_young < json_get_integer(successor, "index");
    if (replaced == 0 || follows_young || erasure->has_met_hold || erasure->kept_actions > 0) {
        return STATUS_OK;
    }
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(record_load(selection->transaction->store, replaced, &entry, error));
    return json_object_size(entry.contents) == 0
               ? STATUS_OK
               : store_indexes_add(&selection->whole, replaced, error);
}

static enum status select_old_action(struct selection *selection, const char *id,
                                     struct error *error)
{
    if (json_object_get(selection->seen_actions, id) != NULL) {
        return STATUS_OK;
    }
    TRY(json_put(selection->seen_actions, id, json_true(), error));
    AUTO_ACTION_HEADER struct action_header header = {0};
    enum status status = load_checked(selection, id, check_erasable, &header, error);
    if (status != STATUS_OK && status != STATUS_CONFLICT) {
        return status;
    }
    const struct entries *entries = &header.action.entries;
    if (status == STATUS_CONFLICT || audit_time_of(entries->items[entries->count - 1].record,
                                                   "time") >= selection->erasure->before_ms) {
        selection->erasure->kept_actions++;
        return STATUS_OK;
    }
    return select_whole(selection, &header.action, error);
}

static enum status select_old(struct selection *selection, const struct audit_entry *entry,
                              struct error *error)
{
    int64_t index = audit_entry_index(entry);
    if (is_of_action(entry)) {
        return select_old_action(selection, json_get_slice(entry->record, "action").data, error);
    }
    if (audit_entry_is(entry, RECORD_POLICY_LOADED)) {
        return select_replaced_policy(selection, entry->record, error);
    }
    /* Agents and people stay until they are erased by name. */
    bool is_needed =
        audit_entry_is(entry, RECORD_AGENT_SET) || audit_entry_is(entry, RECORD_USER_SET);
    if (audit_entry_is(entry, RECORD_TOOL_DEFINED)) {
        TRY(store_definition_is_current(selection->transaction->store, index, &is_needed, error));
    }
    return is_needed || check_holds(selection, entry->record, error) != STATUS_OK
               ? STATUS_OK
               : store_indexes_add(&selection->whole, index, error);
}

static enum status select_candidates(struct selection *selection, struct error *error)
{
    struct erasure *erasure = selection->erasure;
    const struct store_indexes *candidates = &erasure->candidates;
    for (size_t at = 0; at < candidates->count; at++) {
        if (at > 0 && candidates->items[at] == candidates->items[at - 1]) {
            continue;
        }
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(record_load_bare(selection->transaction->store, candidates->items[at], &entry, error));
        TRY(erasure->person != NULL ? select_personal(selection, &entry, error)
                                    : select_old(selection, &entry, error));
    }
    return STATUS_OK;
}

/* Erasing. */

static enum status erase(struct selection *selection, struct store_indexes *records,
                         const char *name, struct error *error)
{
    struct transaction *transaction = selection->transaction;
    struct erasure *erasure = selection->erasure;
    if (records->count == 0) {
        return STATUS_OK;
    }
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{so ss* ss* ss*}", "records", erasures_to_ranges(records->items, records->count),
                  "payload", name, "subject",
                  erasure->action != NULL ? erasure->action : erasure->person, "before",
                  erasure->before_ms == 0 ? NULL : clock_format(erasure->before_ms).text),
        json_object(),
    };
    TRY(store_mark_write(transaction->store, MARK_UNSCRUBBED, transaction->head.size, error));
    TRY(transaction_append(transaction, RECORD_CONTENT_ERASED, erasure->actor, &entry, error));
    for (size_t at = 0; at < records->count; at++) {
        TRY(store_payloads_erase(transaction->store, records->items[at], name, error));
        erasure->erased_records += at == 0 || records->items[at] != records->items[at - 1];
    }
    return STATUS_OK;
}

/* Their account stays, without a name and disabled for good, since records name its id. */
static enum status shut_out(struct selection *selection, struct error *error)
{
    struct transaction *transaction = selection->transaction;
    const struct principal *person =
        snapshot_find(transaction->snapshot, selection->erasure->person);
    if (person == NULL || person->identity == NULL) {
        return fail(error, STATUS_CONFLICT, "this person has been erased already");
    }
    /* Also those that were written since the candidates were found. */
    for (size_t at = 0; at < person->history_count; at++) {
        TRY(store_indexes_add(&selection->whole, person->history[at].record, error));
    }
    TRY(store_indexes_add(&selection->whole, transaction->head.size, error));
    TRY(store_credentials_revoke(transaction->store, person->id.text, error));
    const struct principal_change change = {
        .kind = PRINCIPAL_USER, .name = person->name, .disabled = &(bool){true}};
    AUTO_TOKEN struct token unused = {0};
    return admin_set_principal(transaction, selection->erasure->actor, &change, &unused, error);
}

enum status erasure_apply(struct transaction *transaction, void *context, struct error *error)
{
    struct erasure *erasure = context;
    CLEANUP(selection_release)
    struct selection selection = {transaction, erasure, .seen_actions = json_object()};
    bool awaits_thaw = false;
    TRY(restore_awaits_thaw(transaction, &awaits_thaw, error));
    if (awaits_thaw) {
        return fail(error, STATUS_CONFLICT,
                    "nothing is erased between a restore and the thaw of all agents, since the "
                    "backup knows no legal hold that was placed after it; place those again, then "
                    "have an admin run: assent thaw");
    }
    TRY(store_legal_holds_read(transaction->store, &selection.holds, error));
    TRY(erasure->action != NULL ? select_action(&selection, erasure->action, error)
                                : select_candidates(&selection, error));
    /* At the end of a pass, which by then knows of any wrong clock. */
    if (erasure->before_ms != 0 && erasure->pass.next_record == 0) {
        TRY(draft_erasure_select_old(transaction, erasure, &selection.holds, &selection.drafts,
                                     error));
    }
    TRY(draft_erasure_apply(transaction, erasure, &selection.drafts, error));
    TRY(erasure->person != NULL ? shut_out(&selection, error) : STATUS_OK);
    TRY(erase(&selection, &selection.whole, NULL, error));
    for (size_t at = 0; at < COUNT_OF(PERSONAL_PAYLOADS); at++) {
        TRY(erase(&selection, &selection.partly[at], PERSONAL_PAYLOADS[at], error));
    }
    for (size_t at = 0; at < selection.with_files.count; at++) {
        TRY(store_leftover_add(transaction->store, selection.with_files.items[at], error));
        if (store_is_shared(transaction->store)) {
            TRY(store_files_remove(transaction->store, selection.with_files.items[at], true,
                                   error));
        }
    }
    /* A gateway in another process learns of ended drafts by the new generation. */
    return erasure->person != NULL || selection.drafts.count > 0
               ? transaction_change_snapshot(transaction, error)
               : STATUS_OK;
}
