/*
 * Replays a log, record by record, and says of each action whether the rules were followed.
 *
 * It keeps a byte for each record, eight for each action, and a bounded number of whole actions.
 * Any other that it needs, it has read again.
 */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"

#define REVIEW_MOST_FINDINGS 100

/* An action counts once, under the highest that applies to any of its records. */
enum review_class {
    REVIEW_AGREED = 0,
    REVIEW_OTHER_EVALUATOR,
    REVIEW_WITHHELD,
    REVIEW_ERASED,
    REVIEW_DISAGREED, /* also counts records of no action that break a rule */
    REVIEW_CLASS_COUNT,
};

struct review_tally {
    int64_t counts[REVIEW_CLASS_COUNT];
    struct string_list findings; /* the first disagreements, each with its record */
};

MUST_CHECK enum status review_note(struct review_tally *tally, int64_t record, const char *action,
                                   const char *finding, struct error *error);

/* Starts a zeroed entry with a record that has been taken already, and all its content at hand. */
typedef enum status review_loader(void *source, int64_t index, struct audit_entry *entry,
                                  struct error *error);

/* What a record came to. All of it lasts only for the call. */
struct review_event {
    const struct audit_entry *entry;
    const struct authority *authority;
    const struct action *action; /* as the record left it; NULL if it is of none, or disagrees */
    enum action_status before;
    const char *finding; /* or NULL */
};

struct review_observer {
    enum status (*observe)(void *context, const struct review_event *event,
                           struct error *error); /* or NULL */
    void *context;
};

struct review_options {
    const char *origin;
    review_loader *load;
    void *source;
    struct review_observer observer;
    struct review_tally *tally;
};

struct review;

MUST_CHECK enum status review_new(const struct review_options *options, struct review **review,
                                  struct error *error);

/* NULL is skipped. */
void review_free(struct review *review);

/*
 * Takes the next record, and may take over its entry. `lack` says why some of its content is
 * missing, if it is. A disagreement is no failure: it goes into the tally.
 */
MUST_CHECK enum status review_take(struct review *review, struct audit_entry *entry,
                                   enum review_class lack, size_t content_bytes,
                                   struct error *error);
