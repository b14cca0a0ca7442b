#include "sandbox/git/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "sandbox/git/refs.h"
#include "sandbox/sandbox.h"

#define MOST_VARIABLES 32
#define COMPLAINT_BYTES 600
#define FIRST_FATAL_CODE 128

/* A commit graph or a bitmap beside the objects could tell another history than they do. */
static const char SETTINGS[] = "[core]\n"
                               "\tbare = true\n"
                               "\thooksPath = /dev/null\n"
                               "\tcommitGraph = false\n"
                               "\tmultiPackIndex = false\n"
                               "\tsplitIndex = false\n"
                               "\tquotePath = false\n"
                               "[pack]\n"
                               "\tuseBitmaps = false\n"
                               "\tthreads = 2\n"
                               "[gc]\n"
                               "\tauto = 0\n"
                               "[protocol]\n"
                               "\tallow = never\n"
                               "[user]\n"
                               "\tname = Assent\n"
                               "\temail = assent@localhost\n";

static const char *const VARIABLES[] = {
    "PATH=/usr/bin:/bin",       "LC_ALL=C",
    "GIT_CONFIG_NOSYSTEM=1",    "GIT_ATTR_NOSYSTEM=1",
    "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1",
};

/* What git says when the trouble is the machine's, and not the repository's. */
static const char *const FAULTS[] = {"No space left",   "quota exceeded",   "Out of memory",
                                     "Cannot allocate", "Out of diskspace", "File too large"};

struct shown {
    struct isolated_folder folders[ISOLATE_MOST_FOLDERS];
    size_t count;
    size_t borrowed_count; /* the descriptors after these are ours */
};

static void shown_release(struct shown *shown)
{
    for (size_t i = shown->borrowed_count; i < shown->count; i++) {
        fd_close(&shown->folders[i].fd);
    }
}

enum status git_confine(const struct git_phase *phase, json_t **answer, struct error *error)
{
    if (phase->folder_count > ISOLATE_MOST_FOLDERS) {
        return fail(error, STATUS_TOO_LARGE, "too many folders for git");
    }
    CLEANUP(shown_release) struct shown shown = {.borrowed_count = phase->folder_count};
    for (; shown.count < phase->folder_count; shown.count++) {
        shown.folders[shown.count] = phase->folders[shown.count];
    }
    const size_t mount_count = phase->lenders == NULL ? 0 : phase->lenders->mount_count;
    for (size_t i = 0; i < mount_count && shown.count < ISOLATE_MOST_FOLDERS; i++) {
        const struct sandbox_pair *mount = &phase->lenders->mounts[i];
        shown.folders[shown.count++] = (struct isolated_folder){
            mount->key, open(mount->value, O_PATH | O_DIRECTORY | O_CLOEXEC), false};
    }
    const struct isolation isolation = {shown.folders, shown.count, GIT_MEMORY_LIMIT,
                                        phase->file_bytes};
    const struct run_as_task task = {
        .owner = phase->owner,
        .function = phase->function,
        .context = phase->context,
        .kept_fds = phase->kept_fds,
        .kept_count = phase->kept_count,
        .overrides_modes = phase->overrides_modes,
        .seconds = phase->seconds,
        .isolation = &isolation,
    };
    return run_as(&task, answer, error);
}

static enum status append_to(const struct git *git, const char *name, const char *first,
                             const char *second, struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/%s", git->folder, name));
    AUTO_CLOSE int fd = open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    return fd >= 0 && dprintf(fd, "%s%s", first, second) >= 0
               ? STATUS_OK
               : fail_errno(error, "cannot make a folder for git");
}

enum status git_make(struct git *git, bool is_sha256, struct error *error)
{
    *git = (struct git){.folder = "/tmp/git-XXXXXX", .is_sha256 = is_sha256};
    if (mkdtemp(git->folder) == NULL) {
        return fail_errno(error, "cannot make a folder for git");
    }
    static const char *const folders[] = {"refs", "objects/info", "objects/pack"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct file_path path;
        TRY(file_path_format(&path, error, "%s/%s", git->folder, folders[i]));
        TRY(file_make_folders(path.text, 0755, error));
    }
    TRY(append_to(git, "HEAD", "ref: refs/heads/unborn", "\n", error));
    return append_to(git, "config", SETTINGS,
                     is_sha256 ? "[core]\n\trepositoryFormatVersion = 1\n"
                                 "[extensions]\n\tobjectFormat = sha256\n"
                               : "",
                     error);
}

enum status git_borrow(const struct git *git, const char *objects, struct error *error)
{
    if (strchr(objects, '\n') != NULL) {
        return fail(error, STATUS_INVALID, "git cannot use a folder with a line break in its name");
    }
    return access(objects, F_OK) != 0
               ? STATUS_OK
               : append_to(git, "objects/info/alternates", objects, "\n", error);
}

struct environment {
    const char *items[MOST_VARIABLES + 1];
    size_t count;
    struct file_path folder;
    struct file_path index;
    struct file_path objects;
    struct file_path borrowed;
};

