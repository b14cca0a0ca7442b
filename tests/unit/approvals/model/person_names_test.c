/* Whom `owner` and `on_behalf_of` bar from voting. */
#include "approvals/model/person_names.h"

#include "tests/unit/approvals/fixture.h"

#define OWNED_BY(owner) \
    "{version: 1, agents: {bot: {profile: main, owner: " owner "}}, profiles: {main: {}}}"

TEST(on_behalf_of_bars_a_person_however_they_are_written)
{
    static const struct {
        const char *named;
        const char *person;
    } cases[] = {
        {"alice@example.com", "alice"},
        {"Alice Ng <ALICE@example.com>", "alice"},
        {"@alice", "alice"},
        {"R.Lee@example.com", "bob"},
        {"r.lee", "bob"},
        {"bob", "bob"},
        {"kim", "kim@example.com"},
        {"kim@example.com", "kim@example.com"},
    };
    begin_with(PROFILE(""));
    set_email("bob", "r.lee@example.com");
    set_approver("kim@example.com", "dev");
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        struct id action = submit(SHELL("make"), .on_behalf_of = cases[at].named);
        assert_fails(try_vote(&error, action, cases[at].person), STATUS_FORBIDDEN, "whose behalf");
        vote(action, "carol");
    }
}

TEST(it_bars_nobody_who_is_known_to_be_somebody_else)
{
    static const char *const others[] = {
        "bob@customer.example", "kim@customer.example", "bo", "@", "<>", ""};
    begin_with(PROFILE("approval: {quorum: 2}"));
    set_email("bob", "bob@example.com");
    set_approver("kim@example.com", "dev");
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        struct id action = submit(SHELL("make"), .on_behalf_of = others[at]);
        vote(action, "bob");
        vote(action, "kim@example.com");
        assert_status(action, ACTION_APPROVED);
    }
}

TEST(a_guess_bars_an_owner_and_only_a_recorded_address_makes_one)
{
    struct error error;
    begin_with(OWNED_BY("alice@example.com"));
    assert_fails(try_vote(&error, submit(SHELL("make")), "alice"), STATUS_FORBIDDEN, "owns this");
    assert_null(person_find_owner(the_transaction()->snapshot, principal_named("bot")));

    set_email("alice", "Alice@example.com");
    assert_ptr_equal(person_find_owner(the_transaction()->snapshot, principal_named("bot")),
                     principal_named("alice"));

    set_email("bob", "alice@example.com");
    assert_null(person_find_owner(the_transaction()->snapshot, principal_named("bot")));
    struct id action = submit(SHELL("make"));
    assert_fails(try_vote(&error, action, "alice"), STATUS_FORBIDDEN, "owns this");
    assert_fails(try_vote(&error, action, "bob"), STATUS_FORBIDDEN, "owns this");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(on_behalf_of_bars_a_person_however_they_are_written),
        FIXTURE_TEST(it_bars_nobody_who_is_known_to_be_somebody_else),
        FIXTURE_TEST(a_guess_bars_an_owner_and_only_a_recorded_address_makes_one),
    };
    return FIXTURE_RUN(tests);
}
