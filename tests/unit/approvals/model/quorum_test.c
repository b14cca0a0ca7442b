/* Who may vote on an action, and when its votes are enough. */
#include "approvals/model/quorum.h"

#include "tests/unit/approvals/fixture.h"

#define ESCALATES(after) \
    PROFILE("approval: {groups: [dev], escalate: {after: " after ", groups: [cfo]}}")
#define EVERY_DEVELOPER PROFILE("approval: {groups: [dev]}")

static struct id held_under(const char *policy)
{
    begin_with(policy);
    struct id action = submit(SHELL("make"));
    assert_status(action, ACTION_PENDING);
    return action;
}

/* Two rules ask about it, each with these keys for its `approval`. */
static struct id held_by_two_rules(const char *first, const char *second)
{
    AUTO_BUFFER struct buffer policy = buffer_make(KIB);
    buffer_printf(&policy,
                  PROFILE("rules: [{id: a, effect: ask, tool: shell, approval: {%s}},"
                          "{id: b, effect: ask, tool: shell, approval: {%s}}]"),
                  first, second);
    return held_under(buffer_text(&policy));
}

TEST(a_quorum_is_that_many_different_people_from_any_of_the_groups)
{
    struct error error;
    struct id action = held_under(PROFILE("approval: {groups: [finance, legal], quorum: 2}"));
    assert_fails(try_vote(&error, action, "alice"), STATUS_FORBIDDEN, "needs: finance, legal");
    vote(action, "carol");
    assert_fails(try_vote(&error, action, "carol"), STATUS_CONFLICT, "already voted");
    assert_status(action, ACTION_PENDING);
    vote(action, "dave");
    assert_status(action, ACTION_APPROVED);
}

TEST(without_groups_any_approver_votes_but_no_admin_or_agent)
{
    struct error error;
    struct id action = held_under(PROFILE(""));
    assert_fails(try_vote(&error, action, "adam"), STATUS_FORBIDDEN, "approver role");
    assert_fails(try_vote(&error, action, "second"), STATUS_FORBIDDEN, "approver role");
    vote(action, "erin");
    assert_status(action, ACTION_APPROVED);
}

TEST(one_rejection_by_any_way_ends_it_if_its_voter_is_eligible)
{
    struct error error;
    struct id action = held_under(PROFILE("approval: {groups: [dev], quorum: 2, via: [api]}"));
    vote(action, "alice");
    assert_fails(try_vote(&error, action, "dave", .rejects = true), STATUS_FORBIDDEN, "none of");
    vote(action, "bob", POLICY_VIA_CHAT, .rejects = true);
    assert_status(action, ACTION_REJECTED);
}

TEST(every_requirement_must_be_met_and_one_vote_counts_toward_each)
{
    struct id action = held_by_two_rules("groups: [dev]", "groups: [finance]");
    struct id other = submit(SHELL("make"));
    vote(action, "alice");
    vote(action, "bob");
    vote(other, "carol");
    assert_status(action, ACTION_PENDING);
    assert_status(other, ACTION_PENDING);
    vote(action, "carol");
    assert_status(action, ACTION_APPROVED);

    set_approver("pat", "dev finance");
    action = submit(SHELL("make"));
    vote(action, "pat");
    assert_status(action, ACTION_APPROVED);
}

TEST(the_earliest_expiry_holds)
{
    struct error error;
    struct id action = held_by_two_rules("expires: 2h", "expires: 10m, quorum: 2");
    pass_time(10 * MINUTE_MS - 1);
    vote(action, "alice");
    pass_time(1);
    assert_fails(try_vote(&error, action, "bob"), STATUS_CONFLICT, "expired");
    assert_ended(action, ACTION_EXPIRED, "not approved in time");
}

TEST(the_owner_the_asker_and_every_editor_are_barred)
{
    struct error error;
    begin_with(EVERY_DEVELOPER);
    set_approver("pat", "dev");
    set_approver("quinn", "dev");
    struct id first = submit(SHELL("make"), .on_behalf_of = " Alice ");
    assert_fails(try_vote(&error, first, "olga"), STATUS_FORBIDDEN, "owns this agent");
    assert_fails(try_vote(&error, first, "alice"), STATUS_FORBIDDEN, "on whose behalf");

    struct id second = submit(SHELL("make a"), .edits = &first, .editor = "bob");
    assert_fails(try_vote(&error, second, "bob"), STATUS_FORBIDDEN, "edited this action");
    struct id third = submit(SHELL("make b"), .edits = &second, .editor = "pat");
    assert_fails(try_vote(&error, third, "bob"), STATUS_FORBIDDEN, "edited an earlier form");
    assert_fails(try_vote(&error, third, "alice"), STATUS_FORBIDDEN, "cannot vote");
    vote(third, "quinn");
    assert_status(third, ACTION_APPROVED);
}

