/* A record of the log as server-sent events. */
#pragma once

#include "approvals/store/store.h"
#include "gateway/render/action.h"

/* Appends the events that this viewer gets for the record: none, one or two. */
MUST_CHECK enum status sse_event_append_record(struct buffer *out, const struct viewer *viewer,
                                               const struct transaction *transaction, int64_t index,
                                               struct error *error);

#define SSE_EVENT_NO_ID (-1)

/* NULL data is a failed allocation, which marks the buffer. */
void sse_event_append(struct buffer *out, int64_t id, const char *name, const json_t *data);
