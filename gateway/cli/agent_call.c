#include "gateway/cli/agent_call.h"

#include <inttypes.h>

#include "approvals/model/id.h"
#include "approvals/model/states.h"
#include "gateway/cli/client.h"
#include "gateway/cli/print.h"
#include "gateway/cli/show.h"
#include "gateway/render/needs_text.h"

#define POLL_SECONDS 2                     /* how soon a second gate is noticed */
#define OUTAGE_PATIENCE_MS (2 * MINUTE_MS) /* once the action exists */
#define RETRY_US 500000
#define EXIT_BY_SIGNAL 128

static volatile sig_atomic_t received_signal;

static void note_signal(int number)
{
    received_signal = number;
}

static void say_what_for(const json_t *action)
{
    bool has_changes = slice_is(json_get_slice(action, "gate"), "changes");
    const json_t *decision = json_object_get(action, "changes_decision");
    decision = decision != NULL ? decision : json_object_get(action, "decision");
    AUTO_BUFFER struct buffer requirements = buffer_make(MIB);
    needs_text_append(&requirements, action);
    if (show_failed_exit_code(action) != 0) {
        print_styled(stderr, PRINT_BAD, "It ran and failed with exit code %" PRId64 ".\n",
                     show_failed_exit_code(action));
    }
    print_styled(stderr, PRINT_WARNING, "Waiting for %s%s, for up to %s.\n  ",
                 buffer_text(&requirements), has_changes ? " of its changes" : "",
                 show_time_left(action, "expires_at").text);
    print_visible(stderr, PRINT_PLAIN, json_get_slice(decision, "reason"), TEXT_ONE_LINE);
    print_styled(stderr, PRINT_PLAIN, "\n  %s\n  or: assent approve %s\n",
                 json_get_slice(action, "url").data, json_get_slice(action, "id").data);
    if (json_get_text(action, "warning") != NULL) {
        print_styled(stderr, PRINT_BAD, "  %s\n", json_get_text(action, "warning"));
    }
}

/* The keys of `told` are the ids of those that it has told of. */
static enum status say_held_requests(const json_t *action, json_t *told, struct error *error)
{
    size_t index = 0;
    json_t *held = NULL;
    json_array_foreach (json_object_get(action, "held_requests"), index, held) {
        const char *id = json_get_slice(held, "id").data;
        if (json_object_get(told, id) != NULL) {
            continue;
        }
        TRY(json_put(told, id, json_true(), error));
        AUTO_BUFFER struct buffer needs = buffer_make(MIB);
        needs_text_append(&needs, held);
        print_styled(stderr, PRINT_WARNING, "A request by its code waits for %s.\n  ",
                     buffer_text(&needs));
        print_visible(stderr, PRINT_PLAIN, json_get_slice(held, "summary"), TEXT_ONE_LINE);
        print_styled(stderr, PRINT_PLAIN, "\n  %s\n  or: assent approve %s\n",
                     json_get_slice(held, "url").data, id);
    }
    return STATUS_OK;
}

static void say_error(const json_t *action)
{
    if (json_get_text(action, "error") != NULL) {
        print_styled(stderr, PRINT_BAD, "assent: %s: ", json_get_slice(action, "status").data);
        print_visible(stderr, PRINT_PLAIN, json_get_slice(action, "error"), TEXT_MANY_LINES);
        fputc('\n', stderr);
    }
}

/* For an action that this command does not see to its end. */
static void say_what_was_dropped(const json_t *action)
{
    if (slice_is(json_get_slice(action, "gate"), "changes")) {
        say_error(action);
    }
}

/* Rides out a restart of the gateway. */
static enum status fetch(struct client *client, struct id id, json_t **action, struct error *error)
{
    int64_t until_ms = clock_steady_ms() + OUTAGE_PATIENCE_MS;
    enum status status = STATUS_OK;
    while ((status = client_call(client, NULL, action, error, "/v1/actions/%s?wait=%d", id.text,
                                 POLL_SECONDS)) == STATUS_UNAVAILABLE &&
           received_signal == 0 && clock_steady_ms() < until_ms) {
        usleep(RETRY_US);
    }
    return status;
}

