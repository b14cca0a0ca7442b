#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "approvals/query/policy_warnings.h"
#include "base/clock.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/config/code_secrets.h"
#include "gateway/config/secret_sources.h"
#include "gateway/config/state_dir.h"
#include "gateway/http/certificate.h"
#include "gateway/http/remote_address.h"
#include "sandbox/sandbox.h"

#define LOW_DISK_BYTES (512 * MIB)

struct checkup {
    json_t *findings;
    enum sandbox_health worst;
    bool is_incomplete; /* a finding could not be kept */
};

static void checkup_release(struct checkup *checkup)
{
    json_decref(checkup->findings);
}

static const char *const HEALTH_NAMES[] = {
    [SANDBOX_BROKEN] = "error",
    [SANDBOX_WEAKENED] = "warning",
    [SANDBOX_HEALTHY] = "ok",
};

static void note(void *listener, enum sandbox_health health, const char *finding, const char *fix)
{
    struct checkup *checkup = listener;
    checkup->worst = health < checkup->worst ? health : checkup->worst;
    json_t *noted = json_pack("{ss so so}", "status", HEALTH_NAMES[health], "finding",
                              json_from_bytes(slice_of(finding)), "fix",
                              fix == NULL ? json_null() : json_from_bytes(slice_of(fix)));
    checkup->is_incomplete |= json_array_append_new(checkup->findings, noted) != 0;
}

PRINTF_LIKE(4, 5)
static void note_formatted(struct checkup *checkup, enum sandbox_health health, const char *fix,
                           const char *format, ...)
{
    AUTO_BUFFER struct buffer finding = buffer_make(64 * KIB);
    va_list values;
    va_start(values, format);
    buffer_vprintf(&finding, format, values);
    va_end(values);
    note(checkup, health, buffer_text(&finding), fix);
}

