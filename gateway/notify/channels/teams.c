/* Microsoft Teams: an Adaptive Card, posted to a Workflows URL, that links to the dashboard. */
#include "gateway/notify/channel.h"

/* A text run takes no Markdown, but {{DATE(...)}} in it would still be replaced. */
static void escape(struct buffer *out, struct slice text)
{
    card_mark_doubled(out, text, '{');
}

static enum status push_text(json_t *body, const char *text, const char *key, const char *value,
                             struct error *error)
{
    return json_push(body,
                     json_pack("{ss s[{ss ss ss}]}", "type", "RichTextBlock", "inlines", "type",
                               "TextRun", "text", text, key, value),
                     error);
}

static enum status push_body(json_t *body, const struct card *card, struct error *error)
{
    TRY(push_text(body, card->title, "size", "Large", error));
    TRY(push_text(body, card->subject, "weight", "Bolder", error));
    for (const struct card_part *part = card->parts; part < card->parts + CARD_SLOT_COUNT; part++) {
        if (part->label != NULL) {
            TRY(push_text(body, part->label, "weight", "Bolder", error));
            TRY(push_text(body, buffer_text(&part->text), "fontType", "Monospace", error));
        }
    }
    if (!card->is_open) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer expiry = buffer_make(KIB);
    card_append_expiry(&expiry, card);
    TRY(buffer_check(&expiry, error));
    return push_text(body, buffer_text(&expiry), "size", "Small", error);
}

static enum status show(const struct channel *channel, struct json_client *client,
                        const struct card *card, struct message_id *message, struct error *error)
{
    (void)message;
    AUTO_JSON json_t *content = json_pack(
        "{ss ss s[] s[{ss ss ss}]}", "type", "AdaptiveCard", "version", "1.2", "body", "actions",
        "type", "Action.OpenUrl", "title", "Open in Assent", "url", card->link);
    TRY(push_body(json_object_get(content, "body"), card, error));
    AUTO_JSON json_t *body =
        json_pack("{ss s[{ss sO}]}", "type", "message", "attachments", "contentType",
                  "application/vnd.microsoft.card.adaptive", "content", content);
    return channel_call(channel, client, &(struct channel_call){.method = "POST", .body = body},
                        error);
}

const struct chat_tool CHAT_TEAMS = {
    .show = show,
    /* JSON can double a text's size, and a message may have 28 KB. */
    .format = {.part_bytes = 10000, .total_bytes = 10000, .escape = escape},
};
