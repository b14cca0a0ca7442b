#include "tests/unit/sandbox/staging.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/crypto.h"
#include "base/file.h"
#include "sandbox/paths/acl.h"
#include "tests/unit/test.h"

#define NOBODY 65534
#define HIDE_LAYER "/tmp/stage/hide"
#define BEFORE "/tmp/stage/before"

static struct baseline baseline;
static json_t *last_git;

static void write_setting(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    require(fd >= 0 && write(fd, text, strlen(text)) > 0);
}

static void map_to_itself(const char *path, unsigned id)
{
    char line[32];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    write_setting(path, line);
}

void staging_enter(void)
{
    if (geteuid() == 0) {
        require(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
        require(prctl(PR_SET_DUMPABLE, 1) == 0);
    }
    struct owner owner = staging_owner();
    require(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0);
    write_setting("/proc/self/setgroups", "deny");
    map_to_itself("/proc/self/uid_map", owner.uid);
    map_to_itself("/proc/self/gid_map", owner.gid);
    require(mount("tmpfs", "/tmp", "tmpfs", 0, NULL) == 0 && mkdir("/tmp/stage", 0755) == 0);
    umask(022);
}

struct owner staging_owner(void)
{
    return (struct owner){geteuid(), getegid()};
}

struct sandbox_job staging_reset(void)
{
    umount2("/tmp/stage", MNT_DETACH);
    require(mount("tmpfs", "/tmp/stage", "tmpfs", 0, NULL) == 0);
    const char *const folders[] = {STAGING_WORKSPACE, STAGING_MERGED, STAGING_OUTSIDE, BEFORE};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        require(mkdir(folders[i], 0755) == 0);
    }
    return (struct sandbox_job){
        .workspace = STAGING_WORKSPACE,
        .host_workspace = STAGING_WORKSPACE,
        .writes = SANDBOX_STAGED,
        .spool = STAGING_SPOOL,
        .limits = {.timeout_ms = 100000, .output_bytes = MIB, .disk_bytes = 256 * MIB},
    };
}

void staging_shell(const char *folder, const char *script)
{
    static char *const ENVIRONMENT[] = {
        "PATH=/usr/bin:/bin",
        "HOME=/tmp/stage",
        "GIT_AUTHOR_NAME=a",
        "EMAIL=a@example.org",
        "GIT_COMMITTER_NAME=a",
        "GIT_CONFIG_COUNT=1",
        "GIT_CONFIG_KEY_0=maintenance.auto",
        "GIT_CONFIG_VALUE_0=false",
        NULL,
    };
    pid_t child = fork();
    if (child == 0) {
        if (chdir(folder) == 0) {
            execle("/bin/bash", "bash", "--norc", "-ec", script, (char *)NULL, ENVIRONMENT);
        }
        _exit(EXIT_FAILURE);
    }
    int how = 0;
    if (waitpid(child, &how, 0) != child || how != 0) {
        fail_test("the script failed: %s", script);
    }
}

void staging_append(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    require(fd >= 0 && write(fd, text, strlen(text)) > 0);
}

