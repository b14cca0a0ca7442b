/*
 * search_files, in two jobs. The first names files, a page at a time, and opens none. The gateway
 * strikes out those that the policy does not let the agent read, and the second searches the rest.
 */
#pragma once

#include "sandbox/paths/path_map.h"

#define SEARCH_PAGE_ENTRIES 10000
#define SEARCH_FILE_LIMIT (16 * MIB)
#define SEARCH_LONGEST_TEXT 300 /* of a match */

/*
 * SANDBOX_FIND_FILES. `args` has `path`, which lies at `place`, and perhaps `glob` and `after`. The
 * result has `paths`, written as `path` is, and the `after` of the next page if there is one.
 */
MUST_CHECK enum status search_find_files(struct place place, const struct hidden *hidden,
                                         const json_t *args, json_t **result, struct error *error);

/*
 * SANDBOX_SEARCH_FILES. `args` has `pattern`, `paths`, the `most` matches to give and `within_ms`.
 * The result has `matches`, `unsearched` ([{path, reason}]), and whether it `is_late`.
 */
MUST_CHECK enum status search_lines(const struct path_map *path_map, const struct hidden *hidden,
                                    const struct sandbox_job *job, json_t **result,
                                    struct error *error);
