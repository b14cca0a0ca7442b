/* Discord: a bot's messages with buttons, and interactions signed with Ed25519. */
#include <inttypes.h>
#include <stdio.h>

#include "base/encoding.h"
#include "gateway/notify/channel.h"

#define CONTENT_LIMIT 2000
#define DESCRIPTION_LIMIT 4096
#define LONGEST_WAIT_S 3600
#define EPHEMERAL_FLAG 64

enum {
    INTERACTION_PING = 1,
    INTERACTION_COMPONENT = 3,
    INTERACTION_MODAL_SUBMIT = 5
};
enum {
    REPLY_PONG = 1,
    REPLY_MESSAGE = 4,
    REPLY_DEFERRED_UPDATE = 6,
    REPLY_MODAL = 9
};
enum {
    COMPONENT_ROW = 1,
    COMPONENT_BUTTON = 2,
    COMPONENT_TEXT_INPUT = 4
};
enum {
    STYLE_PARAGRAPH = 2,
    STYLE_SUCCESS = 3,
    STYLE_DANGER = 4,
    STYLE_LINK = 5
};

static json_t *vote_button(const char *verb, const char *label, int style, const struct card *card)
{
    return json_pack("{si si ss ss+}", "type", COMPONENT_BUTTON, "style", style, "label", label,
                     "custom_id", verb, card->ticket.text);
}

static enum status put_buttons(json_t *body, const struct card *card, struct error *error)
{
    json_t *buttons = json_array();
    TRY(json_put(body, "components",
                 json_pack("[{si so}]", "type", COMPONENT_ROW, "components", buttons), error));
    if (card->offers_approval) {
        TRY(json_push(buttons, vote_button("approve:", "Approve", STYLE_SUCCESS, card), error));
    }
    if (card->is_open) {
        TRY(json_push(buttons, vote_button("reject:", "Reject", STYLE_DANGER, card), error));
    }
    return json_push(buttons,
                     json_pack("{si si ss ss}", "type", COMPONENT_BUTTON, "style", STYLE_LINK,
                               "label", "Open in Assent", "url", card->link),
                     error);
}

static void append_content(struct buffer *out, const struct card *card)
{
    buffer_printf(out, "**%s**: `%s`", card->title, card->subject);
    if (card->is_open) {
        buffer_printf(out, "\nExpires <t:%" PRId64 ":R>", card->expires_ms / SECOND_MS);
    }
    for (size_t at = 0; at < card->groups.count; at++) {
        buffer_printf(out, " <@&%s>", card->groups.items[at]);
    }
    for (size_t at = 0; at < card->accounts.count; at++) {
        buffer_printf(out, " <@%s>", card->accounts.items[at]);
    }
    if (card->note != NULL) {
        buffer_printf(out, "\n%s", card->note);
    }
}

static enum status call_api(const struct channel *channel, struct json_client *client,
                            const char *method, const char *path, const json_t *body,
                            struct error *error)
{
    enum status status =
        channel_call(channel, client, &(struct channel_call){method, path, "Bot", body}, error);
    double seconds = json_number_value(json_object_get(client->reply, "retry_after"));
    if (status == STATUS_THROTTLED && seconds > 0 && seconds < LONGEST_WAIT_S) {
        int64_t wait_ms = (int64_t)(seconds * (double)SECOND_MS) + 1;
        client->retry_after_ms =
            wait_ms > client->retry_after_ms ? wait_ms : client->retry_after_ms;
    }
    if (client->status == 401) {
        return fail_within(error, status, "`token` must be the application's bot token");
    }
    if (status == STATUS_FORBIDDEN) {
        return fail_within(error, status,
                           "Discord's code %" PRId64 "; check `channel`, and that the bot may "
                           "view it, send messages and embed links",
                           json_get_integer(client->reply, "code"));
    }
    return status;
}

static enum status show(const struct channel *channel, struct json_client *client,
                        const struct card *card, struct message_id *message, struct error *error)
{
    AUTO_BUFFER struct buffer content = buffer_make(CONTENT_LIMIT);
    AUTO_BUFFER struct buffer description = buffer_make(DESCRIPTION_LIMIT);
    append_content(&content, card);
    card_append_fenced(&description, card);
    TRY(buffer_check(&content, error));
    TRY(buffer_check(&description, error));
    AUTO_JSON json_t *body =
        json_pack("{ss s[{ss}] s{s[] so so}}", "content", buffer_text(&content), "embeds",
                  "description", buffer_text(&description), "allowed_mentions", "parse", "roles",
                  json_from_strings(&card->groups), "users", json_from_strings(&card->accounts));
    TRY(put_buttons(body, card, error));

    bool is_new = message->text[0] == '\0';
    char path[KIB];
    snprintf(path, sizeof path, "/channels/%s/messages%s%s", channel->room, is_new ? "" : "/",
             message->text);
    if (!is_new) {
        return call_api(channel, client, "PATCH", path, body, error);
    }
    TRY(json_put(body, "nonce", json_string(card->nonce), error));
    TRY(json_put(body, "enforce_nonce", json_true(), error));
    TRY(call_api(channel, client, "POST", path, body, error));
    return channel_take_message(json_get_slice(client->reply, "id"), message, error);
}

