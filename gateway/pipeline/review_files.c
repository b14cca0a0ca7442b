#include "gateway/pipeline/review_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "approvals/model/change_fate.h"
#include "base/encoding.h"
#include "gateway/render/change_list.h"
#include "gateway/render/change_listing.h"
#include "sandbox/sandbox.h"

#define PREVIEWS "previews/"

/* Up to this much text, a set is read faster than it would be looked up. */
#define SMALL_SET_BYTES (32 * KIB)

static struct review_file_name name_of_preview(const char *step)
{
    const struct hash hash = hash_of(slice_of(step));
    struct review_file_name name = {KEPT_REVIEW_MARK "preview-"};
    hex_encode(hash_slice(&hash), name.text + strlen(name.text));
    return name;
}

struct review_file_name review_file_of_part(const char *part)
{
    return slice_starts_with(slice_of(part), PREVIEWS)
               ? name_of_preview(part + strlen(PREVIEWS))
               : (struct review_file_name){REVIEW_FILES_SET};
}

static enum status path_of(const struct config *config, const char *action, const char *name,
                           struct file_path *path, struct error *error)
{
    return file_path_format(path, error, "%s/" STATE_STAGED "/%s/%s", config->folder, action, name);
}

/* 0 if the run left none. */
static enum status measure(const char *path, int64_t *bytes, struct error *error)
{
    struct stat about = {0};
    if (lstat(path, &about) != 0 && errno != ENOENT) {
        return fail_errno(error, "cannot read its review file");
    }
    *bytes = S_ISREG(about.st_mode) ? about.st_size : 0;
    return STATUS_OK;
}

static enum status sync_staged(const struct config *config, const char *action, const char *name,
                               struct error *error)
{
    struct file_path path;
    TRY(path_of(config, action, name, &path, error));
    AUTO_CLOSE int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    return fd >= 0 && fsync(fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync its review file");
}

/* With a shared database, the file is on its way there, and need not reach this disk. */
static enum status place(const struct state *state, const char *from, const char *action,
                         const char *name, struct error *error)
{
    struct file_path path;
    TRY(path_of(state->config, action, name, &path, error));
    if (rename(from, path.text) != 0) {
        return fail_errno(error, "cannot keep its review file");
    }
    if (ledger_is_shared(state->ledger)) {
        return STATUS_OK;
    }
    TRY(sync_staged(state->config, action, name, error));
    return sync_staged(state->config, action, ".", error);
}

static enum status check_cut(void *is_cut, const struct change_part *part, struct error *error)
{
    (void)error;
    for (size_t at = 0; at < json_array_size(part->entries); at++) {
        *(bool *)is_cut |= json_get_boolean(json_array_get(part->entries, at), "truncated");
    }
    return STATUS_OK;
}

static enum status check_whole(void *is_whole, const struct change_part *part, struct error *error)
{
    (void)error;
    *(bool *)is_whole &= json_get_boolean(part->totals, "whole");
    return STATUS_OK;
}

/* A listing has no excerpts, so a set that needs any is read from the log. */
static enum status put_listing(const struct config *config, const char *action, json_t *set,
                               struct error *error)
{
    bool is_whole = true;
    TRY(change_list_visit(set, check_whole, &is_whole, error));
    if (!is_whole) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer listing = buffer_make(CHANGE_LISTING_LIMIT);
    AUTO_JSON json_t *root = NULL;
    TRY(change_listing_make(set, &listing, &root, error));
    struct file_path path;
    TRY(path_of(config, action, REVIEW_FILES_LISTING, &path, error));
    TRY(file_create(path.text, buffer_slice(&listing), 0600, error));
    return json_put(set, "listing", TAKE(root), error);
}

static enum status make_outline(const struct config *config, const char *action, json_t *set,
                                int64_t bytes, json_t **outline, struct error *error)
{
    struct json_weight weight = {0};
    json_weigh(set, &weight);
    const bool is_small = weight.text_bytes <= SMALL_SET_BYTES;
    if (is_small && bytes <= KEPT_REVIEW_UNASKED_BYTES) {
        return STATUS_OK;
    }
    TRY(json_put(set, "brief", change_fate_brief(json_object_get(set, "changes")), error));
    TRY(json_put(set, "review_bytes", json_integer(bytes), error));
    TRY(change_list_mark(set, bytes > 0, error));
    TRY(bytes > 0 && !is_small ? put_listing(config, action, set, error) : STATUS_OK);
    TRY(change_list_publish(set, true, error));
    *outline = json_incref(set);
    return STATUS_OK;
}

enum status review_files_take(const struct state *state, const char *action,
                              struct tool_result *staged, bool is_unattended, json_t **outline,
                              struct error *error)
{
    const struct config *config = state->config;
    AUTO_JSON json_t *set = NULL;
    bool is_cut = false;
    TRY(change_list_gather(staged->changes, staged->git, &set, error));
    TRY(change_list_visit(set, check_cut, &is_cut, error));
    struct file_path left;
    int64_t bytes = 0;
    TRY(path_of(config, action, SANDBOX_REVIEW, &left, error));
    TRY(measure(left.text, &bytes, error));
    if (bytes > kept_review_limit(false, is_cut) && is_unattended) {
        bytes = 0;
    }
    /* The log must not point into a file that there never was. */
    TRY(bytes == 0 ? change_list_publish(set, false, error)
                   : place(state, left.text, action, REVIEW_FILES_SET, error));
    TRY(is_cut ? json_put(set, "cut", json_true(), error) : STATUS_OK);
    return make_outline(config, action, set, bytes, outline, error);
}

enum status review_files_take_preview(const struct state *state, const char *scratch,
                                      const char *plan, const char *step, json_t *changes,
                                      int64_t *bytes_left, struct error *error)
{
    const struct config *config = state->config;
    struct file_path left;
    int64_t bytes = 0;
    TRY(path_of(config, scratch, SANDBOX_REVIEW, &left, error));
    TRY(measure(left.text, &bytes, error));
    if (bytes == 0 || bytes > *bytes_left) {
        AUTO_JSON json_t *set = NULL;
        TRY(change_list_gather(changes, NULL, &set, error));
        return change_list_publish(set, false, error);
    }
    *bytes_left -= bytes;
    struct file_path folder;
    TRY(path_of(config, plan, "", &folder, error));
    TRY(file_make_folders(folder.text, 0700, error));
    TRY(place(state, left.text, plan, name_of_preview(step).text, error));
    return sync_staged(config, plan, "..", error);
}

enum status review_files_find(const struct blob *file, int64_t bytes, bool *is_there,
                              struct error *error)
{
    AUTO_BUFFER struct buffer last = buffer_make(1);
    enum status status = blob_store_read(file, bytes > 0 ? bytes - 1 : 0, 1, &last, error);
    *is_there = status == STATUS_OK && last.length == 1;
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}
