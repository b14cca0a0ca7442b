/* Sizes and durations as people write them. Units ignore case, and may follow a space. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* "512MB", "1.5 GiB", "4096". KB, MB, GB and TB are powers of 1024. At most 1024 TB. */
MUST_CHECK enum status units_parse_size(struct slice text, int64_t *bytes, struct error *error);

/* "250ms", "30 s", "1h30m", "2 days", "1w". The unit is required. At most 3650 days. */
MUST_CHECK enum status units_parse_duration(struct slice text, int64_t *span_ms,
                                            struct error *error);
