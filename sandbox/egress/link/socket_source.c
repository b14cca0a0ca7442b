#include "sandbox/egress/link/socket_source.h"

#include <errno.h>
#include <sched.h>
#include <sys/socket.h>

#include "base/cleanup.h"

struct beginning {
    struct socket_source *source;
    const struct confinement *confinement;
    struct error *error;
    enum status status;
};

static void *make_sockets(void *borrowed_beginning)
{
    struct beginning *beginning = borrowed_beginning;
    struct socket_source *source = beginning->source;
    enum status status = setns(source->namespace_fd, CLONE_NEWNET) == 0
                             ? confine_self(beginning->confinement, beginning->error)
                             : fail_errno(beginning->error, "cannot enter a network namespace");
    beginning->status = status;
    sem_post(&source->answered);
    while (status == STATUS_OK && TEMP_FAILURE_RETRY(sem_wait(&source->asked)) == 0) {
        int fd = socket(source->family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        source->result = fd < 0 ? -errno : fd;
        sem_post(&source->answered);
    }
    return NULL;
}

enum status socket_source_start(struct socket_source *source, const struct confinement *confinement,
                                struct error *error)
{
    if (source->namespace_fd < 0) {
        return STATUS_OK;
    }
    sem_init(&source->asked, 0, 0);
    sem_init(&source->answered, 0, 0);
    struct beginning beginning = {source, confinement, error, STATUS_SYSTEM};
    pthread_t thread;
    errno = pthread_create(&thread, NULL, make_sockets, &beginning);
    if (errno != 0) {
        return fail_errno(error, "cannot start a thread");
    }
    TEMP_FAILURE_RETRY(sem_wait(&source->answered));
    fd_close(&source->namespace_fd);
    source->is_started = beginning.status == STATUS_OK;
    return beginning.status;
}

int socket_source_take(struct socket_source *source, int family)
{
    int result = -ENETUNREACH;
    if (source->is_started) {
        pthread_mutex_lock(&source->lock);
        source->family = family;
        sem_post(&source->asked);
        TEMP_FAILURE_RETRY(sem_wait(&source->answered));
        result = source->result;
        pthread_mutex_unlock(&source->lock);
    }
    errno = result < 0 ? -result : 0;
    return result < 0 ? -1 : result;
}
