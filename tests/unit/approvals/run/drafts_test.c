/* When a draft's calls start and where, what its submissions do to each other, and its end. */
#include "approvals/model/quorum.h"
#include "approvals/retention/erasure.h"
#include "approvals/retention/legal_holds.h"
#include "approvals/run/draft_leases.h"
#include "approvals/run/interpreters.h"
#include "tests/unit/approvals/fixture.h"

/* People are asked only about the command `ask`. All agents share the workspace. */
#define POLICY_WITH(keys)                                                                    \
    PROFILE("file_write: draft, workspace: /srv/shared, approval_required: false," keys ", " \
            "rules: [{effect: ask, command: ask}]")
#define POLICY POLICY_WITH("limits: {drafts: 2}")

#define SUBMIT .tool = "submit_draft", .args = "{'summary': 'Done'}"
#define SUBMIT_PART .tool = "submit_draft", .args = "{'summary': 'Part', 'paths': ['a']}"
#define DISCARD .tool = "discard_draft", .args = "{}"
#define CALL .tool = "execute_python", .args = "{'interpreter': 'py', 'code': '1'}"
#define CHANGES "[{'path': 'a', 'kind': 'added', 'new_mode': '100644', 'new_hash': 'sha256:1'}]"

static struct store_draft draft_named(const char *name)
{
    struct error error;
    struct store_draft draft;
    assert_ok(store_draft_find(the_transaction()->store, id_of("bot"), name, &draft, &error));
    return draft;
}

static bool is_open(const char *name)
{
    return draft_named(name).id.text[0] != '\0';
}

static struct id run(struct id action, const char *changes)
{
    assert_starts(8, action);
    finish(action, changes);
    return action;
}

static void apply(struct id submission)
{
    struct error error;
    AUTO_ACTION struct action action = {0};
    vote(submission, "alice");
    assert_starts(8, submission);
    assert_ok(runs_begin_apply(the_transaction(), THIS_NODE, submission.text, &action, &error));
    finish(submission, NULL);
}

/* Gives how many drafts must stop. The node sees the folder of the draft `main`, or none. */
static size_t sweep_drafts(const char *node, bool sees_folder)
{
    struct error error;
    struct store_draft draft = draft_named("main");
    const struct string_list folders = {(char *[]){draft.id.text}, sees_folder};
    CLEANUP(draft_sweep_release) struct draft_sweep found = {0};
    assert_ok(draft_leases_sweep(the_transaction(), node, &folders, false, &found, &error));
    return found.stopped.count;
}

TEST(calls_run_side_by_side_and_only_submissions_take_turns)
{
    begin_with(POLICY);
    struct id first = submit(SHELL("make"));
    struct id second = submit(SHELL("make test"));
    struct id mine = submit(SUBMIT);
    struct id theirs = submit(SUBMIT, .agent = "second");
    struct id show = submit(.tool = "show_draft", .args = "{}");
    assert_starts_on(THIS_NODE, 2, (struct id[]){first, theirs}, 2);
    assert_starts(8, second);
    finish(theirs, CHANGES);
    assert_starts(8, mine);
    finish(mine, CHANGES);
    run(show, NULL);

    vote(theirs, "alice");
    assert_starts(8, theirs);
    struct id during_apply = submit(SHELL("ls"));
    assert_starts(8, during_apply);
}

TEST(an_agent_has_only_so_many_and_looking_or_discarding_opens_none)
{
    begin_with(POLICY);
    struct error error;
    run(submit(.tool = "show_draft", .args = "{}"), NULL);
    run(submit(DISCARD), NULL);
    require(!is_open("main"));
    run(submit(SHELL("ls")), NULL);
    run(submit(SHELL("ls"), .draft = "other"), NULL);
    assert_int_equal(try_submit(&error, SHELL("ls"), .draft = "third"), STATUS_THROTTLED);
    run(submit(DISCARD, .draft = "other"), NULL);
    assert_ok(try_submit(&error, SHELL("ls"), .draft = "third"));
}

