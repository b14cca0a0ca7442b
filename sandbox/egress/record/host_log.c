#include "sandbox/egress/record/host_log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "base/clock.h"
#include "sandbox/egress/record/host_report.h"

static pthread_mutex_t writers = PTHREAD_MUTEX_INITIALIZER;

/* Its place, or the list's length. */
static size_t find(const struct host_list *list, const struct host_label *label)
{
    size_t at = 0;
    while (at < list->count && strcmp(list->uses[at].label.text, label->text) != 0) {
        at++;
    }
    return at;
}

/* Adds the label unless it is there. False if the list is full. */
static bool add(struct host_list *list, const struct host_label *label, const char *cause)
{
    pthread_mutex_lock(&writers);
    const size_t count = list->count;
    const size_t at = find(list, label);
    if (at < HOST_LOG_LIMIT) {
        struct host_use *use = &list->uses[at];
        if (strcmp(use->cause.message, cause) != 0) {
            error_set(&use->cause, "%s", cause);
        }
        use->last_ms = clock_steady_ms();
        use->is_untold = true;
        if (at == count) {
            use->label = *label;
            list->count = count + 1;
        }
    }
    pthread_mutex_unlock(&writers);
    return at < HOST_LOG_LIMIT;
}

bool host_log_contact(struct host_log *log, const struct host_label *label)
{
    return add(&log->contacted, label, "");
}

void host_log_refuse(struct host_log *log, const struct host_label *label, const char *cause)
{
    if (!add(&log->refused, label, cause)) {
        log->refused_more = true;
    }
}

void host_log_unreached(struct host_log *log, const struct host_label *label, const char *cause)
{
    add(&log->unreached, label, cause);
}

void host_log_open(struct host_log *log, const struct host_label *label)
{
    pthread_mutex_lock(&writers);
    const size_t at = find(&log->refused, label);
    if (at < log->refused.count) {
        log->refused.uses[at].cause.message[0] = '\0';
    }
    pthread_mutex_unlock(&writers);
}

static bool look_at(atomic_bool *flag, bool clears)
{
    return clears ? atomic_exchange(flag, false) : *flag;
}

struct reading {
    int64_t since_ms;
    bool tells;
};

/* The proxy reads an agent's bytes, so what it wrote is not trusted to be in bounds. */
static json_t *bounded_text(const char *array, size_t size)
{
    return json_from_bytes(slice_make(array, strnlen(array, size)));
}

static enum status put_list(json_t *hosts, const char *key, const char *causes_key,
                            struct host_list *list, const struct reading *reading,
                            struct error *error)
{
    AUTO_JSON json_t *labels = json_array();
    AUTO_JSON json_t *causes = json_array();
    for (size_t i = 0; i < list->count && i < HOST_LOG_LIMIT; i++) {
        struct host_use *use = &list->uses[i];
        if (!look_at(&use->is_untold, reading->tells) && use->last_ms <= reading->since_ms) {
            continue;
        }
        TRY(json_push(labels, bounded_text(use->label.text, sizeof use->label.text), error));
        if (use->cause.message[0] != '\0') {
            TRY(json_push(causes, bounded_text(use->cause.message, sizeof use->cause.message),
                          error));
        }
    }
    TRY(causes_key == NULL ? STATUS_OK : json_put(hosts, causes_key, TAKE(causes), error));
    return key == NULL ? STATUS_OK : json_put(hosts, key, TAKE(labels), error);
}

static enum status put_requests(json_t *hosts, struct host_log *log, const struct reading *reading,
                                struct error *error)
{
    atomic_compare_exchange_strong(&log->id, &(int64_t){0}, clock_wall_ms());
    char id[sizeof "-9223372036854775808"];
    snprintf(id, sizeof id, "%" PRId64, (int64_t)log->id);
    AUTO_JSON json_t *part = json_object();
    TRY(request_log_read(&log->requests, reading->since_ms, reading->tells, part, error));
    return json_put(hosts, HOST_REPORT_PARTS, json_pack("{sO}", id, part), error);
}

static enum status put_lists(struct host_log *log, int64_t since_ms, bool tells, json_t **hosts,
                             struct error *error)
{
    AUTO_JSON json_t *all = json_object();
    const struct reading reading = {since_ms, tells};
    TRY(put_list(all, "contacted", NULL, &log->contacted, &reading, error));
    TRY(put_list(all, "refused", HOST_REPORT_REFUSALS, &log->refused, &reading, error));
    TRY(put_list(all, NULL, HOST_REPORT_FAILURES, &log->unreached, &reading, error));
    if (look_at(&log->refused_more, tells)) {
        TRY(json_put(all, "refused_more", json_true(), error));
    }
    TRY(log->requests.open_count == 0 ? STATUS_OK : put_requests(all, log, &reading, error));
    *hosts = TAKE(all);
    return STATUS_OK;
}

enum status host_log_to_json(struct host_log *log, int64_t since_ms, json_t **hosts,
                             struct error *error)
{
    return put_lists(log, since_ms, true, hosts, error);
}

enum status host_log_peek(struct host_log *log, json_t **hosts, struct error *error)
{
    return put_lists(log, INT64_MAX, false, hosts, error);
}
