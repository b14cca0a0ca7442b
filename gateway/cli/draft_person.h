/* What a person does to an agent's draft, which is named by its id, or by its name and --agent. */
#pragma once

#include "gateway/cli/cli.h"

/* Whether the command is a person's, and not the agent's own. `named` may be NULL. */
bool draft_person_is_meant(const struct cli_call *call, const char *named);

MUST_CHECK enum status draft_person_show(struct cli_call *call, const char *named,
                                         struct error *error);
MUST_CHECK enum status draft_person_stop(struct cli_call *call, const char *named,
                                         struct error *error);
MUST_CHECK enum status draft_person_discard(struct cli_call *call, const char *named,
                                            struct error *error);