TEST(a_whole_submission_cancels_older_ones_and_a_partial_or_failed_one_does_not)
{
    begin_with(POLICY);
    struct id elsewhere = run(submit(SUBMIT, .draft = "other"), CHANGES);
    struct id whole = run(submit(SUBMIT), CHANGES);
    struct id part = run(submit(SUBMIT_PART), CHANGES);
    struct id conflicted = submit(SUBMIT);
    assert_starts(8, conflicted);
    report_run(conflicted, &(struct run_report){.status = ACTION_FAILED});
    assert_status(whole, ACTION_PENDING);

    struct id newest = run(submit(SUBMIT), CHANGES);
    assert_ended(whole, ACTION_CANCELLED, newest.text);
    assert_ended(part, ACTION_CANCELLED, newest.text);
    run(submit(SUBMIT), NULL); /* the agent has undone its work */
    assert_status(newest, ACTION_CANCELLED);
    assert_status(elsewhere, ACTION_PENDING);
}

TEST(submissions_are_listed_in_the_order_of_their_applies)
{
    begin_with(POLICY);
    struct id ids[4];
    for (size_t at = 0; at < COUNT_OF(ids); at++) {
        ids[at] = run(submit(SUBMIT_PART), CHANGES);
    }
    apply(ids[1]);
    apply(ids[0]);
    vote(ids[2], "alice", .rejects = true);
    submit(SHELL("ask"));

    struct error error;
    AUTO_STRINGS struct string_list applied = {0};
    AUTO_STRINGS struct string_list open = {0};
    assert_ok(store_draft_submissions(the_transaction()->store, draft_named("main").id.text,
                                      &applied, &open, &error));
    require(applied.count == 2 && open.count == 1);
    assert_string_equal(applied.items[0], ids[1].text);
    assert_string_equal(applied.items[1], ids[0].text);
    assert_string_equal(open.items[0], ids[3].text);
}

TEST(a_repeated_call_joins_only_in_its_own_draft_and_a_submission_only_until_a_write)
{
    begin_with(POLICY);
    struct id held = submit(SHELL("ask"));
    assert_string_equal(submit(SHELL("ask"), .rejoins = true).text, held.text);
    require(!id_is(&held, submit(SHELL("ask"), .rejoins = true, .draft = "other").text));

    struct id pending = run(submit(SUBMIT), CHANGES);
    run(submit(.tool = "list_files", .args = "{}"), NULL);
    assert_string_equal(submit(SUBMIT, .rejoins = true).text, pending.text);
    run(submit(SHELL("touch a")), NULL);
    require(!id_is(&pending, submit(SUBMIT, .rejoins = true).text));
}

static bool may_vote(struct id action, const char *name)
{
    struct error error;
    return quorum_check_voter(the_transaction()->snapshot, load(action), principal_named(name),
                              &error) == STATUS_OK;
}

TEST(who_asked_for_or_edited_a_call_cannot_approve_its_work)
{
    begin_with(POLICY);
    run(submit(SHELL("make"), .on_behalf_of = "bob"), NULL);
    struct id held = submit(SHELL("ask"));
    run(submit(SHELL("echo mine > a"), .edits = &held, .editor = "carol"), NULL);
    vote(submit(SHELL("ask"), .on_behalf_of = "dave"), "alice", .rejects = true);
    run(submit(.tool = "list_files", .args = "{}", .on_behalf_of = "dave"), NULL);
    struct id part = run(submit(SUBMIT_PART), CHANGES);
    require(!may_vote(part, "bob") && !may_vote(part, "carol") && may_vote(part, "dave"));
    require(may_vote(run(submit(SUBMIT, .draft = "other"), CHANGES), "bob"));
    apply(part);

    /* A call can overtake a submission, and what it leaves running can outlast an apply. */
    struct id whole = submit(SUBMIT);
    assert_starts(8, whole);
    run(submit(SHELL("make"), .on_behalf_of = "erin"), NULL);
    finish(whole, CHANGES);
    require(!may_vote(whole, "bob") && !may_vote(whole, "erin"));
    apply(whole);
    struct id next = run(submit(SUBMIT), CHANGES);
    require(!may_vote(next, "bob") && !may_vote(next, "carol") && !may_vote(next, "erin"));
    run(submit(DISCARD), NULL);
    require(may_vote(run(submit(SUBMIT), CHANGES), "bob"));
}

