/* The operator's log, on stderr: one line each, safe on any thread. Not the audit log. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define LOG_REQUEST_ID_LIMIT 64

enum log_level {
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
};

void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_info(...) log_line(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)

/* Makes each line a JSON object. Before any thread starts. */
void log_use_json(void);
bool log_uses_json(void);

/* Follows the argument that starts one of the gateway's own processes, to have it do the same. */
#define LOG_JSON_ARGUMENT "--json"

/* This thread's lines carry the id from now on. NULL ends that. */
void log_set_request(const char *id);

/* Each text is one that Assent made or checked: it is not screened. Empty ones are left out. */
struct log_request {
    const char *id;
    const char *method;
    const char *route;
    const char *client;
    const char *caller;
    const char *action;
    unsigned status;
    int64_t duration_us;
};

/* Does not wait for a reader of stderr that has fallen behind: false if the line was dropped. */
MUST_CHECK bool log_request(const struct log_request *request);
