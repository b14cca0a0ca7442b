#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/config/state_dir.h"
#include "gateway/notify/send.h"

/* For the kinds that are given only a URL; the others know their tool's own errors. */
static const char *advice_for(const struct channel *channel, long code)
{
    if (chat_tool_of(channel)->read_click != NULL || code / 100 != 4 || code == 429) {
        return "";
    }
    bool is_about_address =
        channel->kind != CHANNEL_WEBHOOK || code == 404 || code == 405 || code == 410;
    return is_about_address ? "; check `url`" : "; check that the receiver has the same secret";
}

static enum status test(struct cli_call *call, struct error *error)
{
    struct file_path folder;
    AUTO_CONFIG const struct config *config = NULL;
    const struct channel *channel = NULL;
    TRY(state_locate(cli_value(call, "dir"), &folder, error));
    TRY(config_load_for_channel(folder.text, call->operands.items[0], &config, &channel, error));
    AUTO_BUFFER struct buffer address = buffer_make(URL_SIZE_LIMIT);
    config_append_url(&address, config, &config->listen);
    TRY(buffer_check(&address, error));

    struct sender sender = {
        .channel = channel,
        .client = {.timeout_ms = channel->timeout_ms},
        .gateway_url = address.data,
    };
    enum status status = send_sample(&sender, error);
    long code = sender.client.status;
    json_client_release(&sender.client);
    if (status != STATUS_OK) {
        struct error cause = *error;
        return fail(error, status, "%s did not take the sample: %s%s", channel->name, cause.message,
                    advice_for(channel, code));
    }
    print_styled(stdout, PRINT_GOOD, "%s took the sample (HTTP %ld).\n", channel->name, code);
    if (channel->kind == CHANNEL_TEAMS) {
        print_styled(stdout, PRINT_PLAIN,
                     "Teams answers before the workflow runs: look for the card in the channel.\n");
    } else if (chat_tool_of(channel)->read_click != NULL) {
        print_styled(stdout, PRINT_PLAIN,
                     "Buttons were not tried. For them, %s must reach %s/v1/chat/%s\n",
                     channel_kind_name(channel->kind), sender.gateway_url, channel->name);
    }
    return STATUS_OK;
}

const struct cli_command COMMAND_NOTIFY_TEST = {
    .name = "notify test",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Send a sample to a channel, and explain a failure",
    .details = "It reads the channel's secrets as `serve` would, so give it the same environment.",
    .options = {CLI_OPTION_DIR},
    .run = test,
};
