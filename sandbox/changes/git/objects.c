/* From the objects that code left to a pack of exactly those that land. */
#include <stdio.h>

#include "sandbox/changes/git/plan.h"
#include "sandbox/changes/git/stored.h"
#include "sandbox/git/config.h"
#include "sandbox/git/ids.h"
#include "sandbox/git/view.h"
#include "sandbox/git/write.h"

#define LEFT_OBJECTS "/tmp/left"
#define OUTGOING "/tmp/outgoing"
#define SHALLOW_LIMIT (16 * MIB)
#define NAMES_LIMIT 1000000 /* in one folder of objects */

/* Old projects have commits with such slips, which hide nothing. */
#define CHECKS_OF_A_CLONE                                                               \
    "--strict=badTimezone=ignore,badDate=ignore,zeroPaddedDate=ignore,badEmail=ignore," \
    "missingEmail=ignore,missingSpaceBeforeDate=ignore,missingSpaceBeforeEmail=ignore," \
    "missingTaggerEntry=ignore,zeroPaddedFilemode=ignore"

static enum status borrow_from(const struct git *git, const struct git *lender, struct error *error)
{
    struct file_path objects;
    TRY(file_path_format(&objects, error, "%s/objects", lender->folder));
    return git_borrow(git, objects.text, error);
}

static enum status lend_folder(int git_fd, const char *name, struct error *error)
{
    struct file_path folder;
    struct stat about;
    TRY(beneath_join("objects", slice_of(name), &folder, error));
    TRY(beneath_stat(git_fd, folder.text, &about, error));
    if (!S_ISDIR(about.st_mode)) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(git_fd, folder.text, NAMES_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        TRY(beneath_join(folder.text, slice_of(names.items[i]), &path, error));
        TRY(beneath_stat(git_fd, path.text, &about, error));
        if (about.st_mode != 0 && !S_ISREG(about.st_mode)) {
            return fail(error, STATUS_FORBIDDEN, "git's %s is a %s", path.text,
                        beneath_type_name(about.st_mode));
        }
    }
    struct file_path target;
    struct file_path link;
    TRY(file_path_format(&target, error, PLAN_AFTER "/%s", folder.text));
    TRY(file_path_format(&link, error, LEFT_OBJECTS "/%s", name));
    return symlink(target.text, link.text) == 0 ? STATUS_OK
                                                : fail_errno(error, "cannot read git's objects");
}

/* Its alternates, or a link, could lead git to the history that is withheld from code. */
static enum status lend_left_objects(const struct plan *plan, struct error *error)
{
    TRY(file_make_folders(LEFT_OBJECTS, 0755, error));
    for (int first_byte = 0; first_byte <= UINT8_MAX; first_byte++) {
        char name[3];
        snprintf(name, sizeof name, "%02x", first_byte);
        TRY(lend_folder(plan->after.fds.common_fd, name, error));
    }
    TRY(lend_folder(plan->after.fds.common_fd, "pack", error));
    return git_borrow(&plan->hostile, LEFT_OBJECTS, error);
}

/* A clone or copy of a view borrows what that does. It lands with all those objects as its own. */
static enum status lend_view_of_origin(const struct plan *plan, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_CONFIG_LIMIT);
    TRY(git_read_file(plan->after.fds.common_fd, GIT_ALTERNATES, &text, error));
    struct slice name = slice_trim(buffer_slice(&text));
    if (!slice_starts_with(name, GIT_VIEW_OBJECTS "/")) {
        return STATUS_OK;
    }
    name = slice_from(name, strlen(GIT_VIEW_OBJECTS "/"));
    struct file_path view;
    TRY(beneath_join(GIT_VIEW_OBJECTS, name, &view, error));
    return beneath_is_plain(name) ? git_borrow(&plan->hostile, view.text, error) : STATUS_OK;
}

static enum status read_shallow(int git_fd, struct string_list *ids, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(SHALLOW_LIMIT);
    TRY(git_read_file(git_fd, "shallow", &text, error));
    TRY(git_ids_scan(buffer_slice(&text), ids, error));
    string_list_sort(ids);
    return STATUS_OK;
}

/* The commits at which history will end. Code's own count only where its list lands. */
static enum status list_shallow(const struct plan *plan, struct buffer *text, struct error *error)
{
    AUTO_STRINGS struct string_list ids = {0};
    TRY(read_shallow(plan->real.fds.common_fd, &ids, error));
    TRY(read_shallow(plan->before.fds.common_fd, &ids, error));
    if (plan_is_for_run(plan) || plan->real.fds.common_fd < 0) {
        TRY(read_shallow(plan->after.fds.common_fd, &ids, error));
    }
    git_ids_print(&ids, NULL, "", "", text);
    return buffer_check(text, error);
}

