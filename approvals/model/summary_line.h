/* The one line that stands for an action in every list, card and report. */
#pragma once

#include "approvals/model/snapshot.h"

#define SUMMARY_LINE_LIMIT (16 * KIB)

struct action;

/* Gives a copy of an argument without its secrets. `name` is dotted, or empty. */
struct summary_mask {
    enum status (*apply)(void *context, const char *name, json_t *value, json_t **masked,
                         struct error *error);
    void *context;
};

/*
 * Appends what matters most in the arguments, safe to show: the start of a command, or
 * `POST https://pay.example/refunds amount=120 currency=EUR (+2 more)`. What the agent's rules
 * name comes first. `mask` may be NULL.
 */
MUST_CHECK enum status summary_line_append(struct buffer *out, const struct snapshot *snapshot,
                                           const struct action *action,
                                           const struct summary_mask *mask, struct error *error);