void staging_mount(const struct sandbox_job *job)
{
    struct error error;
    const char *const folders[] = {STAGING_UPPER, HIDE_LAYER, "/tmp/stage/work"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        assert_ok(file_remove_tree(folders[i], &error));
        require(mkdir(folders[i], 0755) == 0);
    }
    AUTO_CLOSE int workspace_fd = open(STAGING_WORKSPACE, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int layer_fd = open(HIDE_LAYER, O_PATH | O_CLOEXEC);
    assert_ok(changes_make_hide_layer(workspace_fd, job, layer_fd, &error));
    /* A whole copy stands in for a view. */
    if (access(STAGING_WORKSPACE "/.git/HEAD", F_OK) == 0) {
        staging_shell(STAGING_WORKSPACE, "cp -a .git " HIDE_LAYER);
        require(setxattr(HIDE_LAYER "/.git", "user.overlay.opaque", "y", 1, 0) == 0);
    }
    AUTO_CLOSE int upper_fd = open(STAGING_UPPER, O_PATH | O_CLOEXEC);
    assert_ok(acl_lend_default(workspace_fd, upper_fd, "", &error));
    baseline_release(&baseline);
    assert_ok(baseline_start(&baseline, job, &error));
    require(mount("overlay", STAGING_MERGED, "overlay", 0,
                  "userxattr,lowerdir=" HIDE_LAYER ":" STAGING_WORKSPACE ",upperdir=" STAGING_UPPER
                  ",workdir=/tmp/stage/work") == 0);
}

void staging_linger(void)
{
    while (baseline_extend(&baseline)) {
    }
}

void staging_collect(const struct sandbox_job *job, struct tool_result *outcome)
{
    char top[] = "";
    struct git_repository repository = {.folder = top};
    const struct git_repositories viewed = {.items = &repository,
                                            .count = access(HIDE_LAYER "/.git/HEAD", F_OK) == 0};
    require(mount("overlay", BEFORE, "overlay", MS_RDONLY,
                  "userxattr,lowerdir=" HIDE_LAYER ":" STAGING_WORKSPACE) == 0);
    AUTO_CLOSE int upper_fd = open(STAGING_UPPER, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int before_fd = open(BEFORE, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int after_fd = open(STAGING_MERGED, O_PATH | O_CLOEXEC);
    tool_result_release(outcome);
    *outcome = (struct tool_result){.end = TOOL_SUCCEEDED, .result = json_object()};
    const struct changes_layer layer = {upper_fd,  &baseline, false, &viewed,
                                        before_fd, after_fd,  NULL};
    changes_collect(job, staging_owner(), &layer, outcome);
    require(umount2(STAGING_MERGED, MNT_DETACH) == 0 && umount2(BEFORE, MNT_DETACH) == 0);
    json_decref(last_git);
    last_git = json_incref(outcome->git);
}

void staging_run(const struct sandbox_job *job, const char *script, struct tool_result *outcome)
{
    staging_mount(job);
    staging_shell(STAGING_MERGED, script);
    staging_collect(job, outcome);
}

enum tool_end staging_call(staging_step *step, const struct sandbox_job *job, json_t *changes,
                           struct error *cause)
{
    AUTO_JSON json_t *args = json_pack("{sO sO*}", "changes", changes, "git", last_git);
    struct sandbox_job with_changes = *job;
    with_changes.args = args;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    step(&with_changes, staging_owner(), &outcome);
    if (cause != NULL) {
        *cause = outcome.cause;
    }
    return outcome.end;
}

static void snapshot(const char *path, size_t root_length, struct buffer *out)
{
    struct error error;
    struct stat about;
    require(lstat(path, &about) == 0);
    AUTO_BUFFER struct buffer content = buffer_make(64 * MIB);
    if (S_ISREG(about.st_mode)) {
        assert_ok(file_read(path, &content, &error));
    }
    char target[PATH_MAX] = {0};
    require(!S_ISLNK(about.st_mode) || readlink(path, target, sizeof target - 1) > 0);
    struct hash hash = hash_of(buffer_slice(&content));
    buffer_printf(out, "%s %o %s %.16s\n", path + root_length, about.st_mode, target,
                  hash_format(&hash).text);

    struct dirent **entries = NULL;
    int count = S_ISDIR(about.st_mode) ? scandir(path, &entries, NULL, alphasort) : 0;
    for (int i = 0; i < count; i++) {
        struct file_path inner;
        assert_ok(file_path_resolve(&inner, path, entries[i]->d_name, &error));
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0) {
            snapshot(inner.text, root_length, out);
        }
        free(entries[i]);
    }
    free(entries);
}

char *staging_snapshot(const char *folder)
{
    struct error error;
    AUTO_BUFFER struct buffer out = buffer_make(16 * MIB);
    snapshot(folder, strlen(folder), &out);
    char *text = NULL;
    assert_ok(buffer_take(&out, &text, &error));
    return text;
}
