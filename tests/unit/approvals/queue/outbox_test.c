/* Two nodes on one outbox. */
#include "tests/unit/test.h"

#include "approvals/queue/outbox.h"
#include "tests/unit/database.h"

#define LEASE_MS 100

static char folder[] = "/tmp/assent-leases-XXXXXX";
static struct transaction transaction;

static int open_store(__attribute__((unused)) void **state)
{
    struct error error;
    require(mkdtemp(folder) != NULL);
    assert_ok(store_open(test_database(folder).text, STORE_CREATE, &transaction.store, &error));
    assert_ok(store_begin(transaction.store, STORE_WRITE, &error));
    return 0;
}

static int remove_store(__attribute__((unused)) void **state)
{
    struct error error;
    store_close(transaction.store);
    assert_ok(file_remove_tree(folder, &error));
    return 0;
}

/* The delivery that the node gets at this time; its record is 0 if there is none. */
static struct delivery claim(const char *node, int64_t now_ms)
{
    struct error error;
    AUTO_DELIVERIES struct deliveries due = {0};
    transaction.now_ms = now_ms;
    /* Chosen with a clock that is far ahead, as by a node that chose before another claimed. */
    assert_ok(store_deliveries_due(transaction.store, "ops", INT64_MAX, 10, &due, &error));
    assert_ok(outbox_claim(&transaction, &due, node, LEASE_MS, &error));
    require(due.count <= 1);
    return due.count == 0 ? (struct delivery){0} : due.items[0];
}

static void settle(const struct delivery *delivery, const char *node, enum outbox_end end)
{
    struct error error;
    assert_ok(
        outbox_settle(&transaction, delivery, node, &(struct outbox_outcome){.end = end}, &error));
}

TEST(a_lease_keeps_others_out_until_it_lapses_and_order_holds)
{
    struct error error;
    for (int64_t record = 1; record <= 3; record++) {
        const struct delivery added = {
            .channel = "ops", .action = {"act_1"}, .record = record, .created_ms = 1000};
        assert_ok(store_delivery_add(transaction.store, &added, &error));
    }
    struct delivery first = claim("a", 1000);
    assert_int_equal(first.record, 1);
    assert_int_equal(claim("b", 1000 + LEASE_MS - 1).record, 0);
    assert_int_equal(claim("b", 1000 + LEASE_MS).record, 1);

    /* The node that lost its lease has no say any more. */
    settle(&first, "a", OUTBOX_FAILED);
    assert_int_equal(claim("a", 1000 + LEASE_MS).record, 0);
    settle(&first, "b", OUTBOX_FAILED);

    /* One that is sent again goes before those that wait, but not beside one that is being sent. */
    struct delivery second = claim("a", 2000);
    assert_int_equal(second.record, 2);
    assert_ok(outbox_revive(&transaction, "ops", NULL, &error));
    assert_int_equal(claim("b", 2000).record, 0);
    settle(&second, "a", OUTBOX_ARRIVED);
    assert_int_equal(claim("b", 2000).record, 1);
    settle(&first, "b", OUTBOX_ARRIVED);
    assert_int_equal(claim("b", 2000).record, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lease_keeps_others_out_until_it_lapses_and_order_holds),
    };
    return cmocka_run_group_tests(tests, open_store, remove_store);
}
