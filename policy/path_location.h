/* Where a path lies: in the workspace, in a mount, or outside. Private to policy/. */
#pragma once

#include "base/path.h"
#include "policy/rule/rule.h"

/*
 * The normal form of `text`, seen from `folder`, which is in that form already: relative within the
 * workspace, and absolute elsewhere. If nothing says where a caller's workspace lies, a path that
 * climbs out of it keeps its leading "..". `profile` may be NULL.
 */
MUST_CHECK enum status path_location_resolve(const struct policy_profile *profile, bool is_caller,
                                             const char *folder, struct slice text,
                                             struct path *path, struct error *error);
enum path_area path_location_area(const struct policy_profile *profile, bool is_caller,
                                  const char *path);

/* Whether the pattern covers the path. One that restricts is read more widely. */
bool path_location_matches(const char *pattern, const char *path, enum path_area area,
                           bool permits);
