/* What well-known programs do with the files among their arguments. */
#pragma once

#include "policy/shell/shell.h"

enum operand_use {
    OPERAND_MAY_RUN = 0, /* nothing is known, so it could be a script */
    OPERAND_DATA,        /* it is read, listed or copied, and not run */
    OPERAND_WRITTEN,
    OPERAND_REMOVED, /* or made a link: it changes, and nothing is written to it */
};

/* For the word at this place, which is 0 for the program. */
enum operand_use operand_use_of(const struct shell_command *command, size_t at);

/* Whether the program opens none of its arguments, as with `echo`. */
bool operand_none_is_a_file(const struct shell_command *command);

/* Whether the program writes no file, whatever its arguments. */
bool operand_none_is_written(const struct shell_command *command);

/* Whether the word is the program text of `python3 -c`. */
bool operand_is_python(const struct shell_command *command, size_t at);

/* Whether the command takes its program text from its input, as `python3 -` does. */
bool operand_input_is_python(const struct shell_command *command);

/* The folder that `cp` or `mv` puts this word's file into, if the text shows it; or NULL. */
const char *operand_target_folder(const struct shell_command *command, size_t at);
