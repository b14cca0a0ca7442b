/* Takes a journal's steps, through the mounted overlays, so that running processes see them. */
#pragma once

#include "sandbox/draft/merge/journal.h"

struct replay_request {
    int journal_fd; /* a finished journal, on the disk beneath the two */
    int view_fd;
    int base_fd;
    const struct hidden *hidden; /* which may be more than when the journal was written */
};

/*
 * For a child that overrides modes. Every new file is whole and on disk before any takes its place,
 * so neither a full disk nor a loss of power leaves half of one. The places are not synced.
 */
MUST_CHECK enum status replay_journal(const struct replay_request *request, struct error *error);
