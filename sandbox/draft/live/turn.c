#include "sandbox/draft/live/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/clock.h"
#include "sandbox/ipc/wire.h"

#define TURN_LOCK NAMESPACE_ROOT "/turn"
#define WRITING_LOCK NAMESPACE_ROOT "/writing"
#define RETRY_MS 5

/* Less than the gateway waits past a job's timeout before it takes the worker for hung. */
#define LONGEST_WAIT_MS (5 * MINUTE_MS)

void draft_turn_release(struct draft_turn *turn)
{
    if (turn->pause.tracer != 0) {
        turn->draft->board->paused_by = 0;
    }
    pause_end(&turn->pause);
    fd_close(&turn->writing_fd);
    fd_close(&turn->lock_fd);
}

static bool lock(const char *path, int kind, int *lock_fd, int cancel_fd,
                 struct tool_result *outcome)
{
    int64_t due_ms = clock_steady_ms() + LONGEST_WAIT_MS;
    *lock_fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    for (int64_t wait_ms = 0; !wire_await(cancel_fd, wait_ms); wait_ms = RETRY_MS) {
        if (flock(*lock_fd, kind | LOCK_NB) == 0) {
            return true;
        }
        if (errno != EWOULDBLOCK || clock_steady_ms() > due_ms) {
            outcome->end = TOOL_NOT_RUN;
            error_set(&outcome->cause, "Nothing ran: another call has kept the draft to itself "
                                       "for five minutes. Try again once that has ended.");
            return false;
        }
    }
    outcome->end = TOOL_CANCELLED;
    return false;
}

bool draft_turn_share(struct draft_turn *turn, int cancel_fd, struct tool_result *outcome)
{
    return lock(TURN_LOCK, LOCK_SH, &turn->lock_fd, cancel_fd, outcome);
}

bool draft_turn_take_writing(struct draft_turn *turn, int cancel_fd, struct tool_result *outcome)
{
    return lock(WRITING_LOCK, LOCK_EX, &turn->writing_fd, cancel_fd, outcome);
}

bool draft_turn_take_alone(struct draft_turn *turn, pid_t spared, int cancel_fd,
                           struct tool_result *outcome)
{
    const struct draft_sandbox *draft = turn->draft;
    if (!lock(TURN_LOCK, LOCK_EX, &turn->lock_fd, cancel_fd, outcome)) {
        return false;
    }
    if (!draft->has_jail) {
        return true;
    }
    if (pause_begin(&draft->jail, spared, &turn->pause, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
        error_prefix(&outcome->cause, "Nothing ran, as the draft's processes could not be paused. "
                                      "End them, and try again");
        return false;
    }
    draft->board->paused_by = getpid();
    return true;
}
