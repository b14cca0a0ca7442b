/* The arguments of many actions at once, for a search. */
#pragma once

#include "approvals/store/log.h"

/* `place` is the action's among those asked for. `args` is NULL if they have been erased. */
typedef enum status action_arguments_reader(void *context, size_t place, json_t *args, size_t bytes,
                                            struct error *error);

/*
 * Takes a record of each of up to STORE_SOME actions. It passes over those with large arguments,
 * which action_header_load() reads one at a time.
 */
MUST_CHECK enum status action_arguments_read(struct store *store, const int64_t *records,
                                             size_t count, action_arguments_reader *reader,
                                             void *context, struct error *error);
