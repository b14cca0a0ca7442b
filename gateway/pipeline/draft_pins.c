#include "gateway/pipeline/draft_pins.h"

#include "approvals/run/drafts.h"

static enum status ask(const struct tool_call *call, const struct store_draft *draft, json_t *args,
                       struct tool_result *outcome, struct error *error)
{
    AUTO_JSON json_t *answer = NULL;
    TRY(draft_questions_ask(call->tools, draft, DRAFT_QUESTION_PINS, args, &answer, error));
    outcome->end = (enum tool_end)json_get_integer(answer, "end");
    outcome->result = json_incref(json_object_get(answer, "result"));
    error_set(&outcome->cause, "%s", json_get_slice(answer, "cause").data);
    return STATUS_OK;
}

static enum status take(const struct tool_call *call, json_t *args, struct tool_result *outcome,
                        struct error *error)
{
    struct ledger *ledger = call->tools->state->ledger;
    struct store_draft draft;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(ledger, &transaction, error));
    TRY(store_draft_read(transaction.store, call->context->draft, &draft, error));
    transaction_end(&transaction);
    if (drafts_is_out_of_reach(&draft)) {
        outcome->end = TOOL_NOT_RUN;
        drafts_tell_out_of_reach(&draft, &outcome->cause);
        return STATUS_OK;
    }
    if (draft_is_elsewhere(call->tools, &draft)) {
        return ask(call, &draft, args, outcome, error);
    }
    /* One that has no files yet will begin as a copy of its workspace. */
    struct run_context context = *call->context;
    context.draft = draft.is_started ? context.draft : NULL;
    struct tool_call here = *call;
    here.context = &context;
    tool_execute(&here, SANDBOX_HASH_FILES, args, SANDBOX_READ_ONLY, outcome);
    return STATUS_OK;
}

void draft_pins_take(const struct tool_call *call, json_t *args, struct tool_result *outcome)
{
    struct error error;
    if (take(call, args, outcome, &error) != STATUS_OK) {
        outcome->end = TOOL_LOST;
        outcome->cause = error;
    }
}

enum status draft_pins_answer(const struct tool_call *call, json_t *args, json_t **answer,
                              struct error *error)
{
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    tool_execute(call, SANDBOX_HASH_FILES, args, SANDBOX_READ_ONLY, &outcome);
    return json_yield(answer,
                      json_pack("{si sO* so}", "end", (int)outcome.end, "result", outcome.result,
                                "cause", json_from_bytes(slice_of(outcome.cause.message))),
                      error);
}
