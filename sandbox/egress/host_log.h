/* The hosts that a run asked for, in memory that the proxy shares with the supervisor. */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "sandbox/egress/rules.h"

#define HOST_LOG_LIMIT 1024

struct host_list {
    atomic_size_t count; /* raised after the label is in place: the writer is killed, not stopped */
    struct host_label labels[HOST_LOG_LIMIT];
    struct host_use {
        _Atomic int64_t last_ms; /* on the steady clock */
        atomic_bool is_untold;
    } uses[HOST_LOG_LIMIT];
};

struct host_log {
    struct host_list contacted;
    struct host_list refused;
    atomic_bool refused_more; /* than the list holds */
};

/* Adds the label unless it is there. False if the list is full. For any thread of the proxy. */
MUST_CHECK bool host_log_add(struct host_list *list, const struct host_label *label);

/* Those that were asked for after `since_ms`, or since they were last given. */
MUST_CHECK enum status host_log_to_json(struct host_log *log, int64_t since_ms, json_t **hosts,
                                        struct error *error);

/* Those that it has yet to give. They stay so. */
MUST_CHECK enum status host_log_peek(struct host_log *log, json_t **hosts, struct error *error);
