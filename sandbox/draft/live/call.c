#include "sandbox/draft/live/call.h"

#include <poll.h>

#include "base/clock.h"
#include "sandbox/draft/live/artifacts.h"
#include "sandbox/draft/live/file_job.h"
#include "sandbox/draft/live/hosts.h"
#include "sandbox/jail/lasting.h"

/* The time that `server > log &` may take to let go of the call's own output. */
#define LETTING_GO_MS 10

struct draft_call draft_call_make(const struct draft_sandbox *draft)
{
    return (struct draft_call){
        .draft = draft,
        .jail = jail_make(draft->jail.shared),
        .output = {.folder = draft->output.text, .fd = -1},
        .streams = {SCRUB_STREAM_OF(&draft->paths.job.scrubber),
                    SCRUB_STREAM_OF(&draft->paths.job.scrubber)},
    };
}

static bool runs_beside_others(const struct draft_sandbox *draft)
{
    const pid_t self = getpid();
    for (size_t at = 0; at < INIT_MOST_CALLS; at++) {
        const struct draft_worker *worker = &draft->board->workers[at];
        if (worker->is_busy && worker->runs_code && worker->pid != self) {
            return true;
        }
    }
    return false;
}

/* Where background processes have taken every place, not even a `kill` could start. */
static void explain_no_room(const struct draft_sandbox *draft, struct error *cause)
{
    if (runs_beside_others(draft)) {
        error_set(cause, "Nothing ran: the draft is at its `processes` limit. Try again once its "
                         "other calls have ended.");
    } else {
        draft_sandbox_ask_end(draft, DRAFT_AT_LIMIT, MONITOR_PROCESSES);
        error_set(cause, "Nothing ran: background processes had filled the draft's `processes` "
                         "limit, so they have been ended. Try again.");
    }
}

static enum status start(struct draft_call *call, const struct sandbox_job *job,
                         struct error *error)
{
    const struct draft_sandbox *draft = call->draft;
    draft->board->runs_begun++;
    draft_sandbox_refresh_mounts(draft);
    call->artifacts_since_ns = draft_artifacts_prepare(draft);
    if (!call->jail.is_call) {
        int64_t file_bytes = draft->board->is_over_disk ? 0 : job->limits.disk_bytes;
        enum status status = lasting_start(&draft->jail, job, file_bytes, &call->jail, error);
        if (status == STATUS_THROTTLED) {
            explain_no_room(draft, error);
        }
        TRY(status);
    } else {
        TRY(jail_announce(&draft->jail, job, call->jail.program, error));
    }
    return job->task == SANDBOX_CALL ? program_place_call(job, error) : STATUS_OK;
}

static enum status gather(const struct draft_call *call, const struct monitor *monitor,
                          int64_t started_ms, struct tool_result *outcome, struct error *error)
{
    const struct draft_sandbox *draft = call->draft;
    TRY(jail_list_layers(&draft->jail, &outcome->layers, error));
    TRY(monitor_report(monitor, &outcome->result, error));
    const char *lack = egress_lack(draft->jail.proxy);
    if (lack != NULL) {
        result_notice_add(outcome->result, "%s", lack);
    }
    TRY(draft_hosts_take(draft->notes.text, draft->jail.proxy, started_ms, outcome, error));
    return draft_artifacts_collect(draft, monitor->job, call->artifacts_since_ns, outcome->result,
                                   error);
}

static bool is_held_open(int pipe_fd)
{
    return pipe_fd >= 0 && poll(&(struct pollfd){.fd = pipe_fd}, 1, LETTING_GO_MS) == 0;
}

static void tell_of_output(struct draft_call *call, const struct monitor *monitor,
                           struct tool_result *outcome)
{
    struct error ignored;
    struct draft_output *output = &call->output;
    if (output->length != call->told_length) {
        call->told_length = output->length;
        result_notice_add(outcome->result,
                          "What was printed between calls is in " DRAFT_OUTPUT "/%s.",
                          output->name);
    } else if (!outcome->is_kept && monitor_ended_by_itself(monitor, &ignored) &&
               (is_held_open(call->jail.stdout_fd) || is_held_open(call->jail.stderr_fd)) &&
               draft_output_open(output)) {
        result_notice_add(outcome->result,
                          "This call left processes running. What they print from now on goes "
                          "to " DRAFT_OUTPUT "/%s.",
                          output->name);
    }
}

