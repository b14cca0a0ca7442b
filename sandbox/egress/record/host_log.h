/*
 * The hosts that a run asked for and the requests that it made, in memory that the proxy shares
 * with the supervisor. It starts as zeros, and only what is used is touched. The proxy is killed,
 * not stopped, so it writes each thing down before the client can see it. Any of its threads may
 * write.
 */
#pragma once

#include "sandbox/egress/record/request_log.h"
#include "sandbox/egress/rules.h"

#define HOST_LOG_LIMIT 1024

struct host_list {
    atomic_size_t count; /* raised after the item is in place */
    struct host_use {
        _Atomic int64_t last_ms; /* on the steady clock */
        atomic_bool is_untold;
        struct host_label label;
        struct error cause; /* the latest */
    } uses[HOST_LOG_LIMIT];
};

struct host_log {
    atomic_bool refused_more; /* than the list holds */
    atomic_int unsent;        /* connections whose server may yet get more from their client */
    _Atomic int64_t id;       /* tells a draft's proxies apart. The first reader sets it */
    struct host_list contacted;
    struct host_list refused;
    struct host_list unreached;
    struct request_log requests;
};

/* False if the list is full. */
MUST_CHECK bool host_log_contact(struct host_log *log, const struct host_label *label);

/* In these, `cause` is for the agent to read, and names the host. */
void host_log_refuse(struct host_log *log, const struct host_label *label, const char *cause);
void host_log_unreached(struct host_log *log, const struct host_label *label, const char *cause);

/* A person has opened the host, so the agent is no longer told why an earlier try was refused. */
void host_log_open(struct host_log *log, const struct host_label *label);

/*
 * Those that were asked for after `since_ms`, or since they were last given: a report, as
 * host_report.h describes it.
 */
MUST_CHECK enum status host_log_to_json(struct host_log *log, int64_t since_ms, json_t **hosts,
                                        struct error *error);

/* Those that it has yet to give. They stay so. */
MUST_CHECK enum status host_log_peek(struct host_log *log, json_t **hosts, struct error *error);