static enum status authenticate(const struct channel *channel, const struct callback *callback,
                                struct click *click, struct error *error)
{
    const char *timestamp = callback->header(callback->request, "X-Signature-Timestamp");
    const char *digits = callback->header(callback->request, "X-Signature-Ed25519");
    struct signature signature;
    AUTO_BUFFER struct buffer message = buffer_make(MIB);
    buffer_append(&message, slice_of(timestamp));
    buffer_append(&message, callback->body);
    TRY(buffer_check(&message, error));
    if (!hex_decode(slice_of(digits), signature.bytes, SIGNATURE_SIZE) ||
        !signature_holds(&channel->public_key, buffer_slice(&message), &signature)) {
        return click_fail_forged(error);
    }
    click->fingerprint = hash_of(buffer_slice(&message));
    return click_check_time(click, callback, timestamp, error);
}

static enum status read_click(const struct channel *channel, const struct callback *callback,
                              struct click *click, struct error *error)
{
    TRY(authenticate(channel, callback, click, error));
    TRY(json_parse_strict(callback->body, &click->payload, error));
    const json_t *payload = click->payload;
    int64_t type = json_get_integer(payload, "type");
    if (type == INTERACTION_PING) {
        return STATUS_OK;
    }
    if (!slice_is(json_get_slice(payload, "guild_id"), channel->team)) {
        return fail(error, STATUS_FORBIDDEN, "the callback is from another server");
    }
    struct slice ticket = json_slice(click_find(payload, "data.custom_id"));
    struct slice verb;
    slice_cut(&ticket, ':', &verb);
    if (type == INTERACTION_MODAL_SUBMIT && slice_is(verb, "reject")) {
        click->verb = CLICK_REJECT;
        click->reason = click_find_text(payload, "data.components.0.components.0.value");
    } else if (type == INTERACTION_COMPONENT && slice_is(verb, "reject")) {
        click->verb = CLICK_ASK_REASON;
    } else if (type == INTERACTION_COMPONENT && slice_is(verb, "approve")) {
        click->verb = CLICK_APPROVE;
    } else {
        return fail(error, STATUS_MALFORMED, "the callback is about no button of Assent's");
    }
    click->account = click_find_text(payload, "member.user.id");
    click->room = json_get_text(payload, "channel_id");
    return click_take_ticket(click, ticket, error);
}

static json_t *reason_form(const struct click *click)
{
    json_t *input = json_pack("{si ss si ss si}", "type", COMPONENT_TEXT_INPUT, "custom_id",
                              "reason", "style", STYLE_PARAGRAPH, "label",
                              "Reason, which the agent will get", "max_length", CLICK_REASON_LIMIT);
    return json_pack("{si s{ss+ ss s[{si s[o]}]}}", "type", REPLY_MODAL, "data", "custom_id",
                     "reject:", click->ticket.text, "title", "Reject this action", "components",
                     "type", COMPONENT_ROW, "components", input);
}

static enum status answer(const struct channel *channel, struct json_client *client,
                          const struct click *click, const char *refusal, json_t **reply,
                          struct error *error)
{
    (void)channel;
    (void)client;
    if (refusal != NULL) {
        return json_yield(reply,
                          json_pack("{si s{ss si s{s[]}}}", "type", REPLY_MESSAGE, "data",
                                    "content", refusal, "flags", EPHEMERAL_FLAG, "allowed_mentions",
                                    "parse"),
                          error);
    }
    if (click->verb == CLICK_ASK_REASON) {
        return json_yield(reply, reason_form(click), error);
    }
    /* The outbox edits the card, as it does after a vote cast anywhere else. */
    int type = click->verb == CLICK_NOTHING ? REPLY_PONG : REPLY_DEFERRED_UPDATE;
    return json_yield(reply, json_pack("{si}", "type", type), error);
}

const struct chat_tool CHAT_DISCORD = {
    .show = show,
    /* The rest of the description is for labels, fences and parts that get only the least. */
    .format = {.part_bytes = 3200, .total_bytes = 3200, .escape = card_escape_fenced},
    .read_click = read_click,
    .answer = answer,
};
