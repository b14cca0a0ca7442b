/* Looks for text in JSON values as people read them, in any case, in time linear in their size. */
#pragma once

#include "base/json.h"

#define TEXT_SEARCH_LONGEST 1024

/* In strings, numbers and booleans, at any depth. Names of members are not looked at. */
MUST_CHECK enum status text_search_values(json_t *value, struct slice wanted, bool *is_found,
                                          struct error *error);
