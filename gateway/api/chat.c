/*
 * Callbacks from chat tools. One that is not genuine, or not new, leaves no trace; a genuine click
 * is a vote like any other, or a logged refusal.
 */
#include "approvals/model/quorum.h"
#include "approvals/queue/queue.h"
#include "base/log.h"
#include "base/text.h"
#include "gateway/api/api.h"
#include "gateway/auth/credential_age.h"
#include "gateway/notify/send.h"
#include "gateway/render/requests.h"

#define ANSWER_WITHIN_MS 2500 /* the tools wait three seconds */

struct clicking {
    const struct channel *addressed; /* by the URL */
    const struct channel *channel;   /* that the card is in */
    struct click click;
    bool is_unshown; /* Approve, for an action whose card cannot have offered it */
    bool is_refused;
    struct error cause;
};

static void release_clicking(void *state)
{
    click_release(&((struct clicking *)state)->click);
}

static const char *header_of(const void *request, const char *name)
{
    return request_header(request, name);
}

/* An app has one callback URL, however many channels it posts to. */
static const struct channel *channel_of_room(const struct channels *channels,
                                             const struct channel *addressed, const char *room)
{
    if (room == NULL || strcmp(room, addressed->room) == 0) {
        return addressed;
    }
    for (size_t at = 0; at < channels->count; at++) {
        const struct channel *other = &channels->items[at];
        if (other->kind == addressed->kind && strcmp(room, other->room) == 0) {
            return other;
        }
    }
    return addressed;
}

static enum status read_click(struct request *request, struct clicking *clicking,
                              struct error *error)
{
    const struct callback callback = {buffer_slice(&request->body), header_of, request,
                                      clock_wall_ms()};
    const struct channel *addressed = clicking->addressed;
    struct click *click = &clicking->click;
    TRY(chat_tool_of(addressed)->read_click(addressed, &callback, click, error));
    clicking->channel = channel_of_room(&request->parts->config->channels, addressed, click->room);
    if (clicking->channel != addressed) {
        /* It must be genuine by that channel's own secret and workspace too. */
        click_release(click);
        TRY(chat_tool_of(addressed)->read_click(clicking->channel, &callback, click, error));
    }
    click->gateway_url = request->parts->url;
    if (text_length(slice_of(click->reason)) > API_COMMENT_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "the reason is longer than %d characters",
                    API_COMMENT_LIMIT);
    }
    return STATUS_OK;
}

/* A button's value is no secret, so it is not left to the chat tool to refuse one that we never
 * drew. */
static enum status check_shown(struct request *request, struct error *error)
{
    struct clicking *clicking = request->state;
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_ACTION struct action action = {0};
    TRY(transaction_begin_reading(request->parts->ledger, &transaction, error));
    enum status status = queue_load(&transaction, clicking->click.action.text, &action, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    const struct sender sender = {.channel = clicking->channel, .gateway_url = request->parts->url};
    const struct card_setting setting = sender_setting(&sender);
    AUTO_CARD struct card card = {0};
    AUTO_ACTION_HEADER struct action_header parent = {0};
    TRY(render_load_parent(&transaction, &action, ACTION_HEADER_ARGUMENTS, &parent, error));
    TRY(card_of_action(&card, &setting, transaction.snapshot, &action, &parent.action,
                       action_last_record(&action), error));
    clicking->is_unshown = card.is_open && !card.is_whole;
    return STATUS_OK;
}

static const struct principal *find_voter(const struct clicking *clicking,
                                          const struct snapshot *snapshot)
{
    const char *account = clicking->click.account;
    if (clicking->click.is_outsider) {
        return NULL;
    }
    const struct principal *person = channel_find_person(clicking->channel, snapshot, account);
    return person != NULL ? person : channel_find_person(clicking->addressed, snapshot, account);
}

/* What stops a click before it comes to the queue. Nobody should type a reason in vain. */
static enum status screen(const struct transaction *transaction, const struct clicking *clicking,
                          const struct principal *voter, struct error *error)
{
    if (voter == NULL) {
        return fail(error, STATUS_FORBIDDEN, "this chat account belongs to no approver");
    }
    if (clicking->is_unshown) {
        return fail(error, STATUS_FORBIDDEN,
                    "chat cannot show all of this action; approve it in the dashboard");
    }
    AUTO_ACTION struct action action = {0};
    TRY(queue_load(transaction, clicking->click.action.text, &action, error));
    TRY(credential_age_check(transaction, &action, voter->chat_issued_record, error));
    if (clicking->click.verb != CLICK_ASK_REASON) {
        return STATUS_OK;
    }
    if (action.status != ACTION_PENDING) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not pending",
                    ACTION_STATUS_NAMES[action.status]);
    }
    return quorum_check_voter(transaction->snapshot, &action, voter, error);
}

