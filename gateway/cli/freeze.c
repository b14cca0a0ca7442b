/* `assent freeze` and `assent thaw`. */
#include "gateway/cli/client.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"

static enum status send_switch(struct cli_call *call, struct error *error)
{
    const char *agent = cli_value(call, "agent");
    if (call->operands.count > 0 && agent != NULL) {
        return cli_misuse(call, error, "name the agent once");
    }
    AUTO_JSON json_t *body =
        json_pack("{ss* ss*}", "agent", call->operands.count > 0 ? call->operands.items[0] : agent,
                  "comment", cli_value(call, "comment"));
    if (body == NULL) {
        return fail(error, STATUS_INVALID, "an argument is not UTF-8 text");
    }
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_PERSON, &client, error));
    AUTO_JSON json_t *frozen = NULL;
    TRY(client_call(&client, body, &frozen, error, "/v1/%s", call->command->name));
    if (cli_has(call, "json")) {
        return print_json(frozen, error);
    }
    const json_t *agents = json_object_get(frozen, "agents");
    if (json_get_boolean(frozen, "all")) {
        print_styled(stdout, PRINT_WARNING, "All agents are frozen.\n");
    } else if (json_array_size(agents) == 0) {
        puts("No agent is frozen.");
    }
    for (size_t at = 0; at < json_array_size(agents); at++) {
        print_styled(stdout, PRINT_WARNING, "%s is frozen by name.\n",
                     json_slice(json_array_get(agents, at)).data);
    }
    return STATUS_OK;
}

#define SWITCH_ARGUMENTS                                                                     \
    .operands = "[AGENT]", .most_operands = 1,                                               \
    .options = {{.name = "agent", .value = "NAME", .help = "another way to name the agent"}, \
                {.name = "comment", .value = "TEXT", .help = "for the log"},                 \
                CLI_OPTION_JSON}

const struct cli_command COMMAND_FREEZE = {
    .name = "freeze",
    .summary = "Stop one agent, or all",
    .details = "Runs in progress are stopped and new actions are denied. What is approved waits,\n"
               "and nothing is applied or claimed. It takes the admin role.",
    SWITCH_ARGUMENTS,
    .run = send_switch,
};

const struct cli_command COMMAND_THAW = {
    .name = "thaw",
    .summary = "Lift a freeze",
    .details = "An agent that was frozen by name stays frozen until it is thawed by name.",
    SWITCH_ARGUMENTS,
    .run = send_switch,
};
