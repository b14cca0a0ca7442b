/* Which action a record belongs to, which checks it gets, and how the action then counts. */
#include <inttypes.h>

#include "approvals/audit/verify/erasures.h"
#include "approvals/audit/verify/replay_state.h"

#define LARGEST_CACHED_BYTES (16 * KIB) /* of one record's content */

/* A record's mark: the class of its action as of that record, and these. */
enum {
    MARK_CLASS = 7,
    MARK_OF_ACTION = 1 << 3,
    MARK_NEWEST = 1 << 4, /* no record of its action has followed it */
    MARK_OPEN = 1 << 5,
};

enum status replay_new(const struct replay_options *options, struct replay **replay,
                       struct error *error)
{
    *replay = calloc(1, sizeof **replay);
    if (*replay == NULL) {
        return fail_memory(error);
    }
    (*replay)->options = *options;
    TRY(snapshot_new(&(*replay)->snapshot, error));
    return totals_open(&(*replay)->totals, error);
}

void replay_free(struct replay *replay)
{
    if (replay == NULL) {
        return;
    }
    for (size_t at = 0; at < COUNT_OF(replay->cache); at++) {
        action_release(&replay->cache[at]);
    }
    cleanup_snapshot(&replay->snapshot);
    totals_release(&replay->totals);
    free(replay->marks);
    free(replay);
}

enum status replay_note(struct replay_tally *tally, int64_t record, const char *action,
                        const char *finding, struct error *error)
{
    struct error line;
    error_set(&line, "record %" PRId64 "%s%.100s: %s", record, action == NULL ? "" : ", ",
              slice_of(action).data, finding);
    return tally->findings.count == REPLAY_MOST_FINDINGS
               ? STATUS_OK
               : string_list_add(&tally->findings, slice_of(line.message), error);
}

void replay_skip(struct replay *replay, enum replay_class why)
{
    replay->class = why > replay->class ? why : replay->class;
}

/* Only for a record whose mark says that it is of an action that has not disagreed. */
static enum status load_chain(const struct replay *replay, int64_t record, struct action *action,
                              struct error *error)
{
    AUTO_ENTRIES struct entries newest_first = {0};
    while (record > 0) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(replay->options.load(replay->options.source, record, &entry, error));
        int64_t previous = json_get_integer(entry.record, "previous");
        record = previous < record ? previous : 0;
        TRY(entries_add(&newest_first, &entry, error));
    }
    for (size_t left = newest_first.count; left > 0; left--) {
        TRY(action_absorb(action, &newest_first.items[left - 1], error));
    }
    return STATUS_OK;
}

static unsigned mark_of(const struct replay *replay, int64_t record)
{
    return record > 0 && (size_t)record < replay->mark_count ? replay->marks[record] : 0;
}

enum status replay_recall(struct replay *replay, int64_t record, struct action *action,
                          struct error *error)
{
    unsigned mark = mark_of(replay, record);
    if ((mark & MARK_OF_ACTION) == 0 || (mark & MARK_CLASS) == REPLAY_DISAGREED) {
        return disagree(error,
                        "it rests on record %" PRId64 ", which is of no action that kept the rules",
                        record);
    }
    replay_skip(replay, mark & MARK_CLASS);
    return load_chain(replay, record, action, error);
}

static enum status take_chain(struct replay *replay, int64_t previous, struct action *action,
                              struct error *error)
{
    struct action *cached = &replay->cache[previous % REPLAY_CACHED_ACTIONS];
    if (action_last_record(cached) != previous) {
        return load_chain(replay, previous, action, error);
    }
    *action = *cached;
    *cached = (struct action){0};
    return STATUS_OK;
}

static enum status check_snapshot_named(const struct replay *replay, const json_t *record,
                                        struct error *error)
{
    const struct snapshot *snapshot = replay->snapshot;
    return json_get_integer(record, "policy") == snapshot->policy_record &&
                   json_get_integer(record, "people") == snapshot->people_record
               ? STATUS_OK
               : disagree(error, "it names a policy or people that were not in force");
}

