#include "approvals/store/postgresql/migrations.h"

#include "base/file.h"

FILE_EMBED(postgresql_0001, "migrations/postgresql/0001_initial.sql")
FILE_EMBED(postgresql_0002, "migrations/postgresql/0002_holds.sql")
FILE_EMBED(postgresql_0003, "migrations/postgresql/0003_sign_in.sql")
FILE_EMBED(postgresql_0004, "migrations/postgresql/0004_outbox.sql")
FILE_EMBED(postgresql_0005, "migrations/postgresql/0005_definitions.sql")
FILE_EMBED(postgresql_0006, "migrations/postgresql/0006_long_tasks.sql")
FILE_EMBED(postgresql_0007, "migrations/postgresql/0007_custody.sql")
FILE_EMBED(postgresql_0008, "migrations/postgresql/0008_search.sql")
FILE_EMBED(postgresql_0009, "migrations/postgresql/0009_nodes.sql")
FILE_EMBED(postgresql_0010, "migrations/postgresql/0010_drafts.sql")
FILE_EMBED(postgresql_0011, "migrations/postgresql/0011_approvers.sql")
FILE_EMBED(postgresql_0012, "migrations/postgresql/0012_draft_calls.sql")
FILE_EMBED(postgresql_0013, "migrations/postgresql/0013_requests.sql")

/* In order. A released migration is never edited. */
static struct slice (*const MIGRATIONS[])(void) = {
    postgresql_0001, postgresql_0002, postgresql_0003, postgresql_0004, postgresql_0005,
    postgresql_0006, postgresql_0007, postgresql_0008, postgresql_0009, postgresql_0010,
    postgresql_0011, postgresql_0012, postgresql_0013,
};

int64_t postgresql_newest_version(void)
{
    return COUNT_OF(MIGRATIONS);
}

const char *postgresql_migration(int64_t version)
{
    return MIGRATIONS[version - 1]().data;
}
