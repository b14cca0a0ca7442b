/*
 * Nobody approves their own work, and a draft holds the work of many calls. So whoever is barred
 * from a call that may have written to it is barred from all its later submissions too. No apply
 * lifts that: processes, left-out files, /tmp and the home folder can carry the work past it.
 */
#pragma once

#include "approvals/model/action.h"

/* Whether the action is such a call, and has started. The writer and the verifier both ask. */
bool draft_barred_is_extended(const struct action *action);
