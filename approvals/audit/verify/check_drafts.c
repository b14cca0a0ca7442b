/* Which drafts are open, whose they are, and that each action keeps to its own. */
#include "approvals/audit/verify/replay_state.h"
#include "approvals/model/draft_barred.h"
#include "approvals/model/person_names.h"

static const json_t *open_draft(const struct replay *replay, const char *id)
{
    const json_t *draft = json_object_get(replay->totals.drafts, slice_of(id).data);
    return json_is_object(draft) ? draft : NULL;
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    return text != NULL && slice_is(json_get_slice(object, key), text);
}

static enum status check_room(const struct replay *replay, const char *agent, const char *name,
                              struct error *error)
{
    const json_t *names = json_object_get(replay->totals.draft_names, agent);
    if (json_object_get(names, name) != NULL) {
        return disagree(error, "it opens a draft whose name its agent has in use");
    }
    const struct snapshot *snapshot = replay->snapshot;
    const struct principal *opener = snapshot_find(snapshot, agent);
    if (snapshot->policy == NULL || opener->identity == NULL) {
        return STATUS_OK;
    }
    const struct policy_profile *profile = snapshot_profile_of(snapshot, opener);
    return profile != NULL && profile->writes == POLICY_WRITES_DRAFT &&
                   (int64_t)json_object_size(names) < profile->limits.drafts
               ? STATUS_OK
               : disagree(error, "it opens more drafts than the agent's profile allows");
}

enum status replay_draft_opened(struct replay *replay, const struct audit_entry *entry,
                                struct error *error)
{
    struct replay_totals *totals = &replay->totals;
    const char *id = json_get_slice(entry->record, "draft").data;
    const char *agent = json_get_slice(entry->record, "agent").data;
    const char *name = json_get_slice(entry->record, "name").data;
    if (!id_is_valid(ID_DRAFT, slice_of(id)) || json_object_get(totals->drafts, id) != NULL) {
        return disagree(error, "it opens a draft whose id is not new");
    }
    if (!has_text(entry->record, "actor", agent) ||
        !principal_has_role(snapshot_find(replay->snapshot, agent), ROLE_AGENT)) {
        return disagree(error, "a draft was opened by somebody other than its agent");
    }
    TRY(check_room(replay, agent, name, error));
    if (json_object_get(totals->draft_names, agent) == NULL) {
        TRY(json_put(totals->draft_names, agent, json_object(), error));
    }
    TRY(json_put(json_object_get(totals->draft_names, agent), name, json_true(), error));
    /* A copy, as another thread may be releasing the entry. */
    return json_put(totals->drafts, id,
                    json_pack("{ss ss s{} s{} so*}", "agent", agent, "name", name, "barred", "runs",
                              "workspace",
                              json_deep_copy(json_object_get(entry->contents, "workspace"))),
                    error);
}

static bool may_discard(const struct snapshot *snapshot, const char *actor, const char *agent)
{
    if (strcmp(actor, ACTOR_GATEWAY) == 0 || strcmp(actor, ACTOR_OPERATOR) == 0) {
        return true;
    }
    const struct principal *person = snapshot_find(snapshot, actor);
    if (person == NULL || person->kind != PRINCIPAL_USER) {
        return strcmp(actor, agent) == 0;
    }
    /* Who owns an agent goes by names and by the policy, which may have been erased. */
    return snapshot->policy == NULL || person->identity == NULL ||
           snapshot_find(snapshot, agent)->identity == NULL ||
           person_answers_for(snapshot, actor, agent);
}

enum status replay_draft_stopped(const struct replay *replay, const struct audit_entry *entry,
                                 struct error *error)
{
    const json_t *draft = open_draft(replay, json_get_text(entry->record, "draft"));
    if (draft == NULL) {
        return disagree(error, "it stops a draft that was not open");
    }
    const char *actor = json_get_slice(entry->record, "actor").data;
    return may_discard(replay->snapshot, actor, json_get_text(draft, "agent"))
               ? STATUS_OK
               : disagree(error,
                          "%.100s stopped a draft, and was not its agent's owner or an admin",
                          actor);
}

