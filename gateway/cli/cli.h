/* What every command shares: its description, its parsed arguments, and how it prints. */
#pragma once

#include "base/json.h"
#include "base/list.h"

enum cli_exit {
    CLI_SUCCESS = 0,
    CLI_FAILURE = 1, /* the thing checked or asked for failed */
    CLI_USAGE = 2,
};

#define CLI_MOST_OPTIONS 12

struct cli_option {
    const char *name;  /* without the dashes */
    const char *value; /* what help calls its value; NULL for a switch */
    const char *help;
    bool repeats;
    bool required;
};

#define CLI_OPTION_DIR                                                                             \
    {                                                                                              \
        .name = "dir", .value = "D", .help = "the state folder (or ASSENT_DIR; default ~/.assent)" \
    }
#define CLI_OPTION_JSON                      \
    {                                        \
        .name = "json", .help = "print JSON" \
    }
#define CLI_OPTIONS_PERIOD                                                           \
    {.name = "from", .value = "DATE", .help = "the first day, or an RFC 3339 time"}, \
    {                                                                                \
        .name = "to", .value = "DATE", .help = "the last day, or an RFC 3339 time"   \
    }

struct cli_call;

struct cli_command {
    const char *name;     /* one or two words: "policy check" */
    const char *operands; /* for help: "FILE" */
    size_t fewest_operands;
    size_t most_operands;
    const char *summary;
    const char *details; /* further help, or NULL */
    struct cli_option options[CLI_MOST_OPTIONS];

    /*
     * On failure the message is printed and the exit code is 1. On success the exit code is
     * `call->exit_code`, which a command sets when it has said for itself what is wrong.
     */
    enum status (*run)(struct cli_call *call, struct error *error);
};

struct cli_call {
    const struct cli_command *command;
    struct string_list operands;
    struct string_list values[CLI_MOST_OPTIONS]; /* by the option's place in the command */
    int exit_code;
};

/* Parses the arguments that follow a command's name, runs it, and returns the exit code. */
int cli_run(const struct cli_command *command, int count, char **arguments);

/* Every value given for an option of the command. */
const struct string_list *cli_values(const struct cli_call *call, const char *option);

/* Its value, or NULL. */
const char *cli_value(const struct cli_call *call, const char *option);

bool cli_has(const struct cli_call *call, const char *option);

/* For `return cli_misuse(...)`: a failure that exits with CLI_USAGE. */
#define cli_misuse(call, error, ...) \
    ((call)->exit_code = CLI_USAGE, fail((error), STATUS_INVALID, __VA_ARGS__))
