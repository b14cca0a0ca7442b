#include "sandbox/egress/record/request_log.h"

#include <pthread.h>

#include "base/clock.h"

#define TOLD (1U << 31)
#define OPEN_TEXT_LIMIT MIB /* of the URLs that are listed without a reply */

/* A tenth of the room is for refusals alone, so that a busy run cannot crowd them out. */
#define ROOM_FOR(is_refused, room) ((is_refused) ? (room) : (room) / 10 * 9)

enum stage {
    STAGE_FREE = 0,
    STAGE_ASKED,
    STAGE_HELD,
    STAGE_SENT
};

static pthread_mutex_t writers = PTHREAD_MUTEX_INITIALIZER;

/* Only what is refused for its size is too long. It is left out whole: a part could be a secret's.
 */
static void copy_text(const char *text, char *array, size_t size)
{
    if (!slice_copy_into(slice_of(text), array, size)) {
        slice_copy_into(slice_of("(too long)"), array, size);
    }
}

struct open_request *request_log_open(struct request_log *log, const char *method, const char *url)
{
    pthread_mutex_lock(&writers);
    size_t at = 0;
    while (at < REQUEST_LOG_OPEN_LIMIT && log->open[at].stage != STAGE_FREE) {
        at++;
    }
    struct open_request *request = at < REQUEST_LOG_OPEN_LIMIT ? &log->open[at] : NULL;
    if (request == NULL) {
        log->left_out++;
    } else {
        request->version++;
        copy_text(method, request->method, sizeof request->method);
        copy_text(url, request->url, sizeof request->url);
        request->stage = STAGE_ASKED;
        request->version++;
        log->open_count = at < log->open_count ? log->open_count : at + 1;
    }
    pthread_mutex_unlock(&writers);
    return request;
}

static void advance(struct open_request *request, enum stage stage, const char *action)
{
    if (request != NULL) {
        request->version++;
        copy_text(action, request->action, sizeof request->action);
        request->version++;
        request->stage = stage;
    }
}

void request_log_hold(void *request, const char *action, const char *reason)
{
    (void)reason;
    advance(request, STAGE_HELD, action);
}

void request_log_send(struct open_request *request, const char *action)
{
    advance(request, STAGE_SENT, action);
}

void request_log_forget(struct open_request *request)
{
    advance(request, STAGE_FREE, NULL);
}

static struct closed_request *closed_at(struct request_log *log, uint64_t position)
{
    return &log->closed[position % REQUEST_LOG_LIMIT];
}

/* The proxy reads an agent's bytes, so what it wrote is not trusted to be in bounds. */
static struct slice text_of(const struct request_log *log, const struct closed_request *closed)
{
    struct slice rest =
        slice_from(slice_make(log->text, sizeof log->text), closed->text_at % sizeof log->text);
    return slice_upto(slice_upto(rest, closed->text_length), REQUEST_TEXT_SIZE);
}

/* Counts it with an equal one, unless that has been given. */
static bool fold(struct request_log *log, struct slice text, uint32_t hash, int status)
{
    for (uint64_t position = log->end; position > log->first_untold; position--) {
        struct closed_request *closed = closed_at(log, position - 1);
        if (closed->hash == hash && closed->status == status &&
            slice_equal(text_of(log, closed), text)) {
            unsigned count = closed->count;
            closed->last_ms = clock_steady_ms();
            return count < TOLD - 1 &&
                   atomic_compare_exchange_strong(&closed->count, &count, count + 1);
        }
    }
    return false;
}

static bool fits(struct request_log *log, uint64_t first, uint64_t text_end, bool is_refused)
{
    return first >= log->end ||
           (log->end - first < ROOM_FOR(is_refused, REQUEST_LOG_LIMIT) &&
            text_end - closed_at(log, first)->text_at <= ROOM_FOR(is_refused, sizeof log->text));
}

static bool append(struct request_log *log, struct slice text, uint32_t hash,
                   const struct request_end *end)
{
    const size_t before_wrap = sizeof log->text - log->text_end % sizeof log->text;
    const uint64_t text_at = log->text_end + (text.length > before_wrap ? before_wrap : 0);
    if (!fits(log, log->first_untold, text_at + text.length, end->refusal != NULL)) {
        return false;
    }
    log->text_end = text_at + text.length;
    while (!fits(log, log->first_kept, log->text_end, true)) {
        log->first_kept++;
    }
    memcpy(log->text + text_at % sizeof log->text, text.data, text.length);
    struct closed_request *closed = closed_at(log, log->end);
    closed->hash = hash;
    closed->text_at = text_at;
    closed->text_length = (uint32_t)text.length;
    closed->status = end->status;
    closed->last_ms = clock_steady_ms();
    closed->count = 1;
    log->end++;
    return true;
}

