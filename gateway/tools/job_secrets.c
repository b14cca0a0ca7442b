#include "gateway/tools/job_secrets.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/scrub_json.h"
#include "gateway/config/code_secrets.h"
#include "gateway/tools/network.h"

void job_secrets_release(struct job_secrets *made)
{
    for (size_t i = 0; i < made->held.count; i++) {
        explicit_bzero(made->held.items[i], strlen(made->held.items[i]));
    }
    string_list_release(&made->held);
    free(made->env);
    string_list_release(&made->network.inspected_hosts);
}

static enum status add_variable(struct job_secrets *made, const char *name, const char *value,
                                struct error *error)
{
    struct sandbox_pair *variable = LIST_PUSH(made->env, made->env_count);
    if (variable == NULL) {
        return fail_memory(error);
    }
    *variable = (struct sandbox_pair){name, value};
    return STATUS_OK;
}

static enum status add_placeholder(struct job_secrets *made, const struct secret *secret,
                                   struct error *error)
{
    for (size_t i = 0; i < secret->hosts.count; i++) {
        TRY(host_pattern_add_with_ports(secret->hosts.items[i], &made->network.inspected_hosts,
                                        error));
    }
    return add_variable(made, secret->placeholder, CODE_SECRETS_DUMMY, error);
}

enum status job_secrets_make(const struct secrets *secrets, const struct policy_profile *profile,
                             struct job_secrets *made, struct error *error)
{
    made->network = tool_network_of(profile);
    struct string_list *inspected = &made->network.inspected_hosts;
    *inspected = (struct string_list){0};
    TRY(string_list_merge(inspected, &profile->inspected_hosts, error));
    for (size_t i = 0; i < profile->env_count; i++) {
        TRY(add_variable(made, profile->env[i].key, profile->env[i].value, error));
    }
    for (size_t i = 0; i < profile->env_secret_count; i++) {
        const struct policy_pair *variable = &profile->env_secrets[i];
        const struct secret *found = NULL;
        struct error ignored;
        if (code_secrets_find_held(secrets, profile, variable, &found, &ignored) == STATUS_OK) {
            TRY(add_variable(made, variable->key, found->value.text, error));
        }
    }
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (code_secrets_is_held(secret, profile->name)) {
            TRY(string_list_add(&made->held, slice_of(secret->value.text), error));
        } else if (code_secrets_gives_placeholder(secret, profile)) {
            TRY(add_placeholder(made, secret, error));
        }
    }
    return STATUS_OK;
}

static bool is_in_env(const struct policy_profile *profile, const struct secret *secret)
{
    for (size_t i = 0; i < profile->env_secret_count; i++) {
        if (strcmp(profile->env_secrets[i].value, secret->name) == 0) {
            return true;
        }
    }
    return false;
}

enum status job_secrets_enter_draft(const struct secrets *secrets,
                                    const struct policy_profile *profile, const char *folder,
                                    struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        struct file_path mark;
        TRY(file_path_format(&mark, error, "%s/had-secret.%s", folder, secret->name));
        const bool has_had = secret->header == NULL && access(mark.text, F_OK) == 0;
        if (has_had && !code_secrets_is_held(secret, profile->name)) {
            return fail(error, STATUS_FORBIDDEN,
                        "its draft may hold the secret \"%s\", which profile \"%s\" may not have. "
                        "Ask for the earlier profile back, or call discard_draft",
                        secret->name, profile->name);
        }
        if (!has_had && is_in_env(profile, secret)) {
            AUTO_CLOSE int fd = open(mark.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
            TRY(fd < 0 ? fail_errno(error, "cannot note its draft's secrets") : STATUS_OK);
        }
    }
    return STATUS_OK;
}

static enum status scrub_outcome(const struct string_list *held, struct tool_result *outcome,
                                 struct error *error)
{
    AUTO_SCRUBBER struct scrubber scrubber = {0};
    for (size_t i = 0; i < held->count; i++) {
        TRY(scrubber_add_held(&scrubber, held->items[i], error));
    }
    AUTO_BUFFER struct buffer cause =
        buffer_make(sizeof outcome->cause.message * sizeof SCRUB_MARK);
    /* One that was too long may end in the start of a secret, which nothing would recognise. */
    const struct slice text = slice_of(outcome->cause.message);
    const bool was_cut = text.length + 1 == sizeof outcome->cause.message;
    const size_t doubtful = scrubber.longest + strlen("...");
    const size_t kept = text.length - (doubtful < text.length / 2 ? doubtful : text.length / 2);
    TRY(scrub(&scrubber, text, was_cut ? kept : SIZE_MAX, &cause, error));
    error_set(&outcome->cause, "%s%s", buffer_text(&cause), was_cut ? "..." : "");
    TRY(scrub_json_texts(&scrubber, outcome->result, error));
    TRY(scrub_json_texts(&scrubber, outcome->dropped, error));
    return scrub_json_texts(&scrubber, outcome->hosts, error);
}

void job_secrets_scrub(const struct job_secrets *made, struct tool_result *outcome)
{
    struct error error;
    if (made->held.count > 0 && scrub_outcome(&made->held, outcome, &error) != STATUS_OK) {
        tool_result_release(outcome);
        *outcome = (struct tool_result){.end = TOOL_LOST};
        error_set(&outcome->cause, "Its result cannot be scrubbed of secrets: %s", error.message);
    }
}
