/* The contexts of the fixture's actions. It touches no file, so a workspace is only a name. */
#pragma once

#include "approvals/ledger/ledger.h"

/* An agent's own workspace is /workspaces/NAME. */
ledger_describer test_describe;

/* Requests to https://secret.example/ do. */
bool test_gets_secret(const json_t *args);
