/* A draft's copies have no ACLs, so a folder that is moved, or a file that is moved and changed,
 * lands without its own. */
#pragma once

#include "sandbox/changes/access.h"

/*
 * For a complete set, with the view as the upper layer. Takes from the modes of such entries
 * whatever the ACL kept from anybody, and refuses an ACL that code has set.
 */
MUST_CHECK enum status acls_settle(struct access_layers layers, struct change_set *set,
                                   struct error *error);

/* Whether the set removes a folder that has an ACL. Then no new folder can go without an entry. */
MUST_CHECK enum status acls_find_removed_folder(int workspace_fd, const struct change_set *set,
                                                bool *is_found, struct error *error);