static enum status check_newest(struct replay *replay, const struct action *action,
                                struct error *error)
{
    static const struct {
        const char *type;
        enum status (*check)(struct replay *replay, const struct action *action,
                             struct error *error);
    } checks[] = {
        {RECORD_SUBMITTED, replay_submission}, {RECORD_STAGED, replay_changes},
        {RECORD_VOTED, replay_vote},           {RECORD_STARTED, replay_release},
        {RECORD_RELEASED, replay_release},     {RECORD_APPLYING, replay_release},
        {RECORD_CLAIMED, replay_release},
    };
    const struct audit_entry *entry = chain_newest(action);
    struct slice type = json_get_slice(entry->record, "type");
    for (size_t at = 0; at < COUNT_OF(checks); at++) {
        if (slice_is(type, checks[at].type)) {
            TRY(check_snapshot_named(replay, entry->record, error));
            return checks[at].check(replay, action, error);
        }
    }
    return STATUS_OK;
}

static enum status check_action(struct replay *replay, struct audit_entry *entry,
                                struct action *action, struct replay_event *event,
                                struct error *error)
{
    int64_t previous = json_get_integer(entry->record, "previous");
    if (previous != 0) {
        unsigned mark = mark_of(replay, previous);
        if ((mark & MARK_NEWEST) == 0) {
            return (mark & MARK_OF_ACTION) == 0
                       ? disagree(error, "it goes on from a record of no action")
                   : audit_entry_is(entry, RECORD_STARTED) || audit_entry_is(entry, RECORD_CLAIMED)
                       ? disagree(error,
                                  "it ran twice, or after it had ended: record %" PRId64
                                  " was not its newest",
                                  previous)
                       : disagree(error, "its history forks at record %" PRId64, previous);
        }
        replay->marks[previous] &= ~MARK_NEWEST;
        TRY(take_chain(replay, previous, action, error));
        if (!id_is(&action->id, json_get_text(entry->record, "action"))) {
            return disagree(error, "it goes on from a record of another action");
        }
    }
    struct chain_before before = chain_before_of(action);
    before.reached_ms = totals_reached_ms(&replay->totals, action_status_record(action));
    event->before = before.status;
    TRY(chain_extend(action, entry, error));
    TRY(previous == 0 ? totals_add_id(&replay->totals, &action->id, error) : STATUS_OK);
    TRY(chain_check(replay->options.origin, &before, action, error));
    TRY(replay_action_in_draft(replay, action, error));
    TRY(replay_request_by_code(replay, action, error));
    TRY(check_newest(replay, action, error));
    return totals_follow(&replay->totals, action, error);
}

static enum status observe(const struct replay *replay, const struct replay_event *event,
                           struct error *error)
{
    const struct replay_observer *observer = &replay->options.observer;
    return observer->observe == NULL ? STATUS_OK
                                     : observer->observe(observer->context, event, error);
}

/* Whatever a signed record holds that makes no sense is a disagreement too. */
static bool is_disagreement(enum status status)
{
    return status != STATUS_OK && (!status_is_fault(status) || status == STATUS_CORRUPT);
}

