#include "approvals/store/location.h"
#include "base/encoding.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/config/state_dir.h"

FILE_EMBED(starter_config, "gateway/config/starter/assent.yaml")
FILE_EMBED(starter_policy, "gateway/config/starter/policy.yaml")

#define ORIGIN_RANDOM_BYTES 8

static enum status create_if_missing(const char *folder, const char *name, struct slice contents,
                                     struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, folder, name, error));
    enum status status = file_create(path.text, contents, 0600, error);
    if (status == STATUS_OK) {
        print_styled(stdout, PRINT_PLAIN, "Made %s\n", path.text);
    }
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

static enum status create_key(const struct config *config, bool had_database, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, config->folder, STATE_KEY, error));
    if (access(path.text, F_OK) == 0) {
        return STATUS_OK;
    }
    if (had_database) {
        return fail(error, STATUS_CONFLICT,
                    "%s is missing, and no new key could extend the log in %s; restore the key, or "
                    "move the database away to begin a new log",
                    path.text, store_location_name(config->database).text);
    }
    AUTO_SIGNING_KEY struct signing_key key = {0};
    AUTO_BUFFER struct buffer pem = buffer_make(KIB);
    TRY(signing_key_generate(&key, error));
    TRY(signing_key_to_pem(&key, config->key_passphrase.text, &pem, error));
    return create_if_missing(config->folder, STATE_KEY, buffer_slice(&pem), error);
}

static enum status choose_origin(struct cli_call *call, struct buffer *origin, struct error *error)
{
    if (cli_has(call, "origin")) {
        buffer_append_text(origin, cli_value(call, "origin"));
    } else {
        unsigned char random[ORIGIN_RANDOM_BYTES];
        char digits[2 * ORIGIN_RANDOM_BYTES + 1];
        TRY(random_fill(random, sizeof random, error));
        hex_encode(slice_make(random, sizeof random), digits);
        buffer_printf(origin, "assent/%s", digits);
    }
    struct audit_key key;
    if (audit_key_make(buffer_text(origin), &(struct public_key){0}, &key, error) != STATUS_OK) {
        return cli_misuse(call, error, "--origin: %s", error->message);
    }
    return STATUS_OK;
}

static void print_next_commands(const struct cli_call *call, const char *folder)
{
    print_styled(stdout, PRINT_STRONG, "\nNext:\n");
    if (cli_has(call, "dir")) {
        const char *quote = text_is_name(slice_of(folder), PATH_MAX, "/._-") ? "" : "'";
        print_styled(stdout, PRINT_PLAIN, "  export ASSENT_DIR=%s%s%s\n", quote, folder, quote);
    }
    fputs("  assent agent add my-agent --profile coding     # prints its ASSENT_TOKEN\n"
          "  assent user add my-name --role approver        # prints your ASSENT_USER_TOKEN\n"
          "  assent doctor\n"
          "  assent serve\n",
          stdout);
}

static enum status init(struct cli_call *call, struct error *error)
{
    AUTO_BUFFER struct buffer origin = buffer_make(KIB);
    TRY(choose_origin(call, &origin, error));
    struct file_path folder;
    TRY(state_locate(cli_value(call, "dir"), &folder, error));
    TRY(file_make_folders(folder.text, 0700, error));
    TRY(create_if_missing(folder.text, "assent.yaml", starter_config(), error));
    TRY(create_if_missing(folder.text, STATE_POLICY, starter_policy(), error));

    AUTO_CONFIG const struct config *config = NULL;
    TRY(config_load(folder.text, CONFIG_KEY_PASSPHRASE, &config, error));
    bool had_database = false;
    TRY(store_exists(config->database, &had_database, error));
    TRY(create_key(config, had_database, error));
    AUTO_STATE struct state state = {0};
    TRY(state_open(folder.text, origin.data, &state, error));
    const char *logged_origin = ledger_origin(state.ledger);
    if (cli_has(call, "origin") && strcmp(logged_origin, buffer_text(&origin)) != 0) {
        return fail(error, STATUS_CONFLICT, "this log's origin is %s, for good", logged_origin);
    }
    if (!had_database) {
        print_styled(stdout, PRINT_PLAIN, "Made %s\n", store_location_name(config->database).text);
    }
    print_next_commands(call, config->folder);
    return STATUS_OK;
}

const struct cli_command COMMAND_INIT = {
    .name = "init",
    .summary = "Set up a state folder",
    .details = "Makes whichever of assent.yaml, policy.yaml, the signing key and the database is\n"
               "missing, and changes nothing that is there.",
    .options = {CLI_OPTION_DIR,
                {.name = "origin",
                 .value = "NAME",
                 .help = "the log's permanent name, such as example.com/assent"}},
    .run = init,
};
