/* A person's look at a draft: taking one, and its list, patches and files. */
#include "gateway/pipeline/draft_looks.h"

#include "gateway/api/api.h"
#include "gateway/api/change_reply.h"
#include "gateway/api/common/services.h"
#include "gateway/api/drafts.h"

/* However many people look, they share this part of the workers. */
#define LOOKS_SHARE "looks"

/* A read may be a question to another node, so it takes this much, and what follows is at hand. */
#define WINDOW_BYTES ((int64_t)(256 * KIB))

static enum status take(struct request *request, struct error *error)
{
    struct store_draft draft;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_find_draft(request, &transaction, &draft, error));
    transaction_end(&transaction);
    AUTO_JSON json_t *look = NULL;
    TRY(draft_looks_take(request->services->pipeline->tools, &draft, &look, error));
    TRY(json_put(
        look, "base",
        json_sprintf("/v1/drafts/%s/looks/%s", draft.id.text, json_get_slice(look, "id").data),
        error));
    return request_reply_json(request, MHD_HTTP_OK, look, error);
}

enum status api_look(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    request->worker_share = LOOKS_SHARE;
    return request_work(request, take, NULL, error);
}

struct look_reader {
    const struct request *request;
    enum look_file file;
    int64_t window_offset; /* -1 while it has none */
    struct buffer window;
};

struct reading {
    struct change_reply reply;
    request_step *answer;
    struct store_draft draft;
    struct look_reader readers[LOOK_FILE_COUNT];
};

static void release_reading(void *state)
{
    struct reading *reading = state;
    change_reply_release(&reading->reply);
    for (size_t at = 0; at < LOOK_FILE_COUNT; at++) {
        buffer_release(&reading->readers[at].window);
    }
}

static enum status move_window(struct look_reader *reader, int64_t offset, struct error *error)
{
    const struct request *request = reader->request;
    const struct reading *reading = request->state;
    const struct look_range range = {request->parameters[1], reader->file, offset, WINDOW_BYTES};
    reader->window_offset = -1;
    buffer_reset(&reader->window);
    TRY(draft_looks_read(request->services->pipeline->tools, &reading->draft, &range,
                         &reader->window, error));
    reader->window_offset = offset;
    return STATUS_OK;
}

static enum status read_look(void *context, int64_t offset, size_t length, struct buffer *out,
                             struct error *error)
{
    struct look_reader *reader = context;
    for (const int64_t end = offset + (int64_t)length; offset < end;) {
        int64_t start = offset - offset % WINDOW_BYTES;
        TRY(start == reader->window_offset ? STATUS_OK : move_window(reader, start, error));
        struct slice rest = slice_from(buffer_slice(&reader->window), (size_t)(offset - start));
        struct slice bytes = slice_upto(rest, (size_t)(end - offset));
        if (bytes.length == 0) {
            break;
        }
        buffer_append(out, bytes);
        offset += (int64_t)bytes.length;
    }
    return buffer_check(out, error);
}

static enum status work(struct request *request, struct error *error)
{
    struct reading *reading = request->state;
    struct change_source *source = &reading->reply.source;
    AUTO_JSON json_t *root = NULL;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_find_draft(request, &transaction, &reading->draft, error));
    transaction_end(&transaction);
    TRY(draft_looks_root(request->parameters[1], &root, error));
    source->listing = (struct review_source){read_look, &reading->readers[LOOK_LISTING]};
    source->review = (struct review_source){read_look, &reading->readers[LOOK_REVIEW]};
    TRY(change_source_open_listing(source, root, request_query(request, "part"), error));
    return reading->answer(request, error);
}

static enum status begin(struct request *request, request_step *answer, struct error *error)
{
    struct reading *reading = request_make_state(request, sizeof *reading, release_reading);
    if (reading == NULL) {
        return fail_memory(error);
    }
    reading->answer = answer;
    reading->reply.name = request->parameters[0];
    for (int file = 0; file < LOOK_FILE_COUNT; file++) {
        reading->readers[file] =
            (struct look_reader){request, (enum look_file)file, -1, buffer_make(2 * WINDOW_BYTES)};
    }
    request->worker_share = ledger_is_shared(request->parts->ledger) ? LOOKS_SHARE : NULL;
    return request_work(request, work, NULL, error);
}

enum status api_look_changes(struct request *request, struct error *error)
{
    return begin(request, change_reply_list, error);
}

enum status api_look_patch(struct request *request, struct error *error)
{
    return begin(request, change_reply_patch, error);
}

enum status api_look_file(struct request *request, struct error *error)
{
    return begin(request, change_reply_file, error);
}
