/*
 * A set shows modes and nothing else of who may use a file. So an applied file has the ACL and
 * group of the one that it comes from, or those that its folder passes on, and a run that left it
 * with others is refused: applying those would go unseen, and dropping them could open the file up.
 */
#pragma once

#include "sandbox/changes/set.h"

struct access_layers {
    int upper_fd;
    int workspace_fd;
};

/* STATUS_FORBIDDEN if the run left the path with another ACL than it will have. */
MUST_CHECK enum status access_check_acl(struct access_layers layers, const struct change *change,
                                        struct error *error);

/* The same for the groups in a set. For the supervisor, since its child cannot tell groups apart.
 */
MUST_CHECK enum status access_check_groups(struct access_layers layers, const json_t *entries,
                                           struct owner owner, struct error *error);

/*
 * What the run made in the place of a file or folder that has no ACL, or in such a folder, loses
 * the ACL that it inherited. The group bits of its mode were that ACL's mask, so this takes from
 * them what the owning group never had.
 */
MUST_CHECK enum status access_narrow_mode(struct access_layers layers, struct change *change,
                                          struct error *error);
