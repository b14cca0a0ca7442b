/* A large text, streamed to a file, and then submitted as a call that loads it into a variable. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "approvals/run/interpreters.h"
#include "base/text.h"
#include "base/thread.h"
#include "gateway/api/actions.h"
#include "gateway/api/api.h"
#include "gateway/pipeline/spool.h"

#define LONGEST_CHARACTER 4
#define WRITE_BYTES (256 * KIB)

struct upload {
    struct id agent;
    struct file_path path;
    int fd;
    int64_t most_bytes;
    int64_t bytes;
    struct hasher hasher;
    struct buffer unwritten;
    struct upload *next;
};

static struct {
    pthread_mutex_t lock;
    struct upload *first;
} arriving = {.lock = PTHREAD_MUTEX_INITIALIZER};

static enum status enter(struct upload *upload, struct error *error)
{
    HOLD_LOCK(&arriving.lock);
    int count = 0;
    for (const struct upload *other = arriving.first; other != NULL; other = other->next) {
        count += id_is(&other->agent, upload->agent.text);
    }
    if (count >= INTERPRETERS_MOST_UPLOADS) {
        return fail(error, STATUS_THROTTLED, "this agent is sending %d uploads already", count);
    }
    upload->next = arriving.first;
    arriving.first = upload;
    return STATUS_OK;
}

static void release_upload(void *state)
{
    struct upload *upload = state;
    if (upload->fd >= 0) {
        unlink(upload->path.text);
    }
    fd_close(&upload->fd);
    buffer_release(&upload->unwritten);
    HOLD_LOCK(&arriving.lock);
    for (struct upload **link = &arriving.first; *link != NULL; link = &(*link)->next) {
        if (*link == upload) {
            *link = upload->next;
            break;
        }
    }
}

static enum status refuse_size(const struct upload *upload, struct error *error)
{
    return fail(error, STATUS_TOO_LARGE,
                "the upload is larger than this agent's limit of %" PRId64 " bytes",
                upload->most_bytes);
}

/* Keeps back a character whose end has yet to come. */
static enum status write_text(struct upload *upload, bool is_last, struct error *error)
{
    TRY(buffer_check(&upload->unwritten, error));
    struct slice all = buffer_slice(&upload->unwritten);
    struct slice whole = is_last ? all : text_prefix(all, all.length - LONGEST_CHARACTER);
    if (!text_is_valid(whole)) {
        return fail(error, STATUS_INVALID, "an upload is UTF-8 text without NUL");
    }
    hasher_add(&upload->hasher, whole);
    if (file_write_fd(upload->fd, whole, error) != STATUS_OK) {
        return fail_within(error, STATUS_UNAVAILABLE, "the upload cannot be stored");
    }
    if (whole.length < all.length) {
        memmove(upload->unwritten.data, all.data + whole.length, all.length - whole.length);
    }
    buffer_truncate(&upload->unwritten, all.length - whole.length);
    return STATUS_OK;
}

static enum status take_piece(struct request *request, struct slice bytes, struct error *error)
{
    struct upload *upload = request->state;
    upload->bytes += (int64_t)bytes.length;
    if (upload->bytes > upload->most_bytes) {
        return refuse_size(upload, error);
    }
    buffer_append(&upload->unwritten, bytes);
    return upload->unwritten.length < WRITE_BYTES ? STATUS_OK : write_text(upload, false, error);
}

/* NULL without memory. */
static json_t *args_of(const struct request *request, const struct hash *hash, int64_t bytes)
{
    return json_pack("{ss ss s{ss ss sI}}", "interpreter", request->parameters[0], "code", "",
                     "upload", "variable", request->parameters[1], "sha256", hash_format(hash).text,
                     "bytes", (json_int_t)bytes);
}

static enum status submit(struct request *request, struct error *error)
{
    struct upload *upload = request->state;
    TRY(write_text(upload, true, error));
    struct hash hash = hasher_finish(&upload->hasher);
    TRY(json_yield(&request->json,
                   json_pack("{ss so ss ss* ss* ss* ss* ss*}", "tool", "execute_python", "args",
                             args_of(request, &hash, upload->bytes), "enforcement", "sandbox",
                             "reason", request_query(request, "reason"), "conversation",
                             request_query(request, "conversation"), "on_behalf_of",
                             request_query(request, "on_behalf_of"), "draft",
                             request_query(request, "draft"), "workspace",
                             request_query(request, "workspace")),
                   error));
    const struct file_path path = upload->path;
    fd_close(&upload->fd);
    release_upload(upload);
    free(TAKE(request->state));
    return api_submit_parsed(request, path.text, error);
}

/* So that nobody sends megabytes to hear that a name is wrong. */
static enum status check_names(const struct request *request, struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    AUTO_JSON json_t *normalized = NULL;
    TRY(json_yield(&args, args_of(request, &(struct hash){0}, 0), error));
    return policy_normalize(NULL, "execute_python", args, &normalized, error);
}

enum status api_upload(struct request *request, struct error *error)
{
    request->take_body = take_piece;
    request->next = submit;
    const struct policy_profile *profile = snapshot_profile_of(request->snapshot, request->caller);
    if (profile == NULL) {
        return fail(error, STATUS_FORBIDDEN, "this agent has no profile, so it cannot upload");
    }
    TRY(check_names(request, error));
    struct upload *upload = request_make_state(request, sizeof *upload, release_upload);
    if (upload == NULL) {
        return fail_memory(error);
    }
    *upload = (struct upload){.agent = request->caller_id,
                              .fd = -1,
                              .most_bytes = profile->limits.upload_bytes,
                              .unwritten = buffer_make(2 * WRITE_BYTES)};
    if (request_declared_bytes(request) > (uint64_t)upload->most_bytes) {
        return refuse_size(upload, error);
    }
    TRY(enter(upload, error));
    hasher_start(&upload->hasher);
    TRY(spool_name_upload(request->parts->config, &upload->path, error));
    /* The sandbox's user must read it, and nobody else can enter its folder. */
    upload->fd = open(upload->path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return upload->fd < 0 || fchmod(upload->fd, 0444) != 0
               ? fail_errno(error, "the upload cannot be stored")
               : STATUS_OK;
}
