/* The gateway's side: keeps an executor alive, and takes each job to it at most once. */
#include "sandbox/executor/client.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "sandbox/egress/question/question_line.h"
#include "sandbox/executor/draft_handles.h"
#include "sandbox/executor/messages.h"
#include "sandbox/executor/warm_pool.h"
#include "sandbox/ipc/spawn.h"
#include "sandbox/ipc/wire.h"

/* How long a live process may take over something that needs no work. */
#define SILENCE_LIMIT_MS MINUTE_MS
#define EXIT_LIMIT_MS (5 * SECOND_MS)

/* Twice what collecting a run's changes may take, since applying them may follow. */
#define DEFAULT_GRACE_MS (10 * MINUTE_MS)

/* For a draft's first copy of its workspace, which no timeout counts. */
#define DRAFT_OPENING_LIMIT_MS HOUR_MS

/* In a draft, a call's clock stands while an approved one holds it still. */
#define DRAFT_PAUSE_LIMIT_MS HOUR_MS

/* A draft's supervisor turns away the job that finds it idle, stopped or past a limit. */
#define DRAFT_ATTEMPTS 5

struct sandbox_executor {
    struct sandbox_options options;
    char *state_folder;
    struct draft_handles drafts;
    int announcements_fd;
    int announcers_fd; /* its other end, which each executor is given */

    pthread_mutex_t lock; /* for all that follows */
    pid_t pid;            /* 0: none runs */
    int control_fd;
    struct warm_pool pool;
};

static enum status spawn_executor(struct sandbox_executor *executor, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_errno(error, "cannot start the executor");
    }
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0) {
        return fail_errno(error, "cannot open /dev/null");
    }
    const int fds[] = {
        nothing, nothing,
        -1, [EXECUTOR_CONTROL_FD] = theirs, [QUESTION_ANNOUNCEMENTS_FD] = executor->announcers_fd};
    TRY(spawn_self(SANDBOX_EXECUTOR_ARGUMENT, fds, COUNT_OF(fds), &executor->pid, error));
    executor->control_fd = fd_take(&ours);
    return STATUS_OK;
}

/* The executor takes the end of its socket as the signal to tidy up and go. */
static void end_executor(struct sandbox_executor *executor)
{
    warm_pool_clear(&executor->pool);
    if (executor->pid == 0) {
        return;
    }
    shutdown(executor->control_fd, SHUT_WR);
    if (!wire_await(executor->control_fd, EXIT_LIMIT_MS)) {
        kill(executor->pid, SIGKILL);
    }
    TEMP_FAILURE_RETRY(waitpid(executor->pid, NULL, 0));
    fd_close(&executor->control_fd);
    executor->pid = 0;
}

/* The executor never writes to the control socket, so anything to read is its end. */
static enum status revive_executor(struct sandbox_executor *executor, struct error *error)
{
    if (executor->pid != 0 && wire_await(executor->control_fd, 0)) {
        log_warning("the executor has died, and its sandboxes with it; starting another");
        end_executor(executor);
    }
    return executor->pid != 0 ? STATUS_OK : spawn_executor(executor, error);
}

enum status executor_new(const struct sandbox_options *options, struct sandbox_executor **executor,
                         struct error *error)
{
    AUTO_EXECUTOR struct sandbox_executor *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return fail_memory(error);
    }
    pthread_mutex_init(&made->lock, NULL);
    pthread_mutex_init(&made->drafts.lock, NULL);
    made->announcements_fd = made->announcers_fd = -1;
    /* In this order, the end that is passed on is never where the control socket is put. */
    TRY(question_line_open(&made->announcements_fd, &made->announcers_fd, error));
    made->state_folder = strdup(options->state_folder);
    if (made->state_folder == NULL) {
        return fail_memory(error);
    }
    made->options = *options;
    made->options.state_folder = made->state_folder;
    made->options.grace_ms = options->grace_ms > 0 ? options->grace_ms : DEFAULT_GRACE_MS;
    TRY(spawn_executor(made, error));
    *executor = TAKE(made);
    return STATUS_OK;
}

void sandbox_executor_stop(struct sandbox_executor *executor)
{
    if (executor != NULL) {
        draft_handles_release(&executor->drafts, EXIT_LIMIT_MS);
        end_executor(executor);
        fd_close(&executor->announcements_fd);
        fd_close(&executor->announcers_fd);
        pthread_mutex_destroy(&executor->lock);
        free(executor->state_folder);
        free(executor);
    }
}

int sandbox_executor_announcements(const struct sandbox_executor *executor)
{
    return executor->announcements_fd;
}

