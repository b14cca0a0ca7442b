/* The writer, on a real database: what a batch shares, and what it does not. */
#include <semaphore.h>
#include <time.h>

#include "approvals/ledger/keyring.h"
#include "approvals/ledger/writer.h"
#include "approvals/store/driver.h"
#include "base/file.h"
#include "tests/unit/approvals/fixture.h"
#include "tests/unit/test.h"

struct bench {
    char folder[32];
    struct ledger *ledger;
    struct writer *writer;
    sem_t is_held;
    sem_t may_go_on;
    sem_t is_done;
    sem_t has_timer_fired;
    int commits;
};

struct order {
    struct writer_command command;
    struct bench *bench;
    bool writes;
    bool loses_transaction; /* as SQLite does by itself when a read runs out of memory */
    enum status ends_with;
};

static enum status settle(struct transaction *transaction, void *bench, bool timer_fired,
                          struct error *error)
{
    (void)transaction, (void)error;
    if (timer_fired) {
        sem_post(&((struct bench *)bench)->has_timer_fired);
    }
    return STATUS_OK;
}

static int64_t committed(const struct transaction *transaction, void *bench)
{
    ((struct bench *)bench)->commits += transaction->head_changed;
    return INT64_MAX;
}

static void rolled_back(void *bench)
{
    (void)bench;
}

static int set_up(void **state)
{
    static struct bench bench;
    bench = (struct bench){.folder = "/tmp/assent-unit-XXXXXX"};
    require(mkdtemp(bench.folder) != NULL);
    struct error error;
    bench.ledger = fixture_open_ledger(bench.folder);
    sem_init(&bench.is_held, 0, 0);
    sem_init(&bench.may_go_on, 0, 0);
    sem_init(&bench.is_done, 0, 0);
    sem_init(&bench.has_timer_fired, 0, 0);
    const struct writer_hooks hooks = {settle, committed, rolled_back, &bench};
    assert_ok(writer_start(bench.ledger, &hooks, &bench.writer, &error));
    *state = &bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    struct error error;
    writer_stop(bench->writer);
    ledger_close(bench->ledger);
    return file_remove_tree(bench->folder, &error);
}

static enum status hold_up(struct transaction *transaction, void *context, struct error *error)
{
    (void)transaction, (void)error;
    struct bench *bench = ((struct order *)context)->bench;
    sem_post(&bench->is_held);
    sem_wait(&bench->may_go_on);
    return STATUS_OK;
}

static enum status obey(struct transaction *transaction, void *context, struct error *error)
{
    const struct order *order = context;
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_pack("{ss}", "note", "text")};
    if (order->loses_transaction) {
        const char *sql = store_is_shared(transaction->store) ? "SELECT 1 / 0" : "ROLLBACK";
        TRY(store_select_integer(transaction->store, PLAIN_STATEMENT(sql), &(int64_t){0}, error));
    }
    if (order->writes) {
        TRY(transaction_append(transaction, "test.written", ACTOR_GATEWAY, &entry, error));
    }
    error_set(error, "as ordered");
    return order->ends_with;
}

static void done(struct writer_command *command)
{
    sem_post(&((struct order *)command->context)->bench->is_done);
}

static void send_order(struct bench *bench, struct order *order, writer_step *apply)
{
    order->bench = bench;
    order->command = (struct writer_command){.apply = apply, .done = done, .context = order};
    writer_send(bench->writer, &order->command);
}

/* Sends the orders while the writer is busy, and returns how many records the log then has. */
static int64_t write_together(struct bench *bench, struct order *orders, size_t count)
{
    struct order first;
    send_order(bench, &first, hold_up);
    sem_wait(&bench->is_held);
    for (size_t at = 0; at < count; at++) {
        send_order(bench, &orders[at], obey);
    }
    sem_post(&bench->may_go_on);
    for (size_t at = 0; at <= count; at++) {
        sem_wait(&bench->is_done);
    }
    struct error error;
    struct audit_checkpoint checkpoint;
    AUTO_TRANSACTION struct transaction transaction = {0};
    assert_ok(transaction_begin_reading(bench->ledger, &transaction, &error));
    struct audit_key key;
    assert_ok(keyring_logged_key(transaction.store, false, &key, &error));
    assert_ok(
        audit_checkpoint_open(slice_of(transaction.head.checkpoint), &key, &checkpoint, &error));
    return checkpoint.size;
}

static void waiting_commands_share_one_commit_and_a_refusal_keeps_its_record(void **state)
{
    struct bench *bench = *state;
    struct order orders[] = {
        {.writes = true},
        {.writes = true, .ends_with = STATUS_FORBIDDEN},
        {.writes = false, .ends_with = STATUS_CORRUPT},
        {.writes = true},
    };
    assert_int_equal(write_together(bench, orders, COUNT_OF(orders)), 1 + 3);
    assert_int_equal(bench->commits, 1);
    for (size_t at = 0; at < COUNT_OF(orders); at++) {
        assert_int_equal(orders[at].command.status, orders[at].ends_with);
    }
}

static void a_fault_after_a_write_fails_the_whole_batch_and_the_log_goes_on(void **state)
{
    struct bench *bench = *state;
    struct order orders[] = {
        {.writes = true}, {.writes = true, .ends_with = STATUS_NO_MEMORY}, {.writes = true}};
    assert_int_equal(write_together(bench, orders, COUNT_OF(orders)), 1);
    for (size_t at = 0; at < COUNT_OF(orders); at++) {
        assert_int_equal(orders[at].command.status, STATUS_UNAVAILABLE);
    }
    require(!writer_is_healthy(bench->writer));
    assert_int_equal(write_together(bench, orders, 1), 2);
    require(writer_is_healthy(bench->writer));
}

static void nothing_is_written_once_the_database_has_dropped_the_transaction(void **state)
{
    struct order orders[] = {{.loses_transaction = true, .ends_with = STATUS_UNAVAILABLE},
                             {.writes = true}};
    assert_int_equal(write_together(*state, orders, COUNT_OF(orders)), 1);
    assert_int_equal(orders[1].command.status, STATUS_UNAVAILABLE);
    assert_int_equal(write_together(*state, &orders[1], 1), 2);
}

static void after_a_rollback_the_timer_fires_though_no_command_comes(void **state)
{
    struct bench *bench = *state;
    sem_wait(&bench->has_timer_fired); /* as it does at the start */
    write_together(bench, &(struct order){.writes = true, .ends_with = STATUS_NO_MEMORY}, 1);
    const struct timespec patience = {.tv_sec = time(NULL) + 30};
    assert_int_equal(sem_timedwait(&bench->has_timer_fired, &patience), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            waiting_commands_share_one_commit_and_a_refusal_keeps_its_record, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_fault_after_a_write_fails_the_whole_batch_and_the_log_goes_on, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            nothing_is_written_once_the_database_has_dropped_the_transaction, set_up, tear_down),
        cmocka_unit_test_setup_teardown(after_a_rollback_the_timer_fires_though_no_command_comes,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
