#include "gateway/notify/card.h"

#include "base/text.h"

#define CUT_MARK "\n[cut: the rest is in the dashboard]"
#define GROWTH 16 /* masking, marking and escaping make no text this many times longer */

void card_release(struct card *card)
{
    for (size_t at = 0; at < CARD_SLOT_COUNT; at++) {
        buffer_release(&card->parts[at].text);
    }
    free(card->link);
    string_list_release(&card->groups);
    string_list_release(&card->accounts);
    redactor_release(&card->redactor);
    *card = (struct card){0};
}

enum status card_begin(struct card *card, const struct card_setting *setting, const char *action,
                       struct error *error)
{
    card->setting = *setting;
    AUTO_BUFFER struct buffer link = buffer_make(2 * KIB);
    buffer_printf(&link, "%s/%s%s", setting->gateway_url, action == NULL ? "" : "actions/",
                  action == NULL ? "" : action);
    return buffer_take(&link, &card->link, error);
}

static enum status render(struct card *card, struct slice text, size_t kept, struct buffer *out,
                          struct error *error)
{
    AUTO_BUFFER struct buffer masked = buffer_make(out->limit);
    AUTO_BUFFER struct buffer visible = buffer_make(out->limit);
    TRY(redact_text(&card->redactor, text, kept, &masked, error));
    text_append_visible(&visible, buffer_slice(&masked), TEXT_MANY_LINES);
    buffer_append_text(&visible, kept < text.length ? CUT_MARK : "");
    TRY(buffer_check(&visible, error));
    buffer_reset(out);
    card->setting.format->escape(out, buffer_slice(&visible));
    return buffer_check(out, error);
}

size_t card_room_for(const struct card *card, enum card_slot slot)
{
    const struct card_format *format = card->setting.format;
    size_t total = format->total_bytes;
    size_t room = total > card->spent_bytes ? total - card->spent_bytes : 0;
    room = room < format->part_bytes ? room : format->part_bytes;
    /* What stands beside the action must not crowd out the action itself. */
    if (slot == CARD_OUTCOME || slot == CARD_GIST || slot > CARD_CONTENT) {
        room = room < total / 4 ? room : total / 4;
    }
    return room > CARD_SMALLEST_PART ? room : CARD_SMALLEST_PART;
}

enum status card_put(struct card *card, enum card_slot slot, const char *label, struct slice text,
                     struct error *error)
{
    if (text.length == 0) {
        return STATUS_OK;
    }
    size_t room = card_room_for(card, slot);
    struct card_part *part = &card->parts[slot];
    *part = (struct card_part){label, buffer_make(room * GROWTH)};
    /* The cut is made in the agent's own text, so it never falls inside a mark or an escape. */
    size_t kept = text.length < room ? text.length : room;
    TRY(render(card, text, kept, &part->text, error));
    while (part->text.length > room) {
        kept = kept * room / part->text.length;
        TRY(render(card, text, kept, &part->text, error));
    }
    card->spent_bytes += part->text.length;
    return STATUS_OK;
}

enum status card_put_lines(struct card *card, enum card_slot slot, const char *label,
                           const struct buffer *lines, struct error *error)
{
    TRY(buffer_check(lines, error));
    struct slice text = buffer_slice(lines);
    text.length -= slice_ends_with(text, "\n");
    return card_put(card, slot, label, text, error);
}

void card_append_time_left(struct buffer *out, const struct card *card)
{
    int64_t left_ms = card->expires_ms - card->setting.now_ms;
    buffer_printf(out, "(%s left when this was written)",
                  clock_format_span(left_ms > 0 ? left_ms : 0).text);
}

void card_append_expiry(struct buffer *out, const struct card *card)
{
    struct clock_text time = clock_format(card->expires_ms);
    buffer_printf(out, "Expires %.10s %.5s UTC ", time.text, time.text + strlen("YYYY-MM-DDT"));
    card_append_time_left(out, card);
}

void card_mark_doubled(struct buffer *out, struct slice text, char byte)
{
    for (size_t at = 0; at < text.length; at++) {
        if (at > 0 && text.data[at] == byte && text.data[at - 1] == byte) {
            buffer_printf(out, "<U+%04X>", (unsigned)byte);
        } else {
            buffer_append_byte(out, text.data[at]);
        }
    }
}

/* Discord has no way to escape within a fence, and no longer fence. */
void card_escape_fenced(struct buffer *out, struct slice text)
{
    card_mark_doubled(out, text, '`');
}

void card_append_fenced(struct buffer *out, const struct card *card)
{
    for (const struct card_part *part = card->parts; part < card->parts + CARD_SLOT_COUNT; part++) {
        if (part->label != NULL) {
            buffer_printf(out, "**%s**\n```\n%s\n```\n", part->label, buffer_text(&part->text));
        }
    }
}
