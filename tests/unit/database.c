#include "tests/unit/database.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>

#include "base/crypto.h"
#include "tests/unit/test.h"

struct file_path test_database(const char *folder)
{
    struct error error;
    struct file_path location;
    uint64_t number = 0;
    assert_ok(random_fill(&number, sizeof number, &error));
    const char *server = getenv("ASSENT_TEST_SERVER");
    if (server == NULL || !slice_is(slice_of(getenv("ASSENT_TEST_DATABASE")), "postgresql")) {
        assert_ok(file_path_format(&location, &error, "%s/%" PRIx64 ".db", folder, number));
        return location;
    }
    char statement[80];
    snprintf(statement, sizeof statement, "CREATE DATABASE test_%" PRIx64, number);
    PGconn *session = PQconnectdb(server);
    PQclear(PQexec(session, statement));
    assert_string_equal(PQerrorMessage(session), "");
    PQfinish(session);
    assert_ok(file_path_format(&location, &error, "%.*s/test_%" PRIx64,
                               (int)(strrchr(server, '/') - server), server, number));
    return location;
}