static void conclude(struct draft_call *call, struct monitor *monitor, int64_t started_ms,
                     struct tool_result *outcome)
{
    const struct draft_board *board = call->draft->board;
    if (board->end != DRAFT_LIVES && monitor->exit_code != 0 && !monitor->was_cancelled) {
        error_set(&outcome->cause, "The draft's processes were ended, this call's too: %s.",
                  draft_sandbox_explain_end(call->draft).message);
        if (board->end == DRAFT_AT_LIMIT) {
            monitor_stop_for(monitor, board->limit);
        }
    }
    if (gather(call, monitor, started_ms, outcome, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_FAILED;
    } else if (monitor->was_cancelled) {
        outcome->end = TOOL_CANCELLED;
    } else {
        outcome->end = monitor_succeeded(monitor) ? TOOL_SUCCEEDED : TOOL_FAILED;
    }
    tell_of_output(call, monitor, outcome);
}

void draft_call_run(struct draft_call *call, const struct sandbox_job *job, int cancel_fd,
                    struct tool_result *outcome)
{
    const struct draft_sandbox *draft = call->draft;
    AUTO_TURN struct draft_turn turn = draft_turn_make(draft);
    if (!draft_begin_job(&turn, job, call->jail.program, cancel_fd, outcome)) {
        outcome->is_kept = call->jail.is_call;
        return;
    }
    const bool is_over_disk = draft->board->is_over_disk;
    const int64_t started_ms = clock_steady_ms();
    AUTO_MONITOR struct monitor monitor = monitor_start(job, NULL);
    monitor.proxy = draft->jail.proxy;
    if (start(call, job, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
        return;
    }
    if (job->pins == NULL) {
        draft_turn_release(&turn);
        monitor.paused_by = &draft->board->paused_by;
    }
    if (job->task == SANDBOX_CALL) {
        outcome->is_kept = monitor_call(&monitor, &call->jail, cancel_fd);
        outcome->is_kept &= program_remove_call(job, &(struct error){0}) == STATUS_OK;
    } else {
        jail_open_gate(&call->jail);
        monitor_until_end(&monitor, &call->jail, cancel_fd);
    }
    conclude(call, &monitor, started_ms, outcome);
    if (turn.pause.holds_any) {
        result_notice_add(outcome->result, "This call needed approval, so the draft's other "
                                           "processes were paused while it ran.");
    }
    if (is_over_disk) {
        result_notice_add(outcome->result, DRAFT_OVER_DISK);
    }
}

/* Returns true once `socket_fd` is readable, and false once `channel_fd` is, or nothing is left. */
static bool keep_output(struct draft_call *call, int socket_fd, int channel_fd)
{
    int *pipes[] = {&call->jail.stdout_fd, &call->jail.stderr_fd};
    while (socket_fd >= 0 || *pipes[0] >= 0 || *pipes[1] >= 0) {
        struct pollfd watched[] = {
            {.fd = *pipes[0], .events = POLLIN},
            {.fd = *pipes[1], .events = POLLIN},
            {.fd = channel_fd, .events = POLLIN},
            {.fd = socket_fd, .events = POLLIN},
        };
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) < 0) {
            break;
        }
        for (size_t at = 0; at < COUNT_OF(pipes); at++) {
            if (watched[at].revents != 0) {
                draft_output_read(&call->output, pipes[at], &call->streams[at]);
            }
        }
        if (watched[2].revents != 0 || watched[3].revents != 0) {
            return watched[2].revents == 0;
        }
    }
    return false;
}

bool draft_call_idle(struct draft_call *call, int socket_fd)
{
    return keep_output(call, socket_fd, call->jail.channel_fd);
}

void draft_call_finish(struct draft_call *call)
{
    fd_close(&call->jail.channel_fd);
    keep_output(call, -1, -1);
    scrub_stream_release(&call->streams[0]);
    scrub_stream_release(&call->streams[1]);
}
