/* The pending actions as one person sees them. Content is read only of those that may be stale. */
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

/* What one reader can do about one pending action. */
struct inbox_part {
    unsigned ways;   /* as bits, those in which their approval would bring it nearer to running */
    bool can_decide; /* they have one of those ways */
    bool is_stale;   /* it could no longer run, so no approval would help */
};

/* The action needs no content. */
MUST_CHECK enum status inbox_find_part(const struct transaction *transaction,
                                       const struct action *action,
                                       const struct inbox_reader *reader, struct inbox_part *part,
                                       struct error *error);
