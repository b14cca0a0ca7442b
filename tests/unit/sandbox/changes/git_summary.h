/* What goes to git, in one line that a test can compare. */
#pragma once

#include "base/json.h"

/*
 * Such as "main-1[~a] HEAD | two[+b] | [~c] | +.git/config": the refs with their removed commits,
 * the commits by their subjects, what is staged, and the entries of `changes`. To free.
 */
char *git_summary(const json_t *git, const json_t *changes);
