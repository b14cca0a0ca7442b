#include "gateway/mcp/client/open_requests.h"

#include "base/thread.h"

static uint64_t later_of(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

void open_requests_add(struct open_requests *requests, struct open_request *request)
{
    request->place = ++requests->last_sent;
    request->next = requests->first;
    requests->first = request;
}

void open_requests_remove(struct open_requests *requests, struct open_request *request,
                          bool is_lost)
{
    struct open_request **place = &requests->first;
    while (*place != request) {
        place = &(*place)->next;
    }
    *place = request->next;
    if (is_lost && !request->is_over) {
        requests->abandoned_count++;
        requests->last_abandoned = later_of(requests->last_abandoned, request->place);
    }
    /* It may have been the unread one. */
    if (request->may_be_unread && --requests->unread_count == 0) {
        for (struct open_request *each = requests->first; each != NULL; each = each->next) {
            each->may_be_unread = false;
        }
    }
}

static struct open_request *find(const struct open_requests *requests, int64_t id)
{
    struct open_request *request = requests->first;
    while (request != NULL && (request->id != id || request->is_over)) {
        request = request->next;
    }
    return request;
}

static void finish(struct open_request *request, json_t *answer, const struct error *flaw)
{
    request->is_over = true;
    request->may_be_unread = false;
    request->answer = answer;
    request->flaw = *flaw;
    thread_signal_fd(request->done_fd);
}

/* Once the others are answered, the requests that are left are those that could not be parsed. */
static void finish_unread(struct open_requests *requests)
{
    size_t count = 0;
    for (const struct open_request *each = requests->first; each != NULL; each = each->next) {
        count += each->may_be_unread;
    }
    if (count > requests->unread_count) {
        return;
    }
    requests->unread_count = 0;
    for (struct open_request *each = requests->first; each != NULL; each = each->next) {
        if (each->may_be_unread) {
            finish(each, NULL, &(struct error){"it says that it could not parse a message"});
        }
    }
}

bool open_requests_answer(struct open_requests *requests, int64_t id, json_t **message,
                          const struct error *flaw)
{
    struct open_request *request = find(requests, id);
    if (request == NULL) {
        bool is_late = id != 0 && requests->abandoned_count > 0;
        requests->abandoned_count -= is_late;
        return is_late;
    }
    requests->last_answered = later_of(requests->last_answered, request->place);
    finish(request, TAKE(*message), flaw);
    finish_unread(requests);
    return true;
}

/*
 * A server that cannot read a request cannot name it either. It reads in order, so this is one that
 * was sent after all that it has answered. If one of those was given up, no other is blamed.
 */
void open_requests_note_parse_error(struct open_requests *requests)
{
    if (requests->last_abandoned > requests->last_answered) {
        return;
    }
    bool has_suspect = false;
    for (struct open_request *each = requests->first; each != NULL; each = each->next) {
        if (!each->is_over && each->place > requests->last_answered) {
            each->may_be_unread = has_suspect = true;
        }
    }
    requests->unread_count += has_suspect;
    finish_unread(requests);
}

void open_requests_wake(const struct open_requests *requests, int64_t id)
{
    const struct open_request *request = find(requests, id);
    if (request != NULL) {
        thread_signal_fd(request->done_fd);
    }
}

void open_requests_wake_all(const struct open_requests *requests)
{
    for (const struct open_request *each = requests->first; each != NULL; each = each->next) {
        thread_signal_fd(each->done_fd);
    }
}
