/* An action, as the API gives it, laid out for a person. Nothing is cut, and nothing is hidden. */
#pragma once

#include "base/clock.h"
#include "gateway/cli/show_changes.h"

/* For an action whose changes wait: the exit code of its run, if that failed; else 0. */
int64_t show_failed_exit_code(const json_t *action);

/* Gives the action with the entries of its change set, and without their diffs. */
MUST_CHECK enum status show_load(const struct showing *showing, json_t **action,
                                 struct error *error);

/* Prints what show_load() gave, and fetches each diff in its turn. See pager_finish(). */
MUST_CHECK enum status show_action(struct showing *showing, const json_t *action, bool pages,
                                   bool *was_left, struct error *error);

/* "59m 30s", until the time in that field; "-" if there is none. */
struct clock_text show_time_left(const json_t *object, const char *field);
