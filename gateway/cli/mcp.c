/* assent mcp: the gateway's MCP server on stdin and stdout. Each open call has a thread. */
#include <stdio.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/url.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/mcp_bridge.h"
#include "gateway/http/server.h"
#include "gateway/mcp/protocol.h"

#define MOST_OPEN_CALLS 256
#define GRACE_MS (5 * SECOND_MS) /* for the calls that are open when the input ends */
#define GRACE_STEP_US 10000

struct job {
    struct mcp_bridge_relay relay;
    pthread_t thread;
    bool is_started;
    atomic_bool is_done;
};

struct bridge {
    const struct client *client;
    const char *url;
    struct mcp_bridge_session session;
    struct job jobs[MOST_OPEN_CALLS];
};

static void release_relay(struct mcp_bridge_relay *relay)
{
    buffer_release(&relay->line);
    json_decref(TAKE(relay->message));
}

static void *work(void *context)
{
    struct job *job = context;
    mcp_bridge_carry(&job->relay);
    job->is_done = true;
    return NULL;
}

static void finish(struct job *job)
{
    if (job->is_started) {
        pthread_join(job->thread, NULL);
    }
    release_relay(&job->relay);
    *job = (struct job){0};
}

static void refuse(const json_t *message, enum mcp_code code, const char *cause)
{
    AUTO_JSON json_t *response = mcp_error(mcp_id_of(message), code, cause, NULL);
    mcp_bridge_print(response);
}

/* Takes over the relay's line and message if it can start. */
static void start(struct bridge *bridge, struct mcp_bridge_relay *relay)
{
    struct job *idle = NULL;
    for (struct job *job = bridge->jobs; job < bridge->jobs + MOST_OPEN_CALLS; job++) {
        if (job->is_done) {
            finish(job);
        }
        idle = job->is_started ? idle : job;
    }
    struct error error;
    if (idle == NULL) {
        error_set(&error, "%d calls are open already, which is the limit", MOST_OPEN_CALLS);
        refuse(relay->message, MCP_INTERNAL_ERROR, error.message);
        return;
    }
    idle->relay = *relay;
    *relay = (struct mcp_bridge_relay){0};
    idle->is_started = thread_start(&idle->thread, "call", work, idle, &error) == STATUS_OK;
    if (!idle->is_started) {
        refuse(idle->relay.message, MCP_INTERNAL_ERROR, error.message);
        finish(idle);
    }
}

/* Over HTTP, 2026-07-28 cancels by hanging up. Earlier revisions pass the notification on. */
static void hang_up(struct bridge *bridge, const json_t *request_id)
{
    for (struct job *job = bridge->jobs; job < bridge->jobs + MOST_OPEN_CALLS; job++) {
        const json_t *message = job->relay.message;
        if (job->is_started && json_same(mcp_id_of(message), request_id) &&
            mcp_meta(message, MCP_META_VERSION) != NULL) {
            job->relay.is_abandoned = true;
        }
    }
}

static void forward(struct bridge *bridge, struct mcp_bridge_relay *relay)
{
    relay->message = json_parse_loosely(buffer_slice(&relay->line));
    struct slice method = json_get_slice(relay->message, "method");
    if (slice_is(method, "notifications/cancelled")) {
        hang_up(bridge, json_object_get(json_object_get(relay->message, "params"), "requestId"));
    }
    /* What follows a handshake depends on it, and a notification must never lack a thread. */
    if (slice_is(method, "initialize") || slice_starts_with(method, "notifications/")) {
        mcp_bridge_carry(relay);
        bridge->session = relay->session;
    } else {
        start(bridge, relay);
    }
}

/* False at the end of the input. */
static bool take_line(struct bridge *bridge)
{
    CLEANUP(release_relay)
    struct mcp_bridge_relay relay = {bridge->client, bridge->url, bridge->session,
                                     .line = buffer_make(HTTP_BODY_LIMIT)};
    int byte = 0;
    while ((byte = getchar_unlocked()) != EOF && byte != '\n') {
        buffer_append_byte(&relay.line, (char)byte);
    }
    if (relay.line.fault != STATUS_OK) {
        refuse(NULL, MCP_INVALID_REQUEST, "the message is larger than the limit of 8 MB");
    } else if (slice_trim(buffer_slice(&relay.line)).length > 0) {
        forward(bridge, &relay);
    }
    return byte != EOF;
}

static void wind_down(struct bridge *bridge)
{
    int64_t until_ms = clock_steady_ms() + GRACE_MS;
    for (struct job *job = bridge->jobs; job < bridge->jobs + MOST_OPEN_CALLS; job++) {
        while (job->is_started && !job->is_done && clock_steady_ms() < until_ms) {
            usleep(GRACE_STEP_US);
        }
        job->relay.is_abandoned = true;
    }
    for (struct job *job = bridge->jobs; job < bridge->jobs + MOST_OPEN_CALLS; job++) {
        finish(job);
    }
}

/* Each option becomes a parameter of the query. */
static void append_url(struct buffer *url, const struct client *client, const struct cli_call *call)
{
    static const char *const parameters[][2] = {{"on-behalf-of", MCP_QUERY_REQUESTER},
                                                {"draft", MCP_QUERY_DRAFT},
                                                {"workspace", MCP_QUERY_WORKSPACE}};
    buffer_printf(url, "%s/mcp", client->url);
    char separator = '?';
    for (size_t at = 0; at < COUNT_OF(parameters); at++) {
        if (cli_has(call, parameters[at][0])) {
            buffer_printf(url, "%c%s=", separator, parameters[at][1]);
            url_append_escaped(url, slice_of(cli_value(call, parameters[at][0])));
            separator = '&';
        }
    }
}

static enum status run(struct cli_call *call, struct error *error)
{
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_AGENT, &client, error));
    AUTO_BUFFER struct buffer url = buffer_make(16 * KIB);
    append_url(&url, &client, call);
    TRY(buffer_check(&url, error));
    AUTO_FREE struct bridge *bridge = calloc(1, sizeof *bridge);
    if (bridge == NULL) {
        return fail_memory(error);
    }
    bridge->client = &client;
    bridge->url = buffer_text(&url);
    while (take_line(bridge) && !ferror(stdout)) {
        /* on to the next line */
    }
    wind_down(bridge);
    return STATUS_OK;
}

const struct cli_command COMMAND_MCP = {
    .name = "mcp",
    .summary = "Serve this agent's tools to an MCP client on stdio",
    .details = "Give this command to the client, with ASSENT_URL and ASSENT_TOKEN in its\n"
               "environment. A client that speaks HTTP can use ASSENT_URL/mcp instead.",
    .options = {{"on-behalf-of", "NAME", "who uses the client, and so cannot approve its calls",
                 false, false},
                {"draft", "NAME", "the draft to work in, if the profile has drafts; default main",
                 false, false},
                {"workspace", "DIR", "the folder to open a new draft on, within workspace_roots",
                 false, false}},
    .run = run,
};