/* Once an action has disagreed, its later records are only counted as its own. */
static enum status take_action_record(struct replay *replay, struct audit_entry *entry,
                                      size_t content_bytes, struct error *error)
{
    struct replay_tally *tally = replay->options.tally;
    int64_t index = audit_entry_index(entry);
    unsigned earlier = mark_of(replay, json_get_integer(entry->record, "previous"));
    if ((earlier & MARK_OF_ACTION) != 0) {
        replay_skip(replay, earlier & MARK_CLASS);
    }
    AUTO_ENTRY struct audit_entry kept = {json_incref(entry->record), json_incref(entry->contents)};
    AUTO_ACTION struct action action = {0};
    struct replay_event event = {.entry = &kept, .snapshot = replay->snapshot};
    struct error finding;
    if (replay->class != REPLAY_DISAGREED) {
        enum status status = check_action(replay, entry, &action, &event, &finding);
        if (is_disagreement(status)) {
            replay->class = REPLAY_DISAGREED;
            event.finding = finding.message;
            TRY(replay_note(tally, index, json_get_text(kept.record, "action"), finding.message,
                            error));
        } else if (status != STATUS_OK) {
            *error = finding;
            return status;
        }
    }
    bool was_counted = (earlier & MARK_OF_ACTION) != 0 && tally->counts[earlier & MARK_CLASS] > 0;
    tally->counts[earlier & MARK_CLASS] -= was_counted;
    tally->counts[replay->class]++;
    bool is_sound = replay->class != REPLAY_DISAGREED;
    bool is_open = is_sound && !action_status_is_final(action.status);
    replay->marks[index] =
        (unsigned char)(replay->class | MARK_OF_ACTION | MARK_NEWEST | (is_open ? MARK_OPEN : 0));
    event.action = is_sound ? &action : NULL;
    TRY(observe(replay, &event, error));
    /* Keeping an action costs half as much as checking it, and many callers never come back. */
    if (event.before == ACTION_AUTHORIZED) {
        replay->caller_record = index;
    }
    bool may_go_on = is_sound && action.status == ACTION_AUTHORIZED &&
                     index - replay->caller_record < REPLAY_CACHED_ACTIONS;
    if ((is_open || may_go_on) && content_bytes <= LARGEST_CACHED_BYTES) {
        struct action evicted = replay->cache[index % REPLAY_CACHED_ACTIONS];
        replay->cache[index % REPLAY_CACHED_ACTIONS] = action;
        action = evicted;
    }
    return STATUS_OK;
}

static enum status check_policy(struct replay *replay, const struct audit_entry *entry,
                                struct error *error)
{
    const struct policy *policy = replay->snapshot->policy;
    replay->policy_lack = policy != NULL                   ? REPLAY_AGREED
                          : replay->class != REPLAY_AGREED ? replay->class
                                                           : REPLAY_OTHER_EVALUATOR;
    if (json_object_get(json_object_get(entry->record, "payloads"), "policy") == NULL) {
        return disagree(error, "it loads a policy, and holds none");
    }
    struct slice hash = json_get_slice(entry->record, "hash");
    if (policy != NULL && !slice_is(hash, policy_hash(policy))) {
        return disagree(error, "its hash is not that of the policy");
    }
    const char *approved_as = json_get_text(entry->record, "approved_as");
    if (approved_as == NULL) {
        return STATUS_OK;
    }
    AUTO_ACTION struct action change = {0};
    TRY(replay_recall(replay, audit_entry_index(entry) - 1, &change, error));
    return id_is(&change.id, approved_as) && change.status == ACTION_SUCCEEDED &&
                   action_changes_policy(&change) &&
                   (change.args == NULL || slice_equal(json_get_slice(change.args, "hash"), hash))
               ? STATUS_OK
               : disagree(error, "this policy is not the one that was approved");
}

static enum status check_erasure(const struct replay *replay, const struct audit_entry *entry,
                                 struct error *error)
{
    int64_t first = 0;
    int64_t last = 0;
    for (size_t at = 0; erasures_range_at(entry->record, at, &first, &last); at++) {
        for (int64_t record = first < 1 ? 1 : first;
             record <= last && record < audit_entry_index(entry); record++) {
            if (record == replay->snapshot->policy_record) {
                return disagree(error, "it erases the policy in force");
            }
            if ((~mark_of(replay, record) & (MARK_NEWEST | MARK_OPEN)) == 0) {
                return disagree(error, "it erases record %" PRId64 ", of an action that is open",
                                record);
            }
        }
    }
    return STATUS_OK;
}

static bool keeps_standing(const struct principal *person)
{
    if (person == NULL || person->kind != PRINCIPAL_USER || person->history_count < 2) {
        return false;
    }
    const struct standing *now = principal_standing(person);
    const struct standing *was = now - 1;
    bool is_same = now->roles == was->roles && now->disabled == was->disabled;
    for (size_t at = 0; at < now->groups.count; at++) {
        is_same &= string_list_has(&was->groups, slice_of(now->groups.items[at]));
    }
    return is_same;
}

