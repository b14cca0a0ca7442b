/*
 * What a chat message says, apart from how each tool lays it out.
 *
 * Whatever an agent wrote is only ever in a part's text: masked, with hidden characters marked,
 * within the tool's limits and escaped for the place where that tool shows text literally.
 */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"
#include "gateway/notify/callback.h"
#include "gateway/render/redact.h"

/* A part gets this much even once the total is spent, so that its cut can be seen. */
#define CARD_SMALLEST_PART 100

/* More than any card shows, by enough to find a credential at the cut. */
#define CARD_GATHERED_BYTES (16 * KIB)

#define CARD_GIST_LABEL "In short"

struct card_format {
    size_t part_bytes; /* after escaping */
    size_t total_bytes;
    void (*escape)(struct buffer *out, struct slice text);
};

/* In the order shown. */
enum card_slot {
    CARD_OUTCOME,
    CARD_FINDINGS,
    CARD_GIST,
    CARD_PROGRAM,
    CARD_ARGUMENTS,
    CARD_CHANGES,
    CARD_CONTENT,
    CARD_MADE_BY,
    CARD_APPROVING,
    CARD_CONTEXT,
    CARD_WHY,
    CARD_REASON,
    CARD_VOTES,
    CARD_SLOT_COUNT,
};

struct card_part {
    const char *label; /* NULL: the slot is empty */
    struct buffer text;
};

/* Where a card is going. Everything is borrowed. */
struct card_setting {
    const struct card_format *format;
    const char *channel;
    const json_t *mentions;
    const char *gateway_url;
    int64_t now_ms;
};

struct card {
    struct card_setting setting;
    const char *title;
    char title_text[32]; /* where a title that is no constant is kept */
    char subject[256];   /* plain words and names, without markup characters other than ._- */
    struct card_part parts[CARD_SLOT_COUNT];
    const char *note; /* or NULL */
    char *link;
    char nonce[25]; /* the same on each attempt to post it; or empty */

    bool is_open; /* it can be voted on; the rest is set only then */
    bool is_whole;
    bool offers_approval;
    struct ticket ticket;
    int64_t expires_ms;

    /* Whom to alert, by the tool's own ids. */
    struct string_list groups;
    struct string_list accounts;

    struct redactor redactor;
    size_t spent_bytes;
};

void card_release(struct card *card);
#define AUTO_CARD CLEANUP(card_release)

/* Starts a zeroed card that links to the action, or with NULL to the dashboard's first page. */
MUST_CHECK enum status card_begin(struct card *card, const struct card_setting *setting,
                                  const char *action, struct error *error);

/* Fills a slot, unless the text is empty, from what is left of the total. */
MUST_CHECK enum status card_put(struct card *card, enum card_slot slot, const char *label,
                                struct slice text, struct error *error);

/* The same for lines that were gathered. The last one's end is left out. */
MUST_CHECK enum status card_put_lines(struct card *card, enum card_slot slot, const char *label,
                                      const struct buffer *lines, struct error *error);

/* How many bytes the slot would get now. */
size_t card_room_for(const struct card *card, enum card_slot slot);

/*
 * Fills a zeroed card with the action as it stands, for the event at `record`. `parent` is the run
 * that made a request by code; for any other action it is not read.
 */
MUST_CHECK enum status card_of_action(struct card *card, const struct card_setting *setting,
                                      const struct snapshot *snapshot, const struct action *action,
                                      const struct action *parent, int64_t record,
                                      struct error *error);

/* Adds whom the action's gate asks; after an escalation, those whom it added. */
MUST_CHECK enum status card_alert(struct card *card, const struct snapshot *snapshot,
                                  const struct action *action, int64_t record, struct error *error);

/* "Expires 2026-12-25 08:01 UTC (59m 58s left when this was written)", and only what is in
 * brackets. */
void card_append_time_left(struct buffer *out, const struct card *card);
void card_append_expiry(struct buffer *out, const struct card *card);

/* For tools that speak Markdown: the format's `escape`, and the parts in code fences. */
void card_escape_fenced(struct buffer *out, struct slice text);
void card_append_fenced(struct buffer *out, const struct card *card);

/* An `escape` that writes a byte as <U+0060> wherever it follows itself. */
void card_mark_doubled(struct buffer *out, struct slice text, char byte);
