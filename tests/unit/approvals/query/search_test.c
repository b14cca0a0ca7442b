/* Finding actions by who decided them, and by text in their arguments. */
#include "approvals/query/search.h"

#include "approvals/query/statistics.h"
#include "approvals/query/text_search.h"
#include "approvals/query/voters.h"
#include "tests/unit/approvals/fixture.h"

#define ADDS_A_FILE "[{'path': 'a.txt', 'kind': 'added'}]"
#define WHO(name) id_from(id_of(name))

/* Goes on as a client would, from `before` with a new allowance. Gives the number of requests. */
static size_t assert_finds_all(const struct search *wanted, const struct id *expected, size_t count)
{
    struct error error;
    struct id before = {0};
    size_t found = 0;
    for (size_t requests = 1;; requests++) {
        struct search search = *wanted;
        search.before = before;
        search.allowance = wanted->allowance == 0 ? 100000 : wanted->allowance;
        const struct search_match *match = NULL;
        assert_ok(search_next(the_transaction(), &search, &match, &error));
        while (match != NULL) {
            require(found < count);
            assert_string_equal(match->id.text, expected[found++].text);
            assert_ok(search_next(the_transaction(), &search, &match, &error));
        }
        if (search.is_complete) {
            assert_int_equal(found, count);
            return requests;
        }
        before = search.before;
    }
}
#define BY(...) (&(struct search){__VA_ARGS__})
#define assert_finds(search, ...) \
    assert_finds_all((search), (struct id[]){__VA_ARGS__}, COUNT_OF(((struct id[]){__VA_ARGS__})))
#define assert_finds_none(search) assert_finds_all((search), NULL, 0)

TEST(approvals_are_found_at_either_gate_whatever_came_after)
{
    begin_with(PROFILE("file_write: review"));
    struct id twice = submit(SHELL("make"));
    vote(twice, "alice", .via = POLICY_VIA_CHAT);
    assert_starts(1, twice);
    finish(twice, ADDS_A_FILE);
    assert_finds_none(BY(.needs_approval = true));
    vote(twice, "bob", .rejects = true);
    struct id cancelled = submit(SHELL("make all"));
    vote(cancelled, "bob");
    cancel(cancelled);
    struct id original = submit(SHELL("make test"));
    submit(SHELL("make check"), .edits = &original, .editor = "alice");
    set_disabled("alice", true);

    assert_finds(BY(.approver = WHO("alice")), twice);
    assert_finds(BY(.approver = WHO("bob")), cancelled);
    assert_finds(BY(.rejecter = WHO("bob")), twice);
    assert_finds_none(BY(.rejecter = WHO("alice")));
    assert_finds(BY(.approver = WHO("alice"), .rejecter = WHO("bob")), twice);
    assert_finds_none(BY(.approver = WHO("bob"), .person = WHO("alice")));
    assert_finds_none(BY(.approver = WHO("bob"), .agent = WHO("second")));
    assert_finds(BY(.needs_approval = true), cancelled);

    struct error error;
    AUTO_STATISTICS struct statistics statistics = {0};
    const struct audit_range period = {id_time_ms(&twice), id_time_ms(&twice) + DAY_MS};
    assert_ok(
        statistics_gather(the_transaction(), &period, BY(.allowance = 100), &statistics, &error));
    assert_int_equal(statistics.held, 4);
    assert_int_equal(statistics.asked, 5);
}

TEST(a_grant_counts_for_those_who_gave_it_and_no_other_approver)
{
    begin_with(PROFILE("approval: {quorum: 2}"));
    struct id origin = submit(SHELL("make"));
    vote(origin, "carol", .grant = "{'for': '2h'}");
    set_disabled("carol", true);
    vote(origin, "alice", .grant = "{'for': '1h'}");
    vote(origin, "bob", .grant = "{'for': '1h'}");
    set_disabled("carol", false);
    struct id use = submit(SHELL("make"));
    require(load(use)->grant != NULL);

    assert_finds(BY(.approver = WHO("alice")), use, origin);
    assert_finds(BY(.approver = WHO("bob")), use, origin);
    assert_finds(BY(.approver = WHO("carol")), origin);
    assert_finds(BY(.needs_approval = true), use, origin);

    struct error error;
    AUTO_VOTERS struct voters voters = {0};
    assert_ok(voters_find(the_transaction()->store, the_transaction()->snapshot, load(use), &voters,
                          &error));
    require(voters.count == 2);
    assert_int_equal(voters.items[0].how, VOTER_BY_GRANT);
    assert_string_equal(voters.items[0].through.text, origin.text);
}

