/* The files of a repository, and of a spool, that we read without git. */
#include <sys/mman.h>

#include "base/file.h"
#include "sandbox/changes/git/stored.h"
#include "sandbox/git/config.h"
#include "sandbox/git/ignore.h"
#include "sandbox/git/index.h"
#include "sandbox/git/refs.h"
#include "tests/fuzz/fuzz.h"

static char folder[] = "/tmp/assent-git-fuzz-XXXXXX";

static void remove_folder(void)
{
    struct error error;
    insist_ok(file_remove_tree(folder, &error));
}

/* Gives each of the files the next part of the text, and opens their folder. */
static int put_files(const char *const *paths, size_t count, struct slice text)
{
    static bool is_made;
    if (!is_made) {
        is_made = mkdtemp(folder) != NULL;
        insist(is_made && atexit(remove_folder) == 0);
    }
    const int folder_fd = open(folder, O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < count; i++) {
        struct error error;
        AUTO_CLOSE int parent_fd = -1;
        insist_ok(
            beneath_open_parent(folder_fd, paths[i], BENEATH_MAKE_PARENTS, &parent_fd, &error));
        unlinkat(folder_fd, paths[i], 0);
        AUTO_CLOSE int fd = openat(folder_fd, paths[i], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        insist_ok(file_write_fd(fd, fuzz_next_part(&text), &error));
    }
    return folder_fd;
}

static void check_refs(struct slice text)
{
    static const char *const PATHS[] = {GIT_HEAD, "refs/heads/main", GIT_PACKED_REFS,
                                        "logs/" GIT_STASH};
    struct error error;
    AUTO_CLOSE int fd = put_files(PATHS, COUNT_OF(PATHS), text);
    AUTO_GIT_REFS struct git_refs refs = {0};
    if (!accepted(git_refs_read((struct git_fds){fd, fd}, &refs, &error))) {
        return;
    }
    fuzz_reach();
    for (size_t i = 0; i < refs.count; i++) {
        const struct git_ref *ref = &refs.items[i];
        const char *id = git_refs_resolve(&refs, ref->name);
        insist(git_same(ref->name, GIT_HEAD) || git_is_stash(ref->name) ||
               (git_is_ref_name(ref->name) && beneath_is_plain(slice_of(ref->name))));
        insist(git_is_id(slice_of(ref->value)) || git_is_ref_name(ref->value));
        insist(git_refs_value(&refs, ref->name) == ref->value);
        insist(id == NULL || git_is_id(slice_of(id)));
    }
    AUTO_BUFFER struct buffer kept = buffer_make(FUZZ_OUTPUT_LIMIT);
    bool has_any = false;
    insist_ok(git_packed_refs_without(fd, &(struct string_list){0}, &kept, &has_any, &error));
    insist(!has_any);
}

static void check_index(struct slice bytes)
{
    for (int is_sha256 = 0; is_sha256 < 2; is_sha256++) {
        struct error error;
        struct git_index index = git_index_start(bytes, is_sha256);
        while (git_index_next(&index)) {
            insist(strlen(index.path) == index.path_length);
            insist(index.id.data + index.id.length <= bytes.data + bytes.length);
        }
        if (!accepted(git_index_check_end(&index, &error))) {
            insist(!git_index_is_partial(bytes, is_sha256));
        } else if (!git_index_is_partial(bytes, is_sha256) && git_index_digest(bytes) != 0) {
            fuzz_reach();
        }
    }
}

/* The first line is a path. All that lies in an ignored folder is ignored. */
static void check_ignore(struct slice text)
{
    static const char *const PATHS[] = {".gitignore", "a/.gitignore", ".git/info/exclude"};
    struct error error;
    struct file_path path;
    struct file_path inner;
    const struct slice name = slice_upto(fuzz_next_line(&text), 200);
    if (!beneath_is_plain(name) || !slice_copy_into(name, path.text, sizeof path.text)) {
        return;
    }
    AUTO_CLOSE int fd = put_files(PATHS, COUNT_OF(PATHS), text);
    AUTO_GIT_IGNORE struct git_ignore *ignore = NULL;
    bool is_ignored[2] = {0};
    insist_ok(beneath_join(path.text, slice_of("x"), &inner, &error));
    insist_ok(git_ignore_open(fd, &ignore, &error));
    if (accepted(git_ignore_test(ignore, path.text, true, &is_ignored[0], &error)) &&
        accepted(git_ignore_test(ignore, inner.text, false, &is_ignored[1], &error))) {
        insist(!is_ignored[0] || is_ignored[1]);
        fuzz_reach();
    }
}

static void check_config(struct slice text)
{
    size_t length = 0;
    for (struct git_config config = {.rest = text}; git_config_next(&config);) {
        insist(config.line.data == text.data + length);
        length += config.line.length;
    }
    insist(length == text.length);
    fuzz_reach();
}

/* Once as it is, and once as the list of a record that has the right size. */
static void check_stored(struct slice text)
{
    AUTO_CLOSE int fd = memfd_create("stored", MFD_CLOEXEC);
    const uint64_t size = htobe64(text.length);
    struct error error;
    insist_ok(file_write_fd(fd, text, &error));
    insist_ok(file_write_fd(fd, slice_make(&size, sizeof size), &error));
    for (size_t more = 0; more <= sizeof size; more += sizeof size) {
        AUTO_JSON json_t *list = NULL;
        struct hash hash;
        const struct extent record = {fd, 0, (int64_t)(text.length + more)};
        const enum status status = stored_read(record, &list, &hash, &error);
        insist(status == STATUS_OK || status == STATUS_CORRUPT);
        const json_t *files = json_object_get(json_array_get(list, 0), "files");
        for (size_t i = 0; i < json_array_size(files); i++) {
            struct change change;
            if (stored_read_file(json_array_get(files, i), &change, &error) == STATUS_OK) {
                insist(change.path != NULL && change.stored_at >= 0 && change.new.bytes >= 0);
                fuzz_reach();
            }
        }
    }
}

void fuzz_one(struct slice input)
{
    static const struct fuzz_reader READERS[] = {{"refs", check_refs},
                                                 {"index", check_index},
                                                 {"ignore", check_ignore},
                                                 {"config", check_config},
                                                 {"stored", check_stored}};
    fuzz_named_reader(input, READERS, COUNT_OF(READERS));
}
