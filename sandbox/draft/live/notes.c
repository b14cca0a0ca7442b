#include "sandbox/draft/live/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "sandbox/confine/procfs.h"
#include "sandbox/tool_result.h"

#define NOTICE "notice"
#define PROCESSES "processes"
#define UNSYNCED "unsynced" /* a link whose text is the id of the boot; it takes no block */

#define NOTE_LIMIT (4 * MIB)

static int open_notes(const char *notes)
{
    return open(notes, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void append_line(const char *notes, const char *name, struct slice line)
{
    struct error ignored;
    AUTO_CLOSE int folder_fd = open_notes(notes);
    AUTO_CLOSE int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd >= 0 && file_write_fd(fd, line, &ignored) == STATUS_OK) {
        TEMP_FAILURE_RETRY(write(fd, "\n", 1));
    }
}

/* Of calls that end together, only the one that removes the note has it. */
static struct slice take_lines(const char *notes, const char *name, struct buffer *text)
{
    struct error ignored;
    AUTO_CLOSE int folder_fd = open_notes(notes);
    AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
    bool is_taken = fd >= 0 && unlinkat(folder_fd, name, 0) == 0 &&
                    file_read_fd(fd, text, &ignored) == STATUS_OK;
    return is_taken ? buffer_slice(text) : slice_of("");
}

void draft_notes_leave(const char *notes, const char *notice)
{
    if (notice[0] != '\0') {
        append_line(notes, NOTICE, slice_of(notice));
    }
}

void draft_notes_leave_end(const char *notes, const char *why)
{
    struct error notice;
    error_set(&notice,
              "The processes that ran in this draft are gone: %s. Its files are kept. Start again "
              "any that you need.",
              why);
    draft_notes_leave(notes, notice.message);
}

void draft_notes_open(const char *notes)
{
    AUTO_CLOSE int folder_fd = open_notes(notes);
    if (unlinkat(folder_fd, PROCESSES, 0) == 0) {
        draft_notes_leave_end(notes, "the gateway or their sandbox has been restarted");
    }
    struct procfs_text boot;
    char earlier[64] = "";
    procfs_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot);
    boot.text[strcspn(boot.text, "\n")] = '\0';
    if (readlinkat(folder_fd, UNSYNCED, earlier, sizeof earlier - 1) > 0) {
        if (strcmp(earlier, boot.text) == 0) {
            return;
        }
        draft_notes_leave(notes, "The machine went down while this draft was open, so files that "
                                 "were written shortly before may be missing or incomplete. Check "
                                 "them with show_draft.");
        unlinkat(folder_fd, UNSYNCED, 0);
    }
    if (symlinkat(boot.text, folder_fd, UNSYNCED) == 0) {
        fsync(folder_fd);
    }
}

void draft_notes_mark_processes(const char *notes, bool has_processes)
{
    AUTO_CLOSE int folder_fd = open_notes(notes);
    if (has_processes) {
        mknodat(folder_fd, PROCESSES, S_IFREG | 0600, 0);
    } else {
        unlinkat(folder_fd, PROCESSES, 0);
    }
}

void draft_notes_mark_synced(const char *notes)
{
    AUTO_CLOSE int folder_fd = open_notes(notes);
    if (unlinkat(folder_fd, UNSYNCED, 0) == 0) {
        fsync(folder_fd);
    }
}

void draft_notes_take(const char *notes, json_t *result)
{
    AUTO_BUFFER struct buffer text = buffer_make(NOTE_LIMIT);
    for (struct slice rest = take_lines(notes, NOTICE, &text), line; rest.length > 0;) {
        slice_cut(&rest, '\n', &line);
        result_notice_add(result, "%.*s", SLICE_PRINT(line));
    }
}
