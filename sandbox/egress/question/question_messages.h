/*
 * What travels on a question's socket, as messages of ipc/wire.h:
 *
 *   proxy    {args, lacks_body, client_port}
 *   gateway  {held: true, action, reason}, if people are asked
 *   gateway  {kind, status, reason, action, headers, scrubbed, body_limit}. After ANSWER_NEEDS_BODY
 *            come one byte and the file, and then it starts again
 *   proxy    after ANSWER_SEND: {report, status, cause}, until one is not REPORT_ANSWERED
 */
#pragma once

#include "sandbox/egress/question/question.h"

/* A control character in a body takes six bytes. */
#define QUESTION_MESSAGE_LIMIT (6 * QUESTION_INLINE_BODY_LIMIT + MIB)

/* It must fit in the socket, since the gateway waits for no proxy. */
#define ANSWER_MESSAGE_LIMIT (192 * KIB)

enum question_report {
    REPORT_UNSENT = 1,
    REPORT_ANSWERED,
    REPORT_ENDED,
};
