/* Slack: Block Kit messages through the Web API, and signed interaction callbacks. */
#include <inttypes.h>
#include <stdio.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "gateway/notify/channel.h"

#define SECTION_LIMIT 3000
#define WORD_LIMIT 64
#define REASON_FORM "assent_reject"

static const struct {
    const char *error;
    enum status status;
    const char *advice;
} ERRORS[] = {
    {"ratelimited", STATUS_THROTTLED, ""},
    {"rate_limited", STATUS_THROTTLED, ""},
    {"internal_error", STATUS_UNAVAILABLE, ""},
    {"fatal_error", STATUS_UNAVAILABLE, ""},
    {"request_timeout", STATUS_UNAVAILABLE, ""},
    {"service_unavailable", STATUS_UNAVAILABLE, ""},
    {"channel_not_found", STATUS_FORBIDDEN, "; check `channel`, and invite the app to it"},
    {"not_in_channel", STATUS_FORBIDDEN, "; invite the app to the channel: /invite @Assent"},
    {"missing_scope", STATUS_FORBIDDEN, "; give the app the chat:write scope, and reinstall it"},
    {"invalid_auth", STATUS_FORBIDDEN, "; `token` must be the app's bot token, xoxb-..."},
    {"token_revoked", STATUS_FORBIDDEN, "; reinstall the app, and use its new bot token"},
};

/* Slack reports most failures in a 200 reply. */
static enum status call_method(const struct channel *channel, struct json_client *client,
                               const char *path, const json_t *body, struct error *error)
{
    TRY(channel_call(channel, client, &(struct channel_call){"POST", path, "Bearer", body}, error));
    if (json_get_boolean(client->reply, "ok")) {
        return STATUS_OK;
    }
    struct slice word = json_get_slice(client->reply, "error");
    if (!text_is_name(word, WORD_LIMIT, "_")) {
        return fail(error, STATUS_FORBIDDEN, "the reply does not say ok; check `api_url`");
    }
    for (size_t at = 0; at < COUNT_OF(ERRORS); at++) {
        if (slice_is(word, ERRORS[at].error)) {
            return fail(error, ERRORS[at].status, "Slack answered %s%s", word.data,
                        ERRORS[at].advice);
        }
    }
    return fail(error, STATUS_FORBIDDEN, "Slack answered %s", word.data);
}

static void escape(struct buffer *out, struct slice text)
{
    for (size_t at = 0; at < text.length; at++) {
        char byte = text.data[at];
        if (byte == '&' || byte == '<' || byte == '>') {
            buffer_append_text(out, byte == '&' ? "&amp;" : byte == '<' ? "&lt;" : "&gt;");
        } else {
            buffer_append_byte(out, byte);
        }
    }
}

static json_t *plain(const char *text)
{
    return json_pack("{ss ss sb}", "type", "plain_text", "text", text, "emoji", false);
}

static json_t *section(const char *text)
{
    return json_pack("{ss so sb}", "type", "section", "text", plain(text), "expand", true);
}

/* Only for the gateway's own words. */
static enum status push_marked_up(json_t *blocks, const struct buffer *text, struct error *error)
{
    TRY(buffer_check(text, error));
    return json_push(blocks,
                     json_pack("{ss s[{ss ss sb}]}", "type", "context", "elements", "type",
                               "mrkdwn", "text", buffer_text(text), "verbatim", true),
                     error);
}

static enum status push_footing(json_t *blocks, const struct card *card, struct error *error)
{
    AUTO_BUFFER struct buffer line = buffer_make(SECTION_LIMIT);
    if (card->is_open) {
        /* Slack words the first form in the reader's time zone. */
        buffer_printf(&line, "Expires <!date^%" PRId64 "^{date_short_pretty} at {time}|%s> ",
                      card->expires_ms / SECOND_MS, clock_format(card->expires_ms).text);
        card_append_time_left(&line, card);
        buffer_append_byte(&line, ' ');
    }
    for (size_t at = 0; at < card->groups.count; at++) {
        buffer_printf(&line, "<!subteam^%s> ", card->groups.items[at]);
    }
    for (size_t at = 0; at < card->accounts.count; at++) {
        buffer_printf(&line, "<@%s> ", card->accounts.items[at]);
    }
    if (card->note != NULL) {
        buffer_printf(&line, "\n%s", card->note);
    }
    return line.length == 0 ? STATUS_OK : push_marked_up(blocks, &line, error);
}

static json_t *vote_button(const char *verb, const char *label, const char *style,
                           const struct card *card)
{
    return json_pack("{ss ss so ss ss}", "type", "button", "action_id", verb, "text", plain(label),
                     "style", style, "value", card->ticket.text);
}

