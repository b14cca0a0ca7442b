#include "sandbox/egress/record/host_report.h"

#include "base/buffer.h"
#include "base/url.h"

#define TOLD_OF_EACH_KIND 5
#define LONGEST_TOLD_URL 300
#define NOTICE_LIMIT MIB

static const char *const LISTS[] = {"contacted", "refused", HOST_REPORT_REFUSALS,
                                    HOST_REPORT_FAILURES};

static json_t *set_of(const json_t *texts)
{
    json_t *set = json_object();
    for (size_t at = 0; at < json_array_size(texts); at++) {
        json_object_set(set, json_slice(json_array_get(texts, at)).data, json_true());
    }
    return set;
}

/* A host's later cause replaces its earlier one, and a host that was opened since has none. */
static bool drop_outdated_causes(json_t *causes, const json_t *later)
{
    AUTO_JSON json_t *hosts = set_of(json_object_get(later, "refused"));
    AUTO_JSON json_t *current = set_of(json_object_get(later, HOST_REPORT_REFUSALS));
    const size_t count = json_array_size(causes);
    for (size_t at = count; at-- > 0;) {
        const char *cause = json_slice(json_array_get(causes, at)).data;
        if (json_object_getn(hosts, cause, strcspn(cause, " ")) != NULL &&
            json_object_get(current, cause) == NULL) {
            json_array_remove(causes, at);
        }
    }
    return json_array_size(causes) < count;
}

static bool merge_list(json_t *report, const char *key, const json_t *others)
{
    if (json_object_get(report, key) == NULL) {
        json_object_set_new(report, key, json_array());
    }
    json_t *list = json_object_get(report, key);
    const size_t count = json_array_size(list);
    AUTO_JSON json_t *known = set_of(list);
    for (size_t at = 0; at < json_array_size(others); at++) {
        json_t *item = json_array_get(others, at);
        if (json_object_get(known, json_slice(item).data) == NULL) {
            json_array_append(list, item);
        }
    }
    return json_array_size(list) > count;
}

static bool merge_parts(json_t *report, json_t *later)
{
    bool has_changed = false;
    const char *id = NULL;
    json_t *part = NULL;
    json_object_foreach (later, id, part) {
        if (json_object_get(report, HOST_REPORT_PARTS) == NULL) {
            json_object_set_new(report, HOST_REPORT_PARTS, json_object());
        }
        json_t *parts = json_object_get(report, HOST_REPORT_PARTS);
        const json_t *earlier = json_object_get(parts, id);
        if (json_object_size(earlier) + json_object_size(part) > 0 && !json_equal(earlier, part)) {
            has_changed |= json_object_set(parts, id, part) == 0;
        }
    }
    return has_changed;
}

bool host_report_merge(json_t *report, json_t *later)
{
    bool has_changed = merge_parts(report, json_object_get(later, HOST_REPORT_PARTS));
    has_changed |= drop_outdated_causes(json_object_get(report, HOST_REPORT_REFUSALS), later);
    for (size_t at = 0; at < COUNT_OF(LISTS); at++) {
        has_changed |= merge_list(report, LISTS[at], json_object_get(later, LISTS[at]));
    }
    if (json_get_boolean(later, "refused_more") && !json_get_boolean(report, "refused_more")) {
        has_changed |= json_object_set(report, "refused_more", json_true()) == 0;
    }
    return has_changed;
}

static enum status join_parts(json_t *report, struct error *error)
{
    AUTO_JSON json_t *requests = json_array();
    json_int_t more = 0;
    const char *id = NULL;
    json_t *part = NULL;
    json_object_foreach (json_object_get(report, HOST_REPORT_PARTS), id, part) {
        json_t *listed = json_object_get(part, "requests");
        if (listed != NULL && json_array_extend(requests, listed) != 0) {
            return fail_memory(error);
        }
        more += json_get_integer(part, "requests_more");
    }
    if (json_array_size(requests) > 0) {
        TRY(json_put(report, "requests", TAKE(requests), error));
    }
    return more == 0 ? STATUS_OK : json_put(report, "requests_more", json_integer(more), error);
}

/* The sentences of one kind, of which the first few are told. */
struct telling {
    struct buffer *notice;
    size_t count;
};

static bool begin_sentence(struct telling *telling)
{
    if (++telling->count > TOLD_OF_EACH_KIND) {
        return false;
    }
    buffer_append_text(telling->notice, telling->notice->length > 0 ? " " : "");
    return true;
}

static void end_sentence(struct telling *telling, struct slice text)
{
    buffer_printf(telling->notice, "%.*s%s", SLICE_PRINT(text),
                  slice_ends_with(text, ".") ? "" : ".");
}

