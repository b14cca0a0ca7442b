#include "sandbox/executor/draft_worker.h"

#include "base/clock.h"
#include "base/log.h"
#include "sandbox/draft/live/call.h"
#include "sandbox/draft/live/file_job.h"
#include "sandbox/draft/live/hosts.h"
#include "sandbox/draft/live/notes.h"
#include "sandbox/draft/live/shown.h"
#include "sandbox/executor/messages.h"
#include "sandbox/jail/lasting.h"

static bool runs_code(const struct sandbox_job *job)
{
    return job->task == SANDBOX_SHELL || job->task == SANDBOX_PYTHON || job->task == SANDBOX_CALL;
}

static bool merges(const struct sandbox_job *job)
{
    return job->task == SANDBOX_SUBMIT_DRAFT || job->task == SANDBOX_UPDATE_DRAFT;
}

static bool is_look(const struct sandbox_job *job)
{
    return job->task == SANDBOX_SHOW_DRAFT && json_get_boolean(job->args, SANDBOX_LOOK);
}

static enum status complete_shown(const struct draft_sandbox *draft, const struct sandbox_job *job,
                                  struct tool_result *outcome, struct error *error)
{
    if (is_look(job)) {
        outcome->hosts = draft_hosts_peek(draft->notes.text, draft->jail.proxy, &job->scrubber);
    } else {
        TRY(draft_shown_fit(job, outcome->result, error));
    }
    AUTO_JSON json_t *processes = NULL;
    TRY(lasting_list_processes(&draft->jail, &job->scrubber, &processes, error));
    return json_put(outcome->result, "processes", TAKE(processes), error);
}

static void show(const struct draft_sandbox *draft, const struct sandbox_job *job,
                 struct tool_result *outcome)
{
    draft_show(&draft->folder, job, outcome);
    if (outcome->end == TOOL_SUCCEEDED &&
        complete_shown(draft, job, outcome, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_FAILED;
    }
}

static void merge(const struct draft_sandbox *draft, const struct sandbox_job *job, int cancel_fd,
                  struct tool_result *outcome)
{
    AUTO_TURN struct draft_turn turn = draft_turn_make(draft);
    if (!draft_turn_take_alone(&turn, 0, cancel_fd, outcome)) {
        return;
    }
    if (job->task == SANDBOX_SUBMIT_DRAFT) {
        draft_submit(&draft->folder, job, outcome);
    } else {
        draft_update(&draft->folder, job, outcome);
    }
    /* A task's last call is mostly its submission, which must not leave hosts off the record. */
    struct error error;
    if (draft_hosts_take(draft->notes.text, draft->jail.proxy, INT64_MAX, outcome, &error) !=
        STATUS_OK) {
        log_error("%s: %s", job->draft, error.message);
    }
}

static void do_job(struct draft_call *call, const struct sandbox_job *job, int socket_fd,
                   struct tool_result *outcome)
{
    const struct draft_sandbox *draft = call->draft;
    if (!draft->has_files || (runs_code(job) && !draft->has_jail)) {
        /* The next job then finds a new supervisor, which tries again. */
        draft_sandbox_ask_end(draft, DRAFT_BROKEN, MONITOR_NO_LIMIT);
        outcome->end = TOOL_NOT_RUN;
        outcome->cause = draft->failure;
        return;
    }
    if (!is_look(job)) {
        draft_sandbox_restore_access(draft);
    }
    if (runs_code(job)) {
        draft_call_run(call, job, socket_fd, outcome);
        draft_sandbox_note_processes(draft);
    } else if (merges(job)) {
        merge(draft, job, socket_fd, outcome);
    } else if (job->task == SANDBOX_SHOW_DRAFT) {
        show(draft, job, outcome);
    } else {
        draft_file_job(draft, job, socket_fd, outcome);
    }
}

/* Others are steps that the gateway takes for itself, as is finding where a link leads. */
static bool reaches_agent(const struct sandbox_job *job, const json_t *result)
{
    return result != NULL && job->task != SANDBOX_HASH_FILES && job->task != SANDBOX_FIND_FILES &&
           !is_look(job) && json_get_text(result, "target") == NULL;
}

/* True if an interpreter is kept. */
static bool serve_job(struct draft_call *call, struct draft_worker *self, int socket_fd)
{
    const struct draft_sandbox *draft = call->draft;
    AUTO_JOB_MESSAGE struct job_message received = {0};
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    const struct sandbox_job *job = &received.job;
    if (job_socket_receive(socket_fd, &received, &outcome.cause) != STATUS_OK) {
        outcome.end = TOOL_NOT_RUN;
    } else {
        self->is_busy = true;
        self->runs_code = runs_code(job);
        do_job(call, job, socket_fd, &outcome);
    }
    if (outcome.end == TOOL_NOT_RUN && draft->board->end == DRAFT_STOPPED) {
        error_set(&outcome.cause, CAUSE_DRAFT_STOPPED);
    }
    if (reaches_agent(job, outcome.result)) {
        draft_notes_take(draft->notes.text, outcome.result);
    }
    if (!is_look(job)) {
        draft->board->last_call_ms = clock_steady_ms();
    }
    self->is_busy = false;
    job_socket_answer(socket_fd, job, &outcome);
    /* A checkpoint. It waits for the whole file system, so the answer does not wait for it. */
    if (merges(job) && draft->has_files &&
        draft_folder_sync(&draft->folder, &outcome.cause) != STATUS_OK) {
        log_error("%s: %s", job->draft, outcome.cause.message);
    }
    return outcome.is_kept;
}

void draft_worker_serve(const struct draft_sandbox *draft, struct draft_worker *self, int socket_fd)
{
    struct error ignored;
    struct draft_call call = draft_call_make(draft);
    bool goes_on = job_socket_greet(socket_fd, &ignored) == STATUS_OK;
    while (goes_on) {
        goes_on = serve_job(&call, self, socket_fd) && draft_call_idle(&call, socket_fd);
    }
    job_socket_turn_away(socket_fd);
    close(socket_fd);
    draft_call_finish(&call);
}
