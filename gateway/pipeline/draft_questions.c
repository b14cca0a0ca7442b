#include "gateway/pipeline/draft_questions.h"

#include <poll.h>

#include "approvals/store/pin_requests.h"
#include "base/log.h"
#include "gateway/pipeline/draft_looks.h"
#include "gateway/pipeline/draft_pins.h"

#define ANSWER_WITHIN_MS (30 * SECOND_MS)
#define LOOK_EVERY_MS 20

static draft_answerer *const ANSWERERS[DRAFT_QUESTION_COUNT] = {
    [DRAFT_QUESTION_PINS] = draft_pins_answer,
    [DRAFT_QUESTION_LOOK] = draft_looks_answer,
    [DRAFT_QUESTION_PIECE] = draft_looks_answer_piece,
};

static enum status answer_here(const struct tools *tools, const char *id,
                               enum draft_question question, json_t *args, json_t **answer,
                               struct error *error)
{
    struct store_draft draft;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(tools->state->ledger, &transaction, error));
    TRY(store_draft_read(transaction.store, id, &draft, error));
    AUTO_SNAPSHOT struct snapshot *snapshot = snapshot_hold(transaction.snapshot);
    transaction_end(&transaction);
    if (draft.id.text[0] == '\0') {
        return fail(error, STATUS_NOT_FOUND, "the draft has been discarded");
    }
    const struct policy_action asked = {
        .agent = snapshot_name_of(snapshot, draft.agent.text),
        .profile = snapshot_profile_of(snapshot, snapshot_find(snapshot, draft.agent.text)),
    };
    if (asked.profile == NULL) {
        return fail(error, STATUS_CONFLICT, "the policy has no profile for the draft's agent");
    }
    const struct run_context context = {
        .workspace = draft.workspace.text, .draft = draft.id.text, .draft_name = draft.name};
    const struct tool_call call = tool_call_of(tools, snapshot, &asked, &context, &draft.id);
    return ANSWERERS[question](&call, args, answer, error);
}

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
                "the node that has draft \"%s\" does not answer; try again", draft->name);
}

static enum status ask_other_node(const struct tools *tools, const struct store_draft *draft,
                                  const json_t *content, json_t **answer, struct error *error)
{
    CLEANUP(message_release) struct message question = {.draft = draft->id.text};
    TRY(id_generate(ID_PIN_REQUEST, &question.id, error));
    TRY(send_message(tools->writer, write_question, &question, content, error));
    AUTO_JSON json_t *reply = NULL;
    enum status status = await_answer(tools->state->ledger, &question, draft, &reply, error);
    struct error ignored;
    if (writer_call(tools->writer, forget_question, &question, &ignored) != STATUS_OK) {
        log_warning("%s is left for a later question to remove", question.id.text);
    }
    TRY(status);
    status = (enum status)json_get_integer(reply, "status");
    return status == STATUS_OK
               ? json_yield(answer, json_incref(json_object_get(reply, "answer")), error)
               : fail(error, status, "%s", json_get_slice(reply, "cause").data);
}

bool draft_is_elsewhere(const struct tools *tools, const struct store_draft *draft)
{
    struct ledger *ledger = tools->state->ledger;
    return draft->is_started && !id_is(&draft->node, ledger_node(ledger)->text) &&
           ledger_is_shared(ledger);
}

enum status draft_questions_ask(const struct tools *tools, const struct store_draft *draft,
                                enum draft_question question, json_t *args, json_t **answer,
                                struct error *error)
{
    if (!draft_is_elsewhere(tools, draft)) {
        return answer_here(tools, draft->id.text, question, args, answer, error);
    }
    AUTO_JSON json_t *content =
        json_pack("{ss si sO*}", "draft", draft->id.text, "question", (int)question, "args", args);
    return ask_other_node(tools, draft, content, answer, error);
}

/* Answering. */

struct answering {
    struct worker_task task;
    const struct pipeline *pipeline;
    struct id id;
    json_t *question;
};

static enum status write_answer(struct transaction *transaction, void *context, struct error *error)
{
    const struct message *answer = context;
    return store_pin_request_answer(transaction->store, answer->id.text, answer->text.data, error);
}

static void answer_other_node(void *context)
{
    AUTO_FREE struct answering *answering = context;
    AUTO_JSON json_t *question = answering->question;
    struct error error = {0};
    AUTO_JSON json_t *answer = NULL;
    int64_t kind = json_get_integer(question, "question");
    enum status status =
        kind < 0 || kind >= DRAFT_QUESTION_COUNT
            ? fail(&error, STATUS_UNAVAILABLE, "the node that has the draft runs another version")
            : answer_here(answering->pipeline->tools, json_get_slice(question, "draft").data,
                          (enum draft_question)kind, json_object_get(question, "args"), &answer,
                          &error);
    CLEANUP(message_release) struct message message = {.id = answering->id};
    AUTO_JSON json_t *content = json_pack("{si sO* ss*}", "status", (int)status, "answer", answer,
                                          "cause", status == STATUS_OK ? NULL : error.message);
    if (send_message(answering->pipeline->writer, write_answer, &message, content, &error) !=
        STATUS_OK) {
        log_warning("another node's question about a draft is not answered: %s", error.message);
    }
}

/* Without memory or a worker, the asker gives up in its own time. */
void draft_questions_answer_later(const struct pipeline *pipeline, json_t *questions)
{
    const char *id = NULL;
    json_t *text = NULL;
    json_object_foreach (questions, id, text) {
        struct error ignored;
        AUTO_JSON json_t *question = NULL;
        struct answering *answering =
            json_parse_content(json_slice(text), &question, &ignored) == STATUS_OK
                ? malloc(sizeof *answering)
                : NULL;
        if (answering == NULL) {
            continue;
        }
        /* People's questions share some of the workers, and so hold up no agent's. */
        bool is_for_people = json_get_integer(question, "question") != DRAFT_QUESTION_PINS;
        *answering = (struct answering){{.run = answer_other_node,
                                         .context = answering,
                                         .owner = id_from(is_for_people ? "answers" : NULL)},
                                        pipeline,
                                        id_from(id),
                                        TAKE(question)};
        if (workers_send(pipeline->workers, &answering->task, &ignored) != STATUS_OK) {
            json_decref(answering->question);
            free(answering);
        }
    }
}
