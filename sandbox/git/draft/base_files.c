#include "sandbox/git/draft/base_files.h"

#include "sandbox/git/draft/raw_diff.h"
#include "sandbox/git/ids.h"
#include "sandbox/git/write.h"

#define GITLINK "160000"
#define TEXT_LIMIT (16 * MIB) /* a larger file is not merged by its lines */

/* Git keeps one bit of a mode. The others are the view's, so that the two do not differ. */
static enum status choose_mode(int view_fd, const char *path, bool is_program, mode_t *mode,
                               struct error *error)
{
    struct stat about;
    TRY(beneath_stat(view_fd, path, &about, error));
    *mode = is_program ? 0755 : 0644;
    if (S_ISREG(about.st_mode) && ((about.st_mode & S_IXUSR) != 0) == is_program) {
        *mode = about.st_mode & ACCESSPERMS;
    }
    return STATUS_OK;
}

/* By its first line. `if_absent` is the answer where there is no such file. */
static bool has_crlf(int tree_fd, const char *path, bool if_absent)
{
    struct stat about;
    char start[8 * KIB];
    AUTO_CLOSE int fd = beneath_open_file(tree_fd, path, &about);
    if (fd < 0) {
        return if_absent;
    }
    const ssize_t length = read(fd, start, sizeof start);
    const char *end = length > 0 ? memchr(start, '\n', (size_t)length) : NULL;
    return end != NULL && end > start && end[-1] == '\r';
}

/* As `autocrlf` or `eol=crlf` does at a checkout, which leaves alone what has a CR or a NUL. */
static enum status convert_to_crlf(int fd, struct error *error)
{
    AUTO_BUFFER struct buffer blob = buffer_make(TEXT_LIMIT);
    AUTO_BUFFER struct buffer text = buffer_make(2 * TEXT_LIMIT);
    lseek(fd, 0, SEEK_SET);
    TRY(file_read_fd(fd, &blob, error));
    if (strcspn(buffer_text(&blob), "\r") < blob.length) {
        return STATUS_OK;
    }
    for (struct slice rest = buffer_slice(&blob); rest.length > 0;) {
        const bool is_ended = memchr(rest.data, '\n', rest.length) != NULL;
        struct slice line;
        slice_cut(&rest, '\n', &line);
        buffer_append(&text, line);
        buffer_append_text(&text, is_ended ? "\r\n" : "");
    }
    TRY(buffer_check(&text, error));
    lseek(fd, 0, SEEK_SET);
    return file_write_fd(fd, buffer_slice(&text), error);
}

static enum status place(const struct git_draft *draft, const struct git *git,
                         const struct diff_record *record, const char *path, struct error *error)
{
    struct git_id id;
    AUTO_CLOSE int parent_fd = -1;
    if (!git_id_parse(record->ids[NEW_END], &id)) {
        return fail(error, STATUS_INVALID, "git diff-tree gave no id");
    }
    TRY(git_make_parent(draft->base_fd, path, &parent_fd, error));
    const bool is_converted =
        has_crlf(draft->view_fd, path, false) && has_crlf(draft->base_fd, path, true);
    struct file_path old;
    TRY(file_path_resolve(&old, beneath_fd_path(parent_fd).text, beneath_name(path), error));
    TRY(file_remove_tree(old.text, error));
    struct git_call call = {.words = GIT_WORDS("cat-file", "blob", id.text)};
    if (slice_is(record->modes[NEW_END], "120000")) {
        AUTO_BUFFER struct buffer target = buffer_make(PATH_MAX - 1);
        call.output = &target;
        TRY(git_run(git, &call, error));
        return target.length == 0 || symlinkat(target.data, parent_fd, beneath_name(path)) == 0
                   ? STATUS_OK
                   : fail_errno(error, "cannot make %s", path);
    }
    mode_t mode = 0;
    TRY(choose_mode(draft->view_fd, path, slice_is(record->modes[NEW_END], "100755"), &mode,
                    error));
    AUTO_CLOSE int fd =
        openat(parent_fd, beneath_name(path), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0 || fchmod(fd, mode) != 0) {
        return fail_errno(error, "cannot make %s", path);
    }
    call.output_fd = fd;
    TRY(git_run(git, &call, error));
    return is_converted && lseek(fd, 0, SEEK_END) <= (off_t)TEXT_LIMIT ? convert_to_crlf(fd, error)
                                                                       : STATUS_OK;
}

/* The folders that this empties go too, as with git, unless the view has them. */
static enum status take_away(const struct git_draft *draft, struct file_path path,
                             struct error *error)
{
    for (int flags = 0; path.text[0] != '\0'; flags = AT_REMOVEDIR) {
        struct stat about = {0};
        TRY(flags == 0 ? STATUS_OK : beneath_stat(draft->view_fd, path.text, &about, error));
        const struct file_path whole = path;
        path.text[beneath_folder(whole.text).length] = '\0';
        AUTO_CLOSE int fd = beneath_open(draft->base_fd, path.text, O_PATH | O_DIRECTORY);
        if (S_ISDIR(about.st_mode) || fd < 0 ||
            unlinkat(fd, beneath_name(whole.text), flags) != 0) {
            break;
        }
    }
    return STATUS_OK;
}

static enum status take_record(const struct git_draft *draft, const struct draft_sides *sides,
                               const struct diff_record *record, bool removes, struct error *error)
{
    if (slice_is(record->modes[OLD_END], GITLINK) || slice_is(record->modes[NEW_END], GITLINK) ||
        slice_is(record->modes[NEW_END], "000000") != removes) {
        return STATUS_OK;
    }
    struct file_path path;
    TRY(beneath_join(sides->folder, slice_of(record->path), &path, error));
    return removes ? take_away(draft, path, error)
                   : place(draft, &sides->git, record, path.text, error);
}

enum status draft_check_out_base(const struct git_draft *draft, const struct draft_sides *sides,
                                 const char *from, const char *to, struct error *error)
{
    AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
    TRY(draft_diff_commits(sides, from, to, &records, error));
    for (int removes = 1; removes >= 0; removes--) {
        struct diff_record record;
        for (struct slice rest = buffer_slice(&records); git_raw_diff_next(&rest, &record);) {
            TRY(take_record(draft, sides, &record, removes, error));
        }
    }
    return STATUS_OK;
}
