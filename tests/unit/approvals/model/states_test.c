#include "approvals/audit/record.h"
#include "approvals/model/states.h"
#include "tests/unit/test.h"

static const char *const TYPES[] = {
    RECORD_SUBMITTED, RECORD_VOTED,    RECORD_ESCALATED,    RECORD_RELEASED, RECORD_STARTED,
    RECORD_STAGED,    RECORD_APPLYING, RECORD_RESUMED,      RECORD_STOPPING, RECORD_ENDED,
    RECORD_CLAIMED,   RECORD_REPORTED, RECORD_VOTE_REFUSED,
};

static void check_move(const char *type, enum action_status from, enum action_status to)
{
    bool is_release = to == ACTION_APPROVED || to == ACTION_AUTHORIZED;
    require(to != ACTION_NONE);
    require(!action_status_is_final(from) || to == from);
    /* A run starts only from an approval, and never goes back to one. */
    require(to != ACTION_RUNNING || from == ACTION_RUNNING ||
            (from == ACTION_APPROVED && strcmp(type, RECORD_STARTED) == 0));
    require(from != ACTION_RUNNING || !is_release);
    /* Only a vote releases what is held. */
    require(from != ACTION_PENDING || !is_release || strcmp(type, RECORD_VOTED) == 0);
}

TEST(no_move_breaks_a_promise_and_every_status_can_be_reached)
{
    for (enum action_status to = ACTION_NONE; to < ACTION_STATUS_COUNT; to++) {
        int ways = 0;
        for (enum action_status from = ACTION_NONE; from < ACTION_STATUS_COUNT; from++) {
            for (size_t at = 0; at < COUNT_OF(TYPES); at++) {
                if (action_may_move(TYPES[at], from, to)) {
                    check_move(TYPES[at], from, to);
                    ways += from != to;
                }
            }
        }
        require(to == ACTION_NONE || ways > 0);
        assert_int_equal(action_status_parse(slice_of(ACTION_STATUS_NAMES[to])), to);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_move_breaks_a_promise_and_every_status_can_be_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
