/* `assent backup`, `assent restore` and `assent migrate`: the database, moved. */
#include "gateway/admin/backup.h"

#include <inttypes.h>

#include "approvals/store/location.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"

static enum status back_up(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    int64_t size = 0;
    TRY(backup_make(&state, call->operands.items[0], &size, error));
    print_styled(stdout, PRINT_PLAIN,
                 "Backed up %" PRId64
                 " records to %s. It holds the signing key: keep it as safe.\n",
                 size, call->operands.items[0]);
    return STATUS_OK;
}

const struct cli_command COMMAND_BACKUP = {
    .name = "backup",
    .operands = "OUT",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Copy the log, the key, the settings and the artifacts to a new folder",
    .details = "The gateway may go on serving. Workspaces are not copied.",
    .options = {CLI_OPTION_DIR},
    .run = back_up,
};

static enum status restore(struct cli_call *call, struct error *error)
{
    struct file_path folder;
    struct restore_tally tally = {0};
    TRY(state_locate(cli_value(call, "dir"), &folder, error));
    TRY(backup_restore(call->operands.items[0], folder.text, &tally, error));
    print_styled(
        stdout, PRINT_PLAIN,
        "Restored to %s. Open actions ended as unknown: %" PRId64 ". Grants revoked: %" PRId64 ".\n"
        "All agents are frozen. Do again whatever was disabled, rotated or erased since the\n"
        "backup, then start the gateway and have an admin run: assent thaw\n",
        folder.text, tally.ended_actions, tally.revoked_grants);
    return STATUS_OK;
}

const struct cli_command COMMAND_RESTORE = {
    .name = "restore",
    .operands = "FROM",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Make a state folder from a backup, with all agents frozen",
    .details = "The folder must have no log. An assent.yaml that is there already is kept.",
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