static void check_folder(struct checkup *checkup, const char *folder)
{
    struct stat about;
    if (stat(folder, &about) == 0 && (about.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        note_formatted(checkup, SANDBOX_WEAKENED, "Run chmod 700 on it.",
                       "Other users can write to %s, and so replace the policy or the key.",
                       folder);
    }
    struct statvfs disk;
    if (statvfs(folder, &disk) == 0 && disk.f_bavail * disk.f_frsize < LOW_DISK_BYTES) {
        note_formatted(checkup, SANDBOX_WEAKENED, "Make room: with a full disk, nothing runs.",
                       "Only %lu MB are free for %s.", disk.f_bavail * disk.f_frsize / MIB, folder);
    }
}

static void check_listening(struct checkup *checkup, const struct config *config)
{
    struct error error;
    const struct config_listen *listen = &config->listen;
    int64_t expires_ms = 0;
    if (remote_address_check_listening(listen->host, listen->is_https, &config->trusted_proxies,
                                       &error) != STATUS_OK ||
        (listen->is_https &&
         certificate_check(&config->tls, config->folder, &expires_ms, &error) != STATUS_OK)) {
        note(checkup, SANDBOX_BROKEN, error.message, NULL);
    } else if (listen->is_https) {
        note_formatted(checkup, SANDBOX_HEALTHY, NULL, "The certificate is valid until %s.",
                       clock_format(expires_ms).text);
    }
}

/* Loads them as the gateway does. Its environment may have variables that this one lacks. */
static enum status check_secrets(struct checkup *checkup, const struct config *config,
                                 struct error *error)
{
    struct error why;
    const struct config *loaded = NULL;
    const enum status status = config_load(config->folder, CONFIG_ALL_SECRETS, &loaded, &why);
    config_free(loaded);
    if (status == STATUS_OK) {
        return STATUS_OK;
    }
    AUTO_SECRET_SOURCES struct secret_sources sources = {0};
    TRY(secret_sources_list(config, &sources, error));
    bool lacks_variable = false;
    for (size_t at = 0; at < sources.variables.count; at++) {
        lacks_variable |= getenv(sources.variables.items[at]) == NULL;
    }
    note(checkup, lacks_variable ? SANDBOX_WEAKENED : SANDBOX_BROKEN, why.message,
         lacks_variable ? "To check every secret, run doctor with the gateway's environment."
                        : "Correct the secret; the gateway will not start.");
    return STATUS_OK;
}

static struct policy *check_policy(struct checkup *checkup, const char *folder)
{
    struct error error;
    struct file_path path;
    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    AUTO_STRINGS struct string_list warnings = {0};
    struct policy *policy = NULL;
    if (file_path_resolve(&path, folder, STATE_POLICY, &error) != STATUS_OK ||
        state_read_policy(path.text, &text, &policy, &warnings, &error) != STATUS_OK) {
        note(checkup, SANDBOX_BROKEN, error.message,
             "Correct the file; the gateway will not start.");
        return NULL;
    }
    note_formatted(checkup, SANDBOX_HEALTHY, NULL, "The policy loads%s.",
                   warnings.count == 0 ? "" : "; `assent policy check` has warnings about it");
    return policy;
}

static enum status check_agent(struct checkup *checkup, const struct state *state,
                               const struct policy *policy, const struct principal *agent,
                               json_t *workspaces, struct error *error)
{
    const struct policy_profile *profile = policy_profile_of(policy, agent->name, agent->profile);
    if (profile == NULL) {
        note_formatted(checkup, SANDBOX_WEAKENED,
                       "Name it in policy.yaml, or run: assent agent set NAME --profile PROFILE",
                       "The agent %s has no profile, and is denied everything.", agent->name);
        return STATUS_OK;
    }
    if (profile->python[0] == '/' && access(profile->python, X_OK) != 0) {
        note_formatted(checkup, SANDBOX_WEAKENED, "Install python3, or set the profile's `python`.",
                       "The agent %s cannot run %s.", agent->name, profile->python);
    }
    struct error why;
    if (code_secrets_check(&state->config->secrets, profile, &why) != STATUS_OK) {
        note_formatted(checkup, SANDBOX_BROKEN,
                       "Correct `env` in policy.yaml, or `secrets` in assent.yaml.",
                       "The agent %s can run nothing: %s.", agent->name, why.message);
    }
    for (size_t at = 0; at < profile->mount_count; at++) {
        if (access(profile->mounts[at].value, F_OK) != 0) {
            note_formatted(checkup, SANDBOX_BROKEN, "Make the folder, or correct `mounts`.",
                           "The agent %s mounts %s, which is missing.", agent->name,
                           profile->mounts[at].value);
        }
    }
    for (size_t at = 0; at < profile->toolchains.count; at++) {
        if (access(profile->toolchains.items[at], R_OK | X_OK) != 0) {
            note_formatted(checkup, SANDBOX_BROKEN,
                           "Let the gateway's user read the folder, or correct `toolchains`.",
                           "The agent %s has the toolchain %s, which cannot be opened.",
                           agent->name, profile->toolchains.items[at]);
        }
    }
    for (size_t at = 0; at < profile->workspace_roots.count; at++) {
        if (access(profile->workspace_roots.items[at], X_OK) != 0) {
            note_formatted(checkup, SANDBOX_BROKEN,
                           "Let the gateway's user into the folder, or correct `workspace_roots`.",
                           "The agent %s has the workspace root %s, which cannot be opened.",
                           agent->name, profile->workspace_roots.items[at]);
        }
    }
    struct file_path workspace;
    TRY(state_workspace(state, agent->name, profile, &workspace, error));
    if (json_object_get(workspaces, workspace.text) == NULL &&
        json_object_set_new_nocheck(workspaces, workspace.text, json_array()) != 0) {
        return fail_memory(error);
    }
    for (size_t at = 0; at < profile->hide.count; at++) {
        TRY(json_push(json_object_get(workspaces, workspace.text),
                      json_string(profile->hide.items[at]), error));
    }
    return STATUS_OK;
}

static enum status check_state(struct checkup *checkup, const struct state *state,
                               json_t *workspaces, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    note_formatted(checkup, SANDBOX_HEALTHY, NULL,
                   "The log %s ends in a valid checkpoint over %" PRId64 " records.",
                   ledger_origin(state->ledger), transaction.head.size);
    check_folder(checkup, state->config->folder);
    check_listening(checkup, state->config);
    TRY(check_secrets(checkup, state->config, error));
    AUTO_POLICY struct policy *policy = check_policy(checkup, state->config->folder);
    AUTO_STRINGS struct string_list warnings = {0};
    TRY(policy == NULL ? STATUS_OK : policy_warnings_find(&transaction, policy, &warnings, error));
    for (size_t at = 0; at < warnings.count; at++) {
        note(checkup, SANDBOX_WEAKENED, warnings.items[at], NULL);
    }

    size_t agents = 0;
    size_t approvers = 0;
    for (size_t at = 0; at < transaction.snapshot->principal_count; at++) {
        const struct principal *principal = transaction.snapshot->principals[at];
        approvers += principal_has_role(principal, ROLE_APPROVER);
        agents += principal_has_role(principal, ROLE_AGENT);
        if (policy != NULL && principal_has_role(principal, ROLE_AGENT)) {
            TRY(check_agent(checkup, state, policy, principal, workspaces, error));
        }
    }
    if (agents == 0) {
        note(checkup, SANDBOX_WEAKENED, "There is no agent yet.",
             "Run: assent agent add NAME --profile PROFILE");
    }
    if (approvers == 0) {
        note(checkup, SANDBOX_WEAKENED, "Nobody can approve.",
             "Run: assent user add NAME --role approver");
    }
    return STATUS_OK;
}

static void print_findings(const struct checkup *checkup)
{
    size_t index = 0;
    json_t *noted = NULL;
    json_array_foreach (checkup->findings, index, noted) {
        struct slice health = json_get_slice(noted, "status");
        enum print_style style = slice_is(health, "ok")        ? PRINT_GOOD
                                 : slice_is(health, "warning") ? PRINT_WARNING
                                                               : PRINT_BAD;
        print_styled(stdout, style, "%-8s", health.data);
        print_styled(stdout, PRINT_PLAIN, "%s\n", json_get_text(noted, "finding"));
        if (json_get_text(noted, "fix") != NULL) {
            print_styled(stdout, PRINT_PLAIN, "        Fix: %s\n", json_get_text(noted, "fix"));
        }
    }
}

static enum status doctor(struct cli_call *call, struct error *error)
{
    CLEANUP(checkup_release)
    struct checkup checkup = {.findings = json_array(), .worst = SANDBOX_HEALTHY};
    AUTO_STATE struct state state = {0};
    AUTO_JSON json_t *workspaces = json_object();
    if (state_open(cli_value(call, "dir"), NULL, &state, error) != STATUS_OK ||
        check_state(&checkup, &state, workspaces, error) != STATUS_OK) {
        note(&checkup, SANDBOX_BROKEN, error->message, NULL);
    }
    /* The host is worth checking even without a state folder. */
    struct sandbox_options options = {.state_folder = "/nonexistent"};
    if (state.config != NULL && state.config->folder != NULL) {
        options.state_folder = state.config->folder;
        options.gateway_port = state.config->listen.port;
    }
    sandbox_diagnose(&options, workspaces, note, &checkup);
    if (checkup.is_incomplete) {
        return fail_memory(error);
    }
    call->exit_code = checkup.worst == SANDBOX_BROKEN ? CLI_FAILURE : CLI_SUCCESS;
    if (!cli_has(call, "json")) {
        print_findings(&checkup);
        return STATUS_OK;
    }
    AUTO_JSON json_t *report =
        json_pack("{sb sO}", "ok", call->exit_code == CLI_SUCCESS, "findings", checkup.findings);
    return print_json(report, error);
}

const struct cli_command COMMAND_DOCTOR = {
    .name = "doctor",
    .summary = "Build a real sandbox, check the set-up, and name each fix",
    .details = "Exits 1 if something would stop the gateway or its runs; warnings alone exit 0.",
    .options = {CLI_OPTION_DIR, CLI_OPTION_JSON},
    .run = doctor,
};
