/* Reads a JSON array of command lines, and prints what the shell parser finds in each. */
#include <stdio.h>

#include "base/file.h"
#include "base/json.h"
#include "policy/shell/shell.h"

static enum status describe(struct slice command_line, json_t *results, struct error *error)
{
    AUTO_SCRIPT struct shell_script script = {0};
    AUTO_JSON json_t *programs = json_array();
    bool is_unknowable = false;
    size_t writes = 0;
    TRY(shell_parse(command_line, &script, error));
    for (size_t at = 0; at < script.command_count; at++) {
        const struct shell_command *command = &script.commands[at];
        is_unknowable = is_unknowable || command->doubt != NULL;
        if (command->count > 0) {
            TRY(json_push(programs, json_from_bytes(slice_of(command->words[0].text)), error));
        }
    }
    for (size_t at = 0; at < script.redirect_count; at++) {
        writes += script.redirects[at].writes;
    }
    return json_push(results,
                     json_pack("{sO sb sI}", "programs", programs, "unknowable", is_unknowable,
                               "writes", (json_int_t)writes),
                     error);
}

static enum status run(struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(64 * MIB);
    AUTO_JSON json_t *lines = NULL;
    AUTO_JSON json_t *results = json_array();
    TRY(file_read_fd(STDIN_FILENO, &text, error));
    TRY(json_parse_strict(buffer_slice(&text), &lines, error));
    for (size_t at = 0; at < json_array_size(lines); at++) {
        TRY(describe(json_slice(json_array_get(lines, at)), results, error));
    }
    buffer_reset(&text);
    json_append(&text, results);
    TRY(buffer_check(&text, error));
    return file_write_fd(STDOUT_FILENO, buffer_slice(&text), error);
}

int main(void)
{
    struct error error = {0};
    if (run(&error) != STATUS_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return 0;
}
