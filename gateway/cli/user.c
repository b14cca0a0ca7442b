#include "gateway/cli/commands.h"
#include "gateway/cli/principal.h"
#include "gateway/cli/print.h"

/* An option's values without the empty ones, so that --group "" leaves no group. */
static enum status read_values(const struct cli_call *call, const char *option,
                               struct string_list *values, struct error *error)
{
    const struct string_list *given = cli_values(call, option);
    for (size_t at = 0; at < given->count; at++) {
        if (given->items[at][0] != '\0') {
            TRY(string_list_include(values, slice_of(given->items[at]), error));
        }
    }
    return STATUS_OK;
}

static enum status read_chat(struct cli_call *call, json_t *identity, struct error *error)
{
    AUTO_STRINGS struct string_list accounts = {0};
    TRY(read_values(call, "chat", &accounts, error));
    json_t *chat = json_object();
    TRY(json_put(identity, "chat", chat, error));
    for (size_t at = 0; at < accounts.count; at++) {
        char *account = strchr(accounts.items[at], '=');
        if (account == NULL || !text_is_valid(slice_of(accounts.items[at]))) {
            return cli_misuse(call, error, "--chat takes CHANNEL=ID, as in ops=U0123");
        }
        *account++ = '\0';
        TRY(json_put(chat, accounts.items[at], json_string(account), error));
    }
    return STATUS_OK;
}

static enum status set_user(struct cli_call *call, bool is_new, struct error *error)
{
    AUTO_STRINGS struct string_list role_names = {0};
    AUTO_STRINGS struct string_list groups = {0};
    AUTO_JSON json_t *identity = json_object();
    unsigned roles = 0;
    TRY(read_values(call, "role", &role_names, error));
    TRY(read_values(call, "group", &groups, error));
    if (roles_parse(&role_names, &roles, error) != STATUS_OK) {
        return cli_misuse(call, error, "%s", error->message);
    }
    if (cli_has(call, "chat")) {
        TRY(read_chat(call, identity, error));
    }
    TRY(admin_put_identity_text(identity, "email", cli_value(call, "email"), error));
    const struct principal_change change = {
        .kind = PRINCIPAL_USER,
        .is_new = is_new,
        .roles = cli_has(call, "role") ? &roles : NULL,
        .groups = cli_has(call, "group") ? &groups : NULL,
        .identity = identity,
    };
    TRY(cli_open_and_change_principal(call, change, error));
    if (is_new && roles == 0) {
        print_styled(stderr, PRINT_WARNING,
                     "warning: %s has no role; to let them vote, run: assent user set %s --role "
                     "approver\n",
                     call->operands.items[0], call->operands.items[0]);
    }
    return STATUS_OK;
}

static enum status add(struct cli_call *call, struct error *error)
{
    return set_user(call, true, error);
}

static enum status set(struct cli_call *call, struct error *error)
{
    if (!cli_has(call, "role") && !cli_has(call, "group") && !cli_has(call, "chat") &&
        !cli_has(call, "email")) {
        return cli_misuse(call, error, "give --role, --group, --chat or --email");
    }
    return set_user(call, false, error);
}

static enum status list(struct cli_call *call, struct error *error)
{
    return cli_list_principals(call, PRINCIPAL_USER, error);
}

#define USER_OPTIONS                                                                         \
    {                                                                                        \
        CLI_OPTION_DIR,                                                                      \
            {"role", "R", "approver, auditor or admin; none implies another", true, false},  \
            {"group", "G", "a group that the policy's `approval` can name", true, false},    \
            {"chat", "CHANNEL=ID", "their account in a chat channel", true, false},          \
            {"email", "ADDRESS", "by which `owner` and `on_behalf_of` can name them", false, \
             false},                                                                         \
    }

const struct cli_command COMMAND_USER_ADD = {
    .name = "user add",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Add a person, and print their token",
    .details = "The token is shown only this once. They can vote on actions submitted from now on.",
    .options = USER_OPTIONS,
    .run = add,
};

const struct cli_command COMMAND_USER_SET = {
    .name = "user set",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Change a person's roles, groups, chat accounts or e-mail address",
    .details = "Each option that is given replaces its whole list; --group \"\" empties one.",
    .options = USER_OPTIONS,
    .run = set,
};

const struct cli_command COMMAND_USER_LIST = {
    .name = "user list",
    .summary = "List the people",
    .options = {CLI_OPTION_DIR, CLI_OPTION_JSON},
    .run = list,
};

const struct cli_command COMMAND_USER_ROTATE = CLI_PRINCIPAL_COMMAND(
    "user rotate", "Replace a person's token, and print the new one", cli_rotate_principal);

const struct cli_command COMMAND_USER_DISABLE = CLI_PRINCIPAL_COMMAND(
    "user disable", "Shut a person out, and stop counting their votes", cli_disable_principal);

const struct cli_command COMMAND_USER_ENABLE =
    CLI_PRINCIPAL_COMMAND("user enable", "Let a disabled person back in", cli_enable_principal);