TEST(a_plan_counts_for_the_steps_that_its_votes_covered)
{
    begin_with(PROFILE("rules: [{id: free, effect: allow, command: ls}]"));
    struct id plan = submit(.tool = PLAN_TOOL,
                            .args = "{'steps': [{'id': 'a', 'tool': 'shell', 'args': {'command': "
                                    "'make'}}, {'id': 'b', 'tool': 'shell', 'args': {'command': "
                                    "'ls'}}]}");
    vote(plan, "alice");
    assert_none_starts(8);
    struct id covered = submit(SHELL("make"), .plan = &plan);
    submit(SHELL("ls"), .plan = &plan, .place = 1);
    assert_finds(BY(.approver = WHO("alice")), covered, plan);
}

TEST(a_search_for_text_stops_when_its_allowance_is_spent_and_misses_nothing)
{
    begin_with(PROFILE(""));
    struct id oldest = submit(SHELL("echo Needle"));
    submit(SHELL("echo hay"));
    struct id middle = submit(SHELL("echo NEEDLES"));
    submit(SHELL("echo straw"));
    assert_int_equal(assert_finds(BY(.text = "needle"), middle, oldest), 1);
    assert_int_equal(assert_finds(BY(.text = "needle", .allowance = 1), middle, oldest), 4);
}

TEST(text_is_matched_against_values_as_they_read)
{
    static const struct {
        const char *wanted;
        bool is_found;
    } cases[] = {
        {"c:\\users\\zoë", true}, {"ZOË", true},   {"say \"hi\"\nthen", true},
        {"ΟΔΟΣ", true},           {"1250", true},  {"19.99", true},
        {"true", true},           {"a%_*", true},  {"\\n", false},
        {"u00eb", false},         {"path", false}, {"null", false},
        {"1250,", false},         {"a.b", false},  {"zoe", false},
    };
    AUTO_JSON json_t *args =
        json_of("{'path': 'C:\\\\Users\\\\Zo\\u00eb', 'none': null, 'deep': [{'text': 'Say "
                "\\u0022hi\\u0022\\nthen'}, 1250, 19.99, true, 'οδος', 'x\\u0001a%_*', 'axb']}");
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        bool is_found = false;
        assert_ok(text_search_values(args, slice_of(cases[at].wanted), &is_found, &error));
        if (is_found != cases[at].is_found) {
            fail_test("%s", cases[at].wanted);
        }
    }
}

TEST(the_median_of_an_even_count_lies_between_the_middle_two)
{
    struct statistics statistics = {.waits_ms = (int64_t[]){1000, 2000, 9000, 60000}};
    const double medians[] = {1000, 1500, 2000, 5500};
    for (statistics.wait_count = 1; statistics.wait_count <= 4; statistics.wait_count++) {
        assert_true(statistics_median_ms(&statistics) == medians[statistics.wait_count - 1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(approvals_are_found_at_either_gate_whatever_came_after),
        FIXTURE_TEST(a_grant_counts_for_those_who_gave_it_and_no_other_approver),
        FIXTURE_TEST(a_plan_counts_for_the_steps_that_its_votes_covered),
        FIXTURE_TEST(a_search_for_text_stops_when_its_allowance_is_spent_and_misses_nothing),
        cmocka_unit_test(text_is_matched_against_values_as_they_read),
        cmocka_unit_test(the_median_of_an_even_count_lies_between_the_middle_two),
    };
    return FIXTURE_RUN(tests);
}
