/* `assent approve`, `reject`, `edit` and `cancel`. */
#include <termios.h>

#include "approvals/model/id.h"
#include "base/file.h"
#include "gateway/cli/client.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/cli/show.h"
#include "gateway/http/server.h"
#include "gateway/render/outcome.h"

static enum status put_text(json_t *body, const char *key, const char *text, struct error *error)
{
    return text == NULL ? STATUS_OK : json_put(body, key, json_from_bytes(slice_of(text)), error);
}

/* Shows the action, asks, and gives the digest of just what was shown. */
static enum status confirm(struct client *client, const char *id, const char *question,
                           json_t *body, struct error *error)
{
    AUTO_JSON json_t *action = NULL;
    TRY(client_call(client, NULL, &action, error, "/v1/actions/%s", id));
    if (!slice_is(json_get_slice(action, "status"), "pending")) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not pending",
                    json_get_slice(action, "status").data);
    }
    show_action(action);
    fflush(stdout);
    /* What was typed before the action could be read is no answer. */
    if (isatty(STDIN_FILENO)) {
        tcflush(STDIN_FILENO, TCIFLUSH);
    }
    /* A long diff has scrolled the heading away by now. */
    if (show_failed_exit_code(action) != 0) {
        print_styled(stdout, PRINT_BAD, "\nThe run failed, so its changes may be unfinished.");
    }
    print_styled(stdout, PRINT_STRONG, "\n%s [y/N] ", question);
    fflush(stdout);
    char line[16] = "";
    struct slice answer = slice_trim(slice_of(fgets(line, sizeof line, stdin)));
    if (!slice_is(answer, "y") && !slice_is(answer, "Y") && !slice_is(answer, "yes")) {
        fputs(strchr(line, '\n') == NULL ? "\n" : "", stdout);
        return fail(error, STATUS_CONFLICT, "nothing was sent; answer y, or give --digest");
    }
    return put_text(body, "digest", json_get_text(action, "digest"), error);
}

static void say_where_it_stands(const json_t *action)
{
    const char *status = json_get_slice(action, "status").data;
    print_styled(stdout, PRINT_PLAIN, "%s is %s", json_get_slice(action, "id").data, status);
    if (strcmp(status, "pending") == 0) {
        AUTO_BUFFER struct buffer requirements = buffer_make(MIB);
        show_append_requirements(&requirements, action);
        print_styled(stdout, PRINT_PLAIN, "; in all it needs %s", buffer_text(&requirements));
    }
    fputs(strcmp(status, "running") == 0 ? ", and has been asked to stop.\n" : ".\n", stdout);
    if (json_is_false(json_object_get(action, "applied"))) {
        print_styled(stdout, PRINT_PLAIN,
                     outcome_view_is_submission(action) ? "Nothing was applied.\n"
                                                        : "Its changes were dropped.\n");
    }
    if (json_get_text(action, "granted") != NULL) {
        print_styled(stdout, PRINT_PLAIN, "Its grant is %s.\n", json_get_text(action, "granted"));
    }
}

/* `question`, unless NULL, is asked if there is no --digest. */
static enum status send_verb(const struct cli_call *call, json_t *body, const char *question,
                             struct error *error)
{
    const char *id = NULL;
    if (body == NULL) {
        return fail_memory(error);
    }
    TRY(client_read_id(call->operands.items[0], ID_ACTION, &id, error));
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_PERSON, &client, error));
    TRY(put_text(body, "comment", cli_value(call, "comment"), error));
    TRY(put_text(body, "digest", cli_value(call, "digest"), error));
    if (question != NULL && !cli_has(call, "digest")) {
        TRY(confirm(&client, id, question, body, error));
    }
    AUTO_JSON json_t *action = NULL;
    TRY(client_call(&client, body, &action, error, "/v1/actions/%s/%s", id, call->command->name));
    if (cli_has(call, "json")) {
        return print_json(action, error);
    }
    say_where_it_stands(action);
    return STATUS_OK;
}

