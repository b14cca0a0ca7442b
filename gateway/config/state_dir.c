#include "gateway/config/state_dir.h"

#include <fcntl.h>
#include <sys/file.h>

#include "approvals/approvals.h"
#include "approvals/store/location.h"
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

static enum status load_config(const char *named, enum config_secrets secrets, struct state *state,
                               struct error *error)
{
    struct file_path folder;
    TRY(state_locate(named, &folder, error));
    return config_load(folder.text, secrets, &state->config, error);
}

/* Completes the options from the configuration. */
static enum status open_ledger(struct state *state, struct ledger_options options,
                               struct error *error)
{
    const struct config *config = state->config;
    bool is_shared = store_location_is_url(options.database);
    if (options.new_origin == NULL && !is_shared && access(options.database, F_OK) != 0) {
        return fail_errno(error, "no database has been set up by `assent init` at %s",
                          options.database);
    }
    struct file_path key;
    TRY(file_path_resolve(&key, config->folder, STATE_KEY, error));
    options.key_path = key.text;
    options.key_passphrase = config->key_passphrase.text;
    options.routes = &config->channels.routes;
    options.lease_ms = timeouts_lease_ms(&config->timeouts, is_shared);
    return approvals_open(&options, &state->ledger, error);
}

enum status state_open(const char *named, const char *new_origin, struct state *state,
                       struct error *error)
{
    TRY(load_config(named, CONFIG_KEY_PASSPHRASE, state, error));
    return state_open_ledger(state, state->config->database, new_origin, error);
}

enum status state_open_to_serve(const char *named, ledger_describer *describe,
                                const void *describer, struct state *state, struct error *error)
{
    TRY(load_config(named, CONFIG_ALL_SECRETS, state, error));
    const struct ledger_options options = {
        .database = state->config->database, .describe = describe, .describer = describer};
    return open_ledger(state, options, error);
}

enum status state_open_ledger(struct state *state, const char *database, const char *new_origin,
                              struct error *error)
{
    return open_ledger(
        state, (struct ledger_options){.database = database, .new_origin = new_origin}, error);
}

/* SQLite cannot tell one gateway of another's commits, so the other's waiters would not wake. */
enum status state_claim(const struct state *state, int *lock_fd, struct error *error)
{
    const struct config *config = state->config;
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
    config_free(state->config);
    free(state->workspaces);
    *state = (struct state){0};
}

enum status state_workspace(const struct state *state, const char *agent,
                            const struct policy_profile *profile, struct file_path *path,
                            struct error *error)
{
    bool is_default = profile == NULL || profile->workspace == NULL;
    struct file_path parent;
    struct file_path written;
    TRY(file_path_resolve(&parent, state->config->folder,
                          state->workspaces != NULL ? state->workspaces : STATE_WORKSPACES, error));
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