static enum status make_job_socket(int *ours, int *theirs, struct error *error)
{
    const struct timeval patience = {.tv_sec = SILENCE_LIMIT_MS / SECOND_MS};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_errno(error, "cannot reach the executor");
    }
    *ours = ends[0];
    *theirs = ends[1];
    if (setsockopt(*ours, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(*ours, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0) {
        return fail_errno(error, "cannot reach the executor");
    }
    return STATUS_OK;
}

static enum status ask_for_supervisor(struct sandbox_executor *executor, char purpose,
                                      int *socket_fd, struct error *error)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    TRY(make_job_socket(&ours, &theirs, error));
    pthread_mutex_lock(&executor->lock);
    enum status status = revive_executor(executor, error);
    if (status == STATUS_OK) {
        status = wire_send_packet(executor->control_fd, slice_make(&purpose, 1),
                                  (struct wire_fds){{theirs, -1}}, error);
    }
    pthread_mutex_unlock(&executor->lock);
    if (status == STATUS_OK) {
        *socket_fd = fd_take(&ours);
    }
    return status;
}

enum status sandbox_executor_ping(struct sandbox_executor *executor, int *echo_fd,
                                  struct error *error)
{
    return ask_for_supervisor(executor, PURPOSE_ECHO, echo_fd, error);
}

void sandbox_handle_close(struct sandbox_handle *handle)
{
    fd_close(&handle->socket_fd);
    fd_close(&handle->process_fd);
}

bool sandbox_handle_holds(const struct sandbox_handle *handle)
{
    return handle->socket_fd >= 0 && !wire_await(handle->socket_fd, 0);
}

/*
 * A spare that has since given up has sent its greeting too, and then closed the socket. One that
 * is still open also proves that the pid had not passed to another process.
 */
static enum status await_greeting(struct sandbox_handle *handle, struct error *error)
{
    AUTO_JSON json_t *greeting = NULL;
    TRY(wire_receive(handle->socket_fd, KIB, &greeting, error));
    handle->process_fd = (int)syscall(SYS_pidfd_open, (pid_t)json_get_integer(greeting, "pid"), 0);
    if (handle->process_fd < 0) {
        return fail_errno(error, "cannot keep track of the supervisor");
    }
    return wire_await(handle->socket_fd, 0)
               ? fail(error, STATUS_UNAVAILABLE, "the supervisor has gone")
               : STATUS_OK;
}

/* Its sandbox, and whatever else it started, dies with it. */
static void kill_supervisor(const struct sandbox_handle *handle)
{
    if (syscall(SYS_pidfd_send_signal, handle->process_fd, SIGKILL, NULL, 0) == 0) {
        wire_await(handle->process_fd, EXIT_LIMIT_MS);
    }
}

static bool take_spare(struct sandbox_executor *executor, const json_t *shape,
                       struct sandbox_handle *handle)
{
    struct error ignored;
    pthread_mutex_lock(&executor->lock);
    bool lives = revive_executor(executor, &ignored) == STATUS_OK;
    handle->socket_fd = lives ? warm_pool_take(&executor->pool, shape) : -1;
    pthread_mutex_unlock(&executor->lock);
    return handle->socket_fd >= 0 && await_greeting(handle, &ignored) == STATUS_OK;
}

/* A spare only saves time, so a failure here is left for the next job to meet and report. */
static void request_spare(struct sandbox_executor *executor, json_t *shape)
{
    struct error ignored;
    AUTO_CLOSE int socket_fd = -1;
    if (ask_for_supervisor(executor, PURPOSE_SPARE, &socket_fd, &ignored) == STATUS_OK &&
        wire_send(socket_fd, shape, WIRE_JOB_LIMIT, &ignored) == STATUS_OK) {
        pthread_mutex_lock(&executor->lock);
        warm_pool_keep(&executor->pool, shape, fd_take(&socket_fd));
        pthread_mutex_unlock(&executor->lock);
    }
}

/* Tries twice, since the executor may be dying just now. Nothing of the job has been sent yet. */
static enum status reach_supervisor(struct sandbox_executor *executor,
                                    struct sandbox_handle *handle, struct error *error)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        sandbox_handle_close(handle);
        if (ask_for_supervisor(executor, PURPOSE_JOB, &handle->socket_fd, error) == STATUS_OK &&
            await_greeting(handle, error) == STATUS_OK) {
            return STATUS_OK;
        }
    }
    return fail_within(error, STATUS_UNAVAILABLE, "the executor takes no job");
}

