/*
 * The gateway's side of the questions that egress proxies ask about requests by code.
 *
 * One thread serves every proxy's line, and waits for none of them. A request that needs no record
 * is answered from the policy alone. Any other goes through the pipeline, as an action.
 */
#pragma once

#include "gateway/pipeline/runners.h"

struct proxy_lines;

/*
 * Borrows the socket of sandbox_executor_announcements(). Nothing is asked before the first run, so
 * the pipeline may get its writer after this.
 */
MUST_CHECK enum status proxy_lines_start(const struct pipeline *pipeline, struct runners *runners,
                                         int announcements_fd, struct proxy_lines **lines,
                                         struct error *error);

/* For a run that is over: blocks until what its proxy has told of its requests is recorded. */
void proxy_lines_await_ends(struct proxy_lines *lines, const char *run);

/* From now on no client is kept waiting for people. What it asked for stays pending. */
void proxy_lines_drain(struct proxy_lines *lines);

/*
 * Ends every question and the thread, once the waiters are closed. The writer and the workers must
 * still be there. Both of these skip NULL.
 */
void proxy_lines_stop(struct proxy_lines *lines);
void proxy_lines_free(struct proxy_lines *lines);
