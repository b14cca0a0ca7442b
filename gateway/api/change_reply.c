#include "gateway/api/change_reply.h"

#include <stdio.h>

#include "base/path.h"
#include "base/text.h"
#include "gateway/http/route.h"
#include "gateway/render/change_excerpt.h"
#include "gateway/render/change_list.h"

#define USUAL_ENTRIES 100
#define MOST_ENTRIES 10000
#define PIECE_BYTES ((size_t)REVIEW_CHUNK_BYTES)
#define EXCERPT_HEADER "Assent-Excerpt"
#define PATCH_TYPE "text/x-diff"
#define OTHER_TYPE "application/octet-stream"

void change_reply_release(struct change_reply *reply)
{
    change_source_release(&reply->source);
    stream_release(&reply->stream);
    review_reader_release(&reply->reader);
    buffer_release(&reply->excerpt);
}

static enum status push_entry(json_t *shown, json_t *change, struct error *error)
{
    json_t *copy = json_copy(change);
    TRY(json_push(shown, copy, error));
    if (change_is_whole(change)) {
        json_object_del(copy, "truncated");
    } else if (!change_is_concealed(change)) {
        AUTO_BUFFER struct buffer excerpt = buffer_make(CHANGE_EXCERPT_LIMIT);
        change_excerpt_append(&excerpt, change);
        TRY(buffer_check(&excerpt, error));
        TRY(json_put(copy, "diff_bytes", json_integer((json_int_t)excerpt.length), error));
    }
    json_object_del(copy, "diff");
    json_object_del(copy, CHANGE_TWIN_DIFF);
    json_object_del(copy, REVIEW_MEMBER);
    return STATUS_OK;
}

enum status change_reply_list(struct request *request, struct error *error)
{
    struct change_source *source = &((struct change_reply *)request->state)->source;
    int64_t limit = USUAL_ENTRIES;
    TRY(request_query_integer(request, "limit", 1, MOST_ENTRIES, &limit, error));
    const char *cursor = request_query(request, "cursor");
    uint64_t place = 0;
    if (cursor != NULL && !slice_to_unsigned(slice_of(cursor), source->count, &place)) {
        return fail(error, STATUS_INVALID, "\"cursor\" is not one that this list gave");
    }
    AUTO_JSON json_t *shown = json_array();
    for (; place < source->count && limit > 0; place++, limit--) {
        json_t *change = NULL;
        TRY(change_source_get(source, place, &change, error));
        TRY(push_entry(shown, change, error));
    }
    AUTO_JSON json_t *page =
        json_pack("{sO sO so}", "changes", shown, "totals", source->totals, "next_cursor",
                  place < source->count ? json_sprintf("%zu", (size_t)place) : json_null());
    return request_reply_json(request, MHD_HTTP_OK, page, error);
}

/* Sending. */

static enum status refuse_concealed(const json_t *change, struct error *error)
{
    if (!change_is_concealed(change)) {
        return STATUS_OK;
    }
    return json_get_boolean(change, "folded")
               ? fail(error, STATUS_INVALID, "that entry stands for many files; add unfold=1")
               : fail(error, STATUS_FORBIDDEN,
                      "this would quote \"%s\", which the agent may not read unasked",
                      json_get_slice(change, "path").data);
}

static void select_all(struct change_reply *reply, int64_t size)
{
    reply->range = (struct download_range){0, size, size, false};
}

static void select_excerpt(struct change_reply *reply)
{
    review_reader_release(&reply->reader);
    buffer_release(&reply->excerpt);
    reply->excerpt = buffer_make(CHANGE_EXCERPT_LIMIT);
}

static enum status select_patch(struct change_reply *reply, const json_t *change,
                                struct error *error)
{
    select_excerpt(reply);
    if (!change_is_whole(change)) {
        change_excerpt_append(&reply->excerpt, change);
    } else if (json_get_integer(change, "diff_bytes") > 0) {
        TRY(review_reader_open(reply->source.review, change, REVIEW_PATCH, &reply->reader, error));
    }
    select_all(reply, reply->reader.length + (int64_t)reply->excerpt.length);
    return buffer_check(&reply->excerpt, error);
}

/* Git passes over a line that is no part of a section. */
static enum status select_next_section(struct change_reply *reply, struct error *error)
{
    json_t *change = NULL;
    TRY(change_source_get(&reply->source, reply->next_place++, &change, error));
    struct slice path = json_get_slice(change, "path");
    if (review_patch_can_carry(path.data) && !json_get_boolean(change, "withheld")) {
        return select_patch(reply, change, error);
    }
    select_excerpt(reply);
    buffer_append_text(&reply->excerpt, "# Changed too, but not in this patch: ");
    text_append_visible(&reply->excerpt, path, TEXT_ONE_LINE);
    buffer_append_byte(&reply->excerpt, '\n');
    select_all(reply, (int64_t)reply->excerpt.length);
    return buffer_check(&reply->excerpt, error);
}

static enum status fill(struct change_reply *reply, struct error *error)
{
    struct download_range *left = &reply->range;
    struct buffer *piece = &reply->stream.piece;
    while (piece->length < PIECE_BYTES && left->start < left->end) {
        struct slice bytes = slice_from(buffer_slice(&reply->excerpt), (size_t)left->start);
        TRY(reply->reader.length == 0 ? STATUS_OK
                                      : review_read(&reply->reader, left->start, &bytes, error));
        bytes = slice_upto(bytes, (size_t)(left->end - left->start));
        buffer_append(piece, bytes);
        TRY(buffer_check(piece, error));
        left->start += (int64_t)bytes.length;
    }
    return STATUS_OK;
}