static const char *notice_of_next_call(void)
{
    struct id call = submit(SHELL("ls"));
    assert_starts(8, call);
    const char *notice = drafts_notice_of(load(call));
    finish(call, NULL);
    return slice_of(notice).data;
}

TEST(an_agent_is_told_once_of_a_draft_that_others_ended)
{
    begin_with(POLICY);
    struct error error;
    assert_string_equal(notice_of_next_call(), "");
    run(submit(DISCARD), NULL);
    assert_string_equal(notice_of_next_call(), "");

    assert_ok(
        drafts_discard_by_request(the_transaction(), id_of("bot"), "main", id_of("adam"), &error));
    vote(submit(SHELL("ask")), "alice", .rejects = true);
    run(submit(SHELL("ls"), .draft = "other"), NULL);
    assert_contains(notice_of_next_call(), "A person discarded your earlier draft");
    assert_string_equal(notice_of_next_call(), "");

    struct store_draft draft = draft_named("main");
    assert_ok(drafts_end(the_transaction(), &draft, ACTOR_GATEWAY, DRAFT_ERASED, &error));
    assert_contains(notice_of_next_call(), "Retention or an erasure");
}

TEST(a_grant_holds_only_in_its_draft)
{
    begin_with(POLICY);
    vote(submit(SHELL("ask")), "alice", .grant = "{'for': '1h'}");
    assert_status(submit(SHELL("ask")), ACTION_APPROVED);
    assert_status(submit(SHELL("ask"), .draft = "other"), ACTION_PENDING);
}

TEST(a_discard_ends_its_actions_and_interpreters_and_no_others)
{
    begin_with(POLICY);
    struct error error;
    struct id mine = run(submit(CALL), NULL);
    struct id others = run(submit(CALL, .draft = "other"), NULL);
    int64_t other_interpreter = load(others)->interpreter_id;
    require(load(mine)->interpreter_id != other_interpreter);
    struct id pending = run(submit(SUBMIT), CHANGES);
    struct id running = submit(SHELL("sleep 9"));
    assert_starts(8, running);
    struct id former = draft_named("main").id;

    const char *bot = id_of("bot");
    for (const char *const *name = (const char *[]){"alice", "second", NULL}; *name; name++) {
        assert_int_equal(
            drafts_discard_by_request(the_transaction(), bot, "main", id_of(*name), &error),
            STATUS_FORBIDDEN);
    }
    assert_ok(drafts_discard_by_request(the_transaction(), bot, "main", id_of("olga"), &error));
    assert_ended(pending, ACTION_CANCELLED, "discarded");
    require(load(running)->is_stopping);
    AUTO_INTERPRETERS struct store_interpreters alive = {0};
    assert_ok(store_interpreters_alive(the_transaction()->store, bot, &alive, &error));
    require(alive.count == 1 && alive.items[0].interpreter_id == other_interpreter);

    struct id next = submit(CALL);
    assert_status(next, ACTION_APPROVED);
    require(!id_is(&former, load(next)->draft));
}

TEST(calls_start_only_where_the_files_are_and_an_apply_anywhere)
{
    begin_with(POLICY);
    struct id pending = run(submit(SUBMIT), CHANGES);
    struct id call = submit(SHELL("ls"));
    assert_starts_on(OTHER_NODE, 8, NULL, 0);
    vote(pending, "alice");
    assert_starts_on(OTHER_NODE, 8, &pending, 1);

    pass_time(FIXTURE_LEASE_MS);
    sweep_drafts(OTHER_NODE, true);
    assert_none_starts(8);
    assert_starts_on(OTHER_NODE, 8, &call, 1);
}

