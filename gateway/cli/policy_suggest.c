#include <inttypes.h>

#include "approvals/query/suggest.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/config/state_dir.h"

#define DEFAULT_FEWEST 3

/* As YAML to paste under a profile's `rules`, of which JSON is a part. */
static enum status print_suggestion(const json_t *suggestion, struct error *error)
{
    int64_t saved = json_get_integer(suggestion, "prompts_saved");
    print_styled(stdout, PRINT_STRONG, "# In profile %s: would have saved %" PRId64 " prompt%s\n",
                 json_get_text(suggestion, "profile"), saved, saved == 1 ? "" : "s");
    if (json_get_text(suggestion, "caution") != NULL) {
        print_styled(stdout, PRINT_WARNING, "# Caution: ");
        print_visible(stdout, PRINT_WARNING, json_get_slice(suggestion, "caution"), TEXT_ONE_LINE);
        putchar('\n');
    }
    AUTO_BUFFER struct buffer rule = buffer_make(POLICY_SIZE_LIMIT);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(suggestion, "rule"), key, value) {
        buffer_printf(&rule, "%s%s: ", rule.length == 0 ? "- {" : ", ", key);
        json_append(&rule, value);
    }
    TRY(buffer_check(&rule, error));
    print_visible(stdout, PRINT_PLAIN, buffer_slice(&rule), TEXT_ONE_LINE);
    puts("}");
    return STATUS_OK;
}

static enum status suggest(struct cli_call *call, struct error *error)
{
    struct audit_range range;
    if (audit_range_parse(cli_value(call, "from"), cli_value(call, "to"), &range, error) !=
        STATUS_OK) {
        return cli_misuse(call, error, "%s", error->message);
    }
    uint64_t fewest = DEFAULT_FEWEST;
    if (cli_has(call, "min") &&
        (!slice_to_unsigned(slice_of(cli_value(call, "min")), INT32_MAX, &fewest) || fewest == 0)) {
        return cli_misuse(call, error, "--min takes a number from 1");
    }
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state.ledger, &transaction, error));
    AUTO_JSON json_t *suggestions = NULL;
    TRY(suggest_from_history(&transaction, &range, (int64_t)fewest, &suggestions, error));
    if (cli_has(call, "json")) {
        AUTO_JSON json_t *shown = json_pack("{sO}", "suggestions", suggestions);
        return print_json(shown, error);
    }
    if (json_array_size(suggestions) == 0) {
        printf("# No narrow rule would have saved %" PRIu64 " prompts or more.\n", fewest);
    }
    for (size_t at = 0; at < json_array_size(suggestions); at++) {
        TRY(print_suggestion(json_array_get(suggestions, at), error));
    }
    return STATUS_OK;
}

const struct cli_command COMMAND_POLICY_SUGGEST = {
    .name = "policy suggest",
    .summary = "Suggest narrow allow rules for what people always approve",
    .details = "No rule is suggested that would let through anything that was rejected or edited.\n"
               "Nothing is changed: read each rule, and add those that you want.",
    .options = {CLI_OPTION_DIR,
                {.name = "min", .value = "N", .help = "the fewest prompts worth a rule; default 3"},
                CLI_OPTIONS_PERIOD,
                CLI_OPTION_JSON},
    .run = suggest,
};
