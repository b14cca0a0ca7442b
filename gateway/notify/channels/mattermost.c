/*
 * Mattermost: a bot's posts with interactive buttons.
 *
 * Its callbacks are unsigned, and channel members have been able to read a button's context. So a
 * button proves nothing about who pressed it, and only ever opens a dialog. That takes the press's
 * trigger, which Mattermost has signed and which names a user: Mattermost checks it, and sends the
 * dialog to that user alone. The dialog's state is good for that user, and only it casts a vote.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "gateway/notify/channel.h"

#define MESSAGE_LIMIT 16383
#define DIALOG_LIFE_MS (15 * MINUTE_MS)

/* A button's context or a dialog's state, written as VERB TICKET UNTIL CODE. */
struct pass {
    const char *verb;
    struct slice ticket;
    int64_t until_ms;
    const char *account; /* for a dialog; NULL for a button, which is anybody's */
};

static const char *verb_of(bool approves)
{
    return approves ? "approve" : "reject";
}

static enum status code_of(const struct channel *channel, size_t secret, struct slice terms,
                           const char *account, struct hash *code, struct error *error)
{
    AUTO_BUFFER struct buffer message = buffer_make(MIB);
    buffer_printf(&message, "assent mattermost %s v1\n%s\n%zu:%s\n",
                  account == NULL ? "pass" : "dialog", channel->name, slice_of(account).length,
                  account == NULL ? "" : account);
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
    const struct pass pass = {verb_of(approves), slice_of(card->ticket.text),
                              card->expires_ms + CLICK_TOLERANCE_MS, NULL};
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

/* Sets all that a genuine pass says. */
static enum status take_pass(const struct channel *channel, struct slice text, const char *account,
                             int64_t now_ms, struct click *click, struct error *error)
{
    struct slice terms;
    TRY(check_pass(channel, text, account, &terms, error));
    struct slice verb;
    struct slice ticket;
    uint64_t until_ms = 0;
    slice_cut(&terms, ' ', &verb);
    slice_cut(&terms, ' ', &ticket);
    if (!slice_to_unsigned(terms, JSON_LARGEST_INTEGER, &until_ms) || (int64_t)until_ms < now_ms) {
        return fail(error, STATUS_UNAUTHENTICATED, "this %s is too old",
                    account == NULL ? "button" : "dialog");
    }
    click->verb = slice_is(verb, verb_of(true)) ? CLICK_APPROVE : CLICK_REJECT;
    click->valid_until_ms = (int64_t)until_ms;
    click->fingerprint = hash_of(text);
    return click_take_ticket(click, ticket, error);
}

/* A trigger is ID:USER:...:SIGNATURE in base64. The signature is for Mattermost to check. */
static bool is_trigger_for(struct slice trigger, const char *account)
{
    struct error ignored;
    AUTO_BUFFER struct buffer decoded = buffer_make(KIB);
    if (base64_decode(trigger, BASE64_STANDARD, &decoded, &ignored) != STATUS_OK) {
        return false;
    }
    struct slice rest = buffer_slice(&decoded);
    struct slice id;
    struct slice user;
    return slice_cut(&rest, ':', &id) && slice_cut(&rest, ':', &user) && slice_is(user, account);
}

static enum status read_click(const struct channel *channel, const struct callback *callback,
                              struct click *click, struct error *error)
{
    TRY(json_parse_strict(callback->body, &click->payload, error));
    const json_t *payload = click->payload;
    click->account = json_get_slice(payload, "user_id").data;

    /* A dialog's `channel_id` is that of the person's centre pane, and so is not looked at. */
    if (slice_is(json_get_slice(payload, "type"), "dialog_submission")) {
        TRY(take_pass(channel, json_get_slice(payload, "state"), click->account, callback->now_ms,
                      click, error));
        click->verb = json_get_boolean(payload, "cancelled") ? CLICK_NOTHING : click->verb;
        click->reason =
            click->verb == CLICK_REJECT ? click_find_text(payload, "submission.reason") : NULL;
        return STATUS_OK;
    }
    if (!is_trigger_for(json_get_slice(payload, "trigger_id"), click->account)) {
        return click_fail_forged(error);
    }
    TRY(take_pass(channel, json_slice(click_find(payload, "context.pass")), NULL, callback->now_ms,
                  click, error));
    if (!slice_is(json_get_slice(payload, "channel_id"), channel->room)) {
        return fail(error, STATUS_FORBIDDEN, "the callback is from another channel");
    }
    click->would_approve = click->verb == CLICK_APPROVE;
    click->verb = CLICK_UNPROVEN;
    return STATUS_OK;
}

/* Without a field, Mattermost shows a plain confirmation. */
static json_t *dialog_fields(bool approves)
{
    return approves ? json_array()
                    : json_pack("[{ss ss ss ss si}]", "name", "reason", "display_name", "Reason",
                                "help_text", "The agent will get this.", "type", "textarea",
                                "max_length", CLICK_REASON_LIMIT);
}

static enum status open_dialog(const struct channel *channel, struct json_client *client,
                               const struct click *click, struct error *error)
{
    const struct pass pass = {verb_of(click->would_approve), slice_of(click->ticket.text),
                              clock_wall_ms() + DIALOG_LIFE_MS, click->account};
    AUTO_BUFFER struct buffer state = buffer_make(KIB);
    TRY(write_pass(channel, &pass, &state, error));
    const char *label = click->would_approve ? "Approve" : "Reject";
    AUTO_JSON json_t *body =
        json_pack("{ss so s{ss+ so ss ss so}}", "trigger_id",
                  json_get_slice(click->payload, "trigger_id").data, "url",
                  callback_url(channel, click->gateway_url), "dialog", "title", label,
                  " this action", "introduction_text",
                  json_sprintf("This casts your vote on [`%s`](%s/actions/%s).", click->action.text,
                               click->gateway_url, click->action.text),
                  "submit_label", label, "state", buffer_text(&state), "elements",
                  dialog_fields(click->would_approve));
    enum status status =
        call_api(channel, client, "POST", "/api/v4/actions/dialogs/open", body, error);
    /* That is its answer to a trigger that is forged or old. */
    return client->status == 400 ? click_fail_forged(error) : status;
}

static enum status answer(const struct channel *channel, struct json_client *client,
                          const struct click *click, const char *refusal, json_t **reply,
                          struct error *error)
{
    TRY(json_yield(reply, json_pack("{ss*}", "error", refusal), error));
    return click->verb == CLICK_UNPROVEN ? open_dialog(channel, client, click, error) : STATUS_OK;
}

const struct chat_tool CHAT_MATTERMOST = {
    .show = show,
    .format = {.part_bytes = 12000, .total_bytes = 12000, .escape = card_escape_fenced},
    .read_click = read_click,
    .answer = answer,
};
