/*
 * A job's turn in its draft. Jobs share it while they start a program or write a file. A job that
 * has it alone also holds every process of the draft still. A turn ends with its worker.
 */
#pragma once

#include "sandbox/draft/live/sandbox.h"
#include "sandbox/jail/pause.h"

struct draft_turn {
    const struct draft_sandbox *draft;
    int lock_fd;
    int writing_fd;
    struct pause pause;
};

static inline struct draft_turn draft_turn_make(const struct draft_sandbox *draft)
{
    return (struct draft_turn){.draft = draft, .lock_fd = -1, .writing_fd = -1};
}

void draft_turn_release(struct draft_turn *turn);
#define AUTO_TURN CLEANUP(draft_turn_release)

/*
 * These wait. False, with the outcome filled, if the job is not to be done: as once `cancel_fd` is
 * readable. `spared` is a process that is not paused, by its id in the sandbox, or 0.
 */
bool draft_turn_share(struct draft_turn *turn, int cancel_fd, struct tool_result *outcome);
bool draft_turn_take_alone(struct draft_turn *turn, pid_t spared, int cancel_fd,
                           struct tool_result *outcome);

/* After one of those, so that two edits of one file do not start from the same text. */
bool draft_turn_take_writing(struct draft_turn *turn, int cancel_fd, struct tool_result *outcome);