static enum status build_environment(const struct git *git, const struct git_call *call,
                                     struct environment *all, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        all->items[all->count++] = VARIABLES[i];
    }
    TRY(file_path_format(&all->folder, error, "GIT_DIR=%s", git->folder));
    all->items[all->count++] = all->folder.text;
    if (call->index != NULL) {
        TRY(file_path_format(&all->index, error, "GIT_INDEX_FILE=%s", call->index));
        all->items[all->count++] = all->index.text;
    }
    if (git->objects != NULL) {
        TRY(file_path_format(&all->objects, error, "GIT_OBJECT_DIRECTORY=%s", git->objects));
        TRY(file_path_format(&all->borrowed, error, "GIT_ALTERNATE_OBJECT_DIRECTORIES=%s/objects",
                             git->folder));
        all->items[all->count++] = all->objects.text;
        all->items[all->count++] = all->borrowed.text;
    }
    for (size_t i = 0; call->environment != NULL && call->environment[i] != NULL; i++) {
        if (all->count == MOST_VARIABLES) {
            return fail(error, STATUS_TOO_LARGE, "too many variables for git");
        }
        all->items[all->count++] = call->environment[i];
    }
    return STATUS_OK;
}

static enum status start(const struct git *git, const struct git_call *call, const int fds[3],
                         pid_t *pid, struct error *error)
{
    struct environment environment = {0};
    TRY(build_environment(git, call, &environment, error));
    size_t count = 0;
    while (call->words[count] != NULL) {
        count++;
    }
    AUTO_FREE const char **words = calloc(count + 2, sizeof *words);
    if (words == NULL) {
        return fail_memory(error);
    }
    words[0] = "git";
    memcpy(words + 1, call->words, count * sizeof *words);
    CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions = {0};
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_addchdir_np(&actions, "/tmp");
    for (int fd = 0; failure == 0 && fd <= STDERR_FILENO; fd++) {
        failure = posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
    }
    if (failure == 0) {
        failure = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    }
    if (failure == 0) {
        failure = posix_spawn(pid, GIT_PROGRAM, &actions, NULL, (char *const *)words,
                              (char *const *)environment.items);
    }
    errno = failure;
    return failure == 0 ? STATUS_OK
                        : fail_errno(error, "cannot start " GIT_PROGRAM ", which Assent needs");
}

/* A file and not a pipe, so that neither side can wait for the other. */
static enum status open_scratch(struct slice contents, int *fd, struct error *error)
{
    *fd = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (*fd < 0) {
        return fail_errno(error, "cannot make a file for git");
    }
    TRY(file_write_fd(*fd, contents, error));
    return lseek(*fd, 0, SEEK_SET) == 0 ? STATUS_OK : fail_errno(error, "cannot rewind a file");
}

static enum status judge(const struct git_call *call, int how, int complaint_fd,
                         struct error *error)
{
    if (WIFSIGNALED(how)) {
        return fail(error, STATUS_SYSTEM, "git %s was stopped: %s", call->words[0],
                    strsignal(WTERMSIG(how)));
    }
    int code = WEXITSTATUS(how);
    if (call->exit_code != NULL) {
        *call->exit_code = code;
    }
    if (code == 0 || (call->exit_code != NULL && code < FIRST_FATAL_CODE)) {
        return STATUS_OK;
    }
    char complaint[COMPLAINT_BYTES + 1] = {0};
    off_t end = lseek(complaint_fd, 0, SEEK_END);
    off_t first = end > COMPLAINT_BYTES ? end - COMPLAINT_BYTES : 0;
    enum status status =
        pread(complaint_fd, complaint, COMPLAINT_BYTES, first) < 0 ? STATUS_SYSTEM : STATUS_INVALID;
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        status = strstr(complaint, FAULTS[i]) != NULL ? STATUS_SYSTEM : status;
    }
    return fail(error, status, "git %s failed: %.*s", call->words[0],
                SLICE_PRINT(slice_trim(slice_of(complaint))));
}

enum status git_run(const struct git *git, const struct git_call *call, struct error *error)
{
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int complaint = -1;
    TRY(open_scratch(call->input, &input, error));
    TRY(open_scratch(slice_of(""), &complaint, error));
    int ends[] = {-1, -1};
    if (call->output != NULL && pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(error, "cannot make a pipe");
    }
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1] >= 0 ? ends[1] : open("/dev/null", O_WRONLY | O_CLOEXEC);
    const int fds[] = {call->input_fd > 0 ? call->input_fd : input,
                       call->output_fd > 0 ? call->output_fd : writing, complaint};
    pid_t pid = 0;
    TRY(start(git, call, fds, &pid, error));
    fd_close(&writing);
    enum status status = reading < 0 ? STATUS_OK : file_read_fd(reading, call->output, error);
    if (status != STATUS_OK) {
        kill(pid, SIGKILL);
    }
    int how = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &how, 0)) < 0) {
        return fail_errno(error, "lost track of git");
    }
    return status == STATUS_OK ? judge(call, how, complaint, error)
                               : fail_within(error, status, "what git %s printed", call->words[0]);
}

bool git_id_parse(struct slice text, struct git_id *id)
{
    id->text[0] = '\0';
    return git_is_id(text) && slice_copy_into(text, id->text, sizeof id->text);
}

enum status git_run_for_id(const struct git *git, const struct git_call *call, struct git_id *id,
                           struct error *error)
{
    AUTO_BUFFER struct buffer output = buffer_make(KIB);
    struct git_call asking = *call;
    asking.output = &output;
    TRY(git_run(git, &asking, error));
    return git_id_parse(slice_trim(buffer_slice(&output)), id)
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "git %s gave no id", call->words[0]);
}
