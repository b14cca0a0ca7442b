#include "sandbox/jail/program.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "sandbox/egress/environment.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/jail/mount/rootfs.h"
#include "sandbox/jail/mount/rootfs_trust.h"
#include "sandbox/jail/mount/toolchains.h"
#include "sandbox/jail/python/locate.h"

#define WORKERS_FOLDER ROOTFS_OURS "/call-%d"

/* No `import` can name this, so it shadows no module of the workspace. */
#define SCRIPT "agent-code.py"
#define START_FOLDER "start"
#define COMMAND_FILE "command"

/* notebook.py has the same. */
#define CALL_FILE "call"
#define UPLOAD_FILE "upload"

/* Where code installs programs for itself. */
#define USER_PREFIX ROOTFS_HOME "/.local"
#define USER_PROGRAMS USER_PREFIX "/bin:" ROOTFS_HOME "/.cargo/bin:" ROOTFS_HOME "/go/bin"

/* The kernel's limit on one argument, with its NUL. */
#define LONGEST_ARGUMENT (128 * KIB)

/* Left alone, numerical libraries start a thread for each core, and each counts as a process. */
#define MOST_LIBRARY_THREADS 4

FILE_EMBED(notebook_script, "sandbox/jail/python/notebook.py")

static const struct sandbox_pair VARIABLES[] = {
    {"HOME", ROOTFS_HOME},
    {"USER", ROOTFS_USER},
    {"LOGNAME", ROOTFS_USER},
    {"SHELL", "/bin/bash"},
    {"LANG", "C.UTF-8"},
    {"TMPDIR", "/tmp"},
    {"GIT_CONFIG_SYSTEM", "/etc/gitconfig"}, /* a git from conda would look under its own prefix */
    {"MPLBACKEND", "Agg"},
    /* What was printed before a limit struck is not lost in a buffer. */
    {"PYTHONUNBUFFERED", "1"},
    /* Looking must not count as a change to the workspace. */
    {"PYTHONDONTWRITEBYTECODE", "1"},
    {"GIT_OPTIONAL_LOCKS", "0"},
    /* The system is read-only, so an install can break nothing, and must go to the home folder. */
    {"PIP_BREAK_SYSTEM_PACKAGES", "1"},
    {"NPM_CONFIG_PREFIX", USER_PREFIX},
    /* The search for leaks needs ptrace, and without it would fail every program at its exit. */
    {"LSAN_OPTIONS", "detect_leaks=0"},
};

/* One of the program's files, as the supervisor sees it. */
struct program_file {
    char text[96];
};

static struct program_file file_of(const struct sandbox_job *job, const char *name)
{
    struct program_file file;
    if (job->draft == NULL) {
        snprintf(file.text, sizeof file.text, ROOTFS ROOTFS_OURS "/%s", name);
    } else {
        snprintf(file.text, sizeof file.text, ROOTFS WORKERS_FOLDER "/%s", getpid(), name);
    }
    return file;
}

static const char *as_code_sees(const struct program_file *file)
{
    return file->text + strlen(ROOTFS);
}

static enum status write_file(const struct sandbox_job *job, const char *name,
                              struct slice contents, struct error *error)
{
    TRY(job->draft == NULL ? STATUS_OK : file_make_folders(file_of(job, "").text, 0755, error));
    return namespace_write(file_of(job, name).text, contents, error);
}

void program_release(struct program *program)
{
    string_list_release(&program->arguments);
    string_list_release(&program->environment);
    free(TAKE(program->folder));
}

/* The place of the variable in the list, or NULL. */
static char **find_variable(const struct string_list *variables, const char *name)
{
    size_t length = strlen(name);
    for (size_t index = 0; index < variables->count; index++) {
        const char *line = variables->items[index];
        if (strncmp(line, name, length) == 0 && line[length] == '=') {
            return &variables->items[index];
        }
    }
    return NULL;
}

PRINTF_LIKE(4, 5)
static enum status set_variable(struct string_list *variables, const char *name,
                                struct error *error, const char *format, ...)
{
    AUTO_BUFFER struct buffer line = buffer_make(LONGEST_ARGUMENT - 1);
    buffer_printf(&line, "%s=", name);
    va_list values;
    va_start(values, format);
    buffer_vprintf(&line, format, values);
    va_end(values);
    char *text = NULL;
    enum status status = buffer_take(&line, &text, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "the variable %s", name);
    }
    char **place = find_variable(variables, name);
    place = place != NULL ? place : LIST_PUSH(variables->items, variables->count);
    if (place == NULL) {
        free(text);
        return fail_memory(error);
    }
    free(*place);
    *place = text;
    return STATUS_OK;
}

