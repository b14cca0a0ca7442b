/* What the `agent` and `user` commands share. */
#pragma once

#include "approvals/queue/admin.h"
#include "gateway/cli/cli.h"
#include "gateway/config/state_dir.h"

/* Logs the change to the one whom the first operand names, and prints a new token, if any. */
MUST_CHECK enum status cli_change_principal(const struct cli_call *call, const struct state *state,
                                            struct principal_change change, struct error *error);

/* The same, for a command that has no other use for the state folder. */
MUST_CHECK enum status cli_open_and_change_principal(const struct cli_call *call,
                                                     struct principal_change change,
                                                     struct error *error);

/* Prints all of one kind, as a table or as JSON. */
MUST_CHECK enum status cli_list_principals(const struct cli_call *call, enum principal_kind kind,
                                           struct error *error);

/* The commands `rotate`, `disable` and `enable`, for the kind that is their first word. */
enum status cli_rotate_principal(struct cli_call *call, struct error *error);
enum status cli_disable_principal(struct cli_call *call, struct error *error);
enum status cli_enable_principal(struct cli_call *call, struct error *error);

#define CLI_PRINCIPAL_COMMAND(command_name, command_summary, function)                        \
    {                                                                                         \
        .name = (command_name), .operands = "NAME", .fewest_operands = 1, .most_operands = 1, \
        .summary = (command_summary), .options = {CLI_OPTION_DIR}, .run = (function)          \
    }
