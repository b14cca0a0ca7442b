/* The end of a message, at which a cancelled call withdraws its action. */
#include "base/log.h"
#include "gateway/http/server.h"
#include "gateway/mcp/server/post.h"

void mcp_release_call(struct mcp_message *current)
{
    if (current->call != NULL) {
        pipeline_call_release(current->call);
        free(TAKE(current->call));
    }
}

/* Outlives the request, whose client may be gone. */
struct withdrawal {
    struct writer_command command;
    struct http_server *server;
    struct id action;
    struct id agent;
};

static enum status withdraw(struct transaction *transaction, void *context, struct error *error)
{
    const struct withdrawal *withdrawal = context;
    AUTO_ACTION struct action action = {0};
    return queue_cancel(transaction, withdrawal->action.text, withdrawal->agent.text,
                        "The MCP client cancelled its call.", &action, error);
}

static void withdrawn(struct writer_command *command)
{
    struct withdrawal *withdrawal = command->context;
    if (status_is_fault(command->status)) {
        log_warning("cannot cancel %s: %s", withdrawal->action.text, command->error.message);
    }
    http_server_note_resume(withdrawal->server);
    free(withdrawal);
}

static void send_withdrawal(const struct request *request, const struct id *action)
{
    /* A call that ends because the gateway is stopping was not cancelled by its client. */
    AUTO_FREE struct withdrawal *withdrawal = malloc(sizeof *withdrawal);
    if (withdrawal == NULL || !http_server_note_pause(request->server)) {
        return;
    }
    *withdrawal = (struct withdrawal){
        .command = {.apply = withdraw, .done = withdrawn, .context = withdrawal},
        .server = request->server,
        .action = *action,
        .agent = request->caller_id,
    };
    writer_send(request->parts->writer, &TAKE(withdrawal)->command);
}

void mcp_finish(struct mcp_post *post)
{
    struct mcp_message *current = &post->current;
    bool is_abandoned = current->in_flight.link != NULL && !current->is_answered &&
                        in_flight_is_abandoned(&current->in_flight);
    if (in_flight_end(&current->in_flight, is_abandoned)) {
        send_withdrawal(post->request, &current->action);
    }
    mcp_release_call(current);
    json_decref(current->reason);
    json_decref(current->on_behalf_of);
    json_decref(current->result);
    *current = (struct mcp_message){0};
}
