/* What an agent did in its draft before a submission: its commands, and the hosts it reached. */
#pragma once

#include "gateway/cli/client.h"

MUST_CHECK enum status show_draft_calls(struct client *client, const char *id, struct error *error);
