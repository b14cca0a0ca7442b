#include "sandbox/executor/warm_pool.h"

#include <poll.h>
#include <sys/stat.h>

#include "base/file.h"
#include "sandbox/egress/environment.h"
#include "sandbox/egress/resolver.h"
#include "sandbox/egress/trust/upstream_trust.h"
#include "sandbox/executor/messages.h"

static bool mentions_late_folder(const struct sandbox_job *job, const char *text)
{
    for (size_t index = 0; index < job->mount_count; index++) {
        if (strstr(text, job->mounts[index].key) != NULL) {
            return true;
        }
    }
    return strstr(text, SANDBOX_WORKSPACE) != NULL;
}

/*
 * Python reads its surroundings as it starts, and a spare starts before the workspace and the
 * mounts are there. A variable, or a virtual environment's .pth file, could lead it into them. A
 * toolchain's overlay would miss what is installed while the spare waits.
 */
static bool can_start_early(const struct sandbox_job *job)
{
    for (size_t index = 0; index < job->env_count; index++) {
        const struct sandbox_pair *variable = &job->env[index];
        if (slice_starts_with(slice_of(variable->key), "PYTHON") ||
            slice_starts_with(slice_of(variable->key), "LD_") ||
            mentions_late_folder(job, variable->value)) {
            return false;
        }
    }
    return job->task == SANDBOX_PYTHON && job->draft == NULL && job->workspace != NULL &&
           job->python != NULL && file_path_within(job->python, "/usr/bin") &&
           job->toolchains.count == 0;
}

/* A spare has its own copy of the host's mounts, and its user is fixed: neither may be outdated. */
static bool add_identity(json_t *identities, const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 &&
           json_array_append_new(identities, json_sprintf("%ju:%ju:%u:%u", (uintmax_t)about.st_dev,
                                                          (uintmax_t)about.st_ino, about.st_uid,
                                                          about.st_gid)) == 0;
}

json_t *warm_pool_shape_of(const struct sandbox_job *job, const struct sandbox_options *options)
{
    if (!can_start_early(job)) {
        return NULL;
    }
    struct sandbox_job bare = *job;
    bare.args = NULL;
    bare.spool = NULL;
    bare.origin = (struct sandbox_origin){0};
    bare.git_name = bare.git_email = NULL;
    AUTO_JSON json_t *shape = job_message_to_json(&bare, options);
    AUTO_JSON json_t *identities = json_array();
    bool is_known =
        add_identity(identities, job->workspace) && add_identity(identities, job->python);
    for (size_t index = 0; is_known && index < job->mount_count; index++) {
        is_known = add_identity(identities, job->mounts[index].value);
    }
    for (size_t index = 0; egress_is_needed(&job->network) && index < RESOLVER_PATH_COUNT;
         index++) {
        add_identity(identities, RESOLVER_PATHS[index]); /* its proxy has bound those that exist */
    }
    if (job->network.inspected_hosts.count > 0) {
        add_identity(identities, SYSTEM_CA_BUNDLE);
        add_identity(identities, slice_of(job->network.authorities).data);
    }
    return is_known && json_object_set(shape, "identities", identities) == 0 ? TAKE(shape) : NULL;
}

static int remove_spare(struct warm_pool *pool, size_t index)
{
    struct spare removed = pool->items[index];
    pool->count--;
    memmove(&pool->items[index], &pool->items[index + 1], (pool->count - index) * sizeof removed);
    json_decref(removed.shape);
    return removed.socket_fd;
}

void warm_pool_keep(struct warm_pool *pool, json_t *shape, int socket_fd)
{
    if (pool->count == WARM_POOL_LIMIT) {
        close(remove_spare(pool, 0));
    }
    /* A copy, since another thread will free it. Without memory the spare fits no job. */
    pool->items[pool->count++] = (struct spare){json_deep_copy(shape), socket_fd};
}

static bool has_hung_up(int socket_fd)
{
    struct pollfd watched = {.fd = socket_fd, .events = POLLRDHUP};
    return poll(&watched, 1, 0) != 0;
}

int warm_pool_take(struct warm_pool *pool, const json_t *shape)
{
    size_t index = 0;
    while (index < pool->count) {
        if (has_hung_up(pool->items[index].socket_fd)) {
            close(remove_spare(pool, index));
        } else if (json_equal(pool->items[index].shape, shape)) {
            return remove_spare(pool, index);
        } else {
            index++;
        }
    }
    return -1;
}

void warm_pool_clear(struct warm_pool *pool)
{
    while (pool->count > 0) {
        close(remove_spare(pool, pool->count - 1));
    }
}
