#include "gateway/http/connections.h"

#include <stdio.h>

#include "tests/unit/test.h"

#define LIMIT 32

static struct http_connection *add(struct connections *connections, const struct id *caller)
{
    const struct host_address address = {0};
    struct http_connection *client =
        connections_add(connections, -1, &address, CONNECTION_NO_DEADLINE);
    require(client != NULL);
    connections_assign(connections, client, caller);
    return client;
}

/* The others' ids take every hash, and so also that of the one who floods. */
TEST(a_flood_closes_its_own_connections_whoever_else_is_there)
{
    const struct id flooder = id_from("agt_flooder");
    for (int number = 0; number < 4 * CONNECTION_GROUPS_OF_A_KIND; number++) {
        struct id other = {0};
        snprintf(other.text, sizeof other.text, "usr_flood%c%c", '0' + number / 32,
                 '0' + number % 32);
        struct connections connections = {0};
        connections_init(&connections, LIMIT);
        struct http_connection *oldest = add(&connections, &other);
        struct http_connection *flood[2 * LIMIT];
        for (size_t at = 0; at < COUNT_OF(flood); at++) {
            flood[at] = add(&connections, &flooder);
        }
        assert_false(oldest->is_dropped);
        assert_true(flood[0]->is_dropped);
        assert_false(flood[COUNT_OF(flood) - 1]->is_dropped);
        connections_remove(&connections, oldest);
        for (size_t at = 0; at < COUNT_OF(flood); at++) {
            connections_remove(&connections, flood[at]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_closes_its_own_connections_whoever_else_is_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
