#include "gateway/cluster/workspaces.h"

#include <sys/stat.h>

#include "approvals/store/cluster.h"
#include "base/log.h"

static bool is_our_private_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
           (about.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

/* A digest binds its workspace's path, so with two paths no node could run the other's actions. */
static enum status agree(struct transaction *transaction, void *context, struct error *error)
{
    struct state *state = context;
    struct file_path written;
    struct file_path own;
    TRY(file_path_resolve(&written, state->config->folder, STATE_WORKSPACES, error));
    TRY(file_make_folders(written.text, 0700, error));
    if (realpath(written.text, own.text) == NULL) {
        return fail_errno(error, "%s", written.text);
    }
    AUTO_STRINGS struct string_list agreed = {0};
    TRY(store_workspaces_read(transaction->store, &agreed, error));
    if (agreed.count == 1 && strcmp(agreed.items[0], own.text) != 0) {
        if (is_our_private_folder(agreed.items[0])) {
            log_info("default workspaces are in %s, as on the other nodes", agreed.items[0]);
            state->workspaces = strdup(agreed.items[0]);
            return state->workspaces == NULL ? fail_memory(error) : STATUS_OK;
        }
        log_warning(
            "default workspaces were in %s, which is no private folder here, and are now in "
            "%s; all nodes need them at one path",
            agreed.items[0], own.text);
    }
    return store_workspaces_write(transaction->store, own.text, error);
}

enum status cluster_agree_on_workspaces(struct state *state, struct error *error)
{
    return ledger_is_shared(state->ledger) ? ledger_write(state->ledger, agree, state, error)
                                           : STATUS_OK;
}
