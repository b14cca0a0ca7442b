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

static enum status place(const struct config *config, const char *from, const char *action,
                         const char *name, bool syncs, struct error *error)
{
    struct file_path path;
    TRY(path_of(config, action, name, &path, error));
    if (rename(from, path.text) != 0) {
        return fail_errno(error, "cannot keep its review file");
    }
    TRY(syncs ? sync_staged(config, action, name, error) : STATUS_OK);
    return syncs ? sync_staged(config, action, ".", error) : STATUS_OK;
}

/* The log must not point into a file that there never was. */
static enum status forget_review(void *context, const struct change_part *part, struct error *error)
{
    (void)context;
    (void)error;
    for (size_t at = 0; at < json_array_size(part->entries); at++) {
        json_object_del(json_array_get(part->entries, at), REVIEW_MEMBER);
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

static enum status gather(const struct tool_result *staged, json_t **set, struct error *error)
{
    TRY(json_yield(set, json_pack("{sO}", "changes", staged->changes), error));
    for (size_t at = 0; at < COUNT_OF(ACTION_GIT_PARTS); at++) {
        json_t *items = json_object_get(staged->git, ACTION_GIT_PARTS[at]);
        TRY(items == NULL ? STATUS_OK
                          : json_put(*set, ACTION_GIT_PARTS[at], json_incref(items), error));
    }
    return STATUS_OK;
}

enum status review_files_take(const struct config *config, const char *action,
                              struct tool_result *staged, bool syncs, json_t **outline,
                              struct error *error)
{
    AUTO_JSON json_t *set = NULL;
    TRY(gather(staged, &set, error));
    struct file_path left;
    int64_t bytes = 0;
    TRY(path_of(config, action, SANDBOX_REVIEW, &left, error));
    TRY(measure(left.text, &bytes, error));
    TRY(bytes == 0 ? change_list_visit(set, forget_review, NULL, error)
                   : place(config, left.text, action, REVIEW_FILES_SET, syncs, error));
    struct json_weight weight = {0};
    json_weigh(set, &weight);
    if (weight.text_bytes <= SMALL_SET_BYTES && bytes <= KEPT_REVIEW_UNASKED_BYTES) {
        return STATUS_OK;
    }
    TRY(change_list_mark(set, bytes > 0, error));
    TRY(bytes > 0 ? put_listing(config, action, set, error) : STATUS_OK);
    TRY(change_list_publish(set, true, error));
    TRY(json_put(set, "brief", change_fate_brief(staged->changes), error));
    TRY(json_put(set, "review_bytes", json_integer(bytes), error));
    *outline = TAKE(set);
    return STATUS_OK;
}

enum status review_files_take_preview(const struct config *config, const char *scratch,
                                      const char *plan, const char *step, json_t *changes,
                                      int64_t *bytes_left, struct error *error)
{
    struct file_path left;
    int64_t bytes = 0;
    TRY(path_of(config, scratch, SANDBOX_REVIEW, &left, error));
    TRY(measure(left.text, &bytes, error));
    if (bytes == 0 || bytes > *bytes_left) {
        return forget_review(NULL, &(struct change_part){.entries = changes}, error);
    }
    *bytes_left -= bytes;
    struct file_path folder;
    TRY(path_of(config, plan, "", &folder, error));
    TRY(file_make_folders(folder.text, 0700, error));
    TRY(place(config, left.text, plan, name_of_preview(step).text, true, error));
    return sync_staged(config, plan, "..", error);
}
