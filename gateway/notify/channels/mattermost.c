/*
 * Mattermost: a bot's posts with interactive buttons.
 *
 * Its callbacks are unsigned. So each button holds a pass, in the context that Mattermost keeps
 * from its clients: good for one verb, one digest and a limited time.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "gateway/notify/channel.h"

#define MESSAGE_LIMIT 16383
#define FORM_LIFE_MS (30 * MINUTE_MS)

/* VERB TICKET UNTIL CODE */
struct pass {
    const char *verb;
    struct slice ticket;
    int64_t until_ms;
    const char *account; /* "" for anybody */
};

static enum status code_of(const struct channel *channel, size_t secret, struct slice terms,
                           const char *account, struct hash *code, struct error *error)
{
    AUTO_BUFFER struct buffer message = buffer_make(MIB);
    buffer_printf(&message, "assent mattermost pass v1\n%s\n%zu:%s\n", channel->name,
                  strlen(account), account);
    buffer_append(&message, terms);
    return hmac_of(slice_of(channel->secrets.items[secret].text), &message, code, error);
}

static enum status write_pass(const struct channel *channel, const struct pass *pass,
                              struct buffer *out, struct error *error)
{
    struct hash code;
    buffer_printf(out, "%s %.*s %" PRId64, pass->verb, SLICE_PRINT(pass->ticket), pass->until_ms);
    TRY(code_of(channel, 0, buffer_slice(out), pass->account, &code, error));
    buffer_append_byte(out, ' ');
    base64_append(out, hash_slice(&code), BASE64_STANDARD);
    return buffer_check(out, error);
}

/* Gives what precedes the code, if one of the secrets made that code for this account. */
static enum status check_pass(const struct channel *channel, struct slice text, const char *account,
                              struct slice *terms, struct error *error)
{
    const char *space = memrchr(text.data, ' ', text.length);
    *terms = slice_upto(text, space == NULL ? 0 : (size_t)(space - text.data));
    struct hash given;
    if (!base64_decode_exactly(slice_from(text, terms->length + 1), given.bytes, HASH_SIZE)) {
        return click_fail_forged(error);
    }
    for (size_t at = 0; at < channel->secrets.count; at++) {
        struct hash code;
        TRY(code_of(channel, at, *terms, account, &code, error));
        if (hash_equal(&code, &given)) {
            return STATUS_OK;
        }
    }
    return click_fail_forged(error);
}

static json_t *callback_url(const struct channel *channel, const char *gateway_url)
{
    return json_sprintf("%s/v1/chat/%s", gateway_url, channel->name);
}

static enum status push_button(json_t *buttons, const struct channel *channel,
                               const struct card *card, bool approves, struct error *error)
{
    const struct pass pass = {approves ? "approve" : "reject", slice_of(card->ticket.text),
                              card->expires_ms + CLICK_TOLERANCE_MS, ""};
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    TRY(write_pass(channel, &pass, &text, error));
    return json_push(buttons,
                     json_pack("{ss ss ss ss s{so s{ss}}}", "id", pass.verb, "type", "button",
                               "name", approves ? "Approve" : "Reject", "style",
                               approves ? "primary" : "danger", "integration", "url",
                               callback_url(channel, card->setting.gateway_url), "context", "pass",
                               buffer_text(&text)),
                     error);
}

/* In the post's message: Mattermost rewrites <a|b> in an attachment's text, even within a fence. */
static void append_message(struct buffer *out, const struct card *card)
{
    buffer_printf(out, "#### %s\n`%s`\n", card->title, card->subject);
    card_append_fenced(out, card);
    if (card->is_open) {
        card_append_expiry(out, card);
        buffer_append_byte(out, '\n');
    }
    for (size_t at = 0; at < card->groups.count; at++) {
        buffer_printf(out, "@%s ", card->groups.items[at]);
    }
    buffer_printf(out, "%s [Open in Assent](%s)", card->note == NULL ? "" : card->note, card->link);
}

static enum status put_attachments(json_t *body, const struct channel *channel,
                                   const struct card *card, struct error *error)
{
    json_t *attachments = json_array();
    TRY(json_put(body, "props", json_pack("{so}", "attachments", attachments), error));
    if (!card->is_open) {
        return STATUS_OK;
    }
    json_t *buttons = json_array();
    TRY(json_push(attachments, json_pack("{ss so}", "fallback", card->title, "actions", buttons),
                  error));
    if (card->offers_approval) {
        TRY(push_button(buttons, channel, card, true, error));
    }
    return push_button(buttons, channel, card, false, error);
}