enum status objects_open(struct plan *plan, struct error *error)
{
    AUTO_BUFFER struct buffer shallow = buffer_make(SHALLOW_LIMIT);
    TRY(list_shallow(plan, &shallow, error));
    struct git *const all[] = {&plan->hostile, &plan->seen, &plan->landed, &plan->full};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        AUTO_CLOSE int fd = -1;
        TRY(git_make(all[i], plan->is_sha256, error));
        TRY(path_map_open_root(all[i]->folder, &fd, error));
        TRY(shallow.length == 0 ? STATUS_OK
                                : git_write_file(fd, "shallow", buffer_slice(&shallow), error));
    }
    struct file_path view;
    TRY(file_path_format(&view, error, GIT_VIEW_OBJECTS "/%s",
                         git_view_name_of(plan->folder).text));
    TRY(git_borrow(&plan->seen, view.text, error));
    TRY(git_borrow(&plan->seen, PLAN_BEFORE "/objects", error));
    TRY(git_borrow(&plan->landed, PLAN_REAL "/objects", error));
    TRY(git_borrow(&plan->full, PLAN_REAL "/objects", error));
    TRY(borrow_from(&plan->full, &plan->seen, error));
    TRY(borrow_from(&plan->hostile, &plan->seen, error));
    TRY(plan->before.fds.own_fd < 0 ? lend_view_of_origin(plan, error) : STATUS_OK);
    return lend_left_objects(plan, error);
}

static void print_id(const char *value, struct buffer *out)
{
    if (git_is_id(slice_of(value))) {
        buffer_printf(out, "%s\n", value);
    }
}

enum status objects_list_range(const struct plan *plan, const struct git *git,
                               const struct git_refs *known, struct buffer *range,
                               struct error *error)
{
    const char *name = NULL;
    json_t *move = NULL;
    json_object_foreach (plan->moves, name, move) {
        print_id(json_get_text(move, "new"), range);
    }
    for (size_t i = 0; i < json_array_size(plan->roots); i++) {
        print_id(json_slice(json_array_get(json_array_get(plan->roots, i), 1)).data, range);
    }
    AUTO_BUFFER struct buffer names = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list found = {0};
    for (size_t i = 0; i < known->count; i++) {
        print_id(known->items[i].value, &names);
    }
    TRY(git_ids_find(git, &names, NULL, &found, error));
    git_ids_print(&found, NULL, "^", "", range);
    return buffer_check(range, error);
}

/* Appends those of the names that `git` has, and `other` has not. */
static enum status print_own(const struct git *git, const struct git *other,
                             const struct buffer *names, const char *type, struct buffer *out,
                             struct error *error)
{
    AUTO_STRINGS struct string_list own = {0};
    AUTO_STRINGS struct string_list others = {0};
    TRY(git_ids_find(git, names, type, &own, error));
    TRY(git_ids_find(other, names, NULL, &others, error));
    git_ids_print(&own, &others, "", "", out);
    return buffer_check(out, error);
}

/* A file such as FETCH_HEAD may name what is gone, which git would not mind either. */
static enum status drop_missing_roots(struct plan *plan, struct error *error)
{
    AUTO_BUFFER struct buffer names = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list found = {0};
    for (size_t i = 0; i < json_array_size(plan->roots); i++) {
        print_id(json_slice(json_array_get(json_array_get(plan->roots, i), 1)).data, &names);
    }
    TRY(git_ids_find(&plan->hostile, &names, "commit", &found, error));
    for (size_t i = json_array_size(plan->roots); i-- > 0;) {
        if (!git_ids_have(&found, json_slice(json_array_get(json_array_get(plan->roots, i), 1)))) {
            json_array_remove(plan->roots, i);
        }
    }
    return STATUS_OK;
}

static enum status pack_left_objects(struct plan *plan, int pack_fd, struct error *error)
{
    AUTO_BUFFER struct buffer blobs = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer range = buffer_make(GIT_LISTING_LIMIT);
    for (size_t i = 0; i < json_array_size(plan->index); i++) {
        AUTO_STRINGS struct string_list ids = {0};
        TRY(git_ids_scan(json_get_slice(json_array_get(plan->index, i), "new"), &ids, error));
        git_ids_print(&ids, NULL, "", "", &blobs);
    }
    TRY(drop_missing_roots(plan, error));
    TRY(print_own(&plan->hostile, &plan->seen, &blobs, "blob", &range, error));
    TRY(objects_list_range(plan, &plan->seen, &plan->before.refs, &range, error));

    /* What is missing is found with the diffs, which can name its path. */
    enum status status = git_run(
        &plan->hostile,
        &(struct git_call){.words = GIT_WORDS("pack-objects", "--revs", "--quiet", "--stdout",
                                              "--window=0", "--missing=allow-any"),
                           .input = buffer_slice(&range),
                           .output_fd = pack_fd},
        error);
    return lseek(pack_fd, 0, SEEK_CUR) >= (off_t)GIT_PACK_LIMIT
               ? fail(error, STATUS_TOO_LARGE, "its new objects pass the limit of %zu MB",
                      GIT_PACK_LIMIT / MIB)
               : status;
}