/*
 * The profile's Python comes first, so that `python3` and `pip` in a shell are its own. What code
 * installs for itself comes last, so that it cannot take the name of a command that was approved.
 */
static enum status set_path(const struct sandbox_job *job, const struct toolchains *toolchains,
                            struct string_list *variables, struct error *error)
{
    AUTO_BUFFER struct buffer path = buffer_make(LONGEST_ARGUMENT);
    const char *python = python_locate(job);
    const char *slash = strrchr(python, '/');
    if (slash != NULL && !file_path_within(python, "/usr/bin")) {
        buffer_printf(&path, "%.*s:", (int)(slash - python), python);
    }
    for (size_t index = 0; index < toolchains->programs.count; index++) {
        buffer_printf(&path, "%s:", toolchains->programs.items[index]);
    }
    buffer_append_text(&path, "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin");
    TRY(buffer_check(&path, error));
    return set_variable(variables, "PATH", error, "%s:" USER_PROGRAMS, path.data);
}

static enum status set_toolchains(const struct sandbox_job *job, struct string_list *variables,
                                  struct error *error)
{
    AUTO_TOOLCHAINS struct toolchains found = {0};
    TRY(toolchains_find(&job->toolchains, &found, error));
    for (size_t index = 0; index < found.variable_count; index++) {
        const struct sandbox_pair *variable = &found.variables[index];
        TRY(set_variable(variables, variable->key, error, "%s", variable->value));
    }
    return set_path(job, &found, variables, error);
}

static enum status build_environment(const struct sandbox_job *job, struct string_list *variables,
                                     struct error *error)
{
    for (size_t index = 0; index < COUNT_OF(VARIABLES); index++) {
        TRY(set_variable(variables, VARIABLES[index].key, error, "%s", VARIABLES[index].value));
    }
    TRY(set_toolchains(job, variables, error));
    TRY(set_variable(variables, "OMP_NUM_THREADS", error, "%d", MOST_LIBRARY_THREADS));
    if (egress_is_needed(&job->network)) {
        TRY(egress_environment(job, ROOTFS_USER, variables, error));
    }
    const bool inspects = egress_is_needed(&job->network) && job->network.inspected_hosts.count > 0;
    for (size_t index = 0; inspects && index < ROOTFS_TRUST_VARIABLE_COUNT; index++) {
        const struct sandbox_pair *variable = &ROOTFS_TRUST_VARIABLES[index];
        TRY(set_variable(variables, variable->key, error, "%s", variable->value));
    }
    for (size_t index = 0; index < job->env_count; index++) {
        TRY(set_variable(variables, job->env[index].key, error, "%s", job->env[index].value));
    }
    return STATUS_OK;
}

static enum status add_python(const struct sandbox_job *job, struct program *program,
                              struct error *error)
{
    const char *python = python_locate(job);
    if (python[0] != '/') {
        TRY(string_list_add(&program->arguments, slice_of("/usr/bin/env"), error));
    }
    return string_list_add(&program->arguments, slice_of(python), error);
}

static enum status prepare_python(const struct sandbox_job *job, const struct bytecode *bytecode,
                                  struct program *program, struct error *error)
{
    const struct program_file start = file_of(job, START_FOLDER);
    const struct program_file script = file_of(job, SCRIPT);
    TRY(file_remove_tree(start.text, error)); /* of a spare that was given up */
    TRY(bytecode_place(bytecode, start.text, error));
    char **theirs = find_variable(&program->environment, "PYTHONPATH");
    const char *rest = theirs == NULL ? "" : strchr(*theirs, '=') + 1;
    TRY(set_variable(&program->environment, "PYTHONPATH", error, "%s%s%s", as_code_sees(&start),
                     rest[0] == '\0' ? "" : ":", rest));
    TRY(add_python(job, program, error));
    return string_list_add(&program->arguments, slice_of(as_code_sees(&script)), error);
}

static enum status prepare_notebook(const struct sandbox_job *job, struct program *program,
                                    struct error *error)
{
    const struct program_file notebook = file_of(job, PROGRAM_NOTEBOOK);
    TRY(write_file(job, PROGRAM_NOTEBOOK, notebook_script(), error));
    TRY(add_python(job, program, error));
    TRY(string_list_add(&program->arguments, slice_of(as_code_sees(&notebook)), error));
    return job->draft == NULL ? STATUS_OK
                              : string_list_add(&program->arguments, slice_of("--draft"), error);
}

