#include "sandbox/executor/messages.h"

#include <sys/socket.h>

#include "base/text.h"
#include "sandbox/ipc/wire.h"

/* A control character takes six bytes in JSON, and base64 adds a third more than one. */
#define OUTPUT_GROWTH 8

#define JOB_MESSAGE_FORMAT "{s:i, s:i, s:i, s:s, s:{s:I, s:I, s:I, s:I, s:I, s:I, s:I}}"

void job_message_release(struct job_message *job_message)
{
    string_list_release(&job_message->job.hide);
    string_list_release(&job_message->job.scratch);
    string_list_release(&job_message->job.toolchains);
    string_list_release(&job_message->job.network.hosts);
    string_list_release(&job_message->job.network.denied_hosts);
    string_list_release(&job_message->job.network.denied_addresses);
    string_list_release(&job_message->job.network.inspected_hosts);
    string_list_release(&job_message->job.secrets);
    scrubber_release(&job_message->job.scrubber);
    free(job_message->mounts);
    free(job_message->env);
    json_decref(job_message->message);
    *job_message = (struct job_message){0};
}

static json_t *pairs_to_json(const struct sandbox_pair *pairs, size_t count)
{
    AUTO_JSON json_t *object = json_object();
    for (size_t index = 0; index < count; index++) {
        if (json_object_set_new(object, pairs[index].key, json_string(pairs[index].value)) != 0) {
            return NULL;
        }
    }
    return TAKE(object);
}

static enum status pairs_from_json(json_t *object, struct sandbox_pair **pairs, size_t *count,
                                   struct error *error)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (!json_is_string(value)) {
            return fail(error, STATUS_MALFORMED, "the value of %s is not text", key);
        }
        struct sandbox_pair *pair = LIST_PUSH(*pairs, *count);
        if (pair == NULL) {
            return fail_memory(error);
        }
        *pair = (struct sandbox_pair){key, json_string_value(value)};
    }
    return STATUS_OK;
}

static json_t *network_to_json(const struct sandbox_network *network)
{
    return json_pack("{s:s?, s:b, s:b, s:o, s:o, s:o, s:o}", "authorities", network->authorities,
                     "any", network->any, "asks_about_hosts", network->asks_about_hosts, "hosts",
                     json_from_strings(&network->hosts), "denied_hosts",
                     json_from_strings(&network->denied_hosts), "denied_addresses",
                     json_from_strings(&network->denied_addresses), "inspected_hosts",
                     json_from_strings(&network->inspected_hosts));
}

static enum status network_from_json(const json_t *object, struct sandbox_network *network,
                                     struct error *error)
{
    network->authorities = json_get_text(object, "authorities");
    network->any = json_get_boolean(object, "any");
    network->asks_about_hosts = json_get_boolean(object, "asks_about_hosts");
    TRY(json_to_strings(json_object_get(object, "hosts"), &network->hosts, error));
    TRY(json_to_strings(json_object_get(object, "denied_hosts"), &network->denied_hosts, error));
    TRY(json_to_strings(json_object_get(object, "denied_addresses"), &network->denied_addresses,
                        error));
    return json_to_strings(json_object_get(object, "inspected_hosts"), &network->inspected_hosts,
                           error);
}

json_t *job_message_to_json(const struct sandbox_job *job, const struct sandbox_options *options)
{
    const struct sandbox_limits *limits = &job->limits;
    AUTO_JSON json_t *message =
        json_pack(JOB_MESSAGE_FORMAT, "task", job->task, "writes", job->writes, "gateway_port",
                  options->gateway_port, "state_folder", options->state_folder, "limits", "timeout",
                  (json_int_t)limits->timeout_ms, "cpu", (json_int_t)limits->cpu_ms, "memory",
                  (json_int_t)limits->memory_bytes, "processes", (json_int_t)limits->processes,
                  "output", (json_int_t)limits->output_bytes, "disk",
                  (json_int_t)limits->disk_bytes, "idle", (json_int_t)limits->idle_ms);
    json_t *rest = json_pack(
        "{s:O?, s:O*, s:s?, s:s?, s:s?, s:o, s:o, s:s?, s:s?, s:s?, s:o, s:o, s:o, s:o, s:b}",
        "args", job->args, "pins", job->pins, "draft", job->draft, "git_name", job->git_name,
        "git_email", job->git_email, "scratch", json_from_strings(&job->scratch), "toolchains",
        json_from_strings(&job->toolchains), "workspace", job->workspace, "python", job->python,
        "spool", job->spool, "mounts", pairs_to_json(job->mounts, job->mount_count), "env",
        pairs_to_json(job->env, job->env_count), "hide", json_from_strings(&job->hide), "network",
        network_to_json(&job->network), "is_unattended", job->is_unattended);
    const struct sandbox_origin *origin = &job->origin;
    bool is_whole =
        json_object_update_new(message, rest) == 0 &&
        json_object_set_new(message, "secrets", json_from_strings(&job->secrets)) == 0 &&
        json_object_set_new(message, "origin",
                            json_pack("{s:s?, s:s?, s:s?}", "agent", origin->agent, "action",
                                      origin->action, "profile", origin->profile)) == 0;
    return is_whole ? TAKE(message) : NULL;
}

