#include "sandbox/jail/python/bytecode.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "sandbox/confine/namespace.h"

#define PATIENCE_SECONDS 5

FILE_EMBED(start_module, "sandbox/jail/python/sitecustomize.py")

/* A 1 in the header marks a file that is not to be checked against its source. */
static const char COMPILER[] =
    "import importlib.util, marshal, sys\n"
    "sys.stdout.buffer.write(f'sitecustomize.{sys.implementation.cache_tag}.pyc\\n'.encode()\n"
    "    + importlib.util.MAGIC_NUMBER + b'\\1' + bytes(11)\n"
    "    + marshal.dumps(compile(sys.argv[1], 'sitecustomize.py', 'exec')))";

static _Noreturn void become_compiler(int output_fd)
{
    alarm(PATIENCE_SECONDS);
    if (dup2(output_fd, STDOUT_FILENO) >= 0 && close_range(STDERR_FILENO + 1, UINT_MAX, 0) == 0) {
        execle("/usr/bin/python3", "/usr/bin/python3", "-ISBc", COMPILER, start_module().data, NULL,
               (char *[]){NULL});
    }
    _exit(EXIT_FAILURE);
}

void bytecode_make(struct bytecode *bytecode)
{
    int ends[2];
    if (bytecode->was_tried || pipe2(ends, O_CLOEXEC) != 0) {
        return;
    }
    bytecode->was_tried = true;
    pid_t compiler = fork();
    if (compiler == 0) {
        become_compiler(ends[1]);
    }
    close(ends[1]);
    struct error ignored;
    AUTO_BUFFER struct buffer output = buffer_make(sizeof bytecode->text - 1);
    bool is_read = file_read_fd(ends[0], &output, &ignored) == STATUS_OK;
    close(ends[0]);
    int how = -1;
    if (compiler > 0 && TEMP_FAILURE_RETRY(waitpid(compiler, &how, 0)) > 0 && how == 0 && is_read) {
        slice_copy_into(buffer_slice(&output), bytecode->text, sizeof bytecode->text);
        bytecode->length = output.length;
    }
}

enum status bytecode_place(const struct bytecode *bytecode, const char *folder, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, folder, "__pycache__", error));
    TRY(file_make_folders(path.text, 0755, error));
    TRY(file_path_resolve(&path, folder, "sitecustomize.py", error));
    TRY(namespace_write(path.text, start_module(), error));
    struct slice compiled = slice_make(bytecode->text, bytecode->length);
    struct slice name;
    if (!slice_cut(&compiled, '\n', &name)) {
        return STATUS_OK;
    }
    TRY(file_path_format(&path, error, "%s/__pycache__/%.*s", folder, SLICE_PRINT(name)));
    return namespace_write(path.text, compiled, error);
}