void request_log_close(struct request_log *log, struct open_request *request,
                       const struct request_end *end)
{
    if (request == NULL) {
        return;
    }
    AUTO_BUFFER struct buffer joined = buffer_make(REQUEST_TEXT_SIZE);
    const char *parts[] = {request->method, request->url, end->action, end->refusal};
    for (size_t at = 0; at < COUNT_OF(parts); at++) {
        buffer_append(&joined, slice_of(parts[at]));
        buffer_append_byte(&joined, '\0');
    }
    const struct slice text = buffer_slice(&joined);
    const uint32_t hash = (uint32_t)slice_spread(text, UINT32_MAX);
    pthread_mutex_lock(&writers);
    if (joined.fault != STATUS_OK ||
        !(fold(log, text, hash, end->status) || append(log, text, hash, end))) {
        log->left_out++;
    }
    pthread_mutex_unlock(&writers);
    request_log_forget(request);
}

static json_t *text_or_null(struct slice text)
{
    return text.length > 0 ? json_from_bytes(text) : NULL;
}

static json_t *closed_to_json(const struct request_log *log, const struct closed_request *closed,
                              unsigned count)
{
    struct slice rest = text_of(log, closed);
    struct slice parts[4];
    for (size_t at = 0; at < COUNT_OF(parts); at++) {
        slice_cut(&rest, '\0', &parts[at]);
    }
    return json_pack("{so so so* so* so* so*}", "method", json_from_bytes(parts[0]), "url",
                     json_from_bytes(parts[1]), "status",
                     closed->status > 0 ? json_integer(closed->status) : NULL, "action",
                     text_or_null(parts[2]), "refused", text_or_null(parts[3]), "count",
                     count > 1 ? json_integer(count) : NULL);
}

static enum status read_closed(struct request_log *log, int64_t since_ms, bool tells,
                               json_t *requests, struct error *error)
{
    const uint64_t end = log->end;
    const uint64_t first = since_ms == INT64_MAX ? log->first_untold : log->first_kept;
    size_t text_bytes = 0;
    for (uint64_t position = first;
         position < end && position - first < REQUEST_LOG_LIMIT && text_bytes <= sizeof log->text;
         position++) {
        struct closed_request *closed = closed_at(log, position);
        const unsigned count =
            atomic_fetch_or(&closed->count, tells && position >= log->first_untold ? TOLD : 0);
        if ((count & TOLD) != 0 && closed->last_ms <= since_ms) {
            continue;
        }
        text_bytes += text_of(log, closed).length;
        AUTO_JSON json_t *request = closed_to_json(log, closed, count & ~TOLD);
        if (position >= log->first_kept) { /* or it was written over meanwhile */
            TRY(json_push(requests, TAKE(request), error));
        }
    }
    if (tells) {
        log->first_untold = end;
    }
    return STATUS_OK;
}

#define ARRAY_SLICE(array) slice_make((array), strnlen((array), sizeof(array)))

static enum status read_open(const struct request_log *log, json_t *requests, uint64_t *left_out,
                             struct error *error)
{
    size_t text_bytes = 0;
    for (size_t at = 0; at < log->open_count && at < REQUEST_LOG_OPEN_LIMIT; at++) {
        const struct open_request *open = &log->open[at];
        const unsigned version = open->version;
        const int stage = open->stage;
        if (version % 2 != 0 || (stage != STAGE_HELD && stage != STAGE_SENT)) {
            continue;
        }
        const size_t url_bytes = ARRAY_SLICE(open->url).length;
        if (text_bytes + url_bytes > OPEN_TEXT_LIMIT) {
            ++*left_out;
            continue;
        }
        text_bytes += url_bytes;
        AUTO_JSON json_t *request =
            json_pack("{so so so* so*}", "method", json_from_bytes(ARRAY_SLICE(open->method)),
                      "url", json_from_bytes(ARRAY_SLICE(open->url)), "action",
                      text_or_null(ARRAY_SLICE(open->action)), "waiting",
                      stage == STAGE_HELD ? json_true() : NULL);
        if (open->version == version) {
            TRY(json_push(requests, TAKE(request), error));
        }
    }
    return STATUS_OK;
}

enum status request_log_read(struct request_log *log, int64_t since_ms, bool tells, json_t *hosts,
                             struct error *error)
{
    /* The open ones come first, so that one that closes meanwhile is not missed. */
    AUTO_JSON json_t *open = json_array();
    AUTO_JSON json_t *requests = json_array();
    uint64_t left_out = 0;
    TRY(read_open(log, open, &left_out, error));
    TRY(read_closed(log, since_ms, tells, requests, error));
    if (json_array_extend(requests, open) != 0) {
        return fail_memory(error);
    }
    if (json_array_size(requests) > 0) {
        TRY(json_put(hosts, "requests", TAKE(requests), error));
    }
    left_out += tells ? atomic_exchange(&log->left_out, 0) : log->left_out;
    return left_out == 0
               ? STATUS_OK
               : json_put(hosts, "requests_more", json_integer((uint32_t)left_out), error);
}