TEST(both_the_old_and_the_new_owner_are_barred)
{
    struct error error;
    struct id action = held_under(EVERY_DEVELOPER);
    set_policy("{version: 1, agents: {bot: {profile: main, owner: alice}},"
               " profiles: {main: {approval: {groups: [dev]}}}}");
    assert_fails(try_vote(&error, action, "olga"), STATUS_FORBIDDEN, "owned this agent");
    assert_fails(try_vote(&error, action, "alice"), STATUS_FORBIDDEN, "owns this agent");
    vote(action, "bob");
    assert_status(action, ACTION_APPROVED);
}

TEST(a_voter_must_be_eligible_both_now_and_at_the_submission)
{
    struct error error;
    struct id action = held_under(EVERY_DEVELOPER);
    set_approver("newcomer", "dev");
    set_approver("carol", "dev");
    set_approver("alice", "legal");
    assert_fails(try_vote(&error, action, "newcomer"), STATUS_FORBIDDEN, "must be sent again");
    assert_fails(try_vote(&error, action, "carol"), STATUS_FORBIDDEN, "must be sent again");
    assert_fails(try_vote(&error, action, "alice"), STATUS_FORBIDDEN, "none of the groups");
}

TEST(a_vote_counts_only_if_it_is_cast_in_a_named_way)
{
    struct error error;
    struct id action = held_under(PROFILE("approval: {via: [dashboard], quorum: 2}"));
    assert_fails(try_vote(&error, action, "alice"), STATUS_FORBIDDEN, "via dashboard, not api");
    vote(action, "alice", POLICY_VIA_DASHBOARD);
    vote(action, "bob", POLICY_VIA_PASSKEY);
    assert_status(action, ACTION_APPROVED);

    action = held_under(PROFILE("approval: {via: [passkey]}"));
    assert_fails(try_vote(&error, action, "bob", POLICY_VIA_DASHBOARD), STATUS_FORBIDDEN,
                 "via passkey");
}

TEST(a_second_vote_in_another_way_counts_only_where_the_first_did_not)
{
    struct id action = held_by_two_rules("quorum: 2", "via: [chat]");
    vote(action, "alice");
    vote(action, "alice", POLICY_VIA_CHAT);
    assert_status(action, ACTION_PENDING);
    vote(action, "bob");
    assert_status(action, ACTION_APPROVED);
}

TEST(an_escalation_lets_more_groups_vote_from_its_time_on)
{
    struct error error;
    struct id action = held_under(
        PROFILE("approval: {groups: [dev], quorum: 2, escalate: {after: 30m, groups: [cfo]}}"));
    pass_time(30 * MINUTE_MS - 1);
    assert_fails(try_vote(&error, action, "erin"), STATUS_FORBIDDEN, "none of the groups");
    pass_time(1);
    vote(action, "erin");
    assert_fails(try_vote(&error, action, "dave"), STATUS_FORBIDDEN, "none of the groups");
    vote(action, "alice");
    assert_status(action, ACTION_APPROVED);
}

TEST(a_quorum_that_an_escalation_completes_is_confirmed_by_one_more_vote)
{
    struct id action =
        held_by_two_rules("groups: [cfo]", "groups: [dev], escalate: {after: 5m, groups: [cfo]}");
    vote(action, "erin");
    pass_time(5 * MINUTE_MS);
    sweep(THIS_NODE);
    assert_int_equal(load(action)->gates[GATE_RUN].escalated_ms, 5 * MINUTE_MS);
    assert_status(action, ACTION_PENDING);
    vote(action, "erin");
    assert_status(action, ACTION_APPROVED);
}

TEST(a_disabled_voter_counts_again_once_enabled)
{
    struct error error;
    struct id action = held_under(PROFILE("approval: {quorum: 2}"));
    vote(action, "alice");
    set_disabled("alice", true);
    assert_fails(try_vote(&error, action, "alice"), STATUS_FORBIDDEN, "enabled person");
    vote(action, "bob");
    set_disabled("alice", false);
    assert_status(action, ACTION_PENDING);
    vote(action, "bob");
    assert_status(action, ACTION_APPROVED);
}

TEST(an_approval_that_has_lost_a_voter_does_not_start)
{
    struct id disabled = held_under(EVERY_DEVELOPER);
    struct id moved = submit(SHELL("make"));
    vote(disabled, "alice");
    vote(moved, "bob");
    set_disabled("alice", true);
    set_approver("bob", "legal");
    assert_none_starts(8);
    assert_ended(disabled, ACTION_STALE, "no longer eligible");
    assert_ended(moved, ACTION_STALE, "no longer eligible");
}

