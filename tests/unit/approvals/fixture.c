#include "tests/unit/approvals/fixture.h"

#include "approvals/approvals.h"
#include "approvals/audit/verify/replay.h"
#include "approvals/ledger/setbacks.h"
#include "approvals/model/grant_terms.h"
#include "approvals/queue/admin.h"
#include "approvals/run/drafts.h"
#include "approvals/run/plans.h"
#include "tests/unit/approvals/describer.h"
#include "tests/unit/database.h"

static struct {
    char folder[32];
    struct ledger *ledger;
    struct transaction transaction;
    struct string_list served;
    struct action loaded;
    int64_t passed_ms;
} fixture = {.folder = "/tmp/assent-unit-XXXXXX"};

struct transaction *the_transaction(void)
{
    return &fixture.transaction;
}

void pass_time(int64_t span_ms)
{
    struct error error;
    assert_ok(setbacks_mark_time(&fixture.transaction, &error));
    fixture.transaction.now_ms += span_ms;
    fixture.passed_ms += span_ms;
    assert_ok(setbacks_notice(&fixture.transaction, &error));
}

json_t *json_of(const char *text)
{
    if (text == NULL) {
        return NULL;
    }
    AUTO_FREE char *copy = strdup(text);
    require(copy != NULL);
    for (char *quote = copy; (quote = strchr(quote, '\'')) != NULL;) {
        *quote = '"';
    }
    struct error error;
    json_t *value = NULL;
    assert_ok(json_parse_strict(slice_of(copy), &value, &error));
    return value;
}

static const struct principal *find(enum principal_kind kind, const char *name)
{
    return snapshot_find_name(fixture.transaction.snapshot, kind, slice_of(name));
}

const struct principal *principal_named(const char *name)
{
    const struct principal *found = find(PRINCIPAL_USER, name);
    found = found != NULL ? found : find(PRINCIPAL_AGENT, name);
    require(found != NULL);
    return found;
}

const char *id_of(const char *name)
{
    return principal_named(name)->id.text;
}

static void change_principal(struct principal_change change)
{
    struct error error;
    AUTO_TOKEN struct token token = {0};
    change.is_new = find(change.kind, change.name) == NULL;
    assert_ok(admin_set_principal(&fixture.transaction, ACTOR_OPERATOR, &change, &token, &error));
}

void set_approver(const char *name, const char *groups)
{
    struct error error;
    AUTO_STRINGS struct string_list list = {0};
    for (struct slice rest = slice_of(groups), group = {0}; rest.length > 0;) {
        slice_cut(&rest, ' ', &group);
        assert_ok(string_list_add(&list, group, &error));
    }
    change_principal((struct principal_change){
        PRINCIPAL_USER, name, .roles = &(unsigned){ROLE_APPROVER}, .groups = &list});
}

void set_email(const char *name, const char *email)
{
    AUTO_JSON json_t *identity = json_pack("{ss}", "email", email);
    change_principal((struct principal_change){PRINCIPAL_USER, name, .identity = identity});
}

void set_disabled(const char *name, bool disabled)
{
    change_principal(
        (struct principal_change){principal_named(name)->kind, name, .disabled = &disabled});
}

void set_frozen(const char *agent, bool frozen)
{
    struct error error;
    assert_ok(admin_set_freeze(&fixture.transaction, ACTOR_OPERATOR, agent, frozen, NULL, &error));
}

void set_policy(const char *policy)
{
    struct error error;
    AUTO_POLICY struct policy *loaded = NULL;
    assert_ok(policy_load(slice_of(policy), "policy", &loaded, NULL, &error));
    AUTO_JSON json_t *file = admin_policy_to_json(slice_of(policy));
    assert_ok(admin_set_policy(&fixture.transaction, file, policy_hash(loaded), NULL, &error));
}

static void add_principals(void)
{
    static const char *const agents[] = {"bot", "second", "third"};
    AUTO_JSON json_t *identity = json_of("{'profile': 'main'}");
    for (size_t at = 0; at < COUNT_OF(agents); at++) {
        change_principal(
            (struct principal_change){PRINCIPAL_AGENT, agents[at], .identity = identity});
    }
    set_approver("alice", "dev");
    set_approver("bob", "dev");
    set_approver("carol", "finance");
    set_approver("dave", "legal");
    set_approver("erin", "cfo");
    set_approver("olga", "dev finance");
    change_principal(
        (struct principal_change){PRINCIPAL_USER, "adam", .roles = &(unsigned){ROLE_ADMIN}});
}