static enum status push_buttons(json_t *blocks, const struct card *card, struct error *error)
{
    json_t *buttons = json_array();
    TRY(json_push(blocks, json_pack("{ss so}", "type", "actions", "elements", buttons), error));
    if (card->offers_approval) {
        TRY(json_push(buttons, vote_button("approve", "Approve", "primary", card), error));
    }
    if (card->is_open) {
        TRY(json_push(buttons, vote_button("reject", "Reject", "danger", card), error));
    }
    return json_push(buttons,
                     json_pack("{ss ss so ss}", "type", "button", "action_id", "open", "text",
                               plain("Open in Assent"), "url", card->link),
                     error);
}

static enum status push_blocks(json_t *blocks, const struct card *card, struct error *error)
{
    TRY(json_push(blocks, json_pack("{ss so}", "type", "header", "text", plain(card->title)),
                  error));
    TRY(json_push(blocks, section(card->subject), error));
    for (const struct card_part *part = card->parts; part < card->parts + CARD_SLOT_COUNT; part++) {
        if (part->label != NULL) {
            AUTO_BUFFER struct buffer label = buffer_make(KIB);
            buffer_printf(&label, "*%s*", part->label);
            TRY(push_marked_up(blocks, &label, error));
            TRY(json_push(blocks, section(buffer_text(&part->text)), error));
        }
    }
    TRY(push_footing(blocks, card, error));
    return push_buttons(blocks, card, error);
}

static enum status show(const struct channel *channel, struct json_client *client,
                        const struct card *card, struct message_id *message, struct error *error)
{
    /* `text` is for notifications. In backticks, a tool's name cannot become a link. */
    AUTO_JSON json_t *body =
        json_pack("{ss so s[]}", "channel", channel->room, "text",
                  json_sprintf("%s: `%s`", card->title, card->subject), "blocks");
    TRY(push_blocks(json_object_get(body, "blocks"), card, error));
    struct slice timestamp = slice_of(message->text);
    struct slice room;
    if (slice_cut(&timestamp, ' ', &room)) {
        TRY(json_put(body, "channel", json_from_bytes(room), error));
        TRY(json_put(body, "ts", json_from_bytes(timestamp), error));
        return call_method(channel, client, "/chat.update", body, error);
    }
    TRY(json_put(body, "unfurl_links", json_false(), error));
    TRY(json_put(body, "unfurl_media", json_false(), error));
    TRY(call_method(channel, client, "/chat.postMessage", body, error));
    room = json_get_slice(client->reply, "channel");
    timestamp = json_get_slice(client->reply, "ts");
    if (!text_is_name(room, sizeof message->text / 2 - 1, "") ||
        !text_is_name(timestamp, sizeof message->text / 2 - 1, ".")) {
        return fail(error, STATUS_FORBIDDEN, "the reply names no message; check `api_url`");
    }
    snprintf(message->text, sizeof message->text, "%s %s", room.data, timestamp.data);
    return STATUS_OK;
}

static enum status authenticate(const struct channel *channel, const struct callback *callback,
                                struct click *click, struct error *error)
{
    const char *timestamp = callback->header(callback->request, "X-Slack-Request-Timestamp");
    struct slice signature = slice_of(callback->header(callback->request, "X-Slack-Signature"));
    if (timestamp == NULL || !slice_starts_with(signature, "v0=") ||
        !hex_decode(slice_from(signature, strlen("v0=")), click->fingerprint.bytes, HASH_SIZE)) {
        return click_fail_forged(error);
    }
    AUTO_BUFFER struct buffer message = buffer_make(MIB);
    buffer_printf(&message, "v0:%s:", timestamp);
    buffer_append(&message, callback->body);
    for (size_t at = 0; at < channel->secrets.count; at++) {
        struct hash code;
        TRY(hmac_of(slice_of(channel->secrets.items[at].text), &message, &code, error));
        if (hash_equal(&code, &click->fingerprint)) {
            return click_check_time(click, callback, timestamp, error);
        }
    }
    return click_fail_forged(error);
}

static enum status parse_form(struct slice form, json_t **payload, struct error *error)
{
    while (form.length > 0) {
        struct slice value;
        struct slice name;
        slice_cut(&form, '&', &value);
        slice_cut(&value, '=', &name);
        if (!slice_is(name, "payload")) {
            continue;
        }
        AUTO_BUFFER struct buffer text = buffer_make(value.length + 1);
        for (bool has_more = true; has_more;) {
            struct slice word;
            has_more = slice_cut(&value, '+', &word);
            url_append_unescaped(&text, word);
            buffer_append_text(&text, has_more ? " " : "");
        }
        TRY(buffer_check(&text, error));
        return json_parse_strict(buffer_slice(&text), payload, error);
    }
    return fail(error, STATUS_MALFORMED, "the callback has no payload");
}

