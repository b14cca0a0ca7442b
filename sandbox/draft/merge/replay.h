/* Takes a journal's steps, through the mounted overlays, so that running processes see them. */
#pragma once

#include "sandbox/draft/merge/journal.h"

/* For a child that overrides modes. `journal_fd` is a finished journal. Does not sync. */
MUST_CHECK enum status replay_journal(int journal_fd, int view_fd, int base_fd,
                                      struct error *error);
