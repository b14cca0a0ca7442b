/* The commands that give a person a way to sign in. */
#include "gateway/auth/invite.h"
#include "gateway/auth/oidc_users.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/principal.h"

struct errand {
    const struct sign_in_settings *settings;
    const struct string_list *operands;
    struct invite invite;
};

static void errand_release(struct errand *errand)
{
    ticket_secret_wipe(&errand->invite.code);
}

static enum status make_invite(struct transaction *transaction, void *context, struct error *error)
{
    struct errand *errand = context;
    errand->invite = (struct invite){.actor = ACTOR_OPERATOR, .name = errand->operands->items[0]};
    return invite_make(transaction, errand->settings, &errand->invite, error);
}

static enum status invite(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    CLEANUP(errand_release)
    struct errand errand = {.settings = &state.config.sign_in, .operands = &call->operands};
    TRY(ledger_write(state.ledger, make_invite, &errand, error));

    AUTO_BUFFER struct buffer address = buffer_make(KIB);
    config_append_url(&address, &state.config.listen);
    TRY(buffer_check(&address, error));
    AUTO_BUFFER struct buffer link = buffer_make(URL_SIZE_LIMIT);
    const char *public_url = state.config.public_url;
    invite_append_link(&link, public_url == NULL ? address.data : public_url, &errand.invite);
    TRY(buffer_check(&link, error));
    puts(link.data);
    return STATUS_OK;
}

static enum status make_link(struct transaction *transaction, void *context, struct error *error)
{
    const struct errand *errand = context;
    return federation_link(transaction, &errand->settings->oidc, errand->operands->items[0],
                           errand->operands->items[1], error);
}

static enum status link_subject(struct cli_call *call, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    struct errand errand = {.settings = &state.config.sign_in, .operands = &call->operands};
    return ledger_write(state.ledger, make_link, &errand, error);
}

const struct cli_command COMMAND_USER_INVITE = {
    .name = "user invite",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Print a one-time link that signs a person in",
    .details = "It ends their last link, and by default expires in a day. Its address is the\n"
               "`public_url` of assent.yaml, or else the `listen` there.",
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