struct ledger *fixture_open_ledger(const char *folder)
{
    struct error error;
    struct file_path key_path;
    struct file_path database = test_database(folder);
    AUTO_SIGNING_KEY struct signing_key key = {0};
    AUTO_BUFFER struct buffer pem = buffer_make(KIB);
    assert_ok(file_path_resolve(&key_path, folder, "key", &error));
    assert_ok(signing_key_generate(&key, &error));
    assert_ok(signing_key_to_pem(&key, NULL, &pem, &error));
    assert_ok(file_create(key_path.text, buffer_slice(&pem), 0600, &error));
    const struct ledger_options options = {
        .database = database.text,
        .key_path = key_path.text,
        .new_origin = "test",
        .describe = test_describe,
        .lease_ms = FIXTURE_LEASE_MS,
    };
    struct ledger *ledger = NULL;
    assert_ok(approvals_open(&options, &ledger, &error));
    return ledger;
}

int fixture_open(void **state)
{
    struct error error;
    require(mkdtemp(fixture.folder) != NULL);
    fixture.ledger = fixture_open_ledger(fixture.folder);
    assert_ok(transaction_begin_writing(fixture.ledger, &fixture.transaction, &error));
    add_principals();
    assert_ok(transaction_commit(&fixture.transaction, &error));
    return fixture_roll_back(state);
}

int fixture_close(__attribute__((unused)) void **state)
{
    struct error error;
    ledger_close(fixture.ledger);
    return file_remove_tree(fixture.folder, &error);
}

int fixture_roll_back(__attribute__((unused)) void **state)
{
    transaction_end(&fixture.transaction);
    string_list_release(&fixture.served);
    action_release(&fixture.loaded);
    fixture.passed_ms = 0;
    return 0;
}

void begin_with(const char *policy)
{
    struct error error;
    fixture_roll_back(NULL);
    assert_ok(transaction_begin_writing(fixture.ledger, &fixture.transaction, &error));
    set_policy(policy);
}

const struct action *load(struct id action)
{
    struct error error;
    action_release(&fixture.loaded);
    assert_ok(queue_load(&fixture.transaction, action.text, &fixture.loaded, &error));
    return &fixture.loaded;
}

static const char *digest_of(struct id id)
{
    const struct action *action = load(id);
    return action->gates[action->gate].digest;
}

static void submission_release(struct submission *submission)
{
    policy_decision_release(&submission->decision);
    json_decref(submission->asked.args);
    run_context_release(&submission->context);
    json_decref(submission->pins);
    json_decref(submission->previews);
    json_decref(submission->verdicts);
}

static void choose_draft(const char *name, struct store_draft *draft, struct submission *submission)
{
    struct error error;
    assert_ok(store_draft_find(fixture.transaction.store, submission->agent->id.text, name, draft,
                               &error));
    submission->opens_draft =
        draft->id.text[0] == '\0' && action_tool_opens_draft(submission->asked.tool);
    if (submission->opens_draft) {
        assert_ok(id_generate(ID_DRAFT, &draft->id, &error));
    }
    submission->asked.draft =
        (struct policy_draft){draft->id.text[0] == '\0' ? NULL : draft->id.text, name,
                              submission->asked.profile->workspace};
}

static void decide(const struct request *request, struct store_draft *draft,
                   struct submission *submission)
{
    struct error error;
    struct policy_action *asked = &submission->asked;
    *asked = (struct policy_action){
        .agent = submission->agent->name,
        .profile = snapshot_profile_of(submission->snapshot, submission->agent),
        .tool = request->tool,
        .is_untrusted = request->is_untrusted,
    };
    AUTO_JSON json_t *args = json_of(request->args);
    if (request->parent != NULL) {
        assert_ok(policy_normalize_by_code(args, &asked->args, &error));
        asked->sender = test_gets_secret(args) ? POLICY_SENT_BY_CODE_SECRET : POLICY_SENT_BY_CODE;
        submission->request = (struct request_by_code){request->parent->text, FIXTURE_HOLD_MS};
    } else {
        assert_ok(policy_normalize(asked->profile, asked->tool, args, &asked->args, &error));
    }
    assert_ok(
        policy_decide(submission->snapshot->policy, asked, NULL, &submission->decision, &error));
    if (asked->profile != NULL && asked->profile->writes == POLICY_WRITES_DRAFT &&
        tool_kind_of(asked->tool) != TOOL_HTTP_REQUEST) {
        choose_draft(request->draft == NULL ? DRAFT_DEFAULT_NAME : request->draft, draft,
                     submission);
    }
    struct policy_action decided = *asked;
    decided.enforcement = &submission->decision.enforcement;
    assert_ok(ledger_describe(fixture.ledger, &decided, &submission->context, &error));
}