static enum status read_numbers(json_t *message, struct job_message *job_message,
                                struct error *error)
{
    int task = 0;
    int writes = 0;
    int port = 0;
    json_int_t timeout = 0;
    json_int_t cpu = 0;
    json_int_t memory = 0;
    json_int_t processes = 0;
    json_int_t output = 0;
    json_int_t disk = 0;
    json_int_t idle = 0;
    if (json_unpack(message, JOB_MESSAGE_FORMAT, "task", &task, "writes", &writes, "gateway_port",
                    &port, "state_folder", &job_message->options.state_folder, "limits", "timeout",
                    &timeout, "cpu", &cpu, "memory", &memory, "processes", &processes, "output",
                    &output, "disk", &disk, "idle", &idle) != 0 ||
        task < 0 || task > SANDBOX_UNLOCK_GIT || writes < 0 || writes > SANDBOX_STAGED ||
        port < 0 || port > UINT16_MAX) {
        return fail(error, STATUS_MALFORMED, "the job is not well formed");
    }
    job_message->options.gateway_port = (uint16_t)port;
    job_message->job.task = (enum sandbox_task)task;
    job_message->job.writes = (enum sandbox_writes)writes;
    job_message->job.limits =
        (struct sandbox_limits){timeout, cpu, memory, processes, output, disk, idle};
    if (output > (json_int_t)SANDBOX_OUTPUT_LIMIT) {
        job_message->job.limits.output_bytes = SANDBOX_OUTPUT_LIMIT;
    }
    return STATUS_OK;
}

enum status job_message_from_json(json_t *message, struct job_message *job_message,
                                  struct error *error)
{
    struct sandbox_job *job = &job_message->job;
    job_message->message = json_incref(message);
    TRY(read_numbers(message, job_message, error));
    job->args = json_object_get(message, "args");
    job->workspace = json_get_text(message, "workspace");
    job->draft = json_get_text(message, "draft");
    job->pins = json_object_get(message, "pins");
    job->git_name = json_get_text(message, "git_name");
    job->git_email = json_get_text(message, "git_email");
    job->python = json_get_text(message, "python");
    job->spool = json_get_text(message, "spool");
    const json_t *origin = json_object_get(message, "origin");
    job->origin =
        (struct sandbox_origin){json_get_text(origin, "agent"), json_get_text(origin, "action"),
                                json_get_text(origin, "profile")};
    job->is_unattended = json_get_boolean(message, "is_unattended");
    TRY(pairs_from_json(json_object_get(message, "mounts"), &job_message->mounts, &job->mount_count,
                        error));
    TRY(pairs_from_json(json_object_get(message, "env"), &job_message->env, &job->env_count,
                        error));
    job->mounts = job_message->mounts;
    job->env = job_message->env;
    TRY(json_to_strings(json_object_get(message, "hide"), &job->hide, error));
    TRY(json_to_strings(json_object_get(message, "scratch"), &job->scratch, error));
    TRY(json_to_strings(json_object_get(message, "toolchains"), &job->toolchains, error));
    TRY(json_to_strings(json_object_get(message, "secrets"), &job->secrets, error));
    for (size_t index = 0; index < job->secrets.count; index++) {
        TRY(scrubber_add_held(&job->scrubber, job->secrets.items[index], error));
    }
    return network_from_json(json_object_get(message, "network"), &job->network, error);
}

size_t result_message_limit(const struct sandbox_job *job)
{
    size_t output = (size_t)job->limits.output_bytes;
    return 64 * MIB +
           OUTPUT_GROWTH * (output < SANDBOX_OUTPUT_LIMIT ? output : SANDBOX_OUTPUT_LIMIT);
}