static void end_telling(const struct telling *telling)
{
    if (telling->count > TOLD_OF_EACH_KIND) {
        buffer_printf(telling->notice, " The same goes for %zu more.",
                      telling->count - TOLD_OF_EACH_KIND);
    }
}

static void tell_causes(struct buffer *notice, const char *lead, const json_t *causes)
{
    struct telling telling = {notice, 0};
    for (size_t at = 0; at < json_array_size(causes); at++) {
        if (begin_sentence(&telling)) {
            buffer_append_text(notice, lead);
            end_sentence(&telling, json_slice(json_array_get(causes, at)));
        }
    }
    end_telling(&telling);
}

/* A long URL stops at its host, and nowhere else: a secret that was cut would not be scrubbed. */
static void name_request(struct buffer *notice, const json_t *request)
{
    const struct slice url = json_get_slice(request, "url");
    const bool is_long = url.length > LONGEST_TOLD_URL;
    const size_t start = url_root_of(url).length;
    const size_t length = !is_long ? url.length : start * (start <= LONGEST_TOLD_URL);
    buffer_printf(notice, "%.*s %.*s%s", SLICE_PRINT(json_get_slice(request, "method")),
                  SLICE_PRINT(slice_upto(url, length)), is_long ? "..." : "");
}

/* Of an action's tries only the last counts: an agent must not be told to repeat one that went. */
static enum status keep_last_tries(const json_t *requests, json_t **kept, struct error *error)
{
    AUTO_JSON json_t *last = json_object();
    AUTO_JSON json_t *found = json_array();
    for (size_t at = 0; at < json_array_size(requests); at++) {
        json_t *request = json_array_get(requests, at);
        const char *action = json_get_text(request, "action");
        TRY(action == NULL ? STATUS_OK : json_put(last, action, json_incref(request), error));
    }
    for (size_t at = 0; at < json_array_size(requests); at++) {
        json_t *request = json_array_get(requests, at);
        const char *action = json_get_text(request, "action");
        if (action == NULL || json_object_get(last, action) == request) {
            TRY(json_push(found, json_incref(request), error));
        }
    }
    *kept = TAKE(found);
    return STATUS_OK;
}

static void tell_requests(struct buffer *notice, const json_t *requests, const char *mark)
{
    struct telling telling = {notice, 0};
    for (size_t at = 0; at < json_array_size(requests); at++) {
        const json_t *request = json_array_get(requests, at);
        const json_t *marked = json_object_get(request, mark);
        if (marked == NULL || !begin_sentence(&telling)) {
            continue;
        }
        name_request(notice, request);
        if (json_is_string(marked)) {
            /* One that a person may yet approve must not read as refused. */
            buffer_append_text(notice,
                               json_object_get(request, "action") ? ": " : " was refused: ");
            end_sentence(&telling, json_slice(marked));
        } else {
            buffer_printf(notice,
                          " is not sent yet: it waits for approval as %.*s. If its client has "
                          "ended, send the same again once that is approved.",
                          SLICE_PRINT(json_get_slice(request, "action")));
        }
    }
    end_telling(&telling);
}

static enum status tell(const json_t *report, json_t *result, struct error *error)
{
    AUTO_BUFFER struct buffer notice = buffer_make(NOTICE_LIMIT);
    buffer_append(&notice, json_get_slice(result, "notice"));
    AUTO_JSON json_t *requests = NULL;
    TRY(keep_last_tries(json_object_get(report, "requests"), &requests, error));
    tell_requests(&notice, requests, "waiting");
    tell_requests(&notice, requests, "refused");
    tell_causes(&notice,
                "A connection was refused: ", json_object_get(report, HOST_REPORT_REFUSALS));
    tell_causes(&notice, "A connection failed: ", json_object_get(report, HOST_REPORT_FAILURES));
    TRY(buffer_check(&notice, error));
    return notice.length == 0
               ? STATUS_OK
               : json_put(result, "notice", json_from_bytes(buffer_slice(&notice)), error);
}

enum status host_report_finish(json_t *report, json_t *result, struct error *error)
{
    if (report == NULL) {
        return STATUS_OK;
    }
    enum status status = join_parts(report, error);
    if (status == STATUS_OK && result != NULL) {
        status = tell(report, result, error);
    }
    json_object_del(report, HOST_REPORT_PARTS);
    json_object_del(report, HOST_REPORT_REFUSALS);
    json_object_del(report, HOST_REPORT_FAILURES);
    return status;
}
