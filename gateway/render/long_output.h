/* A model is sent the head and the tail of a long output, and can page through the rest. */
#pragma once

#include "base/json.h"

/* The tool that gives a page, over MCP and to function calling. */
#define LONG_OUTPUT_TOOL "assent_wait"

/* Shortens the long texts of the result in an action's view, and in those of its steps. */
MUST_CHECK enum status long_output_shorten(json_t *view, struct error *error);

/* The arguments of that tool, as a new JSON Schema. NULL without memory. */
json_t *long_output_schema(void);

/* STATUS_INVALID unless they fit it. */
MUST_CHECK enum status long_output_check(const json_t *args, struct error *error);

/* The page that the `part` and `offset` of `args` ask for, from a view that was not shortened. */
MUST_CHECK enum status long_output_page(const json_t *view, const json_t *args, json_t **text,
                                        struct error *error);