/* A small pack can hold a file that fills the disk of whoever checks it out. */
static enum status check_sizes(const struct plan *plan, struct error *error)
{
    struct file_path folder;
    struct file_path own_packs;
    TRY(file_path_format(&own_packs, error, "%s/objects/pack", plan->seen.folder));
    struct git alone;
    TRY(git_make(&alone, plan->is_sha256, error));
    TRY(file_path_format(&folder, error, "%s/objects/pack", alone.folder));
    if (rmdir(folder.text) != 0 || symlink(own_packs.text, folder.text) != 0) {
        return fail_errno(error, "cannot make a folder for git");
    }
    AUTO_BUFFER struct buffer sizes = buffer_make(GIT_LISTING_LIMIT);
    TRY(git_run(&alone,
                &(struct git_call){.words = GIT_WORDS("cat-file", "--batch-all-objects",
                                                      "--unordered", "--batch-check=%(objectsize)"),
                                   .output = &sizes},
                error));
    const int64_t limit = plan->work->job->limits.disk_bytes;
    struct slice rest = buffer_slice(&sizes);
    for (struct slice size; slice_cut(&rest, '\n', &size);) {
        uint64_t bytes = 0;
        if (!slice_to_unsigned(size, (uint64_t)limit, &bytes)) {
            return fail(error, STATUS_TOO_LARGE,
                        "a new object of %.*s bytes passes the `disk` limit of %jd bytes",
                        SLICE_PRINT(size), (intmax_t)limit);
        }
    }
    return STATUS_OK;
}

/* Each object gets its id afresh, from its bytes. --strict would miss the blobs that are withheld.
 */
enum status objects_take_in(struct plan *plan, struct error *error)
{
    AUTO_CLOSE int pack_fd = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (pack_fd < 0) {
        return fail_errno(error, "cannot make a file for git");
    }
    TRY(pack_left_objects(plan, pack_fd, error));
    lseek(pack_fd, 0, SEEK_SET);
    const char *checks = plan->before.fds.own_fd < 0 ? CHECKS_OF_A_CLONE : "--fsck-objects";
    TRY(git_run(&plan->seen,
                &(struct git_call){.words = GIT_WORDS("index-pack", "--stdin", checks),
                                   .input_fd = pack_fd},
                error));
    return check_sizes(plan, error);
}

static enum status store_part(struct plan *plan, const char *name, const char *ending,
                              struct error *error)
{
    struct file_path made;
    struct file_path path;
    struct stat about;
    TRY(file_path_format(&made, error, OUTGOING "-%s.%s", name, ending));
    TRY(file_path_format(&path, error, "objects/pack/pack-%s.%s", name, ending));
    AUTO_CLOSE int fd = open(made.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &about) != 0) {
        return fail_errno(error, "cannot read the new pack");
    }
    const struct extent content = {fd, 0, about.st_size};
    struct change change = {.path = path.text,
                            .new = {.mode = S_IFREG | 0444, .bytes = about.st_size}};
    TRY(extent_copy(content, -1, &change.new.hash, error));
    return stored_add_file(plan->stored_fd, plan->stored, &change, content, error);
}

static enum status list_needs(struct plan *plan, const struct buffer *names, struct error *error)
{
    AUTO_STRINGS struct string_list found = {0};
    TRY(git_ids_find(&plan->landed, names, NULL, &found, error));
    AUTO_JSON json_t *more = json_from_strings(&found);
    return json_array_extend(json_object_get(plan->stored, "needs"), more) == 0
               ? STATUS_OK
               : fail_memory(error);
}

enum status objects_store(struct plan *plan, struct error *error)
{
    AUTO_BUFFER struct buffer blobs = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer range = buffer_make(GIT_LISTING_LIMIT);
    const char *id = NULL;
    json_t *ignored = NULL;
    json_object_foreach (plan->new_blobs, id, ignored) {
        print_id(id, &blobs);
    }
    TRY(list_needs(plan, &blobs, error));
    TRY(print_own(&plan->full, &plan->landed, &blobs, "blob", &range, error));
    TRY(objects_list_range(plan, &plan->landed, &plan->real.refs, &range, error));
    AUTO_BUFFER struct buffer name = buffer_make(KIB);
    TRY(git_run(&plan->full,
                &(struct git_call){.words = GIT_WORDS("-c", "pack.writeReverseIndex=false",
                                                      "pack-objects", "--revs", "--quiet",
                                                      "--non-empty", "--delta-base-offset",
                                                      "--missing=allow-any", OUTGOING),
                                   .input = buffer_slice(&range),
                                   .output = &name},
                error));
    struct git_id pack;
    if (!git_id_parse(slice_trim(buffer_slice(&name)), &pack)) {
        return STATUS_OK;
    }
    TRY(store_part(plan, pack.text, "pack", error));
    return store_part(plan, pack.text, "idx", error);
}
