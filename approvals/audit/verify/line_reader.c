#include "approvals/audit/verify/line_reader.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"

enum status line_reader_open(const char *folder, const char *name, size_t longest,
                             struct line_reader *lines, struct error *error)
{
    struct file_path path;
    lines->name = name;
    lines->fd = -1;
    lines->line = buffer_make(longest);
    TRY(file_path_resolve(&path, folder, name, error));
    lines->fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return lines->fd < 0 ? fail_errno(error, "%s", path.text) : STATUS_OK;
}

void line_reader_release(struct line_reader *lines)
{
    if (lines->name != NULL) {
        fd_close(&lines->fd);
        buffer_release(&lines->line);
    }
}

enum status line_reader_next(struct line_reader *lines, bool *found, struct error *error)
{
    buffer_reset(&lines->line);
    lines->place.number++;
    for (*found = false; !*found;) {
        if (lines->unread.length == 0) {
            ssize_t count =
                pread(lines->fd, lines->chunk, sizeof lines->chunk, lines->place.offset);
            if (count < 0) {
                return fail_errno(error, "cannot read %s", lines->name);
            }
            if (count == 0) {
                break;
            }
            lines->unread = slice_make(lines->chunk, (size_t)count);
        }
        struct slice piece;
        *found = slice_cut(&lines->unread, '\n', &piece);
        lines->place.offset += (int64_t)piece.length + *found;
        buffer_append(&lines->line, piece);
        enum status status = buffer_check(&lines->line, error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "%s:%" PRId64, lines->name, lines->place.number);
        }
    }
    if (!*found && lines->line.length > 0) {
        return fail(error, STATUS_MALFORMED, "%s:%" PRId64 ": the line is cut short", lines->name,
                    lines->place.number);
    }
    return STATUS_OK;
}

void line_reader_seek(struct line_reader *lines, struct line_place place)
{
    lines->place = place;
    lines->unread = (struct slice){0};
}
