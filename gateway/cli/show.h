/* An action, as the API gives it, laid out for a person. Nothing is cut, and nothing is hidden. */
#pragma once

#include "base/clock.h"
#include "base/json.h"

/* For an action whose changes wait: the exit code of its run, if that failed; else 0. */
int64_t show_failed_exit_code(const json_t *action);

void show_action(const json_t *action);

/* The changes, commits, refs and `left_out` of an action, or of show_draft's result. */
void show_change_set(const json_t *holder);

/* "2 from finance or legal via passkey; 1 from any approver" */
void show_append_requirements(struct buffer *out, const json_t *action);

/* "59m 30s", until the time in that field; "-" if there is none. */
struct clock_text show_time_left(const json_t *object, const char *field);
