#include "approvals/query/search.h"

#include "approvals/ledger/action_arguments.h"
#include "approvals/ledger/action_header.h"
#include "approvals/query/text_search.h"
#include "approvals/query/voters.h"
#include "approvals/store/actions.h"

/* What reading a record, and searching arguments, cost beside reading a row of an index. */
#define ROWS_PER_RECORD 20
#define BYTES_PER_ROW 128

static const char *text_or_null(const struct id *id)
{
    return id->text[0] == '\0' ? NULL : id->text;
}

static enum status consider(void *context, const struct store_action *action, struct error *error)
{
    (void)error;
    struct search *search = context;
    search->allowance--;
    search->before = id_from(action->id);
    if ((search->agent.text[0] != '\0' && !id_is(&search->agent, action->agent)) ||
        (search->tool != NULL && strcmp(search->tool, action->tool) != 0)) {
        return STATUS_OK;
    }
    enum action_status status = action_status_parse(slice_of(action->status));
    if (text_or_null(&search->rejecter) != NULL && status != ACTION_REJECTED) {
        return STATUS_OK;
    }
    if (search->status == ACTION_NONE || search->status == status) {
        search->batch[search->batch_count++] =
            (struct search_match){search->before, action->record, status, GLANCE_NOT_YET};
    }
    return STATUS_OK;
}

static enum status read_batch(struct store *store, struct search *search, struct error *error)
{
    /* A copy, since consider() moves the original while the statement runs. */
    struct id before = search->before;
    const char *status = ACTION_STATUS_NAMES[search->status];
    if (search->tool != NULL) {
        struct id end;
        TRY(store_actions_tool_end(store, search->tool, status, text_or_null(&before), &end,
                                   error));
        if (end.text[0] == '\0') {
            search->is_complete = true;
            return STATUS_OK;
        }
        before = before.text[0] == '\0' || strcmp(end.text, before.text) < 0 ? end : before;
    }
    bool has_approver = search->needs_approval || text_or_null(&search->approver) != NULL;
    const struct store_action_scope scope = {
        .parent = text_or_null(&search->parent),
        .approver = has_approver ? search->approver.text : NULL,
        .person = text_or_null(&search->rejecter) != NULL ? search->rejecter.text
                                                          : text_or_null(&search->person),
        .agent = text_or_null(&search->agent),
        .status = status,
        .from_id = search->from.text,
        .before_id = text_or_null(&before),
        .limit = SEARCH_BATCH,
    };
    int64_t allowance_before = search->allowance;
    search->batch_count = 0;
    search->batch_place = 0;
    TRY(store_actions_scan(store, &scope, consider, search, error));
    search->is_complete = allowance_before - search->allowance < SEARCH_BATCH;
    return STATUS_OK;
}

static bool took_part(const struct action *action, const struct id *person)
{
    for (size_t at = 0; at < action->entries.count; at++) {
        if (id_is(person, json_get_text(action->entries.items[at].record, "actor"))) {
            return true;
        }
    }
    return false;
}

static bool asks_about_votes(const struct search *search)
{
    /* The index of a run's requests takes the place of that of a person's actions. */
    return text_or_null(&search->approver) != NULL || text_or_null(&search->rejecter) != NULL ||
           search->needs_approval ||
           (text_or_null(&search->parent) != NULL && text_or_null(&search->person) != NULL);
}

static enum status check_people(const struct transaction *transaction, const struct search *search,
                                const struct action *action, bool *matches, struct error *error)
{
    AUTO_VOTERS struct voters voters = {0};
    TRY(voters_find(transaction->store, transaction->snapshot, action, &voters, error));
    *matches = (!search->needs_approval || voters_let_through(action)) &&
               (text_or_null(&search->person) == NULL || took_part(action, &search->person)) &&
               (text_or_null(&search->approver) == NULL ||
                voters_include(&voters, &search->approver, true)) &&
               (text_or_null(&search->rejecter) == NULL ||
                voters_include(&voters, &search->rejecter, false));
    return STATUS_OK;
}

static enum status note_glance(void *context, size_t place, json_t *args, size_t bytes,
                               struct error *error)
{
    struct search *search = context;
    bool is_found = false;
    TRY(text_search_values(args, slice_of(search->text), &is_found, error));
    search->batch[search->batch_place + place].glance = args == NULL ? GLANCE_ERASED
                                                        : is_found   ? GLANCE_UNSURE
                                                                     : GLANCE_ABSENT;
    search->allowance -= (int64_t)(bytes / BYTES_PER_ROW);
    return STATUS_OK;
}

/* Most actions do not have the text, and need not be loaded one by one to learn that. */
static enum status glance_ahead(struct store *store, struct search *search, struct error *error)
{
    struct search_match *next = &search->batch[search->batch_place];
    if (search->text == NULL || next->glance != GLANCE_NOT_YET) {
        return STATUS_OK;
    }
    int64_t records[STORE_SOME];
    size_t count = 0;
    for (; count < STORE_SOME && search->batch_place + count < search->batch_count; count++) {
        records[count] = next[count].record;
        next[count].glance = GLANCE_UNSURE;
    }
    return action_arguments_read(store, records, count, note_glance, search, error);
}

/* What no index can tell. */
static enum status check_records(const struct transaction *transaction, struct search *search,
                                 const struct search_match *candidate, bool *matches,
                                 struct error *error)
{
    bool is_erased = candidate->glance == GLANCE_ERASED && !asks_about_votes(search);
    *matches = candidate->glance != GLANCE_ABSENT && !is_erased;
    if (!*matches) {
        search->erased += is_erased;
        search->allowance -= ROWS_PER_RECORD;
        return STATUS_OK;
    }
    if (search->text == NULL && !asks_about_votes(search)) {
        return STATUS_OK;
    }
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(action_header_load(transaction->store, candidate->record,
                           search->text == NULL ? ACTION_HEADER_RECORDS : ACTION_HEADER_ARGUMENTS,
                           &header, error));
    search->allowance -= (int64_t)(header.action.entries.count * ROWS_PER_RECORD +
                                   header.request_bytes / BYTES_PER_ROW);
    if (asks_about_votes(search)) {
        TRY(check_people(transaction, search, &header.action, matches, error));
    }
    if (!*matches || search->text == NULL) {
        return STATUS_OK;
    }
    search->erased += header.action.args == NULL;
    return text_search_values(header.action.args, slice_of(search->text), matches, error);
}

/* Gives the rest of the batch back, so that `before` is where to go on. */
static void stop_after(struct search *search, const struct search_match *last)
{
    if (search->batch_place < search->batch_count) {
        search->batch_count = search->batch_place;
        search->before = last->id;
        search->is_complete = false;
    }
}

enum status search_next(const struct transaction *transaction, struct search *search,
                        const struct search_match **match, struct error *error)
{
    *match = NULL;
    while (*match == NULL) {
        if (search->batch_place == search->batch_count) {
            if (search->is_complete || search->allowance <= 0) {
                return STATUS_OK;
            }
            TRY(read_batch(transaction->store, search, error));
            continue;
        }
        TRY(glance_ahead(transaction->store, search, error));
        const struct search_match *candidate = &search->batch[search->batch_place++];
        int64_t allowance_before = search->allowance;
        bool matches = false;
        TRY(check_records(transaction, search, candidate, &matches, error));
        if (search->allowance <= 0 && search->allowance < allowance_before) {
            stop_after(search, candidate);
        }
        *match = matches ? candidate : NULL;
    }
    return STATUS_OK;
}
