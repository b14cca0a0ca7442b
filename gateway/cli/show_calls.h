/* What an agent did in its draft before a submission: its commands, and the hosts it reached. */
#pragma once

#include "gateway/cli/client.h"

/* `kind` is "actions" for a submission, or "drafts". */
MUST_CHECK enum status show_draft_calls(struct client *client, const char *kind, const char *id,
                                        struct error *error);

/* Of show_draft's result, or of a look. */
void show_draft_processes(const json_t *result);
