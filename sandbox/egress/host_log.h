/* The hosts that a run asked for, in memory that the proxy shares with the supervisor. */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "sandbox/egress/rules.h"

#define RECORD_HOST_LIMIT 1024

struct record_list {
    atomic_size_t count; /* raised after the label is in place: the writer is killed, not stopped */
    struct egress_label labels[RECORD_HOST_LIMIT];
};

struct egress_record {
    struct record_list contacted;
    struct record_list refused;
    atomic_bool refused_more; /* than the list holds */
};

/* Adds the label unless it is there. False if the list is full. For any thread of the proxy. */
MUST_CHECK bool record_add(struct record_list *list, const struct egress_label *label);

/* Once the proxy is gone. */
MUST_CHECK enum status record_to_json(const struct egress_record *record, json_t **hosts,
                                      struct error *error);
