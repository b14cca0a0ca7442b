/*
 * The hosts that a draft's processes have asked for, on their way to an action's record. Those that
 * no action has yet are also kept in the draft's notes, where they outlast the proxy.
 */
#pragma once

#include "sandbox/egress/egress.h"

/* In a draft's folder: what one supervisor leaves to the next. No code sees it. */
#define DRAFT_NOTES "sandbox"

/* Writes down those that no action has yet. `proxy` may be NULL, here and below. */
void draft_hosts_keep(const char *notes, const struct egress_proxy *proxy,
                      const struct scrubber *scrubber);

/* Gives those, and leaves them for the next action. NULL if there are none. */
json_t *draft_hosts_peek(const char *notes, const struct egress_proxy *proxy,
                         const struct scrubber *scrubber);

/*
 * Gives the outcome those, and any that were asked for after `since_ms`, and tells of refusals in
 * its result. Without a proxy or a note, its `hosts` stays NULL.
 */
MUST_CHECK enum status draft_hosts_take(const char *notes, const struct egress_proxy *proxy,
                                        int64_t since_ms, struct tool_result *outcome,
                                        struct error *error);

typedef enum status draft_hosts_recorder(void *context, json_t *hosts, struct error *error);

/*
 * For the folder of a draft whose supervisor has been stopped: waits for that to go, and gives the
 * hosts that it left, if any, to `record`. They are kept unless that succeeds.
 */
MUST_CHECK enum status draft_hosts_take_last(const char *draft, draft_hosts_recorder *record,
                                             void *context, struct error *error);
