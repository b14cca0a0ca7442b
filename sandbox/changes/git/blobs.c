#include "sandbox/changes/git/blobs.h"

#include <inttypes.h>
#include <stdio.h>

#include "sandbox/git/ids.h"

void blobs_release(struct blobs *blobs)
{
    json_decref(blobs->sizes);
    json_decref(blobs->places);
    string_list_release(&blobs->seen);
    if (blobs->owns_fd) {
        fd_close(&blobs->fd);
    }
}

enum status blobs_find(const struct plan *plan, const struct buffer *ids, struct blobs *blobs,
                       struct error *error)
{
    TRY(buffer_check(ids, error));
    TRY(json_yield(&blobs->sizes, json_object(), error));
    TRY(plan->hidden->paths.count == 0
            ? STATUS_OK
            : git_ids_find(&plan->seen, ids, "blob", &blobs->seen, error));
    AUTO_BUFFER struct buffer answers = buffer_make(GIT_LISTING_LIMIT);
    const struct git_call call = {.words = GIT_WORDS("cat-file", "--buffer", "--batch-check"),
                                  .input = buffer_slice(ids),
                                  .output = &answers};
    TRY(git_run(&plan->full, &call, error));
    struct slice rest = buffer_slice(&answers);
    for (struct slice line; slice_cut(&rest, '\n', &line);) {
        struct slice word;
        struct git_id id;
        uint64_t bytes = 0;
        if (slice_cut(&line, ' ', &word) && git_id_parse(word, &id) &&
            slice_cut(&line, ' ', &word) && slice_is(word, "blob") &&
            slice_to_unsigned(line, JSON_LARGEST_INTEGER, &bytes)) {
            TRY(json_put(blobs->sizes, id.text, json_integer((json_int_t)bytes), error));
        }
    }
    return STATUS_OK;
}

/* Git writes each blob with a line before it, and a line feed after it. */
static enum status place(json_t *wanted, bool reads_all, struct review_writer *writer,
                         struct blobs *blobs, struct buffer *ids, struct error *error)
{
    int64_t bytes = 0;
    const char *id = NULL;
    json_t *unused = NULL;
    json_object_foreach (wanted, id, unused) {
        const int64_t size = json_get_integer(blobs->sizes, id);
        const int64_t start = bytes + snprintf(NULL, 0, "%s blob %" PRId64 "\n", id, size);
        TRY(review_expect(writer, start + size + 1, error));
        if (reads_all || writer->is_on || start + size < BLOBS_READ_LIMIT) {
            TRY(json_put(blobs->places, id, json_integer(writer->end + start), error));
            buffer_printf(ids, "%s\n", id);
            bytes = start + size + 1;
        }
    }
    return buffer_check(ids, error);
}

enum status blobs_read(const struct plan *plan, json_t *wanted, struct blobs *blobs,
                       struct error *error)
{
    AUTO_REVIEW_WRITER struct review_writer writer = {0};
    /* Each blob is then searched, before it can get into the review file. */
    const bool has_secrets = plan->work->job->secrets.count > 0;
    blobs->owns_fd = plan->review.is_optional || has_secrets;
    blobs->fd =
        blobs->owns_fd ? open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : plan->review.fd;
    if (blobs->fd < 0) {
        return fail_errno(error, "cannot make a file for git");
    }
    TRY(blobs->owns_fd ? STATUS_OK : review_writer_open(plan->review, &writer, error));
    AUTO_BUFFER struct buffer ids = buffer_make(GIT_LISTING_LIMIT);
    TRY(json_yield(&blobs->places, json_object(), error));
    TRY(place(wanted, has_secrets, &writer, blobs, &ids, error));
    const struct git_call call = {.words = GIT_WORDS("cat-file", "--buffer", "--batch"),
                                  .input = buffer_slice(&ids),
                                  .output_fd = blobs->fd};
    return ids.length == 0 ? STATUS_OK : git_run(&plan->full, &call, error);
}
