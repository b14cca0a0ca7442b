/*
 * The shape of a tool's definition. Clients refuse a whole list for one flaw in it, and would lose
 * every other server's tools too.
 */
#pragma once

#include "base/json.h"

/* Whether clients take it as a tool's `inputSchema` or `outputSchema`. */
bool validate_schema(const json_t *schema);

/* Removes each optional field that clients would refuse. */
void validate_drop_flaws(json_t *definition);