void sandbox_draft_stop(struct sandbox_executor *executor, const char *draft)
{
    draft_handles_stop(&executor->drafts, draft);
}

void sandbox_draft_stop_like(struct sandbox_executor *executor, const struct sandbox_job *job)
{
    AUTO_JSON json_t *shape = draft_shape_of(job, &executor->options);
    if (shape == NULL) {
        draft_handles_stop(&executor->drafts, job->draft);
    } else {
        draft_handles_stop_shape(&executor->drafts, shape);
    }
}

enum status sandbox_draft_list(struct sandbox_executor *executor, struct string_list *drafts,
                               struct error *error)
{
    return draft_handles_list(&executor->drafts, drafts, error);
}

static enum status ask_for_worker(struct sandbox_executor *executor, const json_t *shape,
                                  int *socket_fd, struct error *error)
{
    AUTO_CLOSE int draft_fd = draft_handles_find(&executor->drafts, shape);
    if (draft_fd < 0) {
        TRY(ask_for_supervisor(executor, PURPOSE_DRAFT, &draft_fd, error));
        TRY(draft_handles_keep(&executor->drafts, shape, fd_take(&draft_fd), error));
        draft_fd = draft_handles_find(&executor->drafts, shape);
    }
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    TRY(make_job_socket(&ours, &theirs, error));
    TRY(wire_send_packet(draft_fd, slice_of("j"), (struct wire_fds){{theirs, -1}}, error));
    *socket_fd = fd_take(&ours);
    return STATUS_OK;
}

/* Nothing of the job has been sent yet. */
static enum status reach_worker(struct sandbox_executor *executor, const struct sandbox_job *job,
                                int cancel_fd, struct sandbox_handle *handle, struct error *error)
{
    AUTO_JSON json_t *shape = draft_shape_of(job, &executor->options);
    if (shape == NULL) {
        return fail_memory(error);
    }
    for (int attempt = 0; attempt < DRAFT_ATTEMPTS && !wire_await(cancel_fd, 0); attempt++) {
        sandbox_handle_close(handle);
        if (ask_for_worker(executor, shape, &handle->socket_fd, error) != STATUS_OK) {
            continue;
        }
        struct pollfd watched[] = {{.fd = handle->socket_fd, .events = POLLIN},
                                   {.fd = cancel_fd, .events = POLLIN}};
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), DRAFT_OPENING_LIMIT_MS)) <= 0) {
            return fail(error, STATUS_UNAVAILABLE, "the draft has not opened within an hour");
        }
        if (watched[1].revents == 0 && await_greeting(handle, error) == STATUS_OK) {
            return STATUS_OK;
        }
    }
    return wire_await(cancel_fd, 0)
               ? fail(error, STATUS_UNAVAILABLE, "it was cancelled")
               : fail_within(error, STATUS_UNAVAILABLE, "the draft takes no job");
}

static void cancel_job(int socket_fd, const struct sandbox_job *job)
{
    struct error ignored;
    if (job->task != SANDBOX_CALL ||
        wire_send(socket_fd, json_null(), KIB, &ignored) != STATUS_OK) {
        shutdown(socket_fd, SHUT_WR);
    }
}

/* The supervisor keeps the job's timeout. The deadline here is for a supervisor that hangs. */
static enum status await_answer(int socket_fd, int cancel_fd, const struct sandbox_job *job,
                                int64_t grace_ms, struct error *error)
{
    struct pollfd watched[] = {{.fd = socket_fd, .events = POLLIN},
                               {.fd = cancel_fd, .events = POLLIN}};
    bool may_be_held = job->network.asks_about_hosts || job->network.inspected_hosts.count > 0;
    int64_t due_ms = clock_steady_ms() + job->limits.timeout_ms +
                     (may_be_held ? SANDBOX_HELD_LIMIT_MS : 0) +
                     (job->draft == NULL ? 0 : DRAFT_PAUSE_LIMIT_MS);
    while (watched[0].revents == 0) {
        int64_t left_ms = due_ms + grace_ms - clock_steady_ms();
        int wait_ms = left_ms < 0 ? 0 : (int)(left_ms < DAY_MS ? left_ms : DAY_MS);
        if (poll(watched, COUNT_OF(watched), wait_ms) < 0 && errno != EINTR) {
            return fail_errno(error, "cannot wait");
        }
        if (watched[0].revents == 0 && left_ms <= 0) {
            return fail(error, STATUS_UNAVAILABLE, "the job's supervisor hung, and was killed");
        }
        if (watched[1].revents != 0) {
            cancel_job(socket_fd, job);
            watched[1] = (struct pollfd){.fd = -1};
            int64_t now_ms = clock_steady_ms();
            due_ms = now_ms < due_ms ? now_ms : due_ms;
        }
    }
    return STATUS_OK;
}