static enum status make_piece(struct change_reply *reply, struct error *error)
{
    TRY(fill(reply, error));
    while (reply->stream.piece.length < PIECE_BYTES && reply->next_place < reply->source.count) {
        TRY(select_next_section(reply, error));
        TRY(fill(reply, error));
    }
    reply->stream.has_ended =
        reply->range.start == reply->range.end && reply->next_place == reply->source.count;
    return STATUS_OK;
}

static enum status make_later_piece(struct request *request, struct error *error)
{
    struct change_reply *reply = request->state;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    /* A long reply can outlast its caller's role. */
    if (!principal_has_role(request->caller, request->route->roles)) {
        return routes_refuse(request, error);
    }
    reply->transaction = &transaction;
    enum status status = make_piece(reply, error);
    reply->transaction = NULL;
    return status;
}

/* The first piece is made before the headers go, so that most failures get a proper answer. */
static enum status start(struct request *request, uint64_t size, const char *media_type,
                         struct slice name, struct error *error)
{
    struct change_reply *reply = request->state;
    TRY(stream_start_download(request, &reply->stream, size, media_type, make_later_piece, error));
    TRY(make_piece(reply, error));
    return download_mark(request, name, error);
}

/* For the one entry that is selected. */
static enum status send_range(struct request *request, const char *media_type, struct slice name,
                              struct error *error)
{
    struct change_reply *reply = request->state;
    struct download_range range;
    TRY(download_range_parse(request_header(request, MHD_HTTP_HEADER_RANGE), reply->range.size,
                             &range, error));
    if (range.is_partial && range.start == range.end) {
        return download_refuse_range(request, &range, error);
    }
    reply->range = range;
    reply->next_place = reply->source.count;
    TRY(start(request, (uint64_t)(range.end - range.start), media_type, name, error));
    return download_mark_range(request, &range, error);
}

enum status change_reply_patch(struct request *request, struct error *error)
{
    struct change_reply *reply = request->state;
    const char *path = request_query(request, "path");
    bool is_whole = json_get_boolean(reply->source.totals, "whole");
    json_t *change = NULL;
    if (path != NULL) {
        TRY(change_source_find(&reply->source, path, &change, error));
        TRY(refuse_concealed(change, error));
        TRY(select_patch(reply, change, error));
        is_whole = change_is_whole(change);
    }
    for (size_t at = 0; path == NULL && at < json_array_size(reply->source.ordered); at++) {
        const json_t *entry = json_array_get(reply->source.ordered, at);
        TRY(json_get_boolean(entry, "folded") ? STATUS_OK : refuse_concealed(entry, error));
    }
    AUTO_BUFFER struct buffer name = buffer_make(PATH_LONGEST);
    buffer_append(&name, path == NULL ? slice_of(reply->name)
                                      : text_prefix(path_base_name(slice_of(path)), 200));
    buffer_append_text(&name, is_whole ? ".patch" : ".excerpt.patch");
    TRY(buffer_check(&name, error));
    TRY(path == NULL ? start(request, MHD_SIZE_UNKNOWN, PATCH_TYPE, buffer_slice(&name), error)
                     : send_range(request, PATCH_TYPE, buffer_slice(&name), error));
    return is_whole ? STATUS_OK : request_add_header(request, EXCERPT_HEADER, "true", error);
}

/* Only pictures that a browser cannot take for anything else keep their type. */
static const char *safe_media_type(struct slice sniffed)
{
    static const char *const PICTURES[] = {"image/png", "image/jpeg", "image/gif", "image/webp"};
    int place = text_index_of(sniffed, PICTURES, COUNT_OF(PICTURES));
    return place < 0 ? OTHER_TYPE : PICTURES[place];
}

enum status change_reply_file(struct request *request, struct error *error)
{
    struct change_reply *reply = request->state;
    const char *path = request_query(request, "path");
    struct slice side = slice_of(request_query(request, "side"));
    bool is_old = slice_is(side, "old");
    if (path == NULL) {
        return fail(error, STATUS_INVALID, "\"path\" must name a changed file");
    }
    if (!is_old && !slice_is(side, "new")) {
        return fail(error, STATUS_INVALID, "\"side\" must be old or new");
    }
    json_t *change = NULL;
    TRY(change_source_find(&reply->source, path, &change, error));
    TRY(refuse_concealed(change, error));
    if (json_get_text(change, is_old ? "old_hash" : "new_hash") == NULL) {
        return fail(error, STATUS_NOT_FOUND, "\"%s\" has no %s content", path, side.data);
    }
    if (!change_is_whole(change)) {
        return request->caller->kind == PRINCIPAL_AGENT
                   ? fail(error, STATUS_FORBIDDEN,
                          "an agent gets a whole file only if it is kept, and the agent may read "
                          "it unasked")
                   : fail(error, STATUS_NOT_FOUND,
                          "whole files are not kept for these changes; the log has only an "
                          "excerpt of each diff");
    }
    TRY(review_reader_open(reply->source.review, change, is_old ? REVIEW_OLD : REVIEW_NEW,
                           &reply->reader, error));
    select_all(reply, reply->reader.length);
    struct slice from = json_get_slice(change, "renamed_from");
    struct slice name = is_old && from.length > 0 ? from : json_get_slice(change, "path");
    struct slice sniffed = json_get_slice(change, is_old ? "old_media_type" : "new_media_type");
    return send_range(request, safe_media_type(sniffed), path_base_name(name), error);
}
