#include "sandbox/jail/python/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "sandbox/confine/procfs.h"
#include "sandbox/jail/mount/rootfs.h"

#define MOST_LINKS 16

const char *python_locate(const struct sandbox_job *job)
{
    return job->python == NULL ? "/usr/bin/python3" : job->python;
}

static void drop_last_name(struct file_path *path)
{
    char *slash = strrchr(path->text, '/');
    *(slash == NULL ? path->text : slash) = '\0';
}

static bool is_shown(const char *path)
{
    struct error ignored;
    struct file_path inside;
    struct stat about;
    return file_path_format(&inside, &ignored, ROOTFS "%s", path) == STATUS_OK &&
           lstat(inside.text, &about) == 0;
}

/* Without this test, ~/bin/python3 would show a whole home folder. */
static bool is_installation(const char *prefix)
{
    static const char *const landmarks[] = {"pyvenv.cfg", "lib/p*3.*/os.py"};
    for (size_t index = 0; prefix[0] != '\0' && index < COUNT_OF(landmarks); index++) {
        struct error ignored;
        struct file_path pattern;
        CLEANUP(globfree) glob_t found = {0};
        if (file_path_format(&pattern, &ignored, "%s/%s", prefix, landmarks[index]) == STATUS_OK &&
            glob(pattern.text, GLOB_NOSORT, NULL, &found) == 0) {
            return true;
        }
    }
    return false;
}

/* An environment made with --copies has no link to its installation, only this line. */
static enum status expose_home(const char *prefix, const struct masked_paths *masked,
                               struct error *error)
{
    struct file_path path;
    struct procfs_text settings;
    TRY(file_path_format(&path, error, "%s/pyvenv.cfg", prefix));
    procfs_read(AT_FDCWD, path.text, &settings);
    for (struct slice rest = slice_of(settings.text); rest.length > 0;) {
        struct slice value;
        struct slice key;
        slice_cut(&rest, '\n', &value);
        slice_cut(&value, '=', &key);
        if (slice_is(slice_trim(key), "home") &&
            slice_copy_into(slice_trim(value), path.text, sizeof path.text) &&
            path.text[0] == '/' && strstr(path.text, "/..") == NULL && !is_shown(path.text)) {
            drop_last_name(&path);
            return is_installation(path.text) ? rootfs_expose(path.text, masked, error) : STATUS_OK;
        }
    }
    return STATUS_OK;
}

/* `target` is where the program links to, or NULL if it is no link. */
static enum status expose_step(const char *program, const char *target,
                               const struct masked_paths *masked, struct error *error)
{
    struct file_path folder;
    TRY(file_path_format(&folder, error, "%s", program));
    drop_last_name(&folder);
    struct file_path prefix = folder;
    drop_last_name(&prefix);
    if (is_installation(prefix.text)) {
        TRY(rootfs_expose(prefix.text, masked, error));
        return expose_home(prefix.text, masked, error);
    }
    if (target == NULL) {
        return rootfs_expose(program, masked, error);
    }
    struct file_path inside;
    TRY(file_path_format(&inside, error, ROOTFS "%s", folder.text));
    TRY(file_make_folders(inside.text, 0755, error));
    TRY(file_path_format(&inside, error, ROOTFS "%s", program));
    return symlink(target, inside.text) == 0 ? STATUS_OK : fail_errno(error, "cannot link it");
}

/* Works out ".." by the text alone, which is right in the rootfs, whose folders are no links. */
static enum status follow(struct file_path *program, const char *target, struct error *error)
{
    if (target[0] == '/') {
        program->text[0] = '\0';
    }
    drop_last_name(program);
    for (struct slice rest = slice_of(target); rest.length > 0;) {
        struct slice name;
        slice_cut(&rest, '/', &name);
        if (slice_is(name, "..")) {
            drop_last_name(program);
        } else if (name.length > 0 && !slice_is(name, ".")) {
            struct file_path before = *program;
            TRY(file_path_format(program, error, "%s/%.*s", before.text, SLICE_PRINT(name)));
        }
    }
    return STATUS_OK;
}

static enum status expose_chain(const char *python, const char *workspace,
                                const struct masked_paths *masked, struct error *error)
{
    struct file_path program = {""};
    TRY(follow(&program, python, error));
    for (int step = 0; step < MOST_LINKS; step++) {
        /* There the agent could point it at any file of the host, and so be shown that. */
        const char *in_workspace = masked_paths_locate(program.text, workspace);
        if (in_workspace != NULL) {
            return fail(error, STATUS_INVALID,
                        "it lies in the workspace; set `python` to " SANDBOX_WORKSPACE "/%s",
                        in_workspace);
        }
        struct file_path target = {""};
        bool is_link = readlink(program.text, target.text, sizeof target.text - 1) > 0;
        if (!is_link && errno != EINVAL) {
            return STATUS_OK; /* a shell does without it; for Python, starting it will tell */
        }
        if (!is_shown(program.text)) {
            TRY(expose_step(program.text, is_link ? target.text : NULL, masked, error));
        }
        if (!is_link) {
            return STATUS_OK;
        }
        TRY(follow(&program, target.text, error));
    }
    return fail(error, STATUS_INVALID, "too many links");
}

enum status python_expose(const struct sandbox_job *job, const struct masked_paths *masked,
                          struct error *error)
{
    /* Such a path is the sandbox's own. The agent may control it, so it opens nothing further. */
    const char *python = python_locate(job);
    bool is_inside = python[0] != '/' || file_path_within(python, SANDBOX_WORKSPACE);
    for (size_t index = 0; index < job->mount_count; index++) {
        is_inside |= file_path_within(python, job->mounts[index].key);
    }
    if (is_inside) {
        return STATUS_OK;
    }
    enum status status = expose_chain(python, job->workspace, masked, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "cannot show %s", python);
}
