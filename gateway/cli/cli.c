#include "gateway/cli/cli.h"

#include <stdio.h>

#include "base/text.h"

static size_t count_options(const struct cli_command *command)
{
    size_t count = 0;
    while (count < CLI_MOST_OPTIONS && command->options[count].name != NULL) {
        count++;
    }
    return count;
}

static void list_options(const struct cli_command *command, const char *names[CLI_MOST_OPTIONS])
{
    for (size_t at = 0; at < CLI_MOST_OPTIONS; at++) {
        names[at] = command->options[at].name;
    }
}

static void print_usage(const struct cli_command *command, FILE *stream)
{
    fprintf(stream, "Usage: assent %s", command->name);
    if (command->operands != NULL) {
        fprintf(stream, " %s", command->operands);
    }
    for (size_t at = 0; at < count_options(command); at++) {
        const struct cli_option *option = &command->options[at];
        fprintf(stream, " %s--%s", option->required ? "" : "[", option->name);
        if (option->value != NULL) {
            fprintf(stream, " %s", option->value);
        }
        fprintf(stream, "%s%s", option->required ? "" : "]", option->repeats ? "..." : "");
    }
    fputc('\n', stream);
}

static void print_help(const struct cli_command *command)
{
    print_usage(command, stdout);
    printf("\n%s.\n", command->summary);
    if (command->details != NULL) {
        printf("\n%s\n", command->details);
    }
    for (size_t at = 0; at < count_options(command); at++) {
        const struct cli_option *option = &command->options[at];
        printf("%s  --%s %-*s %s\n", at == 0 ? "\n" : "", option->name,
               20 - (int)strlen(option->name), option->value == NULL ? "" : option->value,
               option->help);
    }
}

static enum status find_option(const struct cli_command *command, struct slice name, int *place,
                               struct error *error)
{
    const char *names[CLI_MOST_OPTIONS];
    list_options(command, names);
    *place = text_index_of(name, names, CLI_MOST_OPTIONS);
    if (*place >= 0) {
        return STATUS_OK;
    }
    const char *likely = text_likely_word(name, names, CLI_MOST_OPTIONS);
    if (likely != NULL) {
        return fail(error, STATUS_INVALID, "unknown option --%.*s; did you mean --%s?",
                    SLICE_PRINT(name), likely);
    }
    return fail(error, STATUS_INVALID, "unknown option --%.*s", SLICE_PRINT(name));
}

/* Reads --name, --name=value or --name value, and leaves `at` on the last argument it used. */
static enum status take_option(struct cli_call *call, int count, char **arguments, int *at,
                               struct error *error)
{
    struct slice value = slice_of(arguments[*at] + strlen("--"));
    struct slice name;
    bool has_value = slice_cut(&value, '=', &name);
    int place = 0;
    TRY(find_option(call->command, name, &place, error));

    const struct cli_option *option = &call->command->options[place];
    if (option->value == NULL && has_value) {
        return fail(error, STATUS_INVALID, "--%s takes no value", option->name);
    }
    if (option->value != NULL && !has_value) {
        if (*at + 1 == count) {
            return fail(error, STATUS_INVALID, "--%s needs a value", option->name);
        }
        *at += 1;
        value = slice_of(arguments[*at]);
    }
    if (call->values[place].count > 0 && !option->repeats) {
        return fail(error, STATUS_INVALID, "--%s is given twice", option->name);
    }
    return string_list_add(&call->values[place], value, error);
}

static enum status check_complete(const struct cli_call *call, struct error *error)
{
    const struct cli_command *command = call->command;
    if (call->operands.count < command->fewest_operands) {
        return fail(error, STATUS_INVALID, "%s is missing", command->operands);
    }
    if (call->operands.count > command->most_operands) {
        return fail(error, STATUS_INVALID, "unexpected argument \"%s\"",
                    call->operands.items[command->most_operands]);
    }
    for (size_t at = 0; at < count_options(command); at++) {
        if (command->options[at].required && call->values[at].count == 0) {
            return fail(error, STATUS_INVALID, "--%s is missing", command->options[at].name);
        }
    }
    return STATUS_OK;
}

static enum status parse(struct cli_call *call, int count, char **arguments, bool *wants_help,
                         struct error *error)
{
    bool options_ended = false;
    for (int at = 0; at < count; at++) {
        struct slice argument = slice_of(arguments[at]);
        if (options_ended || !slice_starts_with(argument, "-") || slice_is(argument, "-")) {
            TRY(string_list_add(&call->operands, argument, error));
        } else if (slice_is(argument, "--")) {
            options_ended = true;
        } else if (slice_is(argument, "--help") || slice_is(argument, "-h")) {
            *wants_help = true;
            return STATUS_OK;
        } else if (slice_starts_with(argument, "--")) {
            TRY(take_option(call, count, arguments, &at, error));
        } else {
            return fail(error, STATUS_INVALID, "unknown option %s", arguments[at]);
        }
    }
    return check_complete(call, error);
}

static void call_release(struct cli_call *call)
{
    string_list_release(&call->operands);
    for (size_t at = 0; at < CLI_MOST_OPTIONS; at++) {
        string_list_release(&call->values[at]);
    }
}

static void print_error(const struct error *error)
{
    AUTO_BUFFER struct buffer visible = buffer_make(16 * ERROR_MESSAGE_SIZE);
    text_append_visible(&visible, slice_of(error->message), TEXT_ONE_LINE);
    fflush(stdout);
    fprintf(stderr, "assent: %s\n", buffer_text(&visible));
}

int cli_run(const struct cli_command *command, int count, char **arguments)
{
    CLEANUP(call_release) struct cli_call call = {.command = command};
    struct error error = {0};
    bool wants_help = false;
    enum status status = parse(&call, count, arguments, &wants_help, &error);
    if (status != STATUS_OK) {
        call.exit_code = CLI_USAGE;
    } else if (wants_help) {
        print_help(command);
    } else {
        status = command->run(&call, &error);
    }
    if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout))) {
        status = fail_errno(&error, "cannot write the output");
    }
    if (status == STATUS_OK) {
        return call.exit_code;
    }
    print_error(&error);
    if (call.exit_code == CLI_USAGE) {
        print_usage(command, stderr);
        return CLI_USAGE;
    }
    return CLI_FAILURE;
}

const struct string_list *cli_values(const struct cli_call *call, const char *option)
{
    static const struct string_list none = {0};
    const char *names[CLI_MOST_OPTIONS];
    list_options(call->command, names);
    int place = text_index_of(slice_of(option), names, CLI_MOST_OPTIONS);
    return place < 0 ? &none : &call->values[place];
}

const char *cli_value(const struct cli_call *call, const char *option)
{
    const struct string_list *values = cli_values(call, option);
    return values->count == 0 ? NULL : values->items[0];
}

bool cli_has(const struct cli_call *call, const char *option)
{
    return cli_values(call, option)->count > 0;
}
