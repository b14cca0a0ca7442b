/* `assent interpreter list` and `assent interpreter end`. */
#include "base/url.h"
#include "gateway/cli/client.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "policy/policy.h"

static enum status list(struct cli_call *call, struct error *error)
{
    static const char *const columns[] = {"agent",   "name",    "draft", "state",
                                          "used_at", "ends_at", NULL};
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_PERSON, &client, error));
    AUTO_JSON json_t *reply = NULL;
    TRY(client_call(&client, NULL, &reply, error, "/v1/interpreters"));
    return cli_has(call, "json")
               ? print_json(reply, error)
               : print_table(columns, json_object_get(reply, "interpreters"), error);
}

static enum status end(struct cli_call *call, struct error *error)
{
    const char *agent = call->operands.items[0];
    const char *name = call->operands.items[1];
    TRY(policy_check_label(slice_of(name), "an interpreter's name", error));
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_PERSON, &client, error));
    AUTO_BUFFER struct buffer escaped = buffer_make(4 * KIB);
    url_append_escaped(&escaped, slice_of(agent));
    if (cli_has(call, "draft")) {
        buffer_append_text(&escaped, "&draft=");
        url_append_escaped(&escaped, slice_of(cli_value(call, "draft")));
    }
    TRY(buffer_check(&escaped, error));
    client.method = "DELETE";
    AUTO_JSON json_t *reply = NULL;
    TRY(client_call(&client, NULL, &reply, error, "/v1/interpreters/%s?agent=%s", name,
                    buffer_text(&escaped)));
    print_styled(stdout, PRINT_PLAIN, "The interpreter %s of %s is ended.\n", name, agent);
    return STATUS_OK;
}

const struct cli_command COMMAND_INTERPRETER_LIST = {
    .name = "interpreter list",
    .summary = "List the interpreters that agents keep",
    .options = {CLI_OPTION_JSON},
    .run = list,
};

const struct cli_command COMMAND_INTERPRETER_END = {
    .name = "interpreter end",
    .operands = "AGENT NAME",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "End an interpreter, and drop its variables",
    .options = {{.name = "draft",
                 .value = "NAME",
                 .help = "the draft that it is in; default main"}},
    .run = end,
};
