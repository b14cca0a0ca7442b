#include "sandbox/executor/draft_handles.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/thread.h"
#include "sandbox/executor/messages.h"
#include "sandbox/ipc/wire.h"

struct draft_handle {
    json_t *shape;
    int socket_fd; /* -1 once its supervisor is known to have ended */
    struct draft_handle *next;
};

json_t *draft_shape_of(const struct sandbox_job *job, const struct sandbox_options *options)
{
    struct sandbox_job bare = *job;
    bare.task = SANDBOX_SHELL;
    bare.writes = SANDBOX_DIRECT;
    bare.args = NULL;
    bare.pins = NULL;
    bare.spool = NULL;
    bare.origin = (struct sandbox_origin){0};
    bare.scratch = (struct string_list){0};
    bare.limits.timeout_ms = HOUR_MS;
    bare.limits.output_bytes = 0;
    return job_message_to_json(&bare, options);
}

static struct draft_handle **link_to(struct draft_handles *handles, const char *draft)
{
    struct draft_handle **link = &handles->first;
    while (*link != NULL && !slice_is(json_get_slice((*link)->shape, "draft"), draft)) {
        link = &(*link)->next;
    }
    return link;
}

/* Other threads may hold copies of the socket, so closing ours would not be enough. */
static void stop(struct draft_handle **link)
{
    AUTO_FREE struct draft_handle *handle = *link;
    if (handle != NULL) {
        *link = handle->next;
        shutdown(handle->socket_fd, SHUT_WR);
        fd_close(&handle->socket_fd);
        json_decref(handle->shape);
    }
}

/* A supervisor that is ending shuts its side, and then even a message of no bytes is refused. */
static bool takes_jobs(struct draft_handle *handle)
{
    if (handle->socket_fd >= 0 && send(handle->socket_fd, "", 0, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) {
        fd_close(&handle->socket_fd);
    }
    return handle->socket_fd >= 0;
}

static struct draft_handle *find(struct draft_handles *handles, const json_t *shape)
{
    struct draft_handle *handle = *link_to(handles, json_get_text(shape, "draft"));
    return handle != NULL && json_equal(handle->shape, shape) && takes_jobs(handle) ? handle : NULL;
}

int draft_handles_find(struct draft_handles *handles, const json_t *shape)
{
    HOLD_LOCK(&handles->lock);
    const struct draft_handle *handle = find(handles, shape);
    return handle == NULL ? -1 : fcntl(handle->socket_fd, F_DUPFD_CLOEXEC, 0);
}

static void forget_ended(struct draft_handles *handles)
{
    for (struct draft_handle **link = &handles->first; *link != NULL;) {
        if (!takes_jobs(*link)) {
            stop(link);
        } else {
            link = &(*link)->next;
        }
    }
}

enum status draft_handles_keep(struct draft_handles *handles, const json_t *shape, int socket_fd,
                               struct error *error)
{
    AUTO_CLOSE int owned_fd = socket_fd;
    AUTO_JSON json_t *copy = json_deep_copy(shape); /* another thread will free it */
    AUTO_FREE struct draft_handle *handle = malloc(sizeof *handle);
    if (copy == NULL || handle == NULL) {
        return fail_memory(error);
    }
    HOLD_LOCK(&handles->lock);
    if (find(handles, shape) != NULL) {
        return STATUS_OK;
    }
    stop(link_to(handles, json_get_text(shape, "draft")));
    forget_ended(handles);
    TRY(wire_send(owned_fd, shape, WIRE_JOB_LIMIT, error));
    *handle = (struct draft_handle){TAKE(copy), fd_take(&owned_fd), handles->first};
    handles->first = TAKE(handle);
    return STATUS_OK;
}

void draft_handles_stop(struct draft_handles *handles, const char *draft)
{
    HOLD_LOCK(&handles->lock);
    stop(link_to(handles, draft));
}

void draft_handles_stop_shape(struct draft_handles *handles, const json_t *shape)
{
    HOLD_LOCK(&handles->lock);
    if (find(handles, shape) != NULL) {
        stop(link_to(handles, json_get_text(shape, "draft")));
    }
}

enum status draft_handles_list(struct draft_handles *handles, struct string_list *drafts,
                               struct error *error)
{
    HOLD_LOCK(&handles->lock);
    for (struct draft_handle *handle = handles->first; handle != NULL; handle = handle->next) {
        if (takes_jobs(handle)) {
            TRY(string_list_add(drafts, json_get_slice(handle->shape, "draft"), error));
        }
    }
    return STATUS_OK;
}

void draft_handles_release(struct draft_handles *handles, int64_t patience_ms)
{
    int64_t due_ms = clock_steady_ms() + patience_ms;
    for (const struct draft_handle *handle = handles->first; handle != NULL;
         handle = handle->next) {
        shutdown(handle->socket_fd, SHUT_WR);
    }
    while (handles->first != NULL) {
        int64_t left_ms = due_ms - clock_steady_ms();
        if (handles->first->socket_fd >= 0 && left_ms > 0) {
            wire_await(handles->first->socket_fd, left_ms);
        }
        stop(&handles->first);
    }
    pthread_mutex_destroy(&handles->lock);
}
