/* How an action ended, in the words that its agent and people read wherever it is shown. */
#pragma once

#include "approvals/model/action.h"

/*
 * Says what became of its staged changes, in whole sentences. Appends nothing if there were none,
 * if it is still open, or if it simply succeeded. With `is_secret`, for an agent from which the run
 * is withheld, the words do not depend on what the run did.
 */
void outcome_append_changes(struct buffer *out, const struct action *action, bool is_secret);

/* Whether it submits a draft. A caller's tool of that name does not. */
bool outcome_is_submission(const struct action *action);
bool outcome_view_is_submission(const json_t *view);

/* Whether it has changes to files or to git, as the API shows it. */
bool outcome_view_has_changes(const json_t *view);

/* The exit code of its run, also if that is withheld from its agent; 0 if it has none. */
int64_t outcome_exit_code(const struct action *action);

struct outcome_word {
    char text[24];
};

/* For an action as the API shows it: its status, or "HTTP 500" in the place of "succeeded". */
struct outcome_word outcome_word_of(const json_t *view);

/* Whether it succeeded, and no reply to it or to its steps was an HTTP error. */
bool outcome_is_success(const json_t *view);