static enum status call_api(const struct channel *channel, struct json_client *client,
                            const char *method, const char *path, const json_t *body,
                            struct error *error)
{
    enum status status =
        channel_call(channel, client, &(struct channel_call){method, path, "Bearer", body}, error);
    if (client->status == 401) {
        return fail_within(error, status, "`token` must be a bot's access token");
    }
    if (client->status == 403) {
        return fail_within(error, status, "check `channel`, and add the bot to its team and to it");
    }
    return status;
}

static enum status show(const struct channel *channel, struct json_client *client,
                        const struct card *card, struct message_id *message, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(MESSAGE_LIMIT);
    append_message(&text, card);
    TRY(buffer_check(&text, error));
    AUTO_JSON json_t *body = json_pack("{ss}", "message", buffer_text(&text));
    TRY(put_attachments(body, channel, card, error));
    if (message->text[0] != '\0') {
        char path[sizeof "/api/v4/posts//patch" + sizeof message->text];
        snprintf(path, sizeof path, "/api/v4/posts/%s/patch", message->text);
        return call_api(channel, client, "PUT", path, body, error);
    }
    TRY(json_put(body, "channel_id", json_string(channel->room), error));
    TRY(json_put(body, "pending_post_id", json_string(card->nonce), error));
    TRY(call_api(channel, client, "POST", "/api/v4/posts", body, error));
    return channel_take_message(json_get_slice(client->reply, "id"), message, error);
}

static enum status read_click(const struct channel *channel, const struct callback *callback,
                              struct click *click, struct error *error)
{
    TRY(json_parse_strict(callback->body, &click->payload, error));
    const json_t *payload = click->payload;
    click->account = json_get_slice(payload, "user_id").data;
    click->fingerprint = hash_of(callback->body);

    /* A dialog's state does reach the person's client, so its pass is good for them alone. */
    bool is_form = slice_is(json_get_slice(payload, "type"), "dialog_submission");
    struct slice terms;
    TRY(check_pass(channel, json_slice(click_find(payload, is_form ? "state" : "context.pass")),
                   is_form ? click->account : "", &terms, error));
    struct slice verb;
    struct slice ticket;
    uint64_t until_ms = 0;
    slice_cut(&terms, ' ', &verb);
    slice_cut(&terms, ' ', &ticket);
    if (!slice_to_unsigned(terms, JSON_LARGEST_INTEGER, &until_ms) ||
        (int64_t)until_ms < callback->now_ms) {
        return fail(error, STATUS_UNAUTHENTICATED, "this button is too old");
    }
    if (!slice_is(json_get_slice(payload, "channel_id"), channel->room)) {
        return fail(error, STATUS_FORBIDDEN, "the callback is from another channel");
    }
    click->valid_until_ms = (int64_t)until_ms;
    if (is_form) {
        click->verb = json_get_boolean(payload, "cancelled") ? CLICK_NOTHING : CLICK_REJECT;
        click->reason = click_find_text(payload, "submission.reason");
    } else {
        click->verb = slice_is(verb, "approve") ? CLICK_APPROVE : CLICK_ASK_REASON;
    }
    return click_take_ticket(click, ticket, error);
}

static enum status ask_reason(const struct channel *channel, struct json_client *client,
                              const struct click *click, struct error *error)
{
    const struct pass pass = {"reason", slice_of(click->ticket.text),
                              clock_wall_ms() + FORM_LIFE_MS, click->account};
    AUTO_BUFFER struct buffer state = buffer_make(KIB);
    TRY(write_pass(channel, &pass, &state, error));
    AUTO_JSON json_t *body =
        json_pack("{ss so s{ss ss ss s[{ss ss ss ss si}]}}", "trigger_id",
                  json_get_slice(click->payload, "trigger_id").data, "url",
                  callback_url(channel, click->gateway_url), "dialog", "title",
                  "Reject this action", "submit_label", "Reject", "state", buffer_text(&state),
                  "elements", "name", "reason", "display_name", "Reason", "help_text",
                  "The agent will get this.", "type", "textarea", "max_length", CLICK_REASON_LIMIT);
    return call_api(channel, client, "POST", "/api/v4/actions/dialogs/open", body, error);
}

static enum status answer(const struct channel *channel, struct json_client *client,
                          const struct click *click, const char *refusal, json_t **reply,
                          struct error *error)
{
    const char *key = click->verb == CLICK_REJECT ? "error" : "ephemeral_text";
    TRY(json_yield(reply, json_pack("{ss*}", key, refusal), error));
    return refusal == NULL && click->verb == CLICK_ASK_REASON
               ? ask_reason(channel, client, click, error)
               : STATUS_OK;
}

const struct chat_tool CHAT_MATTERMOST = {
    .show = show,
    .format = {.part_bytes = 12000, .total_bytes = 12000, .escape = card_escape_fenced},
    .read_click = read_click,
    .answer = answer,
};
