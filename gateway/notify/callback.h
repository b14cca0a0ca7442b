/* A press of a card's button, as a chat tool reports it, and what the tools' readers share. */
#pragma once

#include "approvals/model/id.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/json.h"

#define CLICK_REASON_LIMIT 1000 /* characters */
#define CLICK_TOLERANCE_MS (5 * MINUTE_MS)

/* The request, not yet believed. */
struct callback {
    struct slice body;
    const char *(*header)(const void *request, const char *name); /* NULL if absent */
    const void *request;
    int64_t now_ms;
};

enum click_verb {
    CLICK_NOTHING = 0, /* a link was opened, or the tool is checking its address */
    CLICK_APPROVE,
    CLICK_ASK_REASON, /* Reject was pressed */
    CLICK_REJECT,     /* and the reason has been given */
    CLICK_UNPROVEN,   /* anybody could have named this account: nothing is read, logged or told */
};

/* What a button carries: an action's id and its gate's digest, in 80 characters. */
struct ticket {
    char text[ID_LENGTH + sizeof ":" + 43];
};

/* Strings are borrowed from `payload`. */
struct click {
    json_t *payload;
    const char *gateway_url;
    enum click_verb verb;
    bool would_approve; /* for CLICK_UNPROVEN, which button it was */
    struct ticket ticket;
    struct id action;
    struct hash_text digest;
    const char *account;
    bool is_outsider;   /* the account is from another workspace, and so nobody's here */
    const char *room;   /* where the card is; or NULL */
    const char *reason; /* or NULL */

    struct hash fingerprint; /* the same for a replay */
    int64_t valid_until_ms;
};

void click_release(struct click *click);
#define AUTO_CLICK CLEANUP(click_release)

MUST_CHECK enum status ticket_make(const struct id *action, const char *digest,
                                   struct ticket *ticket, struct error *error);

/* Sets the click's ticket, action and digest, and checks that it has an account. */
MUST_CHECK enum status click_take_ticket(struct click *click, struct slice text,
                                         struct error *error);

/* For a signed callback: refuses it unless `timestamp`, in seconds, is within the tolerance. */
MUST_CHECK enum status click_check_time(struct click *click, const struct callback *callback,
                                        const char *timestamp, struct error *error);

/* The same words whatever was wrong with it. */
#define click_fail_forged(error) \
    fail((error), STATUS_UNAUTHENTICATED, "the callback's signature is missing or wrong")

/* The member at a path such as "user.id", or NULL. A part that is a digit indexes an array. */
json_t *click_find(const json_t *object, const char *path);
const char *click_find_text(const json_t *object, const char *path);
