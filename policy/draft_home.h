/* What a call in a draft takes from the home folder, where other calls can put it. */
#pragma once

#include "policy/policy.h"

#define DRAFT_HOME "/home/sandbox"

/* A shell_lookup over a profile with drafts: the variables that its sandbox starts with. */
const char *draft_home_variable(const void *profile, struct slice name);

/* The folders of PATH that are in it. NULL ends the list, as it does the next. */
extern const char *const DRAFT_HOME_PROGRAMS[];

/* What well-known programs run or obey as they start, from the home folder. */
extern const char *const DRAFT_HOME_START_FILES[];