enum status try_request(const struct request *request, struct id *id, struct error *error)
{
    TRY(id_generate(ID_ACTION, id, error));
    /* Its time's digits go by the test's clock. */
    memcpy(id->text, id_floor(ID_ACTION, id_time_ms(id) + fixture.passed_ms).text,
           strlen(ID_ACTION) + 12);
    CLEANUP(submission_release)
    struct submission submission = {
        .id = *id,
        .snapshot = fixture.transaction.snapshot,
        .agent = principal_named(request->agent == NULL ? "bot" : request->agent),
        .on_behalf_of = request->on_behalf_of,
        .pins = json_of(request->pins),
        .previews = json_of(request->previews),
        .verdicts = json_of(request->verdicts),
        .rejoins = request->rejoins ? REJOIN_ANY_REASON : REJOIN_NONE,
    };
    AUTO_PLAN_STATE struct plan_state plan = {0};
    AUTO_JSON json_t *expected = NULL;
    if (request->plan != NULL) {
        TRY(plans_load(&fixture.transaction, request->plan->text, &plan, error));
        TRY(plans_expected_files(&fixture.transaction, &plan, request->place, &expected, error));
        submission.step = (struct step_of_plan){
            request->plan->text, request->place, "step",
            request->edits == NULL ? plans_earlier_try(&plan, request->place) : NULL, expected};
    }
    struct edit edit;
    if (request->edits != NULL) {
        edit = (struct edit){request->edits->text, digest_of(*request->edits),
                             .editor = id_of(request->editor)};
        submission.edit = &edit;
    }
    struct store_draft draft;
    decide(request, &draft, &submission);
    AUTO_ACTION struct action action = {0};
    TRY(queue_submit(&fixture.transaction, &submission, &action, error));
    *id = action.id;
    return STATUS_OK;
}

struct id submit_request(const struct request *request)
{
    struct error error;
    struct id id;
    assert_ok(try_request(request, &id, &error));
    return id;
}

enum status try_vote_request(struct id action, const struct vote_request *request,
                             struct error *error)
{
    AUTO_JSON json_t *offer = json_of(request->grant);
    AUTO_JSON json_t *terms = NULL;
    TRY(offer == NULL ? STATUS_OK : grant_terms_read(offer, &terms, error));
    const struct ballot ballot = {
        .action = action.text,
        .voter = id_of(request->voter),
        .approves = !request->rejects,
        .via = request->via,
        .digest = digest_of(action),
        .grant = terms,
    };
    AUTO_ACTION struct action after = {0};
    return queue_vote(&fixture.transaction, &ballot, &after, error);
}

void cast_vote(struct id action, const struct vote_request *request)
{
    struct error error;
    assert_ok(try_vote_request(action, request, &error));
}

void cancel(struct id action)
{
    struct error error;
    AUTO_ACTION struct action after = {0};
    assert_ok(queue_cancel(&fixture.transaction, action.text, id_of("adam"), NULL, &after, &error));
}

void assert_ended(struct id action, enum action_status status, const char *words)
{
    assert_status(action, status);
    require(fixture.loaded.cause != NULL);
    assert_contains(fixture.loaded.cause, words);
}

void assert_starts_on(const char *node, size_t most, const struct id *expected, size_t count)
{
    struct error error;
    CLEANUP(runs_release) struct runs started = {0};
    assert_ok(runs_start(&fixture.transaction, node, most, &fixture.served, &started, &error));
    assert_int_equal(started.count, count);
    for (size_t at = 0; at < count; at++) {
        assert_string_equal(started.items[at].id.text, expected[at].text);
    }
}

void finish(struct id action, const char *changes)
{
    AUTO_JSON json_t *staged = json_of(changes);
    const struct run_report report = {
        .status = ACTION_SUCCEEDED, .changes = staged, .keeps_state = true};
    report_run(action, &report);
}

void report_run(struct id action, const struct run_report *report)
{
    struct error error;
    AUTO_ACTION struct action after = {0};
    assert_ok(runs_report(&fixture.transaction, THIS_NODE, action.text, report, &after, &error));
}

size_t sweep(const char *node)
{
    struct error error;
    CLEANUP(runs_release) struct runs resumed = {0};
    assert_ok(runs_sweep(&fixture.transaction, node, &resumed, &error));
    return resumed.count;
}

static enum status load_forged(void *source, int64_t index, struct audit_entry *entry,
                               struct error *error)
{
    void (**forge)(json_t * record) = source;
    TRY(record_load(fixture.transaction.store, index, entry, error));
    if (*forge != NULL) {
        (*forge)(entry->record);
    }
    return STATUS_OK;
}

struct error replay_log(void (*forge)(json_t *record))
{
    struct error error;
    struct replay_tally tally = {0};
    const struct replay_options options = {.origin = ledger_origin(fixture.ledger),
                                           .load = load_forged,
                                           .source = (void *)&forge,
                                           .tally = &tally};
    struct replay *replay = NULL;
    assert_ok(replay_new(&options, &replay, &error));
    for (int64_t index = 0; index < fixture.transaction.head.size; index++) {
        AUTO_ENTRY struct audit_entry entry = {0};
        assert_ok(load_forged(options.source, index, &entry, &error));
        enum replay_class lack = audit_entry_is_whole(&entry) ? REPLAY_AGREED : REPLAY_ERASED;
        assert_ok(replay_take(replay, &entry, lack, 0, &error));
    }
    replay_free(replay);
    error_set(&error, "%s", tally.findings.count == 0 ? "" : tally.findings.items[0]);
    string_list_release(&tally.findings);
    return error;
}
