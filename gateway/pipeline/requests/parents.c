#include "gateway/pipeline/requests/parents.h"

#include "base/list.h"
#include "base/thread.h"
#include "sandbox/egress/question/socket_owner.h"

/* What an older call has left running counts as the newest call's. */
#define MOST_CALLS 4096

void parents_release(struct parents *parents)
{
    fd_close(&parents->proc_fd);
    free(TAKE(parents->calls));
    parents->count = 0;
}

/* `count` if there is none. */
static size_t place_of(const struct parents *parents, pid_t program)
{
    size_t at = 0;
    while (at < parents->count && parents->calls[at].program != program) {
        at++;
    }
    return at;
}

enum status parents_add(struct parents *parents, const char *run, pid_t program, int *proc_fd,
                        struct error *error)
{
    HOLD_LOCK(&parents->lock);
    if (parents->proc_fd < 0) {
        parents->proc_fd = fd_take(proc_fd);
    }
    size_t dropped = place_of(parents, program);
    if (dropped == MOST_CALLS) {
        dropped = 0;
    } else if (dropped == parents->count && LIST_PUSH(parents->calls, parents->count) == NULL) {
        return fail_memory(error);
    }
    memmove(&parents->calls[dropped], &parents->calls[dropped + 1],
            (parents->count - dropped - 1) * sizeof *parents->calls);
    parents->calls[parents->count - 1] = (struct parent_call){id_from(run), program};
    return STATUS_OK;
}

bool parents_include(struct parents *parents, const char *run)
{
    HOLD_LOCK(&parents->lock);
    for (size_t at = parents->count; at > 0; at--) {
        if (id_is(&parents->calls[at - 1].run, run)) {
            return true;
        }
    }
    return false;
}

/* -1 where there is no choice to make. */
static int proc_fd_to_read(struct parents *parents)
{
    HOLD_LOCK(&parents->lock);
    return parents->count > 1 ? parents->proc_fd : -1;
}

struct id parents_find(struct parents *parents, uint16_t client_port)
{
    const int proc_fd = proc_fd_to_read(parents);
    const struct lineage lineage =
        proc_fd < 0 ? (struct lineage){0} : socket_owner_find(proc_fd, client_port);
    HOLD_LOCK(&parents->lock);
    for (size_t at = 0; at < lineage.count; at++) {
        size_t place = place_of(parents, lineage.pids[at]);
        if (place < parents->count) {
            return parents->calls[place].run;
        }
    }
    return parents->count == 0 ? id_from(NULL) : parents->calls[parents->count - 1].run;
}
