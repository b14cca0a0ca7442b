/* Describes one entry, once renames are known. */
#pragma once

#include "sandbox/changes/describe/content.h"

MUST_CHECK enum status describe_entry(struct describer *describer, struct content_store *store,
                                      const struct describe_item *item, struct error *error);
