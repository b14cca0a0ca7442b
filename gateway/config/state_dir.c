#include "gateway/config/state_dir.h"

#include <fcntl.h>
#include <sys/file.h>

#include "approvals/approvals.h"
#include "approvals/store/location.h"
#include "gateway/tools/tool.h"
#include "sandbox/sandbox.h"

enum status state_locate(const char *named, struct file_path *folder, struct error *error)
{
    const char *chosen = named != NULL ? named : getenv("ASSENT_DIR");
    if (slice_of(chosen).length > 0) {
        return file_path_format(folder, error, "%s", chosen);
    }
    const char *home = getenv("HOME");
    if (named != NULL || slice_of(home).length == 0) {
        return fail(error, STATUS_INVALID, "name the state folder with --dir or ASSENT_DIR");
    }
    return file_path_resolve(folder, home, ".assent", error);
}

enum status state_load_passphrase(struct config *config, struct error *error)
{
    struct secret_value *passphrase = &config->key_passphrase;
    return passphrase->place == NULL || passphrase->text != NULL
               ? STATUS_OK
               : secret_value_load(passphrase, config->folder, error);
}

enum status state_open(const char *named, const char *new_origin, struct state *state,
                       struct error *error)
{
    struct file_path path;
    TRY(state_locate(named, &path, error));
    TRY(config_load(path.text, &state->config, error));
    return state_open_ledger(state, state->config.database, new_origin, error);
}

enum status state_open_ledger(struct state *state, const char *database, const char *new_origin,
                              struct error *error)
{
    struct file_path path;
    TRY(state_load_passphrase(&state->config, error));
    TRY(file_path_resolve(&path, state->config.folder, STATE_KEY, error));
    const struct ledger_options options = {
        .database = database,
        .key_path = path.text,
        .key_passphrase = state->config.key_passphrase.text,
        .new_origin = new_origin,
        .describe = tool_describe,
        .describer = &state->config,
        .routes = &state->config.channels.routes,
        .lease_ms = timeouts_lease_ms(&state->config.timeouts, store_location_is_url(database)),
    };
    if (new_origin == NULL && !store_location_is_url(options.database) &&
        access(options.database, F_OK) != 0) {
        return fail_errno(error, "no database has been set up by `assent init` at %s",
                          options.database);
    }
    return approvals_open(&options, &state->ledger, error);
}

/* SQLite cannot tell one gateway of another's commits, so the other's waiters would not wake. */
enum status state_claim(const struct state *state, int *lock_fd, struct error *error)
{
    const struct config *config = &state->config;
    TRY(ledger_check_home(state->ledger, error));
    if (ledger_is_shared(state->ledger)) {
        return STATUS_OK;
    }
    struct file_path path;
    TRY(file_path_format(&path, error, "%s-serving", config->database));
    *lock_fd = open(path.text, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (*lock_fd < 0) {
        return fail_errno(error, "cannot open %s", path.text);
    }
    if (flock(*lock_fd, LOCK_EX | LOCK_NB) != 0) {
        return fail(error, STATUS_CONFLICT, "another gateway is serving %s", config->database);
    }
    return STATUS_OK;
}

void state_release(struct state *state)
{
    cleanup_ledger(&state->ledger);
    state->ledger = NULL;
    config_release(&state->config);
}

enum status state_workspace(const struct config *config, const char *agent,
                            const struct policy_profile *profile, struct file_path *path,
                            struct error *error)
{
    bool is_default = profile == NULL || profile->workspace == NULL;
    struct file_path parent;
    struct file_path written;
    TRY(file_path_resolve(&parent, config->folder,
                          config->workspaces != NULL ? config->workspaces : STATE_WORKSPACES,
                          error));
    TRY(is_default ? file_path_format(&written, error, "%s/%s", parent.text, agent)
                   : file_path_format(&written, error, "%s", profile->workspace));
    if (realpath(written.text, path->text) != NULL) {
        return STATUS_OK;
    }
    /* Any other that is missing fails its runs, with the reason. */
    *path = written;
    if (!is_default) {
        return STATUS_OK;
    }
    TRY(file_make_folders(parent.text, 0700, error));
    TRY(sandbox_make_workspace(written.text, error));
    return realpath(written.text, path->text) != NULL ? STATUS_OK
                                                      : fail_errno(error, "%s", written.text);
}

enum status state_read_policy(const char *path, struct buffer *text, struct policy **policy,
                              struct string_list *warnings, struct error *error)
{
    TRY(file_read_trusted(path, text, error));
    return policy_load(buffer_slice(text), path, policy, warnings, error);
}
