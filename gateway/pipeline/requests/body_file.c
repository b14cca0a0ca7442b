#include "gateway/pipeline/requests/body_file.h"

#include <errno.h>
#include <fcntl.h>

#include "approvals/model/kept_review.h"
#include "approvals/model/verifier_verdicts.h"
#include "base/encoding.h"
#include "gateway/cluster/blob_store.h"
#include "gateway/pipeline/spool.h"

#define BODY_FILE KEPT_REVIEW_MARK "body"
#define PIECE_BYTES (256 * KIB)

enum status body_file_make(const struct config *config, int *fd, struct error *error)
{
    struct file_path path;
    TRY(spool_name_upload(config, &path, error));
    *fd = open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return *fd >= 0 && unlink(path.text) == 0 ? STATUS_OK
                                              : fail_errno(error, "its body cannot be stored");
}

/* STATUS_CORRUPT unless it is the body that the arguments name. `copy_fd` may be -1. */
static enum status check_and_copy(int fd, const json_t *args, int copy_fd, struct error *error)
{
    AUTO_FREE char *piece = malloc(PIECE_BYTES);
    if (piece == NULL) {
        return fail_memory(error);
    }
    const int64_t size = json_get_integer(args, "body_bytes");
    struct hasher hasher;
    hasher_start(&hasher);
    int64_t offset = 0;
    for (ssize_t count = 1; count > 0 && offset <= size; offset += count) {
        count = TEMP_FAILURE_RETRY(pread(fd, piece, PIECE_BYTES, offset));
        if (count < 0) {
            return fail_errno(error, "its body cannot be read");
        }
        hasher_add(&hasher, slice_make(piece, (size_t)count));
        TRY(copy_fd < 0 ? STATUS_OK
                        : file_write_fd(copy_fd, slice_make(piece, (size_t)count), error));
    }
    const struct hash found = hasher_finish(&hasher);
    struct hash named;
    return offset == size &&
                   hex_decode(json_get_slice(args, "body_sha256"), named.bytes, HASH_SIZE) &&
                   hash_equal(&found, &named)
               ? STATUS_OK
               : fail(error, STATUS_CORRUPT, "the stored body does not have the request's hash");
}

/* Most requests that draw on a budget are within it. One that then is not is told to try again. */
static enum status is_within_budgets(const struct transaction *transaction,
                                     const struct submission *submission, bool *is_within,
                                     struct error *error)
{
    struct submission foreseen = *submission;
    foreseen.decision = (struct policy_decision){0};
    enum action_status status = ACTION_NONE;
    struct id grant;
    enum status done =
        policy_decide(foreseen.snapshot->policy, &foreseen.asked, NULL, &foreseen.decision, error);
    done = done == STATUS_OK ? queue_foresee(transaction, &foreseen, &status, &grant, error) : done;
    *is_within = foreseen.decision.effect == POLICY_ALLOW;
    policy_decision_release(&foreseen.decision);
    return done;
}

static enum status may_be_held(struct pipeline_call *call, bool *may, struct error *error)
{
    struct submission *submission = &call->submission;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(call->pipeline->state->ledger, &transaction, error));
    bool goes_unasked = false;
    if (submission->decision.effect == POLICY_ALLOW &&
        !verifier_verdicts_ask(submission->verdicts)) {
        TRY(is_within_budgets(&transaction, submission, &goes_unasked, error));
    }
    *may = !goes_unasked && !verifier_verdicts_deny(submission->verdicts);
    return STATUS_OK;
}

/* A copy, since the proxy can still write to its own. */
static enum status stage_copy(const struct pipeline_call *call, struct error *error)
{
    struct file_path folder;
    TRY(file_path_format(&folder, error, "%s/" STATE_STAGED "/%s",
                         call->pipeline->state->config->folder, call->submission.id.text));
    TRY(file_make_folders(folder.text, 0700, error));
    AUTO_CLOSE int folder_fd = open(folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int parent_fd = openat(folder_fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd =
        openat(folder_fd, BODY_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (parent_fd < 0 || fd < 0) {
        return fail_errno(error, "its body cannot be stored");
    }
    TRY(check_and_copy(call->body.fd, call->submission.asked.args, fd, error));
    return fsync(fd) == 0 && fsync(folder_fd) == 0 && fsync(parent_fd) == 0
               ? STATUS_OK
               : fail_errno(error, "its body cannot be stored");
}

enum status body_file_stage(struct pipeline_call *call, struct error *error)
{
    const struct submission *submission = &call->submission;
    bool may = false;
    bool holds = false;
    if (submission->decision.effect == POLICY_DENY) {
        return STATUS_OK;
    }
    const int64_t size = json_get_integer(submission->asked.args, "body_bytes");
    if (size > submission->asked.profile->limits.disk_bytes) {
        return fail(error, STATUS_TOO_LARGE, "its body is larger than the profile's `disk` limit");
    }
    TRY(may_be_held(call, &may, error));
    call->submission.is_uninspected = !may;
    TRY(may && !scrubber_is_empty(call->body.held_secrets)
            ? scrubber_finds_in_file(call->body.held_secrets, call->body.fd, 0, size, &holds, error)
            : STATUS_OK);
    call->has_body_file = may && !holds;
    return call->has_body_file ? stage_copy(call, error) : STATUS_OK;
}

enum status body_file_open(const struct state *state, const struct action *action, int *fd,
                           struct error *error)
{
    if (action->parent == NULL || json_object_get(action->args, "body_sha256") == NULL) {
        return fail(error, STATUS_NOT_FOUND, "%s has no body outside its arguments",
                    action->id.text);
    }
    AUTO_CLOSE int opened = -1;
    enum status status = kept_review_holds(action)
                             ? blob_store_open(state, action->id.text, BODY_FILE, &opened, error)
                             : STATUS_NOT_FOUND;
    if (status == STATUS_NOT_FOUND) {
        return fail(error, status, "the body of %s is not stored: %s", action->id.text,
                    !action->gates[GATE_RUN].was_held ? "nobody was asked about it"
                    : !kept_review_holds(action)      ? "it was too large to keep"
                                                      : "it holds a secret, or it was removed");
    }
    TRY(status);
    TRY(check_and_copy(opened, action->args, -1, error));
    *fd = fd_take(&opened);
    return STATUS_OK;
}
