#include "sandbox/jail/lasting.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "sandbox/confine/procfs.h"
#include "sandbox/ipc/wire.h"

#define SHOWN_COMMAND_BYTES 500
#define MOST_LISTED 1000

/* Another process of the draft can stop the new one before it has become the program. */
#define START_WITHIN_MS (20 * SECOND_MS)

static enum status make_sockets(int type, int *ours, int *theirs, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_errno(error, "cannot make a socket pair");
    }
    *ours = ends[0];
    *theirs = ends[1];
    return STATUS_OK;
}

static enum status ask(const struct jail *sandbox, enum lasting_request request,
                       struct wire_fds fds, struct error *error)
{
    return wire_send_packet(sandbox->channel_fd, slice_make(&(char){(char)request}, 1), fds,
                            error) == STATUS_OK
               ? STATUS_OK
               : fail(error, STATUS_UNAVAILABLE, "the draft's sandbox has just ended");
}

static enum status start_process(const struct jail *sandbox, struct jail *call, int *stream_fd,
                                 struct error *error)
{
    AUTO_WIRE_FDS struct wire_fds theirs = WIRE_NO_FDS;
    TRY(make_sockets(SOCK_SEQPACKET, &call->channel_fd, &theirs.items[0], error));
    TRY(make_sockets(SOCK_STREAM, stream_fd, &theirs.items[1], error));
    TRY(ask(sandbox, LASTING_START, theirs, error));
    wire_fds_close(&theirs);
    struct init_report report;
    if (jail_read_report(call, &report, error) != STATUS_OK) {
        return fail(error, STATUS_UNAVAILABLE, "the draft's sandbox has just ended");
    }
    if (report.news != INIT_STARTED) {
        return fail(error, report.news == INIT_FULL ? STATUS_THROTTLED : STATUS_SYSTEM, "%s",
                    report.cause.message);
    }
    call->program = report.program;
    return STATUS_OK;
}

static enum status describe_program(int stream_fd, const struct sandbox_job *job,
                                    const json_t *message, struct jail *call, struct error *error)
{
    const struct timeval patience = {.tv_sec = START_WITHIN_MS / SECOND_MS};
    if (setsockopt(stream_fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(stream_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0) {
        return fail_errno(error, "cannot set a socket's timeout");
    }
    AUTO_WIRE_FDS struct wire_fds output = WIRE_NO_FDS;
    AUTO_WIRE_FDS struct wire_fds gate = WIRE_NO_FDS;
    TRY(jail_connect_program(call, job->task, &output.items[0], &output.items[1], &gate.items[0],
                             error));
    TRY(wire_send_packet(stream_fd, slice_of("o"), output, error));
    TRY(wire_send_packet(stream_fd, slice_of("g"), gate, error));
    return wire_send(stream_fd, message, WIRE_JOB_LIMIT, error);
}

enum status lasting_start(const struct jail *sandbox, const struct sandbox_job *job,
                          int64_t file_bytes, struct jail *call, struct error *error)
{
    AUTO_PROGRAM struct program program = {0};
    TRY(program_prepare(job, &sandbox->shared->bytecode, &program, error));
    TRY(job->task == SANDBOX_PYTHON ? program_place_script(job, error) : STATUS_OK);
    AUTO_JSON json_t *message =
        json_pack("{so so ss sI}", "arguments", json_from_strings(&program.arguments),
                  "environment", json_from_strings(&program.environment), "folder", program.folder,
                  "file_bytes", (json_int_t)file_bytes);
    if (message == NULL) {
        return fail_memory(error);
    }
    call->owner = sandbox->owner;
    call->cgroup = sandbox->cgroup;
    call->proc_fd = sandbox->proc_fd;
    call->is_call = true;
    AUTO_CLOSE int stream_fd = -1;
    TRY(start_process(sandbox, call, &stream_fd, error));
    TRY(jail_announce(sandbox, job, call->program, error));
    TRY(describe_program(stream_fd, job, message, call, error));
    /* After a silence it may yet start, so it counts as started, and meets its timeout. */
    struct init_report report;
    if (recv(stream_fd, &report, sizeof report, MSG_WAITALL) != sizeof report) {
        return STATUS_OK;
    }
    return fail(error, STATUS_SYSTEM, "%.*s", (int)sizeof report.cause.message,
                report.cause.message);
}

enum status lasting_take_census(const struct jail *sandbox, struct lasting_census *census,
                                struct error *error)
{
    AUTO_CLOSE int ours = -1;
    AUTO_WIRE_FDS struct wire_fds theirs = WIRE_NO_FDS;
    TRY(make_sockets(SOCK_SEQPACKET, &ours, &theirs.items[0], error));
    enum status status = ask(sandbox, LASTING_CENSUS, theirs, error);
    /* Only a closed channel proves that the sandbox has ended. */
    TRY(status == STATUS_OK || wire_await(sandbox->channel_fd, 0) ? status : STATUS_SYSTEM);
    wire_fds_close(&theirs);
    return wire_receive_packet(ours, census, sizeof *census, &theirs, error);
}

/* 0 after the last. */
static long next_pid(DIR *listing)
{
    for (struct dirent *entry = NULL; listing != NULL && (entry = readdir(listing)) != NULL;) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 1) {
            return pid;
        }
    }
    return 0;
}

bool lasting_has_processes(const struct jail *sandbox)
{
    AUTO_LISTING DIR *listing = procfs_list(sandbox->proc_fd, ".");
    return next_pid(listing) != 0;
}

/* Empty for a process that has ended. */
static struct slice read_command(int proc_fd, long pid, char *text, size_t size)
{
    char name[32];
    snprintf(name, sizeof name, "%ld/cmdline", pid);
    AUTO_CLOSE int fd = openat(proc_fd, name, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size);
    while (length > 0 && text[length - 1] == '\0') {
        length--;
    }
    for (ssize_t at = 0; at < length; at++) {
        if (text[at] == '\0') {
            text[at] = ' ';
        }
    }
    return slice_make(text, length < 0 ? 0 : (size_t)length);
}

enum status lasting_list_processes(const struct jail *sandbox, const struct scrubber *scrubber,
                                   json_t **processes, struct error *error)
{
    TRY(json_yield(processes, json_array(), error));
    const size_t size = SHOWN_COMMAND_BYTES + scrubber_margin(scrubber);
    AUTO_FREE char *text = malloc(size);
    if (text == NULL) {
        return fail_memory(error);
    }
    AUTO_LISTING DIR *listing = procfs_list(sandbox->proc_fd, ".");
    for (long pid = 0;
         json_array_size(*processes) < MOST_LISTED && (pid = next_pid(listing)) != 0;) {
        AUTO_BUFFER struct buffer shown = buffer_make(SHOWN_COMMAND_BYTES * sizeof SCRUB_MARK);
        TRY(scrub(scrubber, read_command(sandbox->proc_fd, pid, text, size), SHOWN_COMMAND_BYTES,
                  &shown, error));
        struct slice command = buffer_slice(&shown);
        if (slice_ends_with(command, "/" PROGRAM_NOTEBOOK " --draft")) {
            command = slice_of("(an interpreter of execute_python)");
        }
        if (command.length > 0) {
            TRY(json_push(
                *processes,
                json_pack("{sI so}", "pid", (json_int_t)pid, "command", json_from_bytes(command)),
                error));
        }
    }
    return STATUS_OK;
}
