#include "gateway/pipeline/interpreter_handles.h"

#include "base/thread.h"

struct kept {
    int64_t interpreter_id;
    struct sandbox_handle handle;
    struct kept *next;
};

struct interpreter_handles {
    pthread_mutex_t lock;
    struct kept *first;
};

enum status interpreter_handles_new(struct interpreter_handles **handles, struct error *error)
{
    *handles = malloc(sizeof **handles);
    if (*handles == NULL) {
        return fail_memory(error);
    }
    **handles = (struct interpreter_handles){.lock = PTHREAD_MUTEX_INITIALIZER};
    return STATUS_OK;
}

void interpreter_handles_free(struct interpreter_handles *handles)
{
    if (handles != NULL) {
        interpreter_handles_end_others(handles, &(struct store_interpreters){0});
        free(handles);
    }
}

static struct sandbox_handle unlink_kept(struct kept **link)
{
    AUTO_FREE struct kept *kept = *link;
    *link = kept->next;
    return kept->handle;
}

struct sandbox_handle interpreter_handles_take(struct interpreter_handles *handles,
                                               int64_t interpreter_id)
{
    HOLD_LOCK(&handles->lock);
    struct kept **link = &handles->first;
    while (*link != NULL && (*link)->interpreter_id != interpreter_id) {
        link = &(*link)->next;
    }
    return *link == NULL ? SANDBOX_NO_HANDLE : unlink_kept(link);
}

bool interpreter_handles_keep(struct interpreter_handles *handles, int64_t interpreter_id,
                              struct sandbox_handle handle)
{
    struct kept *kept = sandbox_handle_holds(&handle) ? malloc(sizeof *kept) : NULL;
    if (kept == NULL) {
        sandbox_handle_close(&handle);
        return false;
    }
    HOLD_LOCK(&handles->lock);
    *kept = (struct kept){interpreter_id, handle, handles->first};
    handles->first = kept;
    return true;
}

static bool is_among(const struct store_interpreters *alive, int64_t interpreter_id)
{
    for (size_t at = 0; at < alive->count; at++) {
        if (alive->items[at].interpreter_id == interpreter_id) {
            return true;
        }
    }
    return false;
}

void interpreter_handles_end_others(struct interpreter_handles *handles,
                                    const struct store_interpreters *alive)
{
    HOLD_LOCK(&handles->lock);
    for (struct kept **link = &handles->first; *link != NULL;) {
        if (is_among(alive, (*link)->interpreter_id)) {
            link = &(*link)->next;
        } else {
            struct sandbox_handle handle = unlink_kept(link);
            sandbox_handle_close(&handle);
        }
    }
}