json_t *result_message_to_json(const struct tool_result *outcome)
{
    return json_pack(
        "{s:i, s:b, s:o, s:o, s:O*, s:O*, s:O*, s:O*, s:O*}", "end", outcome->end, "kept",
        outcome->is_kept, "cause", json_from_bytes(slice_of(outcome->cause.message)), "layers",
        json_from_strings(&outcome->layers), "result", outcome->result, "changes", outcome->changes,
        "git", outcome->git, "dropped", outcome->dropped, "hosts", outcome->hosts);
}

static enum status check_changes(const json_t *changes, struct error *error)
{
    static const char *const kinds[] = {"added", "modified", "deleted"};
    size_t index = 0;
    const json_t *change = NULL;
    json_array_foreach (changes, index, change) {
        struct slice path = json_get_slice(change, "path");
        if (path.length == 0 || !text_is_valid(path) ||
            text_index_of(json_get_slice(change, "kind"), kinds, COUNT_OF(kinds)) < 0) {
            return fail(error, STATUS_MALFORMED, "a change lacks its path or its kind");
        }
    }
    return STATUS_OK;
}

static json_t *share_unless_null(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : json_incref(value);
}

enum status result_message_from_json(const json_t *message, struct tool_result *outcome,
                                     struct error *error)
{
    static const struct json_field fields[] = {
        {"end", KIND_INTEGER, true, 0},    {"cause", KIND_STRING, true, 4 * KIB},
        {"layers", KIND_ARRAY, true, 0},   {"result", KIND_OBJECT, false, 0},
        {"changes", KIND_ARRAY, false, 0}, {"hosts", KIND_OBJECT, false, 0},
        {"kept", KIND_BOOLEAN, false, 0},  {"dropped", KIND_OBJECT, false, 0},
        {"git", KIND_OBJECT, false, 0},
    };
    TRY(json_check_fields(message, fields, COUNT_OF(fields), error));
    int64_t end = json_get_integer(message, "end");
    if (end < 0 || end > TOOL_DRIFTED) {
        return fail(error, STATUS_MALFORMED, "the outcome has no known end");
    }
    TRY(check_changes(json_object_get(message, "changes"), error));
    TRY(json_to_strings(json_object_get(message, "layers"), &outcome->layers, error));
    error_set(&outcome->cause, "%.*s", SLICE_PRINT(json_get_slice(message, "cause")));
    outcome->result = share_unless_null(message, "result");
    outcome->changes = share_unless_null(message, "changes");
    outcome->git = share_unless_null(message, "git");
    outcome->dropped = share_unless_null(message, "dropped");
    outcome->hosts = share_unless_null(message, "hosts");
    outcome->is_kept = json_get_boolean(message, "kept");
    outcome->end = (enum tool_end)end;
    return STATUS_OK;
}

enum status job_socket_greet(int socket_fd, struct error *error)
{
    AUTO_JSON json_t *greeting = json_pack("{s:i}", "pid", getpid());
    return greeting == NULL ? fail_memory(error) : wire_send(socket_fd, greeting, KIB, error);
}

enum status job_socket_receive(int socket_fd, struct job_message *received, struct error *error)
{
    AUTO_JSON json_t *message = json_null();
    while (json_is_null(message)) {
        TRY(wire_receive(socket_fd, WIRE_JOB_LIMIT, &message, error));
    }
    return job_message_from_json(message, received, error);
}

void job_socket_answer(int socket_fd, const struct sandbox_job *job,
                       const struct tool_result *outcome)
{
    /* If this fails, the closed socket tells the gateway all that can be told. */
    struct error ignored;
    AUTO_JSON json_t *message = result_message_to_json(outcome);
    if (message == NULL ||
        wire_send(socket_fd, message, result_message_limit(job), &ignored) != STATUS_OK) {
        shutdown(socket_fd, SHUT_RDWR);
    }
}

void job_socket_turn_away(int socket_fd)
{
    AUTO_JOB_MESSAGE struct job_message received = {0};
    struct tool_result outcome = {.end = TOOL_NOT_RUN};
    shutdown(socket_fd, SHUT_RD);
    if (job_socket_receive(socket_fd, &received, &outcome.cause) == STATUS_OK) {
        error_set(&outcome.cause, "Nothing ran: the interpreter had just ended, and its variables "
                                  "are gone. The next call starts a new one.");
        job_socket_answer(socket_fd, &received.job, &outcome);
    }
}