static enum status put_grant(struct cli_call *call, json_t *body, struct error *error)
{
    json_t *grant = json_object();
    TRY(json_put(body, "grant", grant, error));
    TRY(put_text(grant, "for", cli_value(call, "grant-for"), error));
    uint64_t uses = 0;
    if (cli_has(call, "grant-uses")) {
        if (!slice_to_unsigned(slice_of(cli_value(call, "grant-uses")), INT32_MAX, &uses)) {
            return cli_misuse(call, error, "--grant-uses takes a number");
        }
        TRY(json_put(grant, "uses", json_integer((json_int_t)uses), error));
    }
    json_t *match = NULL;
    if (!cli_has(call, "grant-match")) {
        return STATUS_OK;
    }
    if (json_parse_strict(slice_of(cli_value(call, "grant-match")), &match, error) != STATUS_OK) {
        return cli_misuse(call, error, "--grant-match: %s", error->message);
    }
    return json_put(grant, "match", match, error);
}

static enum status approve(struct cli_call *call, struct error *error)
{
    AUTO_JSON json_t *body = json_object();
    bool grants =
        cli_has(call, "grant-for") || cli_has(call, "grant-uses") || cli_has(call, "grant-match");
    if (grants) {
        TRY(put_grant(call, body, error));
    }
    return send_verb(call, body, grants ? "Approve this, and give the grant?" : "Approve this?",
                     error);
}

static enum status send_plain(struct cli_call *call, struct error *error)
{
    AUTO_JSON json_t *body = json_object();
    return send_verb(call, body, NULL, error);
}

static enum status edit(struct cli_call *call, struct error *error)
{
    json_t *args = NULL;
    AUTO_BUFFER struct buffer text = buffer_make(HTTP_BODY_LIMIT);
    const char *given = cli_value(call, "args");
    if (given[0] == '@') {
        TRY(file_read(given + 1, &text, error));
    }
    if (json_parse_strict(given[0] == '@' ? buffer_slice(&text) : slice_of(given), &args, error) !=
        STATUS_OK) {
        return cli_misuse(call, error, "--args: %s", error->message);
    }
    AUTO_JSON json_t *body = json_pack("{so}", "args", args);
    return send_verb(call, body, "Replace this with your arguments?", error);
}

#define ON_ONE_ACTION .operands = "ID", .fewest_operands = 1, .most_operands = 1
#define OPTION_COMMENT                                                          \
    {                                                                           \
        .name = "comment", .value = "TEXT", .help = "for the agent and the log" \
    }
#define OPTION_DIGEST                                                                         \
    {                                                                                         \
        .name = "digest", .value = "DIGEST", .help = "that of the action as you have read it" \
    }

const struct cli_command COMMAND_APPROVE = {
    .name = "approve",
    ON_ONE_ACTION,
    .summary = "Show an action, and approve it",
    .details =
        "Asks before it votes, unless --digest is given. With any --grant option, calls like\n"
        "this one are allowed from now on, provided that a whole quorum gives the same grant.",
    .options = {OPTION_DIGEST,
                OPTION_COMMENT,
                {.name = "grant-for", .value = "SPAN", .help = "default 1h, at most 7d"},
                {.name = "grant-uses", .value = "N", .help = "default any number"},
                {.name = "grant-match",
                 .value = "JSON",
                 .help = "such as {\"command\": \"make test *\"}; default these very arguments"},
                CLI_OPTION_JSON},
    .run = approve,
};

const struct cli_command COMMAND_REJECT = {
    .name = "reject",
    ON_ONE_ACTION,
    .summary = "Reject an action",
    .options = {OPTION_COMMENT, OPTION_DIGEST, CLI_OPTION_JSON},
    .run = send_plain,
};

const struct cli_command COMMAND_EDIT = {
    .name = "edit",
    ON_ONE_ACTION,
    .summary = "Replace a held action with a corrected one",
    .details =
        "The new action is decided afresh. If it needs approval, that must be somebody else's.",
    .options = {{.name = "args",
                 .value = "JSON|@FILE",
                 .help = "all of the new arguments",
                 .required = true},
                OPTION_COMMENT,
                OPTION_DIGEST,
                CLI_OPTION_JSON},
    .run = edit,
};

const struct cli_command COMMAND_CANCEL = {
    .name = "cancel",
    ON_ONE_ACTION,
    .summary = "Cancel an action, as an admin or its agent's owner",
    .options = {OPTION_COMMENT, CLI_OPTION_JSON},
    .run = send_plain,
};