enum status replay_draft_ended(struct replay *replay, const struct audit_entry *entry,
                               struct error *error)
{
    const char *id = json_get_text(entry->record, "draft");
    AUTO_JSON json_t *draft = json_incref((json_t *)open_draft(replay, id));
    if (draft == NULL) {
        return disagree(error, "it ends a draft that was not open");
    }
    const char *agent = json_get_text(draft, "agent");
    const char *actor = json_get_text(entry->record, "actor");
    json_object_del(json_object_get(replay->totals.draft_names, agent),
                    json_get_text(draft, "name"));
    replay_forget_runs(replay, id);
    TRY(json_put(replay->totals.drafts, id, json_false(), error));
    return may_discard(replay->snapshot, actor, agent)
               ? STATUS_OK
               : disagree(error,
                          "%.100s discarded a draft, and was not its agent, that agent's owner or "
                          "an admin",
                          actor);
}

enum status replay_draft_hosts(const struct replay *replay, const struct audit_entry *entry,
                               struct error *error)
{
    const char *id = json_get_slice(entry->record, "draft").data;
    return json_is_false(json_object_get(replay->totals.drafts, id))
               ? STATUS_OK
               : disagree(error, "it has the last hosts of a draft that had not ended");
}

/* For an action that is being let in, and whose context has not been erased. */
static enum status check_context(const struct action *action, const json_t *draft,
                                 struct error *error)
{
    const struct run_context *context = &action->context;
    if (!slice_equal(slice_of(context->draft), slice_of(action->draft))) {
        return disagree(error, "its record and its digest name different drafts");
    }
    if (draft == NULL) {
        return context->writes == RUN_WRITES_DRAFT && action_tool_opens_draft(action->tool)
                   ? disagree(error, "it may write only to a draft, and names none")
                   : STATUS_OK;
    }
    bool is_on_its_workspace = json_object_get(draft, "workspace") == NULL ||
                               has_text(draft, "workspace", context->workspace);
    return has_text(draft, "name", context->draft_name) && is_on_its_workspace
               ? STATUS_OK
               : disagree(error, "its draft has another name, or is on another workspace");
}

/* The keys of `barred` are the people who may not vote on the draft's submissions. */
static enum status follow_barred(const struct action *action, json_t *barred, struct error *error)
{
    for (size_t at = 0; at < action->barred.count && draft_barred_is_extended(action); at++) {
        TRY(json_put(barred, action->barred.items[at], json_true(), error));
    }
    bool is_staged = audit_entry_is(chain_newest(action), RECORD_STAGED);
    const char *person = NULL;
    json_t *unused = NULL;
    json_object_foreach (barred, person, unused) {
        if (is_staged && !string_list_has(&action->barred, slice_of(person))) {
            return disagree(error,
                            "it is open to self-approval: %s, who had a part in its draft, is not "
                            "barred from voting",
                            person);
        }
    }
    return STATUS_OK;
}

enum status replay_action_in_draft(const struct replay *replay, const struct action *action,
                                   struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    bool is_let_in = action->entries.count == 1 && !action_status_is_final(action->status);
    const json_t *draft = open_draft(replay, action->draft);
    if (is_let_in && action->context.json != NULL && (action->draft == NULL || draft != NULL)) {
        TRY(check_context(action, draft, error));
    }
    TRY(draft == NULL ? STATUS_OK : follow_barred(action, json_object_get(draft, "barred"), error));
    bool goes_on = is_let_in || audit_entry_is(entry, RECORD_STARTED) ||
                   audit_entry_is(entry, RECORD_STAGED) || audit_entry_is(entry, RECORD_APPLYING);
    if (action->draft == NULL || !goes_on) {
        return STATUS_OK;
    }
    if (draft == NULL) {
        return disagree(error, "its draft was not open");
    }
    if (!has_text(draft, "agent", action->agent)) {
        return disagree(error, "its draft is another agent's");
    }
    return action->gate == GATE_CHANGES && !action_submits_draft(action)
               ? disagree(error, "it brings a draft's changes to their gate, and is no submission")
               : STATUS_OK;
}
