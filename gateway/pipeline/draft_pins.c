#include "gateway/pipeline/draft_pins.h"

#include <poll.h>

#include "approvals/run/drafts.h"
#include "approvals/store/pin_requests.h"
#include "base/log.h"

#define ANSWER_WITHIN_MS (30 * SECOND_MS)
#define LOOK_EVERY_MS 20

/* A question on its way into the database, or an answer. */
struct message {
    struct id id;
    const char *draft;
    struct buffer text;
};

static void message_release(struct message *message)
{
    buffer_release(&message->text);
}

static enum status send_message(struct writer *writer, writer_step *write, struct message *message,
                                const json_t *content, struct error *error)
{
    if (content == NULL) {
        return fail_memory(error);
    }
    message->text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    json_append(&message->text, content);
    TRY(buffer_check(&message->text, error));
    return writer_call(writer, write, message, error);
}

/* Asking. */

static enum status write_question(struct transaction *transaction, void *context,
                                  struct error *error)
{
    const struct message *question = context;
    transaction->wakes_nodes = true;
    return store_pin_request_add(transaction->store, question->id.text, question->draft,
                                 question->text.data, error);
}

static enum status forget_question(struct transaction *transaction, void *context,
                                   struct error *error)
{
    const struct message *question = context;
    return store_pin_request_remove(transaction->store, question->id.text,
                                    id_floor(ID_PIN_REQUEST, transaction->now_ms - HOUR_MS).text,
                                    error);
}

static enum status await_answer(struct ledger *ledger, const struct message *question,
                                const struct store_draft *draft, json_t **answer,
                                struct error *error)
{
    for (int64_t until_ms = clock_steady_ms() + ANSWER_WITHIN_MS; clock_steady_ms() < until_ms;) {
        poll(NULL, 0, LOOK_EVERY_MS);
        AUTO_TRANSACTION struct transaction transaction = {0};
        AUTO_STRINGS struct string_list text = {0};
        struct store_draft now;
        TRY(transaction_begin_reading(ledger, &transaction, error));
        TRY(store_pin_request_read(transaction.store, question->id.text, &text, error));
        if (text.count > 0) {
            return json_parse_content(slice_of(text.items[0]), answer, error);
        }
        TRY(store_draft_read(transaction.store, draft->id.text, &now, error));
        if (!id_is(&now.node, draft->node.text)) {
            break;
        }
    }
    return fail(error, STATUS_UNAVAILABLE,
                "the node that has draft \"%s\" does not answer; send the call again", draft->name);
}

static enum status ask(const struct tool_call *call, const struct store_draft *draft, json_t *args,
                       struct tool_result *outcome, struct error *error)
{
    CLEANUP(message_release) struct message question = {.draft = draft->id.text};
    TRY(id_generate(ID_PIN_REQUEST, &question.id, error));
    AUTO_JSON json_t *content = json_pack("{ss sO*}", "draft", draft->id.text, "args", args);
    TRY(send_message(call->tools->writer, write_question, &question, content, error));
    AUTO_JSON json_t *answer = NULL;
    enum status status = await_answer(call->tools->state->ledger, &question, draft, &answer, error);
    struct error ignored;
    if (writer_call(call->tools->writer, forget_question, &question, &ignored) != STATUS_OK) {
        log_warning("%s is left for a later question to remove", question.id.text);
    }
    TRY(status);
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
    if (draft.is_started && !id_is(&draft.node, ledger_node(ledger)->text) &&
        ledger_is_shared(ledger)) {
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

/* Answering. */

struct answering {
    struct worker_task task;
    const struct pipeline *pipeline;
    struct id id;
    json_t *text;
};

static enum status hash_for_other_node(const struct answering *answering,
                                       struct tool_result *outcome, struct error *error)
{
    AUTO_JSON json_t *question = NULL;
    TRY(json_parse_content(json_slice(answering->text), &question, error));
    struct store_draft draft;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(answering->pipeline->state->ledger, &transaction, error));
    TRY(store_draft_read(transaction.store, json_get_slice(question, "draft").data, &draft, error));
    AUTO_SNAPSHOT struct snapshot *snapshot = snapshot_hold(transaction.snapshot);
    transaction_end(&transaction);
    const struct policy_action asked = {
        .agent = snapshot_name_of(snapshot, draft.agent.text),
        .profile = snapshot_profile_of(snapshot, snapshot_find(snapshot, draft.agent.text)),
    };
    if (draft.id.text[0] == '\0' || asked.profile == NULL) {
        return fail(error, STATUS_UNAVAILABLE, "its draft or its profile has changed; try again");
    }
    const struct run_context context = {
        .workspace = draft.workspace.text, .draft = draft.id.text, .draft_name = draft.name};
    const struct tool_call call =
        tool_call_of(answering->pipeline->tools, snapshot, &asked, &context, &answering->id);
    tool_execute(&call, SANDBOX_HASH_FILES, json_object_get(question, "args"), SANDBOX_READ_ONLY,
                 outcome);
    return STATUS_OK;
}

static enum status write_answer(struct transaction *transaction, void *context, struct error *error)
{
    const struct message *answer = context;
    return store_pin_request_answer(transaction->store, answer->id.text, answer->text.data, error);
}

static void answer(void *context)
{
    AUTO_FREE struct answering *answering = context;
    struct error error;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    if (hash_for_other_node(answering, &outcome, &error) != STATUS_OK) {
        outcome.cause = error;
    }
    json_decref(answering->text);
    CLEANUP(message_release) struct message message = {.id = answering->id};
    AUTO_JSON json_t *content =
        json_pack("{si sO* so}", "end", (int)outcome.end, "result", outcome.result, "cause",
                  json_from_bytes(slice_of(outcome.cause.message)));
    if (send_message(answering->pipeline->writer, write_answer, &message, content, &error) !=
        STATUS_OK) {
        log_warning("another node's question about a draft is not answered: %s", error.message);
    }
}

/* Without memory or a worker, the asker gives up in its own time. */
void draft_pins_answer_later(const struct pipeline *pipeline, json_t *questions)
{
    const char *id = NULL;
    json_t *text = NULL;
    json_object_foreach (questions, id, text) {
        struct error ignored;
        struct answering *answering = malloc(sizeof *answering);
        if (answering == NULL) {
            return;
        }
        *answering = (struct answering){
            {.run = answer, .context = answering}, pipeline, id_from(id), json_incref(text)};
        if (workers_send(pipeline->workers, &answering->task, &ignored) != STATUS_OK) {
            json_decref(text);
            free(answering);
        }
    }
}
