#include <sys/stat.h>

#include "approvals/query/policy_warnings.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/principal.h"
#include "gateway/cli/print.h"

/* By the policy file, which the gateway may not have read yet. Only ever a warning. */
static void check_against_policy(const struct state *state, const char *name, const char *profile)
{
    struct error error;
    struct file_path path;
    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    AUTO_POLICY struct policy *policy = NULL;
    if (file_path_resolve(&path, state->config->folder, STATE_POLICY, &error) != STATUS_OK ||
        state_read_policy(path.text, &text, &policy, NULL, &error) != STATUS_OK) {
        return;
    }
    const struct policy_profile *found = policy_profile_of(policy, name, profile);
    if (found == NULL && profile != NULL) {
        print_styled(stderr, PRINT_WARNING,
                     "warning: %s has no profile \"%s\", so %s is denied everything\n", path.text,
                     profile, name);
    } else if (found == NULL) {
        print_styled(stderr, PRINT_WARNING,
                     "warning: %s is denied everything until it has a profile; name it in %s, or "
                     "run: assent agent set %s --profile PROFILE\n",
                     name, path.text, name);
    } else if (profile != NULL && strcmp(found->name, profile) != 0) {
        print_styled(stderr, PRINT_WARNING, "warning: %s gives %s the profile \"%s\", which wins\n",
                     path.text, name, found->name);
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    if (transaction_begin_reading(state->ledger, &transaction, &error) == STATUS_OK &&
        policy_warns_of_owner(transaction.snapshot, policy, name, &error)) {
        print_styled(stderr, PRINT_WARNING, "warning: %s\n", error.message);
    }
}

/* Now, so that files can be put there before the agent's first action. */
static enum status make_workspace(const struct state *state, const char *name, struct error *error)
{
    struct file_path path;
    struct stat about;
    TRY(state_workspace(state, name, NULL, &path, error));
    if (!isatty(STDERR_FILENO) || stat(path.text, &about) != 0) {
        return STATUS_OK;
    }
    print_styled(stderr, PRINT_FAINT, "Unless its profile names another, its workspace is %s\n",
                 path.text);
    if (about.st_uid != geteuid()) {
        print_styled(stderr, PRINT_FAINT,
                     "Code never runs as root. To let it change files that you put there: chown "
                     "%u:%u FILE\n",
                     about.st_uid, about.st_gid);
    }
    return STATUS_OK;
}

static enum status set_agent(struct cli_call *call, bool is_new, struct error *error)
{
    const char *name = call->operands.items[0];
    const char *profile = cli_value(call, "profile");
    AUTO_JSON json_t *identity = json_object();
    if (profile != NULL) {
        TRY(json_put(identity, "profile", json_from_bytes(slice_of(profile)), error));
    }
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    const struct principal_change change = {
        .kind = PRINCIPAL_AGENT, .is_new = is_new, .identity = identity};
    TRY(cli_change_principal(call, &state, change, error));
    check_against_policy(&state, name, profile);
    return is_new ? make_workspace(&state, name, error) : STATUS_OK;
}

static enum status add(struct cli_call *call, struct error *error)
{
    return set_agent(call, true, error);
}

static enum status set(struct cli_call *call, struct error *error)
{
    return set_agent(call, false, error);
}

static enum status list(struct cli_call *call, struct error *error)
{
    return cli_list_principals(call, PRINCIPAL_AGENT, error);
}

#define PROFILE_HELP "its profile, unless the policy names the agent"

const struct cli_command COMMAND_AGENT_ADD = {
    .name = "agent add",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Add an agent, and print its token",
    .details = "The token is shown only this once.",
    .options = {CLI_OPTION_DIR, {.name = "profile", .value = "P", .help = PROFILE_HELP}},
    .run = add,
};

const struct cli_command COMMAND_AGENT_SET = {
    .name = "agent set",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Change an agent's profile",
    .options = {CLI_OPTION_DIR,
                {.name = "profile", .value = "P", .help = PROFILE_HELP, .required = true}},
    .run = set,
};

const struct cli_command COMMAND_AGENT_LIST = {
    .name = "agent list",
    .summary = "List the agents",
    .options = {CLI_OPTION_DIR, CLI_OPTION_JSON},
    .run = list,
};

const struct cli_command COMMAND_AGENT_ROTATE = CLI_PRINCIPAL_COMMAND(
    "agent rotate", "Replace an agent's token, and print the new one", cli_rotate_principal);

const struct cli_command COMMAND_AGENT_DISABLE = CLI_PRINCIPAL_COMMAND(
    "agent disable", "Refuse an agent's token, and stop its runs", cli_disable_principal);

const struct cli_command COMMAND_AGENT_ENABLE =
    CLI_PRINCIPAL_COMMAND("agent enable", "Let a disabled agent work again", cli_enable_principal);