TEST(without_its_files_a_draft_is_not_begun_anew_but_can_be_discarded)
{
    begin_with(POLICY);
    run(submit(SHELL("ls")), NULL);
    struct id waiting = submit(SHELL("ls"));
    pass_time(FIXTURE_LEASE_MS);
    sweep_drafts(OTHER_NODE, false);
    assert_none_starts(8);
    assert_ended(waiting, ACTION_STALE, "out of reach");
    assert_ended(submit(SHELL("ask")), ACTION_FAILED, "out of reach");
    run(submit(DISCARD), NULL);
    run(submit(SHELL("ls")), NULL);
}

TEST(processes_stop_at_a_freeze_and_at_other_settings_but_not_at_other_rules)
{
    begin_with(POLICY);
    run(submit(SHELL("ls")), NULL);
    set_policy(POLICY_WITH("limits: {drafts: 3}"));
    assert_int_equal(sweep_drafts(THIS_NODE, true), 0);
    set_policy(POLICY_WITH("hide: [.env]"));
    assert_int_equal(sweep_drafts(THIS_NODE, true), 1);
    assert_int_equal(sweep_drafts(THIS_NODE, true), 0);
    set_frozen("bot", true);
    assert_int_equal(sweep_drafts(THIS_NODE, true), 1);
    set_frozen("bot", false);
    set_disabled("bot", true);
    assert_int_equal(sweep_drafts(THIS_NODE, true), 1);
    require(is_open("main"));
}

TEST(retention_takes_only_a_draft_that_is_unused_and_under_no_hold)
{
    begin_with(POLICY_WITH("limits: {drafts: 9}, approval: {expires: 9d}"));
    struct error error;
    run(submit(SHELL("ls"), .draft = "unused"), NULL);
    run(submit(SHELL("ls"), .draft = "used"), NULL);
    submit(SHELL("ask"), .draft = "waiting");
    struct id held = run(submit(SHELL("ls"), .draft = "held"), NULL);
    assert_ok(legal_hold_set(the_transaction(), &(struct legal_hold_change){.subject = held.text},
                             &error));
    pass_time(2 * DAY_MS);
    run(submit(SHELL("ls"), .draft = "used"), NULL);

    struct erasure erasure = {.actor = ACTOR_GATEWAY,
                              .before_ms = the_transaction()->now_ms - DAY_MS};
    assert_ok(erasure_apply(the_transaction(), &erasure, &error));
    assert_int_equal(erasure.kept_drafts, 4);
    erasure.takes_drafts = true;
    assert_ok(erasure_apply(the_transaction(), &erasure, &error));
    require(!is_open("unused") && is_open("used") && is_open("waiting") && is_open("held"));
    require(erasure.erased_drafts == 1 && erasure.kept_drafts == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(calls_run_side_by_side_and_only_submissions_take_turns),
        FIXTURE_TEST(an_agent_has_only_so_many_and_looking_or_discarding_opens_none),
        FIXTURE_TEST(a_whole_submission_cancels_older_ones_and_a_partial_or_failed_one_does_not),
        FIXTURE_TEST(submissions_are_listed_in_the_order_of_their_applies),
        FIXTURE_TEST(
            a_repeated_call_joins_only_in_its_own_draft_and_a_submission_only_until_a_write),
        FIXTURE_TEST(who_asked_for_or_edited_a_call_cannot_approve_its_work),
        FIXTURE_TEST(an_agent_is_told_once_of_a_draft_that_others_ended),
        FIXTURE_TEST(a_grant_holds_only_in_its_draft),
        FIXTURE_TEST(a_discard_ends_its_actions_and_interpreters_and_no_others),
        FIXTURE_TEST(calls_start_only_where_the_files_are_and_an_apply_anywhere),
        FIXTURE_TEST(without_its_files_a_draft_is_not_begun_anew_but_can_be_discarded),
        FIXTURE_TEST(processes_stop_at_a_freeze_and_at_other_settings_but_not_at_other_rules),
        FIXTURE_TEST(retention_takes_only_a_draft_that_is_unused_and_under_no_hold),
    };
    return FIXTURE_RUN(tests);
}