TEST(a_stricter_policy_makes_it_stale_and_a_looser_one_releases_nothing)
{
    static const char *const stricter[] = {
        PROFILE("approval: {groups: [dev, legal], quorum: 3}"),
        PROFILE("approval: {groups: [dev], quorum: 2}"),
        PROFILE("approval: {groups: [dev, legal], quorum: 2, via: [api]}"),
        PROFILE("approval: {groups: [dev, legal], quorum: 2, expires: 59m}"),
    };
    const char *original = PROFILE("approval: {groups: [dev, legal], quorum: 2}");
    struct error error;
    for (size_t at = 0; at < COUNT_OF(stricter); at++) {
        struct id action = held_under(original);
        set_policy(stricter[at]);
        assert_fails(try_vote(&error, action, "alice"), STATUS_CONFLICT, "stricter approval");
        assert_status(action, ACTION_STALE);
    }
    struct id action = held_under(original);
    set_policy(PROFILE("approval_required: false"));
    vote(action, "alice");
    assert_status(action, ACTION_PENDING);
}

TEST(a_requirement_that_admits_fewer_people_at_any_time_is_stricter)
{
    static const struct {
        const char *then;
        const char *now;
        enum status status;
    } cases[] = {
        {PROFILE(""), EVERY_DEVELOPER, STATUS_CONFLICT},
        {ESCALATES("10m"), EVERY_DEVELOPER, STATUS_CONFLICT},
        {ESCALATES("10m"), ESCALATES("11m"), STATUS_CONFLICT},
        {ESCALATES("10m"), ESCALATES("9m"), STATUS_OK},
        {ESCALATES("10m"), PROFILE("approval: {groups: [dev, cfo]}"), STATUS_OK},
    };
    struct error error;
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct id action = held_under(cases[at].then);
        set_policy(cases[at].now);
        assert_int_equal(try_vote(&error, action, "alice"), cases[at].status);
        assert_status(action, cases[at].status == STATUS_OK ? ACTION_APPROVED : ACTION_STALE);
    }
}

TEST(votes_on_the_run_do_not_count_for_its_changes)
{
    struct id action = held_under(PROFILE("file_write: review, approval: {quorum: 2}"));
    vote(action, "alice");
    vote(action, "bob");
    assert_starts(1, action);
    finish(action, "[{'path': 'a.txt', 'kind': 'added'}]");
    vote(action, "carol");
    assert_status(action, ACTION_PENDING);
    vote(action, "alice");
    assert_status(action, ACTION_APPROVED);
}

TEST(the_tally_says_who_could_vote_now_and_after_an_escalation)
{
    struct id id = held_under(
        PROFILE("approval: {groups: [dev], quorum: 3, escalate: {after: 30m, groups: [cfo]}}"));
    vote(id, "alice");
    const struct action *action = load(id);
    struct quorum_tally tally = quorum_tally(the_transaction()->snapshot, action,
                                             action->gates[GATE_RUN].requirements.items);
    assert_int_equal(tally.approvals, 1);
    assert_int_equal(tally.eligible, 2);
    assert_int_equal(tally.eligible_later, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_quorum_is_that_many_different_people_from_any_of_the_groups),
        FIXTURE_TEST(without_groups_any_approver_votes_but_no_admin_or_agent),
        FIXTURE_TEST(one_rejection_by_any_way_ends_it_if_its_voter_is_eligible),
        FIXTURE_TEST(every_requirement_must_be_met_and_one_vote_counts_toward_each),
        FIXTURE_TEST(the_earliest_expiry_holds),
        FIXTURE_TEST(the_owner_the_asker_and_every_editor_are_barred),
        FIXTURE_TEST(both_the_old_and_the_new_owner_are_barred),
        FIXTURE_TEST(a_voter_must_be_eligible_both_now_and_at_the_submission),
        FIXTURE_TEST(a_vote_counts_only_if_it_is_cast_in_a_named_way),
        FIXTURE_TEST(a_second_vote_in_another_way_counts_only_where_the_first_did_not),
        FIXTURE_TEST(an_escalation_lets_more_groups_vote_from_its_time_on),
        FIXTURE_TEST(a_quorum_that_an_escalation_completes_is_confirmed_by_one_more_vote),
        FIXTURE_TEST(a_disabled_voter_counts_again_once_enabled),
        FIXTURE_TEST(an_approval_that_has_lost_a_voter_does_not_start),
        FIXTURE_TEST(a_stricter_policy_makes_it_stale_and_a_looser_one_releases_nothing),
        FIXTURE_TEST(a_requirement_that_admits_fewer_people_at_any_time_is_stricter),
        FIXTURE_TEST(votes_on_the_run_do_not_count_for_its_changes),
        FIXTURE_TEST(the_tally_says_who_could_vote_now_and_after_an_escalation),
    };
    return FIXTURE_RUN(tests);
}
