/* `assent backup`, `assent restore` and `assent migrate`: the database, moved. */
#include "gateway/admin/backup.h"

#include <inttypes.h>

#include "approvals/store/location.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"

static void print_list(const char *heading, const struct string_list *lines)
{
    for (size_t at = 0; at < lines->count; at++) {
        print_styled(stdout, PRINT_PLAIN, "%s  - %s\n", at == 0 ? heading : "", lines->items[at]);
    }
}

static enum status back_up(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    AUTO_BACKUP_REPORT struct backup_report report = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    TRY(backup_make(&state, call->operands.items[0], &report, error));
    print_styled(stdout, PRINT_PLAIN,
                 "Backed up %" PRId64
                 " records to %s. It holds the signing key: keep it as safe.\n",
                 report.size, call->operands.items[0]);
    print_list("\nNot in the backup:\n", &report.lacking);
    return STATUS_OK;
}

const struct cli_command COMMAND_BACKUP = {
    .name = "backup",
    .operands = "OUT",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Copy the log, the key, the settings and the artifacts to a new folder",
    .details = "The gateway may go on serving. It lists what it does not copy, such as workspaces.",
    .options = {CLI_OPTION_DIR},
    .run = back_up,
};

static const char UNKNOWN_SINCE[] =
    "  - legal holds that were placed or released, and erasures\n"
    "  - people and agents that were added, changed or disabled\n"
    "  - tokens, passwords, passkeys and signing keys that were rotated: the old ones work again\n"
    "  - freezes, and changes of policy\n"
    "  - budgets' spending and rate counts, so an agent can spend as much again\n"
    "  - actions and their idempotency keys, so a request that is retried can run again\n"
    "  - which notifications arrived, so those that were waiting are sent again\n"
    "\n"
    "All agents are frozen, and nothing is erased, until the thaw. Next:\n"
    "  1. Place the legal holds again. Disable and rotate again.\n"
    "  2. Start the gateway, and have an admin run: assent thaw\n"
    "  3. Erase again what was erased since the backup.\n";

static enum status restore(struct cli_call *call, struct error *error)
{
    struct file_path folder;
    AUTO_BACKUP_REPORT struct backup_report report = {0};
    TRY(state_locate(cli_value(call, "dir"), &folder, error));
    TRY(backup_restore(call->operands.items[0], folder.text, &report, error));
    print_styled(stdout, PRINT_PLAIN,
                 "Restored to %s, with the log in %s.\n"
                 "Open actions ended as unknown: %" PRId64 ". Grants revoked: %" PRId64 ".\n",
                 folder.text, report.database.text, report.tally.ended_actions,
                 report.tally.revoked_grants);
    print_list("\nThere already, and kept in place of the backup's:\n", &report.kept);
    print_list("\nNot in the backup:\n", &report.lacking);
    printf("\nThe backup was made at %s. What happened since is unknown:\n%s",
           clock_format(report.tally.backup_ms).text, UNKNOWN_SINCE);
    return STATUS_OK;
}

const struct cli_command COMMAND_RESTORE = {
    .name = "restore",
    .operands = "FROM",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Make a state folder from a backup, with all agents frozen",
    .details = "The folder must have no log. Files that are there already, such as an assent.yaml, "
               "are kept.",
    .options = {CLI_OPTION_DIR},
    .run = restore,
};

static enum status migrate(struct cli_call *call, struct error *error)
{
    const char *url = cli_value(call, "to");
    if (!store_location_is_url(url)) {
        return cli_misuse(call, error, "--to takes a postgresql:// URL");
    }
    AUTO_STATE struct state state = {0};
    struct store_head head;
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    TRY(backup_migrate(&state, url, &head, error));
    print_styled(stdout, PRINT_PLAIN,
                 "Moved %" PRId64 " records to %s. The checkpoint is the same:\n\n%s\n"
                 "Now set `database` in assent.yaml to the URL that you gave. Then delete %s*,\n"
                 "and the folders `" STATE_STAGED "` and `" STATE_ARTIFACTS
                 "`: no erasure reaches them any more.\n",
                 head.size, store_location_name(url).text, head.checkpoint, state.config->database);
    return STATUS_OK;
}

const struct cli_command COMMAND_MIGRATE = {
    .name = "migrate",
    .summary = "Move the log, the queue and the artifacts from SQLite to PostgreSQL",
    .details = "Stop the gateway first. The new database must exist, and hold no log. The old one\n"
               "is left as it is, and refuses new records.",
    .options = {CLI_OPTION_DIR,
                {.name = "to",
                 .value = "URL",
                 .help = "postgresql://USER@HOST/DATABASE",
                 .required = true}},
    .run = migrate,
};