static enum status receive_outcome(int socket_fd, const struct sandbox_job *job,
                                   struct tool_result *outcome, struct error *error)
{
    AUTO_JSON json_t *message = NULL;
    TRY(wire_receive(socket_fd, result_message_limit(job), &message, error));
    return result_message_from_json(message, outcome, error);
}

/* A spare may give up just as the job is sent. Then it has not had all of it, and runs nothing. */
static enum status send_job(struct sandbox_executor *executor, const struct sandbox_job *job,
                            const json_t *shape, int cancel_fd, struct sandbox_handle *handle,
                            struct error *error)
{
    AUTO_JSON json_t *message = job_message_to_json(job, &executor->options);
    if (message == NULL) {
        return fail(error, STATUS_INVALID, "out of memory, or a path that is not UTF-8");
    }
    if (handle->socket_fd >= 0) {
        return wire_send(handle->socket_fd, message, WIRE_JOB_LIMIT, error);
    }
    if (shape != NULL && take_spare(executor, shape, handle) &&
        wire_send(handle->socket_fd, message, WIRE_JOB_LIMIT, error) == STATUS_OK) {
        return STATUS_OK;
    }
    if (job->task == SANDBOX_REMOVE_DRAFT) {
        sandbox_draft_stop(executor, job->draft);
    }
    bool is_in_draft = job->draft != NULL && job->task != SANDBOX_REMOVE_DRAFT;
    TRY(is_in_draft ? reach_worker(executor, job, cancel_fd, handle, error)
                    : reach_supervisor(executor, handle, error));
    return wire_send(handle->socket_fd, message, WIRE_JOB_LIMIT, error);
}

static void call_once(struct sandbox_executor *executor, struct sandbox_handle *handle,
                      const struct sandbox_job *job, int cancel_fd, struct tool_result *outcome)
{
    AUTO_JSON json_t *shape = warm_pool_shape_of(job, &executor->options);
    struct error error;
    if (send_job(executor, job, shape, cancel_fd, handle, &error) != STATUS_OK) {
        outcome->end = wire_await(cancel_fd, 0) ? TOOL_CANCELLED : TOOL_NOT_RUN;
        if (outcome->end == TOOL_NOT_RUN) {
            error_set(&outcome->cause, "cannot hand over the job: %s", error.message);
        }
        sandbox_handle_close(handle);
        return;
    }
    if (shape != NULL) {
        request_spare(executor, shape);
    }
    if (await_answer(handle->socket_fd, cancel_fd, job, executor->options.grace_ms, &error) !=
            STATUS_OK ||
        receive_outcome(handle->socket_fd, job, outcome, &error) != STATUS_OK) {
        kill_supervisor(handle);
        tool_result_release(outcome);
        error_set(&outcome->cause, "the executor gave no answer: %s", error.message);
    }
    if (!outcome->is_kept) {
        sandbox_handle_close(handle);
    }
}

void sandbox_call(struct sandbox_executor *executor, struct sandbox_handle *handle,
                  const struct sandbox_job *job, int cancel_fd, struct tool_result *outcome)
{
    int attempts_left = handle->socket_fd < 0 ? DRAFT_ATTEMPTS : 1;
    call_once(executor, handle, job, cancel_fd, outcome);
    while (--attempts_left > 0 && outcome->end == TOOL_NOT_RUN &&
           strcmp(outcome->cause.message, CAUSE_DRAFT_STOPPED) == 0) {
        tool_result_release(outcome);
        *outcome = (struct tool_result){0};
        call_once(executor, handle, job, cancel_fd, outcome);
    }
    /* A discard or a freeze also stops the draft, and that can reach the job before its cancel. */
    bool was_cut_short = outcome->end == TOOL_NOT_RUN ||
                         (outcome->end == TOOL_FAILED && outcome->cause.message[0] != '\0');
    if (job->draft != NULL && was_cut_short && wire_await(cancel_fd, 0)) {
        outcome->end = TOOL_CANCELLED;
        outcome->cause = (struct error){0};
    }
}

void sandbox_run(struct sandbox_executor *executor, const struct sandbox_job *job, int cancel_fd,
                 struct tool_result *outcome)
{
    CLEANUP(sandbox_handle_close) struct sandbox_handle handle = SANDBOX_NO_HANDLE;
    sandbox_call(executor, &handle, job, cancel_fd, outcome);
}
