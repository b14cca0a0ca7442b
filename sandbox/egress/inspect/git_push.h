/* What a push over git's HTTP protocol would do to the server's refs. No I/O. */
#pragma once

#include "sandbox/egress/inspect/request_head.h"

#define GIT_PUSH_RESULT_TYPE "application/x-git-receive-pack-result"

/* Whether it is the empty push with which git tries its credentials before a large one. */
bool git_push_is_probe(const struct request_head *head, struct slice whole_body);

/*
 * From the start of the body, adds `refs`: [{name, old?, new?}], and any `push_options`. Adds
 * nothing for another kind of request, or unless all of both can be read: a part would mislead.
 */
MUST_CHECK enum status git_push_describe(const struct request_head *head, struct slice body,
                                         json_t *args, struct error *error);
