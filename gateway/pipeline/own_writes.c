#include "gateway/pipeline/own_writes.h"

#include <errno.h>
#include <sys/inotify.h>

#include "base/log.h"
#include "base/path.h"
#include "gateway/pipeline/file_pins.h"

#define WRITTEN (IN_CLOSE_WRITE | IN_MOVED_TO)

void own_writes_release(struct own_writes *writes)
{
    json_decref(writes->declared);
    string_list_release(&writes->paths);
    free(writes->watches);
    fd_close(&writes->inotify_fd);
    tool_result_release(&writes->before);
}

static enum status watch_folder(struct own_writes *writes, const char *workspace, size_t at,
                                struct error *error)
{
    struct file_path folder;
    TRY(file_path_format(&folder, error, "%s/%s", workspace, writes->paths.items[at]));
    *strrchr(folder.text, '/') = '\0';
    /* The kernel merges equal events that follow each other, and IN_MODIFY stands between them. */
    writes->watches[at] =
        inotify_add_watch(writes->inotify_fd, folder.text, WRITTEN | IN_MODIFY | IN_ONLYDIR);
    return writes->watches[at] >= 0 || errno == ENOENT || errno == ENOTDIR
               ? STATUS_OK
               : fail_errno(error, "cannot watch a folder of the workspace");
}

static enum status watch(struct own_writes *writes, const struct tool_call *call,
                         struct error *error)
{
    AUTO_JSON json_t *declared = NULL;
    TRY(policy_written_paths(call->asked, call->context->workspace, &declared, error));
    if (json_object_size(declared) == 0) {
        return STATUS_OK;
    }
    writes->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    writes->watches = calloc(json_object_size(declared), sizeof *writes->watches);
    if (writes->inotify_fd < 0 || writes->watches == NULL) {
        return fail_errno(error, "cannot watch the workspace");
    }
    for (void *at = json_object_iter(declared); at != NULL;
         at = json_object_iter_next(declared, at)) {
        TRY(string_list_add(&writes->paths, slice_of(json_object_iter_key(at)), error));
        TRY(watch_folder(writes, call->context->workspace, writes->paths.count - 1, error));
    }
    pins_take_of(call, &writes->paths, &writes->before);
    writes->declared = writes->before.end == TOOL_SUCCEEDED ? TAKE(declared) : NULL;
    return STATUS_OK;
}

struct own_writes own_writes_watch(const struct tool_call *call)
{
    struct own_writes writes = {.inotify_fd = -1};
    struct error error;
    if (watch(&writes, call, &error) != STATUS_OK) {
        log_warning("the writes of %s will not count as its plan's: %s", call->action,
                    error.message);
    }
    return writes;
}

static void count_write(struct own_writes *writes, const struct inotify_event *event)
{
    for (size_t at = 0; at < writes->paths.count && event->len > 0; at++) {
        const char *path = writes->paths.items[at];
        if (writes->watches[at] == event->wd &&
            slice_is(path_base_name(slice_of(path)), event->name)) {
            json_t *left = json_object_get(writes->declared, path);
            json_integer_set(left, json_integer_value(left) - 1);
        }
    }
}

/* False if some were missed. */
static bool count_writes(struct own_writes *writes)
{
    _Alignas(struct inotify_event) char events[4 * KIB];
    ssize_t length = 0;
    while ((length = read(writes->inotify_fd, events, sizeof events)) > 0) {
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const void *)at;
            if ((event->mask & IN_Q_OVERFLOW) != 0) {
                return false;
            }
            if ((event->mask & WRITTEN) != 0) {
                count_write(writes, event);
            }
            at += sizeof *event + event->len;
        }
    }
    return errno == EAGAIN;
}

json_t *own_writes_collect(struct own_writes *writes, const struct tool_call *call)
{
    if (writes->declared == NULL) {
        return NULL;
    }
    AUTO_TOOL_RESULT struct tool_result after = {0};
    pins_take_of(call, &writes->paths, &after);
    if (after.end != TOOL_SUCCEEDED || !count_writes(writes)) {
        return NULL;
    }
    AUTO_JSON json_t *wrote = json_array();
    for (size_t at = 0; at < writes->paths.count; at++) {
        const char *path = writes->paths.items[at];
        json_t *old = json_object_get(writes->before.result, path);
        json_t *new = json_object_get(after.result, path);
        if (json_get_integer(writes->declared, path) >= 0 && !json_same(old, new) &&
            json_array_append_new(wrote, json_pack("{ss sO? sO?}", "path", path, "old_hash", old,
                                                   "new_hash", new)) != 0) {
            return NULL;
        }
    }
    return TAKE(wrote);
}
