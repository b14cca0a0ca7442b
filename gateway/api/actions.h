/* What the handlers for actions share. */
#pragma once

#include "gateway/api/common/action_view.h"

#define API_LONGEST_WAIT_SECONDS 3600

/* How long a caller waits for an action. */
struct patience {
    struct id action;
    int64_t until_ms;      /* on clock_steady_ms() */
    bool waits_for_people; /* or only for a run */
    unsigned open_code;    /* the reply's code if the action is still open */
    bool has_joined;       /* an earlier call made the action, and the reply says so */
};

/* Reads `wait`. If it is absent, `patience` keeps what it has. */
MUST_CHECK enum status api_read_patience(const struct request *request, struct patience *patience,
                                         struct error *error);

/* A step, for a request whose state starts with a `struct patience`: waits, then replies. */
request_step api_await;

/* For such a request too: replies with `request->action` as it is. */
MUST_CHECK enum status api_end_wait(struct request *request, unsigned code, struct error *error);

/* Replies with `request->action`, as the caller may see it. */
MUST_CHECK enum status api_reply_action(struct request *request, unsigned code,
                                        struct error *error);

/*
 * Submits what `request->json` asks for, as the body of POST /v1/actions would, and replies.
 * The request must have no state. `upload` is as in struct pipeline_call, or NULL; its file is
 * removed afterwards.
 */
MUST_CHECK enum status api_submit_parsed(struct request *request, const char *upload,
                                         struct error *error);
