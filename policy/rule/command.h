/* The patterns of a rule's `command`. */
#pragma once

#include "policy/shell/shell.h"

/* In rising order of certainty. */
enum match {
    MATCH_NO = 0,
    MATCH_MAYBE, /* it depends on what only a run would tell */
    MATCH_YES,
};

struct command_pattern {
    char *text;
    struct string_list words; /* at least the program; without a last `*` */
    bool is_open_ended;       /* it had one */
};

/* Fills a zeroed pattern. Release it after a failure too. */
MUST_CHECK enum status command_pattern_parse(struct slice text, struct command_pattern *pattern,
                                             struct error *error);
void command_pattern_release(struct command_pattern *pattern);

/* For `allow`: word for word, the program as written, and no assignments. */
bool command_matches_narrowly(const struct command_pattern *pattern,
                              const struct shell_command *command);

/* For `ask` and `deny`: the program by its base name, and the other words anywhere, in order. */
enum match command_matches_broadly(const struct command_pattern *pattern,
                                   const struct shell_command *command);
