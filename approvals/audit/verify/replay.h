/*
 * Replays a log, record by record, and says of each action whether the rules were followed.
 *
 * It keeps a byte for each record, eight for each action, and a bounded number of whole actions.
 * Any other that it needs, it has read again.
 */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"

#define REPLAY_MOST_FINDINGS 100

/* An action counts once, under the highest that applies to any of its records. */
enum replay_class {
    REPLAY_AGREED = 0,
    REPLAY_OTHER_EVALUATOR,
    REPLAY_WITHHELD,
    REPLAY_ERASED,
    REPLAY_DISAGREED, /* also counts records of no action that break a rule */
    REPLAY_CLASS_COUNT,
};

struct replay_tally {
    int64_t counts[REPLAY_CLASS_COUNT];
    struct string_list findings; /* the first disagreements, each with its record */
};

MUST_CHECK enum status replay_note(struct replay_tally *tally, int64_t record, const char *action,
                                   const char *finding, struct error *error);

/* Starts a zeroed entry with a record that has been taken already, and all its content at hand. */
typedef enum status replay_loader(void *source, int64_t index, struct audit_entry *entry,
                                  struct error *error);

/* What a record came to. All of it lasts only for the call. */
struct replay_event {
    const struct audit_entry *entry;
    const struct snapshot *snapshot;
    const struct action *action; /* as the record left it; NULL if it is of none, or disagrees */
    enum action_status before;
    const char *finding; /* or NULL */
};

struct replay_observer {
    enum status (*observe)(void *context, const struct replay_event *event,
                           struct error *error); /* or NULL */
    void *context;
};

struct replay_options {
    const char *origin;
    replay_loader *load;
    void *source;
    struct replay_observer observer;
    struct replay_tally *tally;
};

struct replay;

MUST_CHECK enum status replay_new(const struct replay_options *options, struct replay **replay,
                                  struct error *error);

/* NULL is skipped. */
void replay_free(struct replay *replay);

/*
 * Takes the next record, and may take over its entry. `lack` says why some of its content is
 * missing, if it is. A disagreement is no failure: it goes into the tally.
 */
MUST_CHECK enum status replay_take(struct replay *replay, struct audit_entry *entry,
                                   enum replay_class lack, size_t content_bytes,
                                   struct error *error);
