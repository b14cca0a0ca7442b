/* A batch chooses in one transaction and writes in a later one. Another node may come between. */
#include "gateway/notify/delivery_batch.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <semaphore.h>
#include <stdio.h>

#include "tests/unit/approvals/fixture.h"

#define BURST 12
#define POST_REPLY "{\"id\": \"post1\"}"

static struct {
    struct ledger *ledger;
    struct MHD_Daemon *chat;
    struct buffer posted;
    char url[32];
    struct channel channel;
    struct delivery_progress progress;
    atomic_bool is_stopping;
    sem_t has_other_begun;
} bench;

static enum MHD_Result take_post(void *context, struct MHD_Connection *connection, const char *url,
                                 const char *method, const char *version, const char *data,
                                 size_t *length, void **is_begun)
{
    (void)context, (void)url, (void)method, (void)version;
    if (*is_begun == NULL || *length > 0) {
        buffer_append(&bench.posted, slice_make(data, *length));
        *length = 0;
        *is_begun = &bench;
        return MHD_YES;
    }
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(POST_REPLY), POST_REPLY, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

static enum status settle(struct transaction *transaction, void *context, bool timer_fired,
                          struct error *error)
{
    (void)transaction, (void)context, (void)timer_fired, (void)error;
    return STATUS_OK;
}

static int64_t committed(const struct transaction *transaction, void *context)
{
    (void)transaction, (void)context;
    return INT64_MAX;
}

static void rolled_back(void *context)
{
    (void)context;
}

/* Commits a burst of held actions, each with a card to post to the channel. */
static void add_burst(const char *channel)
{
    struct error error;
    begin_with(PROFILE(""));
    struct transaction *transaction = the_transaction();
    bench.ledger = transaction->ledger;
    for (int count = 0; count < BURST; count++) {
        struct delivery delivery = {.action = submit(SHELL("deploy")),
                                    .agent = id_from(id_of("bot")),
                                    .event = "action.pending",
                                    .created_ms = transaction->now_ms - SECOND_MS};
        delivery.record = delivery.card = action_last_record(load(delivery.action));
        slice_copy_into(slice_of(channel), delivery.channel, sizeof delivery.channel);
        const struct card_key key = {channel, delivery.action.text, delivery.card};
        assert_ok(store_chat_message_add(transaction->store, &key, &error));
        assert_ok(store_delivery_add(transaction->store, &delivery, &error));
    }
    assert_ok(transaction_commit(transaction, &error));
    fixture_roll_back(NULL);
}

static void open_channel(char *name, int64_t backlog)
{
    struct error error;
    add_burst(name);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bench.posted = buffer_make(MIB);
    bench.chat = MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD, 0, NULL, NULL, take_post, NULL,
                                  MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    require(bench.chat != NULL);
    snprintf(bench.url, sizeof bench.url, "http://127.0.0.1:%u",
             MHD_get_daemon_info(bench.chat, MHD_DAEMON_INFO_BIND_PORT)->port);
    bench.channel = (struct channel){
        .name = name,
        .kind = CHANNEL_MATTERMOST,
        .url.text = bench.url,
        .token.text = "token",
        .secrets = {.items = {{.text = "secret"}}, .count = 1},
        .room = "room",
        .backlog = backlog,
    };
    bench.progress = (struct delivery_progress){
        .sender = {&bench.channel, {.must_abort = &bench.is_stopping}, bench.ledger, bench.url},
        .node = THIS_NODE,
        .is_stopping = &bench.is_stopping,
    };
    const struct writer_hooks hooks = {settle, committed, rolled_back, NULL};
    assert_ok(writer_start(bench.ledger, &hooks, &bench.progress.writer, &error));
    sem_init(&bench.has_other_begun, 0, 0);
}

static int close_channel(__attribute__((unused)) void **state)
{
    json_client_release(&bench.progress.sender.client);
    writer_stop(bench.progress.writer);
    MHD_stop_daemon(bench.chat);
    buffer_release(&bench.posted);
    return 0;
}

/* Keeps the other node's transaction open until the batch has read, which sets this flag. */
static void await_reading(const volatile bool *has_read)
{
    sem_post(&bench.has_other_begun);
    while (!*has_read) {
        usleep(1000);
    }
}

static void ignore_end(struct writer_command *command)
{
    (void)command;
}

/* Sends one batch, after the other node's step, if any, has begun. Gives what is left. */
static struct channel_tally send_batch(writer_step *other_node)
{
    static struct writer_command command;
    struct error error;
    if (other_node != NULL) {
        command = (struct writer_command){.apply = other_node, .done = ignore_end};
        writer_send(bench.progress.writer, &command);
        sem_wait(&bench.has_other_begun);
    }
    assert_ok(delivery_batch_send(&bench.progress, &(struct delivery_batch_next){0}, &error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    struct channel_tally tally;
    assert_ok(transaction_begin_reading(bench.ledger, &transaction, &error));
    assert_ok(store_channel_tally(transaction.store, bench.channel.name, &tally, &error));
    return tally;
}

static enum status drop_five(struct transaction *transaction, void *context, struct error *error)
{
    (void)context;
    await_reading(&bench.progress.is_overflowing);
    return outbox_drop(transaction, bench.channel.name, 5, error);
}

TEST(only_the_surplus_is_dropped_even_if_another_node_drops_some_first)
{
    open_channel("full", BURST - 7);
    bench.progress.rest_until_ms = INT64_MAX;
    /* On SQLite there is no other node. */
    struct channel_tally tally = send_batch(ledger_is_shared(bench.ledger) ? drop_five : NULL);
    assert_int_equal(tally.waiting, BURST - 7);
    assert_int_equal(tally.dropped, 7);
}

TEST(a_burst_becomes_one_summary)
{
    open_channel("burst", BURST);
    assert_int_equal(send_batch(NULL).waiting, 0);
    assert_contains(buffer_text(&bench.posted), "12 from bot: held for approval");
}

static enum status claim_all_but_one(struct transaction *transaction, void *context,
                                     struct error *error)
{
    (void)context;
    await_reading(&bench.progress.is_turn_of_posts);
    AUTO_DELIVERIES struct deliveries due = {0};
    TRY(store_deliveries_due(transaction->store, bench.channel.name, transaction->now_ms, BURST - 1,
                             &due, error));
    return outbox_claim(transaction, &due, OTHER_NODE, MINUTE_MS, error);
}

TEST(a_summary_that_is_left_with_one_delivery_is_sent_as_its_card)
{
    open_channel("shared", BURST);
    assert_int_equal(send_batch(claim_all_but_one).waiting, BURST - 1);
    assert_contains(buffer_text(&bench.posted), "deploy");
    assert_contains(buffer_text(&bench.posted), "\"Approve\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(only_the_surplus_is_dropped_even_if_another_node_drops_some_first,
                                  close_channel),
        cmocka_unit_test_teardown(a_burst_becomes_one_summary, close_channel),
        cmocka_unit_test_teardown(a_summary_that_is_left_with_one_delivery_is_sent_as_its_card,
                                  close_channel),
    };
    return FIXTURE_RUN(tests);
}
