/* Every command. main.c lists them for help, in groups. */
#pragma once

#include "gateway/cli/cli.h"

extern const struct cli_command COMMAND_POLICY_CHECK;
extern const struct cli_command COMMAND_POLICY_EXPLAIN;
extern const struct cli_command COMMAND_POLICY_TEST;
