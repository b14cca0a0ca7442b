#include "gateway/tools/draft_tools.h"

#include "approvals/store/drafts.h"
#include "gateway/render/change_set.h"

#define NO_DRAFT "No draft of this name is open. The first call that uses files opens it."

static void answer(json_t *result, struct tool_result *outcome)
{
    outcome->result = result;
    outcome->end = TOOL_SUCCEEDED;
    if (result == NULL) {
        outcome->end = TOOL_NOT_RUN;
        error_set(&outcome->cause, "out of memory");
    }
}

/*
 * The draft's base follows the submissions that were applied, and only the database knows which
 * those are. No submission to this workspace starts or is applied while a call runs.
 */
static enum status add_submissions(const struct tool_call *call, json_t *args, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_STRINGS struct string_list applied = {0};
    AUTO_STRINGS struct string_list open = {0};
    TRY(transaction_begin_reading(call->tools->state->ledger, &transaction, error));
    TRY(store_draft_submissions(transaction.store, call->context->draft, &applied, &open, error));
    return json_put(args, "submissions",
                    json_pack("{so so}", "applied", json_from_strings(&applied), "open",
                              json_from_strings(&open)),
                    error);
}

void draft_tools_run(const struct tool_call *call, enum sandbox_task task,
                     struct tool_result *outcome)
{
    AUTO_JSON json_t *args = json_copy(call->asked->args);
    if (call->context->draft == NULL) {
        answer(json_pack("{s[] s[] s[] s[] ss}", "changes", "commits", "refs", "processes",
                         "notice", NO_DRAFT),
               outcome);
    } else if (add_submissions(call, args, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
    } else {
        tool_execute(call, task, args, tool_writes_of(call->context), outcome);
    }
    /* Here, and not where it is shown, since receipts and a plan's steps get results too. */
    if (task == SANDBOX_SHOW_DRAFT &&
        render_hide_unreadable(call->policy, call->asked, outcome->result, &outcome->cause) !=
            STATUS_OK) {
        json_decref(TAKE(outcome->result));
        outcome->end = TOOL_FAILED;
    }
}

void draft_tools_look(const struct tool_call *call, struct tool_result *outcome)
{
    AUTO_JSON json_t *args = json_pack("{sb}", SANDBOX_LOOK, true);
    if (add_submissions(call, args, &outcome->cause) == STATUS_OK) {
        tool_execute(call, SANDBOX_SHOW_DRAFT, args, SANDBOX_READ_ONLY, outcome);
    }
}

void draft_tools_discard(const struct tool_call *call, struct tool_result *outcome)
{
    bool is_open = call->context->draft != NULL;
    answer(json_pack("{sb ss*}", "discarded", is_open, "notice", is_open ? NULL : NO_DRAFT),
           outcome);
}
