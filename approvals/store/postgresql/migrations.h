/* PostgreSQL's migrations. Each has a twin of the same number for SQLite. */
#pragma once

#include "base/slice.h"

int64_t postgresql_newest_version(void);

/* The script that takes the schema from `version - 1` to `version`. */
const char *postgresql_migration(int64_t version);
