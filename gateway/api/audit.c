#include "approvals/query/export.h"
#include "gateway/admin/export.h"
#include "gateway/api/api.h"
#include "gateway/api/common/services.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum status api_checkpoint(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    return request_reply(request, MHD_HTTP_OK, PLAIN_TEXT, slice_of(transaction.head.checkpoint),
                         error);
}

enum status api_consistency(struct request *request, struct error *error)
{
    int64_t old_size = 0;
    TRY(request_query_integer(request, "old_size", 1, JSON_LARGEST_INTEGER, &old_size, error));
    if (old_size == 0) {
        return fail(error, STATUS_INVALID, "\"old_size\" is missing");
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    AUTO_JSON json_t *proof = NULL;
    TRY(export_consistency_proof(&transaction, old_size, &proof, error));
    return request_reply_json(request, MHD_HTTP_OK, proof, error);
}

enum status api_key(struct request *request, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(export_key(&transaction, false, &text, error));
    buffer_append_byte(&text, '\n');
    TRY(buffer_check(&text, error));
    return request_reply(request, MHD_HTTP_OK, PLAIN_TEXT, buffer_slice(&text), error);
}

static enum status pack(struct request *request, struct error *error)
{
    struct audit_export extract = {.actor = request->caller_id.text};
    TRY(request_query_range(request, &extract.range, error));
    TRY(writer_call(request->parts->writer, export_begin, &extract, error));
    AUTO_CLOSE int archive = -1;
    TRY(export_to_archive(request->services->state, &extract, &archive, error));
    return request_reply_file(request, fd_take(&archive), "application/x-tar", "assent-export.tar",
                              error);
}

enum status api_export(struct request *request, struct error *error)
{
    return request_work(request, pack, NULL, error);
}
