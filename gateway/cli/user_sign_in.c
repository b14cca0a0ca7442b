/* The commands that give a person a way to sign in. */
#include "gateway/auth/invite.h"
#include "gateway/auth/oidc_users.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/principal.h"

struct sign_in_change {
    const struct sign_in_settings *settings;
    const struct string_list *operands;
    struct invite invite;
};

static void sign_in_change_release(struct sign_in_change *sign_in_change)
{
    ticket_secret_wipe(&sign_in_change->invite.code);
}

static enum status make_invite(struct transaction *transaction, void *context, struct error *error)
{
    struct sign_in_change *sign_in_change = context;
    sign_in_change->invite =
        (struct invite){.actor = ACTOR_OPERATOR, .name = sign_in_change->operands->items[0]};
    return invite_make(transaction, sign_in_change->settings, &sign_in_change->invite, error);
}

static enum status invite(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    CLEANUP(sign_in_change_release)
    struct sign_in_change sign_in_change = {.settings = &state.config->sign_in,
                                            .operands = &call->operands};
    TRY(ledger_write(state.ledger, make_invite, &sign_in_change, error));

    AUTO_BUFFER struct buffer address = buffer_make(URL_SIZE_LIMIT);
    config_append_url(&address, state.config, &state.config->listen);
    TRY(buffer_check(&address, error));
    AUTO_BUFFER struct buffer link = buffer_make(URL_SIZE_LIMIT);
    invite_append_link(&link, address.data, &sign_in_change.invite);
    TRY(buffer_check(&link, error));
    puts(link.data);
    return STATUS_OK;
}

static enum status make_link(struct transaction *transaction, void *context, struct error *error)
{
    const struct sign_in_change *sign_in_change = context;
    return oidc_users_link(transaction, &sign_in_change->settings->oidc,
                           sign_in_change->operands->items[0], sign_in_change->operands->items[1],
                           error);
}

static enum status link_subject(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    struct sign_in_change sign_in_change = {.settings = &state.config->sign_in,
                                            .operands = &call->operands};
    return ledger_write(state.ledger, make_link, &sign_in_change, error);
}

const struct cli_command COMMAND_USER_INVITE = {
    .name = "user invite",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Print a one-time link that signs a person in",
    .details = "It ends their last link, and by default expires in a day. Its address is the\n"
               "`public_url` of assent.yaml, or else localhost on the port of `listen`.",
    .options = {CLI_OPTION_DIR},
    .run = invite,
};

const struct cli_command COMMAND_USER_LINK = {
    .name = "user link",
    .operands = "NAME SUBJECT",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "Move a person to single sign-on",
    .details =
        "SUBJECT is their `sub` claim at the provider; \"\" undoes the link. From their next\n"
        "sign-in, the provider's claims set their roles and groups.",
    .options = {CLI_OPTION_DIR},
    .run = link_subject,
};
