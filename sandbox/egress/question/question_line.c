#include "sandbox/egress/question/question_line.h"

#include <sys/socket.h>

#include "sandbox/ipc/wire.h"

bool question_line_is_needed(const struct sandbox_network *network)
{
    return network->asks_about_hosts || network->inspected_hosts.count > 0;
}

enum status question_line_open(int *proxy_fd, int *gateway_fd, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_errno(error, "cannot make the proxy's line to the gateway");
    }
    *proxy_fd = ends[0];
    *gateway_fd = ends[1];
    return STATUS_OK;
}

static enum status copy_name(char copy[ANNOUNCED_NAME_SIZE], const char *name, struct error *error)
{
    struct slice text = slice_of(name);
    if (text.length >= ANNOUNCED_NAME_SIZE) {
        return fail(error, STATUS_TOO_LARGE, "a name is too long to announce: %s", name);
    }
    memcpy(copy, name == NULL ? "" : name, text.length + 1);
    return STATUS_OK;
}

enum status question_line_announce(int gateway_fd, const struct sandbox_job *job, int proc_fd,
                                   pid_t program, struct error *error)
{
    if (gateway_fd < 0 || !question_line_is_needed(&job->network)) {
        return STATUS_OK;
    }
    if (job->origin.action == NULL) {
        shutdown(gateway_fd, SHUT_RDWR);
        return STATUS_OK;
    }
    struct announcement announcement;
    memset(&announcement, 0, sizeof announcement);
    announcement.disk_bytes = job->limits.disk_bytes;
    announcement.program = program;
    TRY(copy_name(announcement.agent, job->origin.agent, error));
    TRY(copy_name(announcement.action, job->origin.action, error));
    TRY(copy_name(announcement.profile, job->origin.profile, error));
    return wire_send_packet(QUESTION_ANNOUNCEMENTS_FD,
                            slice_make(&announcement, sizeof announcement),
                            (struct wire_fds){{gateway_fd, proc_fd}}, error);
}

enum status question_line_receive(int announcements_fd, struct announcement *announcement,
                                  int *line_fd, int *proc_fd, struct error *error)
{
    AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
    TRY(wire_receive_packet(announcements_fd, announcement, sizeof *announcement, &fds, error));
    if (fds.items[0] < 0) {
        return fail(error, STATUS_MALFORMED, "an announcement came without its line");
    }
    announcement->agent[ANNOUNCED_NAME_SIZE - 1] = '\0';
    announcement->action[ANNOUNCED_NAME_SIZE - 1] = '\0';
    announcement->profile[ANNOUNCED_NAME_SIZE - 1] = '\0';
    *line_fd = fd_take(&fds.items[0]);
    *proc_fd = fd_take(&fds.items[1]);
    return STATUS_OK;
}
