/* What a target needs to get its input past a signature, or to a reader that takes only files. */
#pragma once

#include "base/crypto.h"

#define FIXTURE_KEY_COUNT 2

/* The same on every run, and so no secret. */
const struct signing_key *fixture_key(size_t number);

/* A folder of this process's own, which is removed when it exits. */
const char *fixture_folder(void);

/* Makes or replaces a file in that folder. */
void fixture_write(const char *name, struct slice bytes);
