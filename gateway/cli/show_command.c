/* `assent show`. */
#include "approvals/model/id.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/cli/show.h"
#include "gateway/cli/show_patch.h"

static enum status show(struct cli_call *call, struct error *error)
{
    bool wants_receipt = cli_has(call, "receipt");
    bool wants_json = wants_receipt || cli_has(call, "json");
    bool wants_patch = cli_has(call, "patch");
    bool wants_body = cli_has(call, "body");
    if (wants_json + wants_patch + wants_body + cli_has(call, "stat") > 1 ||
        ((wants_json || wants_body) && cli_has(call, "path"))) {
        return cli_misuse(
            call, error,
            "give one of --stat, --patch, --body and --json or --receipt; --path goes "
            "with the first two");
    }
    if (wants_body && isatty(STDOUT_FILENO)) {
        return cli_misuse(call, error, "--body gives raw bytes; send them to a file or a pipe");
    }
    AUTO_CLIENT struct client client = {0};
    AUTO_SHOWING struct showing showing = {.client = &client,
                                           .paths = cli_values(call, "path"),
                                           .unfolds = cli_has(call, "unfold"),
                                           .only_lists = cli_has(call, "stat")};
    TRY(client_read_id(call->operands.items[0], ID_ACTION, &showing.id, error));
    TRY(client_open(CLIENT_PERSON, &client, error));
    if (wants_body) {
        struct error path;
        error_set(&path, "/v1/actions/%s/body", showing.id);
        return client_download(&client, path.message, stdout, error);
    }
    AUTO_JSON json_t *action = NULL;
    if (wants_json) {
        TRY(client_call(&client, NULL, &action, error, "/v1/actions/%s%s", showing.id,
                        wants_receipt     ? "/receipt"
                        : showing.unfolds ? "?unfold=1"
                                          : ""));
        return print_json(action, error);
    }
    TRY(show_load(&showing, &action, error));
    return wants_patch ? show_patch(&showing, action, error)
                       : show_action(&showing, action, true, NULL, error);
}

const struct cli_command COMMAND_SHOW = {
    .name = "show",
    .operands = "ID",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Show an action in full",
    .details = "On a terminal it pages through PAGER, which is less by default.",
    .options = {{.name = "stat", .help = "only list the changed files, with their counts"},
                {.name = "path",
                 .value = "PATH",
                 .help = "only the changes to this file or folder",
                 .repeats = true},
                {.name = "patch", .help = "print the changes to files as `git apply` reads them"},
                {.name = "body", .help = "print the large or binary body of a held request"},
                {.name = "unfold",
                 .help = "list the files of .git that a set from 0.1.0 has folded"},
                {.name = "receipt", .help = "print its receipt, for `audit verify`"},
                CLI_OPTION_JSON},
    .run = show,
};