static enum status await_end(struct client *client, bool leaves_waiting, json_t **action,
                             struct error *error)
{
    AUTO_JSON json_t *announced = NULL;
    AUTO_JSON json_t *told = json_object();
    for (;;) {
        TRY(say_held_requests(*action, told, error));
        struct id id = id_from(json_get_text(*action, "id"));
        enum action_status status = action_status_parse(json_get_slice(*action, "status"));
        json_t *digest = json_object_get(*action, "digest");
        if (json_get_text(*action, "superseded_by") != NULL) {
            id = id_from(json_get_text(*action, "superseded_by"));
            say_what_was_dropped(*action);
            print_styled(stderr, PRINT_WARNING, "An approver edited it; following %s.\n", id.text);
        } else if (action_status_is_final(status)) {
            return STATUS_OK;
        } else if (status == ACTION_PENDING && !json_same(announced, digest)) {
            json_decref(announced);
            announced = json_incref(digest);
            say_what_for(*action);
            if (leaves_waiting) {
                return STATUS_OK;
            }
        }
        TRY(fetch(client, id, action, error));
    }
}

static enum status conclude(struct cli_call *call, const struct agent_call *asked,
                            const json_t *action, struct error *error)
{
    const json_t *result = json_object_get(action, "result");
    struct slice status = json_get_slice(action, "status");
    int64_t exit_code = json_get_integer(result, "exit_code");
    if (!slice_is(status, "succeeded") && !slice_is(status, "pending")) {
        call->exit_code = exit_code > 0 && exit_code <= UINT8_MAX ? (int)exit_code : CLI_FAILURE;
    }
    if (cli_has(call, "json")) {
        return print_json(action, error);
    }
    TRY(asked->print(action, error));
    if (json_get_text(result, "notice") != NULL) {
        print_styled(stderr, PRINT_WARNING, "assent: ");
        print_visible(stderr, PRINT_WARNING, json_get_slice(result, "notice"), TEXT_ONE_LINE);
        fputc('\n', stderr);
    }
    say_error(action);
    return STATUS_OK;
}

/* Nobody would see the result, so nobody should be asked for it. */
static void cancel(struct client *client, const json_t *action)
{
    struct error error;
    AUTO_JSON json_t *body = json_object();
    AUTO_JSON json_t *reply = NULL;
    const char *id = json_get_slice(action, "id").data;
    client->interruption = NULL;
    bool is_sent = body != NULL && client_call(client, body, &reply, &error,
                                               "/v1/actions/%s/cancel", id) == STATUS_OK;
    print_styled(stderr, PRINT_WARNING, "assent: %s %s\n",
                 is_sent ? "cancelled" : "could not cancel", id);
    say_what_was_dropped(reply);
}

enum status agent_call_run(struct cli_call *call, const struct agent_call *asked,
                           struct error *error)
{
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_AGENT, &client, error));
    AUTO_JSON json_t *body = json_pack(
        "{ss sO ss ss* ss* ss* ss*}", "tool", asked->tool, "args", asked->args, "enforcement",
        "sandbox", "draft", asked->draft != NULL ? asked->draft : cli_value(call, "draft"),
        "workspace", cli_value(call, "workspace"), "reason", cli_value(call, "reason"),
        "on_behalf_of", cli_value(call, "on-behalf-of"));
    if (body == NULL) {
        return fail(error, STATUS_INVALID, "an argument is not UTF-8 text");
    }
    const struct sigaction once = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);

    AUTO_JSON json_t *action = NULL;
    client.idempotency_key = cli_value(call, "idempotency-key");
    if (client.idempotency_key != NULL &&
        !text_is_name(slice_of(client.idempotency_key), 255, "._:-")) {
        return cli_misuse(call, error, "--idempotency-key takes letters, digits and . _ : -");
    }
    TRY(client_call(&client, body, &action, error, "/v1/actions?wait=0"));
    client.interruption = &received_signal;
    enum status status = await_end(&client, asked->leaves_waiting, &action, error);
    if (status != STATUS_OK && received_signal != 0) {
        cancel(&client, action);
        call->exit_code = EXIT_BY_SIGNAL + received_signal;
        return STATUS_OK;
    }
    return status == STATUS_OK
               ? conclude(call, asked, action, error)
               : fail_within(error, status, "lost sight of %s", json_get_slice(action, "id").data);
}
