#include "sandbox/changes/diff.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"

#define DIFF_PROGRAM "/usr/bin/diff"
#define DIFF_SECONDS 3
#define DIFF_FOUND_DIFFERENCES 1
#define DIFF_TROUBLE 2

static int memory_file(struct slice content)
{
    struct error ignored;
    AUTO_CLOSE int fd = memfd_create("diff", MFD_CLOEXEC);
    if (fd < 0 || file_write_fd(fd, content, &ignored) != STATUS_OK ||
        lseek(fd, 0, SEEK_SET) != 0) {
        return -1;
    }
    return fd_take(&fd);
}

/* `diff` gets the two texts as its standard input and standard error, and never a path. */
static _Noreturn void become_diff(int old_fd, int new_fd, int output_fd)
{
    static char *const NO_ENVIRONMENT[] = {NULL};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(DIFF_SECONDS);
    if (dup2(old_fd, STDIN_FILENO) >= 0 && dup2(output_fd, STDOUT_FILENO) >= 0 &&
        dup2(new_fd, STDERR_FILENO) >= 0) {
        execle(DIFF_PROGRAM, "diff", "--unified", "--text", "--speed-large-files", "--label=a",
               "--label=b", "-", "/proc/self/fd/2", (char *)NULL, NO_ENVIRONMENT);
    }
    _exit(DIFF_TROUBLE);
}

static void read_hunks(int fd, size_t limit, struct buffer *out)
{
    size_t heading_left = strlen("--- a\n+++ b\n");
    while (out->length <= limit && out->fault == STATUS_OK) {
        char chunk[4 * KIB];
        ssize_t count = read(fd, chunk, sizeof chunk);
        if (count == 0 || (count < 0 && errno != EINTR)) {
            return;
        }
        struct slice got = slice_make(chunk, count < 0 ? 0 : (size_t)count);
        buffer_append(out, slice_from(got, heading_left));
        heading_left -= slice_upto(got, heading_left).length;
    }
}

bool diff_compare(struct slice old, struct slice new, size_t limit, struct buffer *out)
{
    AUTO_CLOSE int old_fd = memory_file(old);
    AUTO_CLOSE int new_fd = memory_file(new);
    int ends[2];
    if (old_fd < 0 || new_fd < 0 || pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    pid_t child = fork();
    if (child < 0) {
        return false;
    }
    if (child == 0) {
        become_diff(old_fd, new_fd, writing);
    }
    fd_close(&writing);
    size_t start = out->length;
    read_hunks(reading, limit, out);
    bool enough = out->length > limit;
    if (enough) {
        kill(child, SIGKILL);
    }
    fd_close(&reading);
    int how = 0;
    while (waitpid(child, &how, 0) < 0 && errno == EINTR) {
    }
    if (enough || (WIFEXITED(how) && WEXITSTATUS(how) == DIFF_FOUND_DIFFERENCES)) {
        return true;
    }
    buffer_truncate(out, start);
    return false;
}

static size_t count_lines(struct slice text)
{
    size_t count = 0;
    for (struct slice line; text.length > 0; count++) {
        slice_cut(&text, '\n', &line);
    }
    return count;
}

static void append_range(char sign, struct slice text, struct buffer *out)
{
    size_t count = count_lines(text);
    if (count == 1) {
        buffer_printf(out, " %c1", sign);
    } else {
        buffer_printf(out, " %c%d,%zu", sign, count > 0, count);
    }
}

static void append_lines(char sign, struct slice text, size_t limit, struct buffer *out)
{
    while (text.length > 0 && out->length <= limit && out->fault == STATUS_OK) {
        struct slice line;
        bool ended = slice_cut(&text, '\n', &line);
        size_t room = limit - out->length;
        buffer_append_byte(out, sign);
        buffer_append(out, slice_upto(line, room));
        buffer_append_text(out, ended ? "\n" : "\n\\ No newline at end of file\n");
    }
}

void diff_replace(struct slice old, struct slice new, size_t limit, struct buffer *out)
{
    buffer_append_text(out, "@@");
    append_range('-', old, out);
    append_range('+', new, out);
    buffer_append_text(out, " @@\n");
    append_lines('-', old, limit, out);
    append_lines('+', new, limit, out);
}
