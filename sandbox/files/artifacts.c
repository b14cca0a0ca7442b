#include "sandbox/files/files.h"

#include <errno.h>

#include "base/encoding.h"
#include "base/media_type.h"
#include "base/text.h"
#include "sandbox/paths/beneath.h"
#include "sandbox/paths/spool.h"

#define FOLDER_NAME "artifacts"
#define LISTED_LIMIT 10000
#define EXAMINED_LIMIT (2 * FILES_ARTIFACT_COUNT_LIMIT)

struct harvest {
    const char *spool;
    const struct scrubber *scrubber;
    int source_fd;
    int spool_fd; /* opened for the first file that is kept */
    int64_t bytes_left;
    json_t *kept;
    json_t *skipped;
    struct timespec since;
};

static void harvest_release(struct harvest *harvest)
{
    fd_close(&harvest->source_fd);
    fd_close(&harvest->spool_fd);
    json_decref(harvest->kept);
    json_decref(harvest->skipped);
}

static const char *media_type_of(const char *name, int fd)
{
    char start[MEDIA_TYPE_START_BYTES];
    const ssize_t length = pread(fd, start, sizeof start, 0);
    return length < 0 ? MEDIA_TYPE_UNKNOWN
                      : media_type_of_file(name, slice_make(start, (size_t)length));
}

/* The name goes into URLs, headers and people's download folders. */
static void make_safe(char *name)
{
    for (char *at = name; *at != '\0'; at++) {
        if (!text_is_name(slice_make(at, 1), 1, at == name ? "_" : "._-")) {
            *at = '_';
        }
    }
}

static enum status skip(struct harvest *harvest, const char *name, const char *reason,
                        struct error *error)
{
    return json_push(
        harvest->skipped,
        json_pack("{s:o, s:s}", "name", json_from_bytes(slice_of(name)), "reason", reason), error);
}

/* Why the entry cannot be an artifact, or NULL. */
static const char *objection(const struct harvest *harvest, const char *name,
                             const struct stat *about)
{
    if (!S_ISREG(about->st_mode)) {
        return "it is not a regular file";
    }
    if (strlen(name) > FILES_ARTIFACT_NAME_LIMIT) {
        return "its name is longer than 128 bytes";
    }
    if (json_array_size(harvest->kept) == FILES_ARTIFACT_COUNT_LIMIT) {
        return "a run keeps at most 64 artifacts";
    }
    if ((size_t)about->st_size > FILES_ARTIFACT_BYTES_LIMIT) {
        return "it is larger than 64 MB";
    }
    return about->st_size > harvest->bytes_left ? "the artifacts add up to more than `disk`" : NULL;
}

static enum status keep(struct harvest *harvest, const char *name, struct extent content,
                        struct error *error)
{
    char safe[FILES_ARTIFACT_NAME_LIMIT + 1];
    slice_copy_into(slice_of(name), safe, sizeof safe);
    make_safe(safe);
    if (harvest->spool_fd < 0) {
        TRY(spool_make(harvest->spool, FOLDER_NAME, &harvest->spool_fd, error));
    }
    AUTO_CLOSE int fd =
        openat(harvest->spool_fd, safe, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        return errno == EEXIST ? skip(harvest, name, "another artifact has its name", error)
                               : fail_errno(error, "cannot store %s", safe);
    }
    struct hash hash;
    TRY(extent_copy(content, fd, &hash, error));
    /* The copy is searched, since in a draft another process may be writing the file. */
    bool is_found = false;
    TRY(scrubber_finds(harvest->scrubber, slice_of(name), &is_found, error));
    TRY(is_found
            ? STATUS_OK
            : scrubber_finds_in_file(harvest->scrubber, fd, 0, content.length, &is_found, error));
    if (is_found) {
        return unlinkat(harvest->spool_fd, safe, 0) == 0
                   ? skip(harvest, name, "it holds a secret", error)
                   : fail_errno(error, "cannot remove an artifact");
    }
    if (fsync(fd) != 0) {
        return fail_errno(error, "cannot sync %s", safe);
    }
    harvest->bytes_left -= content.length;
    char digits[2 * HASH_SIZE + 1];
    hex_encode(hash_slice(&hash), digits);
    return json_push(harvest->kept,
                     json_pack("{s:s, s:s, s:I, s:s}", "name", safe, "media_type",
                               media_type_of(safe, content.fd), "bytes", (json_int_t)content.length,
                               "sha256", digits),
                     error);
}

static enum status examine(struct harvest *harvest, const char *name, struct error *error)
{
    struct stat about;
    if (beneath_stat(harvest->source_fd, name, &about, error) != STATUS_OK) {
        return skip(harvest, name, "it cannot be read", error);
    }
    const char *reason = objection(harvest, name, &about);
    if (reason != NULL) {
        return skip(harvest, name, reason, error);
    }
    AUTO_CLOSE int fd = beneath_open_file(harvest->source_fd, name, &about);
    return fd < 0 ? skip(harvest, name, "it cannot be read", error)
                  : keep(harvest, name, (struct extent){fd, 0, about.st_size}, error);
}

static bool is_old(const struct harvest *harvest, const char *name)
{
    struct stat about;
    const struct timespec since = harvest->since;
    return fstatat(harvest->source_fd, name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
           (about.st_ctim.tv_sec != since.tv_sec ? about.st_ctim.tv_sec < since.tv_sec
                                                 : about.st_ctim.tv_nsec <= since.tv_nsec);
}

static enum status examine_all(struct harvest *harvest, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    enum status listed = beneath_list(harvest->source_fd, "", LISTED_LIMIT, &names, error);
    size_t found = 0;
    for (size_t i = 0; i < names.count; i++) {
        if (!is_old(harvest, names.items[i]) && ++found <= EXAMINED_LIMIT) {
            TRY(examine(harvest, names.items[i], error));
        }
    }
    if (listed != STATUS_OK || found > EXAMINED_LIMIT) {
        TRY(skip(harvest, "*", "the rest of the folder was not read", error));
    }
    return harvest->spool_fd < 0 ? STATUS_OK : spool_sync(harvest->spool_fd, error);
}

enum status files_collect_artifacts(const struct sandbox_job *job, int tmp_fd,
                                    struct timespec since, json_t *result, struct error *error)
{
    CLEANUP(harvest_release)
    struct harvest harvest = {
        .spool = job->spool,
        .scrubber = &job->scrubber,
        .source_fd = beneath_open(tmp_fd, FOLDER_NAME, O_PATH | O_DIRECTORY),
        .spool_fd = -1,
        .bytes_left = job->limits.disk_bytes,
        .kept = json_array(),
        .skipped = json_array(),
        .since = since,
    };
    enum status status = harvest.source_fd < 0 ? STATUS_OK : examine_all(&harvest, error);
    if (status != STATUS_OK) {
        spool_discard(job->spool, FOLDER_NAME);
        return fail_within(error, status, "cannot keep the artifacts");
    }
    TRY(json_put(result, "artifacts", json_incref(harvest.kept), error));
    return json_array_size(harvest.skipped) == 0
               ? STATUS_OK
               : json_put(result, "artifacts_skipped", json_incref(harvest.skipped), error);
}
