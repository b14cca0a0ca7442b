/*
 * What one supervisor of a draft leaves for the next call, in a folder that no code sees.
 *
 * None of this fails: on a full disk the draft must still open, so that room can be made.
 */
#pragma once

#include "base/json.h"

/* Turns the marks of a supervisor that died into notices, and marks the draft as unsynced. */
void draft_notes_open(const char *notes);

void draft_notes_mark_processes(const char *notes, bool has_processes);
void draft_notes_mark_synced(const char *notes);

/* Sentences for the agent; and those that say that its processes have ended, and why. */
void draft_notes_leave(const char *notes, const char *notice);
void draft_notes_leave_end(const char *notes, const char *why);

/* Gives all such sentences to this result, and to no later one. */
void draft_notes_take(const char *notes, json_t *result);
