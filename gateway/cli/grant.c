/* `assent grant list` and `assent grant revoke`. Grants are given with `assent approve`. */
#include "approvals/model/id.h"
#include "gateway/cli/client.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/cli/show.h"

static enum status list(struct cli_call *call, struct error *error)
{
    static const char *const columns[] = {
        "id", "agent", "tool", "time_left", "uses_left", "granted_by", "scripts", "covers", NULL};
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_PERSON, &client, error));
    AUTO_JSON json_t *reply = NULL;
    TRY(client_call(&client, NULL, &reply, error, "/v1/grants"));
    if (cli_has(call, "json")) {
        return print_json(reply, error);
    }
    size_t index = 0;
    json_t *grant = NULL;
    json_array_foreach (json_object_get(reply, "grants"), index, grant) {
        json_t *match = json_object_get(grant, "match");
        TRY(json_put(grant, "time_left", json_string(show_time_left(grant, "expires_at").text),
                     error));
        TRY(json_put(grant, "covers",
                     json_incref(match != NULL ? match : json_object_get(grant, "args")), error));
    }
    TRY(print_table(columns, json_object_get(reply, "grants"), error));
    json_array_foreach (json_object_get(reply, "grants"), index, grant) {
        if (json_get_text(grant, "reason") != NULL) {
            print_styled(stderr, PRINT_FAINT, "%s: %s.\n", json_get_text(grant, "id"),
                         json_get_text(grant, "reason"));
        }
    }
    json_array_foreach (json_object_get(reply, "suspended"), index, grant) {
        print_styled(stderr, PRINT_FAINT, "%s of %s is suspended: %s.\n",
                     json_get_text(grant, "id"), json_get_text(grant, "agent"),
                     json_get_text(grant, "reason"));
    }
    return STATUS_OK;
}

static enum status revoke_grant(struct cli_call *call, struct error *error)
{
    const char *id = NULL;
    TRY(client_read_id(call->operands.items[0], ID_GRANT, &id, error));
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_PERSON, &client, error));
    AUTO_JSON json_t *body = NULL;
    AUTO_JSON json_t *reply = NULL;
    TRY(json_yield(&body, json_object(), error));
    TRY(client_call(&client, body, &reply, error, "/v1/grants/%s/revoke", id));
    printf("%s is revoked.\n", id);
    return STATUS_OK;
}

const struct cli_command COMMAND_GRANT_LIST = {
    .name = "grant list",
    .summary = "List the standing grants that can still be used",
    .options = {CLI_OPTION_JSON},
    .run = list,
};

const struct cli_command COMMAND_GRANT_REVOKE = {
    .name = "grant revoke",
    .operands = "ID",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "End a standing grant",
    .run = revoke_grant,
};