static enum status cast(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    struct clicking *clicking = request->state;
    const struct click *click = &clicking->click;
    /* Kept a while longer, for the time that a replay can spend on its way here. */
    TRY(store_chat_callback_note(transaction->store, &click->fingerprint, transaction->now_ms,
                                 click->valid_until_ms + CLICK_TOLERANCE_MS, error));
    const struct principal *voter = find_voter(clicking, transaction->snapshot);
    /* A copy: an approved change of policy replaces the snapshot that `voter` lies in. */
    const struct id voter_id = id_from(voter == NULL ? ACTOR_GATEWAY : voter->id.text);
    const struct ballot ballot = {
        .action = click->action.text,
        .voter = voter_id.text,
        .approves = click->verb == CLICK_APPROVE,
        .via = POLICY_VIA_CHAT,
        .digest = click->digest.text,
        .comment = click->reason,
        .channel = clicking->channel->name,
        .account = voter == NULL ? click->account : NULL,
    };
    enum status status = screen(transaction, clicking, voter, &clicking->cause);
    if (status == STATUS_OK && click->verb != CLICK_ASK_REASON) {
        status = queue_vote(transaction, &ballot, &request->action, &clicking->cause);
    } else if (status != STATUS_OK && !status_is_fault(status)) {
        TRY(queue_log_refusal(transaction, &ballot, clicking->cause.message, error));
    }
    clicking->is_refused = status != STATUS_OK;
    *error = clicking->cause;
    if (request->action.status == ACTION_STALE) {
        /* The queue's own words can quote the agent, unmasked. */
        error_set(&clicking->cause, "the action is stale; its card says why");
    }
    return status_is_fault(status) ? status : STATUS_OK;
}

static enum status answer(struct request *request, struct error *error)
{
    const struct clicking *clicking = request->state;
    const struct channel *channel = clicking->channel;
    AUTO_BUFFER struct buffer refusal = buffer_make(2 * KIB);
    buffer_printf(&refusal, "Your vote was not counted: %s.", clicking->cause.message);
    TRY(buffer_check(&refusal, error));
    AUTO_JSON_CLIENT struct json_client client = {.timeout_ms = ANSWER_WITHIN_MS};
    AUTO_JSON json_t *reply = NULL;
    enum status status =
        chat_tool_of(channel)->answer(channel, &client, &clicking->click,
                                      clicking->is_refused ? refusal.data : NULL, &reply, error);
    if (status == STATUS_UNAUTHENTICATED) {
        return status;
    }
    if (status != STATUS_OK) {
        log_warning("channel %s: cannot answer a click: %s", channel->name, error->message);
        return fail_within(error, STATUS_UNAVAILABLE, "the chat tool could not be answered");
    }
    return reply == NULL ? request_reply(request, MHD_HTTP_OK, "text/plain", slice_of(""), error)
                         : request_reply_json(request, MHD_HTTP_OK, reply, error);
}

static enum status answer_on_worker(struct request *request, struct error *error)
{
    return request_work(request, answer, NULL, error);
}

static enum status send_to_writer(struct request *request, struct error *error)
{
    return request_write(request, cast, answer_on_worker, error);
}

enum status api_chat(struct request *request, struct error *error)
{
    const struct channel *channel = NULL;
    if (channels_find(&request->parts->config->channels, request->parameters[0], &channel, error) !=
            STATUS_OK ||
        chat_tool_of(channel)->read_click == NULL) {
        return fail(error, STATUS_NOT_FOUND, "no channel of this name takes callbacks");
    }
    struct clicking *clicking = request_make_state(request, sizeof *clicking, release_clicking);
    if (clicking == NULL) {
        return fail_memory(error);
    }
    clicking->addressed = channel;
    TRY(read_click(request, clicking, error));
    if (clicking->click.verb == CLICK_NOTHING || clicking->click.verb == CLICK_UNPROVEN) {
        return answer_on_worker(request, error);
    }
    return clicking->click.verb == CLICK_APPROVE
               ? request_work(request, check_shown, send_to_writer, error)
               : send_to_writer(request, error);
}
