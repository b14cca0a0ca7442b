#include "sandbox/draft/merge/acls.h"

#include <endian.h>
#include <linux/posix_acl.h>

#include "sandbox/paths/acl.h"

#define GROUP_SHIFT 3

/* Without the ACL, each user and group that it names falls under the group's bits or the others'.
 */
static mode_t bits_for_all(const struct acl *acl)
{
    mode_t named = S_IRWXO;
    for (size_t i = 0; i < acl->count; i++) {
        if ((le16toh(acl->stored.entries[i].e_tag) & (ACL_USER | ACL_GROUP | ACL_MASK)) != 0) {
            named &= le16toh(acl->stored.entries[i].e_perm);
        }
    }
    return (acl_group_bits(acl) & named << GROUP_SHIFT) | named;
}

static enum status read_if_gone(int workspace_fd, const struct change *change, struct acl *acl,
                                struct error *error)
{
    acl->count = 0;
    return change->new.mode != 0 || S_ISLNK(change->old.mode)
               ? STATUS_OK
               : acl_read(workspace_fd, change->path, ACL_OF_ACCESS, acl, error);
}

/* Nothing tells what it has become, so any entry that has gained its mode may be the one. */
static enum status narrow_heirs(int workspace_fd, struct change_set *set, const struct change *gone,
                                const struct acl *acl, struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        struct change *heir = &set->items[i];
        const bool takes_acl_along = heir->source != NULL && heir->source != heir;
        if (heir->new.mode != gone->old.mode || heir->old.mode == heir->new.mode ||
            takes_acl_along) {
            continue;
        }
        struct acl inherited;
        TRY(acl_read_inherited(workspace_fd, heir->path, &inherited, error));
        /* Where it inherits an ACL, its group bits are a mask again. */
        const bool gets_mask = heir->old.mode == 0 && acl_has_mask(&inherited);
        if (!acl_same_but_for_mode(acl, &inherited)) {
            heir->new.mode &=
                bits_for_all(acl) | ~(mode_t)(gets_mask ? S_IRWXO : S_IRWXG | S_IRWXO);
        }
    }
    return STATUS_OK;
}

static enum status check(struct access_layers layers, const struct change *change,
                         struct error *error)
{
    struct acl acl;
    TRY(acl_read(layers.upper_fd, change->path, ACL_OF_ACCESS, &acl, error));
    /* A file that stays in place has not lost its ACL: the copy never had it. */
    return change->source == change && acl.count == 0 ? STATUS_OK
                                                      : access_check_acl(layers, change, error);
}

enum status acls_settle(struct access_layers layers, struct change_set *set, struct error *error)
{
    const int workspace_fd = layers.workspace_fd;
    for (size_t i = 0; i < set->count; i++) {
        struct acl acl;
        TRY(read_if_gone(workspace_fd, &set->items[i], &acl, error));
        if (acl_has_mask(&acl)) {
            TRY(narrow_heirs(workspace_fd, set, &set->items[i], &acl, error));
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        TRY(check(layers, &set->items[i], error));
    }
    return STATUS_OK;
}

enum status acls_find_removed_folder(int workspace_fd, const struct change_set *set, bool *is_found,
                                     struct error *error)
{
    *is_found = false;
    for (size_t i = 0; !*is_found && i < set->count; i++) {
        struct acl acl;
        if (S_ISDIR(set->items[i].old.mode)) {
            TRY(read_if_gone(workspace_fd, &set->items[i], &acl, error));
            *is_found = acl_has_mask(&acl);
        }
    }
    return STATUS_OK;
}
