/* An action's changes: their list, their patches and their files. */
#include "approvals/model/kept_review.h"
#include "gateway/api/api.h"
#include "gateway/api/change_reply.h"
#include "gateway/api/common/action_view.h"
#include "gateway/api/common/services.h"
#include "gateway/cluster/blob_store.h"
#include "gateway/pipeline/review_files.h"
#include "gateway/render/change_set.h"

struct stored_file {
    const struct request *request;
    struct review_file_name name;
};

struct reading {
    struct change_reply reply;
    request_step *answer;
    struct stored_file review;
    struct stored_file listing;
};

static void release_reading(void *state)
{
    change_reply_release(state);
}

static struct blob blob_of(const struct stored_file *file)
{
    const struct request *request = file->request;
    const struct change_reply *reply = request->state;
    return (struct blob){request->services->state->config, reply->transaction->store,
                         request->parameters[0], file->name.text};
}

/* Nothing stays open between reads, so that an erasure also ends a download. */
static enum status read_stored(void *context, int64_t offset, size_t length, struct buffer *out,
                               struct error *error)
{
    const struct blob blob = blob_of(context);
    return blob_store_read(&blob, offset, length, out, error);
}

/* Leaves `is` false if it was so. */
static enum status check_stored(const struct stored_file *file, int64_t bytes, bool *is,
                                struct error *error)
{
    const struct blob blob = blob_of(file);
    return *is ? review_files_find(&blob, bytes, is, error) : STATUS_OK;
}

static enum status refuse_absent(const struct request *request, struct error *error)
{
    const struct viewer viewer = api_viewer(request);
    if (render_withholds(&viewer, &request->action)) {
        return fail(error, STATUS_CONFLICT,
                    "the run is withheld from its agent, and so are its changes");
    }
    return request->action.args == NULL
               ? fail(error, STATUS_NOT_FOUND, "the action's content has been erased")
               : STATUS_OK;
}

static enum status open_source(struct request *request, struct error *error)
{
    struct reading *reading = request->state;
    struct change_source *source = &reading->reply.source;
    const struct transaction *transaction = reading->reply.transaction;
    const char *id = request->parameters[0];
    const char *part = request_query(request, "part");
    TRY(api_load_outline(request, transaction, id, error));
    TRY(refuse_absent(request, error));
    const struct action *action = &request->action;
    reading->review = (struct stored_file){request, review_file_of_part(part)};
    reading->listing = (struct stored_file){request, {REVIEW_FILES_LISTING}};
    source->review = (struct review_source){read_stored, &reading->review};
    source->listing = (struct review_source){read_stored, &reading->listing};

    bool has_review = kept_review_holds(action);
    TRY(check_stored(&reading->review, json_get_integer(action->outline, "review_bytes"),
                     &has_review, error));
    const json_t *root = json_object_get(action->outline, "listing");
    bool has_listing = has_review && root != NULL && action->changes == NULL;
    TRY(check_stored(&reading->listing,
                     json_get_integer(root, "at") + json_get_integer(root, "bytes"), &has_listing,
                     error));
    if (has_listing) {
        return change_source_open_listing(source, root, part, error);
    }
    if (action->outline != NULL && action->changes == NULL) {
        TRY(api_load_action(request, transaction, id, error));
    }
    const struct viewer viewer = api_viewer(request);
    AUTO_JSON json_t *set = NULL;
    TRY(render_readable_set(&viewer, action, has_review, &set, error));
    return change_source_open_set(source, set, part, error);
}

static enum status work(struct request *request, struct error *error)
{
    struct reading *reading = request->state;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    reading->reply.transaction = &transaction;
    enum status status = open_source(request, error);
    action_release(&request->action);
    status = status == STATUS_OK ? reading->answer(request, error) : status;
    reading->reply.transaction = NULL;
    return status;
}

static enum status begin(struct request *request, request_step *answer, struct error *error)
{
    struct reading *reading = request_make_state(request, sizeof *reading, release_reading);
    if (reading == NULL) {
        return fail_memory(error);
    }
    reading->answer = answer;
    reading->reply.name = request->parameters[0];
    return request_work(request, work, NULL, error);
}

enum status api_changes(struct request *request, struct error *error)
{
    return begin(request, change_reply_list, error);
}

enum status api_patch(struct request *request, struct error *error)
{
    return begin(request, change_reply_patch, error);
}

enum status api_changed_file(struct request *request, struct error *error)
{
    return begin(request, change_reply_file, error);
}