static enum status check_workspace(const struct channel *channel, struct click *click,
                                   struct error *error)
{
    const char *team = click_find_text(click->payload, "team.id");
    const char *home = click_find_text(click->payload, "user.team_id");
    if (!slice_is(slice_of(team != NULL ? team : home), channel->team) ||
        (channel->app != NULL &&
         !slice_is(json_get_slice(click->payload, "api_app_id"), channel->app))) {
        return fail(error, STATUS_FORBIDDEN, "the callback is from another workspace or app");
    }
    click->is_outsider = home != NULL && strcmp(home, channel->team) != 0;
    return STATUS_OK;
}

static enum status read_click(const struct channel *channel, const struct callback *callback,
                              struct click *click, struct error *error)
{
    TRY(authenticate(channel, callback, click, error));
    TRY(parse_form(callback->body, &click->payload, error));
    TRY(check_workspace(channel, click, error));
    const json_t *payload = click->payload;
    struct slice type = json_get_slice(payload, "type");
    click->account = click_find_text(payload, "user.id");
    if (slice_is(type, "view_submission") &&
        slice_is(json_slice(click_find(payload, "view.callback_id")), REASON_FORM)) {
        const char *kept = json_slice(click_find(payload, "view.private_metadata")).data;
        size_t length = strcspn(kept, " ");
        click->verb = CLICK_REJECT;
        click->room = kept[length] == '\0' ? NULL : kept + length + 1;
        click->reason = click_find_text(payload, "view.state.values.reason.reason.value");
        return click_take_ticket(click, slice_make(kept, length), error);
    }
    struct slice verb = json_slice(click_find(payload, "actions.0.action_id"));
    if (!slice_is(type, "block_actions") ||
        !(slice_is(verb, "approve") || slice_is(verb, "reject") || slice_is(verb, "open"))) {
        return fail(error, STATUS_MALFORMED, "the callback is about no button of Assent's");
    }
    if (slice_is(verb, "open")) {
        return STATUS_OK;
    }
    click->verb = slice_is(verb, "approve") ? CLICK_APPROVE : CLICK_ASK_REASON;
    click->room = click_find_text(payload, "channel.id");
    return click_take_ticket(click, json_slice(click_find(payload, "actions.0.value")), error);
}

static json_t *reason_form(const struct channel *channel, const struct click *click)
{
    json_t *input =
        json_pack("{ss ss so s{ss ss sb si}}", "type", "input", "block_id", "reason", "label",
                  plain("Reason, which the agent will get"), "element", "type", "plain_text_input",
                  "action_id", "reason", "multiline", true, "max_length", CLICK_REASON_LIMIT);
    return json_pack("{ss ss ss++ so so s[o]}", "type", "modal", "callback_id", REASON_FORM,
                     "private_metadata", click->ticket.text, " ", channel->room, "title",
                     plain("Reject this action"), "submit", plain("Reject"), "blocks", input);
}

static enum status answer(const struct channel *channel, struct json_client *client,
                          const struct click *click, const char *refusal, json_t **reply,
                          struct error *error)
{
    if (refusal == NULL && click->verb == CLICK_ASK_REASON) {
        AUTO_JSON json_t *body =
            json_pack("{ss so}", "trigger_id", json_get_slice(click->payload, "trigger_id").data,
                      "view", reason_form(channel, click));
        return call_method(channel, client, "/views.open", body, error);
    }
    if (refusal == NULL) {
        return STATUS_OK;
    }
    if (click->verb == CLICK_REJECT) {
        return json_yield(
            reply,
            json_pack("{ss s{ss}}", "response_action", "errors", "errors", "reason", refusal),
            error);
    }
    /* Not through the callback's response_url: no address is ever taken from a request. */
    AUTO_BUFFER struct buffer text = buffer_make(8 * KIB);
    escape(&text, slice_of(refusal));
    TRY(buffer_check(&text, error));
    AUTO_JSON json_t *body = json_pack("{ss ss ss}", "channel", channel->room, "user",
                                       click->account, "text", buffer_text(&text));
    return call_method(channel, client, "/chat.postEphemeral", body, error);
}

const struct chat_tool CHAT_SLACK = {
    .show = show,
    .format = {.part_bytes = SECTION_LIMIT, .total_bytes = 8000, .escape = escape},
    .read_click = read_click,
    .answer = answer,
};
