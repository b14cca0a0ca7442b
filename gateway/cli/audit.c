/* The audit commands that work on the state folder. */
#include <inttypes.h>

#include "gateway/admin/export.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"

static enum status show_key(const struct cli_call *call, const struct state *state, bool is_first,
                            struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_BUFFER struct buffer key = buffer_make(KIB);
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    TRY(export_key(&transaction, is_first, &key, error));
    if (cli_has(call, "json")) {
        AUTO_JSON json_t *shown =
            json_pack("{ss ss}", "origin", ledger_origin(state->ledger), "key", key.data);
        return print_json(shown, error);
    }
    puts(key.data);
    return STATUS_OK;
}

static enum status print_key(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    return show_key(call, &state, cli_has(call, "first"), error);
}

static enum status rotate_key(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    TRY(ledger_rotate_key(state.ledger, error));
    return show_key(call, &state, false, error);
}

const struct cli_command COMMAND_AUDIT_ROTATE = {
    .name = "audit rotate",
    .summary = "Replace the signing key, and print the new public key",
    .details =
        "The rotation is a record that both keys sign, so exports still verify with the first\n"
        "key. With key_passphrase in assent.yaml, the new key's file is encrypted.",
    .options = {CLI_OPTION_DIR, CLI_OPTION_JSON},
    .run = rotate_key,
};

const struct cli_command COMMAND_AUDIT_KEY = {
    .name = "audit key",
    .summary = "Print the public key that verifies the log",
    .options = {CLI_OPTION_DIR,
                {.name = "first", .help = "the key that the log began with"},
                CLI_OPTION_JSON},
    .run = print_key,
};

static enum status print_checkpoint(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state.ledger, &transaction, error));
    fputs(transaction.head.checkpoint, stdout);
    return STATUS_OK;
}

const struct cli_command COMMAND_AUDIT_CHECKPOINT = {
    .name = "audit checkpoint",
    .summary = "Print the newest signed checkpoint",
    .details =
        "Keep it on another machine: `audit verify --extends` then shows up a rewritten log.",
    .options = {CLI_OPTION_DIR},
    .run = print_checkpoint,
};

static enum status export_log(struct cli_call *call, struct error *error)
{
    const char *folder = call->operands.items[0];
    struct audit_export extract = {.actor = ACTOR_OPERATOR};
    if (audit_range_parse(cli_value(call, "from"), cli_value(call, "to"), &extract.range, error) !=
        STATUS_OK) {
        return cli_misuse(call, error, "%s", error->message);
    }
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    TRY(file_make_empty_folder(folder, error));
    TRY(ledger_write(state.ledger, export_begin, &extract, error));
    TRY(export_to_folder(&state, &extract, folder, error));
    print_styled(stdout, PRINT_PLAIN, "Exported %" PRId64 " records to %s\n", extract.size, folder);
    return STATUS_OK;
}

const struct cli_command COMMAND_AUDIT_EXPORT = {
    .name = "audit export",
    .operands = "OUT",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Write the log to a folder that an outsider can verify",
    .details = "Every record is exported. A period narrows only the content that goes with them.",
    .options = {CLI_OPTION_DIR, CLI_OPTIONS_PERIOD},
    .run = export_log,
};
