#include "sandbox/egress/host_log.h"

#include <pthread.h>

#include "base/clock.h"

static pthread_mutex_t writers = PTHREAD_MUTEX_INITIALIZER;

bool host_log_add(struct host_list *list, const struct host_label *label)
{
    pthread_mutex_lock(&writers);
    size_t count = list->count;
    size_t at = 0;
    while (at < count && strcmp(list->labels[at].text, label->text) != 0) {
        at++;
    }
    if (at == count && count < HOST_LOG_LIMIT) {
        list->labels[at] = *label;
        list->count = count + 1;
    }
    if (at < HOST_LOG_LIMIT) {
        list->uses[at].last_ms = clock_steady_ms();
        list->uses[at].is_untold = true;
    }
    pthread_mutex_unlock(&writers);
    return at < HOST_LOG_LIMIT;
}

static bool look_at(atomic_bool *flag, bool clears)
{
    return clears ? atomic_exchange(flag, false) : *flag;
}

/* The proxy reads an agent's bytes, so what it wrote is not trusted to be in bounds. */
static enum status put_list(json_t *hosts, const char *key, struct host_list *list,
                            int64_t since_ms, bool tells, struct error *error)
{
    AUTO_JSON json_t *labels = json_array();
    for (size_t i = 0; i < list->count && i < HOST_LOG_LIMIT; i++) {
        struct host_use *use = &list->uses[i];
        if (!look_at(&use->is_untold, tells) && use->last_ms <= since_ms) {
            continue;
        }
        const char *text = list->labels[i].text;
        struct slice label = slice_make(text, strnlen(text, sizeof list->labels[i].text));
        TRY(json_push(labels, json_from_bytes(label), error));
    }
    return json_put(hosts, key, TAKE(labels), error);
}

static enum status put_lists(struct host_log *log, int64_t since_ms, bool tells, json_t **hosts,
                             struct error *error)
{
    AUTO_JSON json_t *both = json_object();
    TRY(put_list(both, "contacted", &log->contacted, since_ms, tells, error));
    TRY(put_list(both, "refused", &log->refused, since_ms, tells, error));
    if (look_at(&log->refused_more, tells)) {
        TRY(json_put(both, "refused_more", json_true(), error));
    }
    *hosts = TAKE(both);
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
