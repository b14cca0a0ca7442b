/* The log as it grows. Each stream reads it for itself, so nothing is queued for a slow one. */
#include <inttypes.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/thread.h"
#include "gateway/api/actions.h"
#include "gateway/api/api.h"
#include "gateway/http/stream.h"
#include "gateway/render/sse_event.h"

#define RECORDS_PER_PIECE 500
#define STREAMS_PER_CALLER 64

/* A stream that has just had news rests, so that a busy log wakes it per batch, not per commit. */
#define REST_MS 40
#define QUIET_TOPIC "" /* never announced */

struct feed {
    struct stream stream;
    int64_t next_record;
    int64_t heartbeat_ms; /* when the next is due */

    struct id caller; /* empty until it is among the open feeds */
    LIST_ENTRY(feed) link;
};

static pthread_mutex_t open_feeds_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, feed) open_feeds = LIST_HEAD_INITIALIZER(open_feeds);

static enum status open_feed(struct feed *feed, const struct id *caller, struct error *error)
{
    HOLD_LOCK(&open_feeds_lock);
    size_t count = 0;
    for (struct feed *other = LIST_FIRST(&open_feeds); other != NULL;
         other = LIST_NEXT(other, link)) {
        count += id_is(caller, other->caller.text);
    }
    if (count >= STREAMS_PER_CALLER) {
        return fail(error, STATUS_THROTTLED, "you have %d event streams open; close one first",
                    STREAMS_PER_CALLER);
    }
    feed->caller = *caller;
    LIST_INSERT_HEAD(&open_feeds, feed, link);
    return STATUS_OK;
}

static void release_feed(void *state)
{
    struct feed *feed = state;
    stream_release(&feed->stream);
    HOLD_LOCK(&open_feeds_lock);
    if (feed->caller.text[0] != '\0') {
        LIST_REMOVE(feed, link);
    }
}

static void beat(struct feed *feed, const struct transaction *transaction, int64_t every_ms)
{
    if (clock_steady_ms() < feed->heartbeat_ms) {
        return;
    }
    feed->heartbeat_ms = clock_steady_ms() + every_ms;
    AUTO_JSON json_t *data = json_pack("{ss sI}", "now", clock_format(transaction->now_ms).text,
                                       "last_record", (json_int_t)transaction->head.size - 1);
    sse_event_append(&feed->stream.piece, feed->next_record - 1, "heartbeat", data);
}

static void close_with(struct stream *stream, const char *reason)
{
    AUTO_JSON json_t *data = json_pack("{ss}", "reason", reason);
    sse_event_append(&stream->piece, SSE_EVENT_NO_ID, "closed", data);
    stream->has_ended = true;
}

static enum status fill(struct request *request, struct error *error)
{
    struct feed *feed = request->state;
    struct stream *stream = &feed->stream;
    uint64_t version = waiters_version(request->parts->waiters, WAITERS_LOG_TOPIC);
    AUTO_TRANSACTION struct transaction transaction = {0};
    enum status status = stream_read(request, &transaction, error);
    if (status != STATUS_OK && !status_is_fault(status)) {
        close_with(stream, error->message);
        return STATUS_OK;
    }
    TRY(status);
    beat(feed, &transaction, request->parts->config->timeouts.heartbeat_ms);

    const struct viewer viewer = api_viewer(request);
    int64_t first = feed->next_record;
    for (; feed->next_record < transaction.head.size; feed->next_record++) {
        if (feed->next_record - first == RECORDS_PER_PIECE ||
            stream->piece.length >= STREAM_PIECE_BYTES) {
            return STATUS_OK;
        }
        TRY(sse_event_append_record(&stream->piece, &viewer, &transaction, feed->next_record,
                                    error));
    }
    bool had_news = feed->next_record > first;
    stream->topic = had_news ? QUIET_TOPIC : WAITERS_LOG_TOPIC;
    stream->version = had_news ? waiters_version(request->parts->waiters, QUIET_TOPIC) : version;
    stream->until_ms = had_news ? clock_steady_ms() + REST_MS : feed->heartbeat_ms;
    return STATUS_OK;
}

/* The header wins, since a browser that reconnects repeats the address that it began with. */
static enum status read_start(const struct request *request, int64_t last_record, int64_t *after,
                              struct error *error)
{
    const char *text = request_header(request, "Last-Event-ID");
    text = slice_of(text).length > 0 ? text : request_query(request, "after");
    uint64_t index = (uint64_t)last_record;
    if (text != NULL && !slice_to_unsigned(slice_of(text), (uint64_t)last_record, &index)) {
        return fail(error, STATUS_INVALID,
                    "Last-Event-ID and \"after\" take the index of a record in this log,"
                    " from 0 to %" PRId64,
                    last_record);
    }
    *after = (int64_t)index;
    return STATUS_OK;
}

enum status api_events(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    int64_t after = 0;
    TRY(read_start(request, transaction.head.size - 1, &after, error));
    struct feed *feed = request_make_state(request, sizeof *feed, release_feed);
    if (feed == NULL) {
        return fail_memory(error);
    }
    feed->next_record = after + 1;
    request->retry_after_ms = request->parts->config->timeouts.heartbeat_ms;
    TRY(open_feed(feed, &request->caller_id, error));
    return stream_start(request, &feed->stream, "text/event-stream", fill, error);
}
