/* A place for a fresh database, of the kind that this test run is about. */
#pragma once

#include "base/file.h"

/* A file in the folder; or, when run through tests/e2e/support/postgres.py, a URL on that server.
 */
struct file_path test_database(const char *folder);
