/* What a held action pins: a hash that changes whenever a path would give a program other bytes. */
#pragma once

#include "sandbox/paths/path_map.h"

/* Larger files, and files past the total, are known by their inode, size and times instead. */
#define FINGERPRINT_FILE_LIMIT (256 * MIB)
#define FINGERPRINT_TOTAL_LIMIT (1024 * MIB)

/* Maps each path that is a file, or has a link in it, to its fingerprint. */
MUST_CHECK enum status fingerprint_paths(const struct path_map *path_map,
                                         const struct hidden *hidden, const json_t *paths,
                                         json_t **fingerprints, struct error *error);