static enum status prepare_shell(const struct sandbox_job *job, struct program *program,
                                 struct error *error)
{
    struct slice command = json_get_slice(job->args, "command");
    if (memchr(command.data, '\0', command.length) != NULL) {
        return fail(error, STATUS_INVALID, "the command holds a NUL");
    }
    struct file_path reader;
    if (command.length >= LONGEST_ARGUMENT) {
        const struct program_file file = file_of(job, COMMAND_FILE);
        TRY(write_file(job, COMMAND_FILE, command, error));
        TRY(file_path_format(&reader, error, "eval -- \"$(< %s)\"", as_code_sees(&file)));
        command = slice_of(reader.text);
    }
    /* After "--", a command that starts with a dash is no option to bash. */
    static const char *const leading[] = {"/bin/bash", "-c", "--"};
    for (size_t index = 0; index < COUNT_OF(leading); index++) {
        TRY(string_list_add(&program->arguments, slice_of(leading[index]), error));
    }
    TRY(string_list_add(&program->arguments, command, error));
    return string_list_add(&program->arguments, slice_of("bash"), error);
}

enum status program_prepare(const struct sandbox_job *job, const struct bytecode *bytecode,
                            struct program *program, struct error *error)
{
    const char *cwd = job->task == SANDBOX_SHELL ? json_get_text(job->args, "cwd") : NULL;
    struct file_path folder = {SANDBOX_WORKSPACE};
    if (cwd != NULL) {
        TRY(file_path_resolve(&folder, SANDBOX_WORKSPACE, cwd, error));
    }
    program->folder = strdup(folder.text);
    if (program->folder == NULL) {
        return fail_memory(error);
    }
    TRY(build_environment(job, &program->environment, error));
    if (job->task == SANDBOX_CALL) {
        return prepare_notebook(job, program, error);
    }
    return job->task == SANDBOX_PYTHON ? prepare_python(job, bytecode, program, error)
                                       : prepare_shell(job, program, error);
}

enum status program_place_script(const struct sandbox_job *job, struct error *error)
{
    return write_file(job, SCRIPT, json_get_slice(job->args, "code"), error);
}

static enum status place_upload(const struct sandbox_job *job, const json_t *upload,
                                struct error *error)
{
    struct file_path path;
    struct stat about;
    TRY(file_path_format(&path, error, "%s/" SANDBOX_UPLOAD, slice_of(job->spool).data));
    if (stat(path.text, &about) != 0 || about.st_size != json_get_integer(upload, "bytes")) {
        return fail(error, STATUS_NOT_FOUND,
                    "the uploaded text is no longer stored; send it again");
    }
    return namespace_bind(path.text, file_of(job, UPLOAD_FILE).text, NAMESPACE_READ_ONLY, error);
}

enum status program_place_call(const struct sandbox_job *job, struct error *error)
{
    const json_t *upload = json_object_get(job->args, "upload");
    TRY(upload == NULL ? STATUS_OK : place_upload(job, upload, error));
    AUTO_BUFFER struct buffer call = buffer_make(WIRE_JOB_LIMIT);
    buffer_append(&call, json_get_slice(upload, "variable"));
    buffer_append_byte(&call, '\n');
    buffer_append(&call, json_get_slice(job->args, "code"));
    TRY(buffer_check(&call, error));
    return write_file(job, CALL_FILE, buffer_slice(&call), error);
}

enum status program_remove_call(const struct sandbox_job *job, struct error *error)
{
    if (access(file_of(job, UPLOAD_FILE).text, F_OK) == 0) {
        TRY(namespace_detach(file_of(job, UPLOAD_FILE).text, error));
        TRY(file_remove_tree(file_of(job, UPLOAD_FILE).text, error));
    }
    return file_remove_tree(file_of(job, CALL_FILE).text, error);
}

void program_remove_files(pid_t worker)
{
    struct error error;
    struct program_file folder;
    snprintf(folder.text, sizeof folder.text, ROOTFS WORKERS_FOLDER, worker);
    if (file_remove_tree(folder.text, &error) != STATUS_OK) {
        log_warning("the files of a call stay in its draft's sandbox: %s", error.message);
    }
}
