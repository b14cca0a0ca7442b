#include "gateway/cli/principal.h"

#include "gateway/cli/print.h"
#include "gateway/render/action.h"

struct changing {
    struct principal_change change;
    struct token token;
};

static void changing_release(struct changing *changing)
{
    token_wipe(&changing->token);
}

static enum status apply(struct transaction *transaction, void *context, struct error *error)
{
    struct changing *changing = context;
    return admin_set_principal(transaction, ACTOR_OPERATOR, &changing->change, &changing->token,
                               error);
}

enum status cli_change_principal(const struct cli_call *call, const struct state *state,
                                 struct principal_change change, struct error *error)
{
    CLEANUP(changing_release) struct changing changing = {.change = change};
    changing.change.name = call->operands.items[0];
    TRY(ledger_write(state->ledger, apply, &changing, error));
    if (changing.token.text[0] != '\0') {
        puts(changing.token.text);
    }
    return STATUS_OK;
}

enum status cli_open_and_change_principal(const struct cli_call *call,
                                          struct principal_change change, struct error *error)
{
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    return cli_change_principal(call, &state, change, error);
}

static enum principal_kind kind_of(const struct cli_call *call)
{
    return slice_starts_with(slice_of(call->command->name), "agent") ? PRINCIPAL_AGENT
                                                                     : PRINCIPAL_USER;
}

enum status cli_rotate_principal(struct cli_call *call, struct error *error)
{
    const struct principal_change change = {.kind = kind_of(call), .rotates_token = true};
    return cli_open_and_change_principal(call, change, error);
}

enum status cli_disable_principal(struct cli_call *call, struct error *error)
{
    const struct principal_change change = {.kind = kind_of(call), .disabled = &(bool){true}};
    return cli_open_and_change_principal(call, change, error);
}

enum status cli_enable_principal(struct cli_call *call, struct error *error)
{
    const struct principal_change change = {.kind = kind_of(call), .disabled = &(bool){false}};
    return cli_open_and_change_principal(call, change, error);
}

static enum status mark_lost_profiles(json_t *rows, struct error *error)
{
    size_t at = 0;
    json_t *row = NULL;
    json_array_foreach (rows, at, row) {
        const char *profile = json_get_text(row, "profile");
        if (profile != NULL && !json_get_boolean(row, "profile_defined")) {
            TRY(json_put(row, "profile", json_sprintf("%s (not in the policy)", profile), error));
        }
    }
    return STATUS_OK;
}

enum status cli_list_principals(const struct cli_call *call, enum principal_kind kind,
                                struct error *error)
{
    static const char *const agent_columns[] = {"name", "profile", "owner", "state", NULL};
    static const char *const user_columns[] = {"name", "roles", "groups", "state", NULL};
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state.ledger, &transaction, error));
    AUTO_JSON json_t *rows = NULL;
    TRY(render_principals(transaction.snapshot, kind, &rows, error));
    if (cli_has(call, "json")) {
        AUTO_JSON json_t *listing =
            json_pack("{sO}", kind == PRINCIPAL_AGENT ? "agents" : "users", rows);
        return print_json(listing, error);
    }
    TRY(mark_lost_profiles(rows, error));
    return print_table(kind == PRINCIPAL_AGENT ? agent_columns : user_columns, rows, error);
}