/* After the change is absorbed. People enrol their own passkeys, which gains them no role. */
static enum status check_changer(const struct snapshot *snapshot, const struct audit_entry *entry,
                                 struct error *error)
{
    struct slice name = json_get_slice(entry->record, "actor");
    const struct principal *actor = snapshot_find(snapshot, name.data);
    const struct standing *standing =
        actor == NULL ? NULL : principal_standing_at(actor, audit_entry_index(entry));
    bool is_admin = standing != NULL && !standing->disabled && (standing->roles & ROLE_ADMIN) != 0;
    bool is_own = audit_entry_is(entry, RECORD_USER_SET) &&
                  slice_equal(json_get_slice(entry->record, "subject"), name) &&
                  keeps_standing(actor);
    return is_admin || is_own || slice_is(name, ACTOR_OPERATOR) || slice_is(name, ACTOR_GATEWAY)
               ? STATUS_OK
               : disagree(error, "%.100s changed people, agents or a freeze, and was no admin",
                          name.data);
}

static enum status check_other_record(struct replay *replay, const struct audit_entry *entry,
                                      struct error *error)
{
    TRY(snapshot_absorb(replay->snapshot, entry, error));
    if (audit_entry_is(entry, RECORD_POLICY_LOADED)) {
        return check_policy(replay, entry, error);
    }
    if (audit_entry_is(entry, RECORD_USER_SET) || audit_entry_is(entry, RECORD_AGENT_SET) ||
        audit_entry_is(entry, RECORD_FREEZE_SET)) {
        return check_changer(replay->snapshot, entry, error);
    }
    if (audit_entry_is(entry, RECORD_DRAFT_OPENED)) {
        return replay_draft_opened(replay, entry, error);
    }
    if (audit_entry_is(entry, RECORD_DRAFT_STOPPED)) {
        return replay_draft_stopped(replay, entry, error);
    }
    if (audit_entry_is(entry, RECORD_DRAFT_ENDED)) {
        return replay_draft_ended(replay, entry, error);
    }
    if (audit_entry_is(entry, RECORD_DRAFT_HOSTS)) {
        return replay_draft_hosts(replay, entry, error);
    }
    if (audit_entry_is(entry, RECORD_CLOCK_SET_BACK)) {
        return totals_add_setback(&replay->totals, entry, error);
    }
    if (audit_entry_is(entry, RECORD_LOG_RESTORED)) {
        replay->restore_record = audit_entry_index(entry);
    }
    json_t *grant =
        json_object_get(replay->totals.grants, json_get_slice(entry->record, "grant").data);
    if (audit_entry_is(entry, RECORD_GRANT_REVOKED) && grant != NULL) {
        bool has_ended = json_get_boolean(entry->record, "script_changed");
        return json_put(grant, has_ended ? "ended" : "revoked", json_true(), error);
    }
    return audit_entry_is(entry, RECORD_CONTENT_ERASED) ? check_erasure(replay, entry, error)
                                                        : STATUS_OK;
}

enum status replay_take(struct replay *replay, struct audit_entry *entry, enum replay_class lack,
                        size_t content_bytes, struct error *error)
{
    if (LIST_PUSH(replay->marks, replay->mark_count) == NULL) {
        return fail_memory(error);
    }
    TRY(totals_add_time(&replay->totals, audit_entry_index(entry),
                        audit_time_of(entry->record, "time"), error));
    replay->class = lack;
    if (slice_starts_with(json_get_slice(entry->record, "type"), "action.")) {
        return take_action_record(replay, entry, content_bytes, error);
    }
    struct error finding;
    struct replay_event event = {.entry = entry, .snapshot = replay->snapshot};
    enum status status = check_other_record(replay, entry, &finding);
    if (is_disagreement(status)) {
        event.finding = finding.message;
        replay->options.tally->counts[REPLAY_DISAGREED]++;
        TRY(replay_note(replay->options.tally, audit_entry_index(entry), NULL, finding.message,
                        error));
    } else if (status != STATUS_OK) {
        *error = finding;
        return status;
    }
    return observe(replay, &event, error);
}
