/* The pending actions as one person sees them, found without reading any action's content. */
#pragma once

#include "approvals/ledger/ledger.h"
#include "approvals/model/action.h"

enum inbox_show {
    INBOX_ALL,
    INBOX_YOURS,
    INBOX_OTHERS,
};

enum inbox_order {
    INBOX_BY_EXPIRY,
    INBOX_OLDEST_FIRST,
    INBOX_NEWEST_FIRST,
};

struct inbox_reader {
    const struct principal *person;
    bool is_in_dashboard;  /* then only what they can approve there is theirs */
    int64_t issued_record; /* their sign-in counts for no older action; or 0 */
};

struct inbox_item {
    bool is_yours;
    int64_t rank; /* within yours, and within the rest, the smaller comes first */
    struct id id;
};

struct inbox_filter {
    enum inbox_show show;
    enum inbox_order order;
    const char *agent; /* an id, or NULL */
    const char *tool;  /* or NULL */
};

struct inbox {
    struct inbox_item *items; /* those that match, in order */
    size_t count;
    enum inbox_order order;

    /* Whatever the filter. */
    int64_t pending;
    int64_t yours;
    json_t *by_agent; /* counts, by id */
    json_t *by_tool;
};

void inbox_release(struct inbox *inbox);
#define AUTO_INBOX CLEANUP(inbox_release)

/* Fills a zeroed inbox. The person is within the transaction's snapshot. */
MUST_CHECK enum status inbox_gather(const struct transaction *transaction,
                                    const struct inbox_reader *reader,
                                    const struct inbox_filter *filter, struct inbox *inbox,
                                    struct error *error);

/* The place of the first item that comes after this one, which need no longer be there. */
size_t inbox_place_after(const struct inbox *inbox, const struct inbox_item *item);

/* The ways, as bits, in which this person's approval would bring a pending action nearer to it. */
unsigned inbox_ways_to_approve(const struct snapshot *snapshot, const struct action *action,
                               const struct principal *person);

/* Whether the reader has one of those ways. */
bool inbox_can_decide(const struct snapshot *snapshot, const struct action *action,
                      const struct inbox_reader *reader);
