/* Does what a note says. The view goes first: a base that is ahead of it would undo people's work.
 */
#include "sandbox/git/config.h"
#include "sandbox/git/copy.h"
#include "sandbox/git/draft/base_files.h"
#include "sandbox/git/draft/move_index.h"
#include "sandbox/git/replay.h"
#include "sandbox/git/write.h"

static const char SHA256_CONFIG[] = "[core]\n\trepositoryFormatVersion = 1\n"
                                    "[extensions]\n\tobjectFormat = sha256\n";

/* The view gets the workspace's version of each, unless code has changed its own. */
static const char *const SETTINGS[] = {"config", "info/exclude", "info/sparse-checkout", "shallow"};

/* What code has put in the way, or damaged, must not stop the draft for good. */
static enum status tolerate(enum status status)
{
    return status_is_fault(status) ? status : STATUS_OK;
}

/* If it is not there, it goes from the other folder too. */
static enum status copy_file(int from_fd, int to_fd, const char *path, struct error *error)
{
    struct stat about;
    TRY(beneath_stat(from_fd, path, &about, error));
    if (!S_ISREG(about.st_mode)) {
        AUTO_CLOSE int parent_fd = -1;
        TRY(beneath_stat(to_fd, path, &about, error));
        TRY(S_ISREG(about.st_mode) ? git_make_parent(to_fd, path, &parent_fd, error) : STATUS_OK);
        return parent_fd < 0 || unlinkat(parent_fd, beneath_name(path), 0) == 0
                   ? STATUS_OK
                   : fail_errno(error, "cannot remove %s", path);
    }
    AUTO_BUFFER struct buffer text = buffer_make(GIT_COPY_BYTES_LIMIT);
    TRY(git_read_file(from_fd, path, &text, error));
    TRY(git_write_file(to_fd, path, buffer_slice(&text), error));
    const struct timespec times[] = {about.st_atim, about.st_mtim};
    return fchmodat(to_fd, path, about.st_mode & ACCESSPERMS, 0) == 0 &&
                   utimensat(to_fd, path, times, 0) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot write %s", path);
}

/* Makes a folder, and those on the way. */
static enum status open_folder(int tree_fd, const char *folder, int *fd, struct error *error)
{
    struct file_path within;
    TRY(beneath_join(folder, slice_of("file"), &within, error));
    return git_make_parent(tree_fd, within.text, fd, error);
}

/* HEAD goes last, as it makes the folder a repository. */
static enum status copy_repository(const struct draft_sides *sides, int tree_fd,
                                   struct error *error)
{
    AUTO_CLOSE int git_fd = -1;
    struct stat about;
    TRY(open_folder(tree_fd, sides->path.text, &git_fd, error));
    TRY(beneath_stat(git_fd, GIT_HEAD, &about, error));
    if (about.st_mode != 0) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list paths = {0};
    TRY(string_list_add(&paths, slice_of(""), error));
    for (size_t next = 0; next < paths.count; next++) {
        const char *path = paths.items[next];
        TRY(beneath_stat(sides->workspace.fd, path, &about, error));
        if (!S_ISDIR(about.st_mode)) {
            TRY(strcmp(path, GIT_HEAD) == 0 ? STATUS_OK
                                            : copy_file(sides->workspace.fd, git_fd, path, error));
            continue;
        }
        AUTO_CLOSE int fd = -1;
        AUTO_STRINGS struct string_list names = {0};
        TRY(open_folder(git_fd, path, &fd, error));
        TRY(beneath_list(sides->workspace.fd, path, GIT_COPY_COUNT_LIMIT, &names, error));
        for (size_t i = 0; i < names.count; i++) {
            struct file_path inner;
            TRY(beneath_join(path, slice_of(names.items[i]), &inner, error));
            TRY(string_list_add(&paths, slice_of(inner.text), error));
        }
    }
    return copy_file(sides->workspace.fd, git_fd, GIT_HEAD, error);
}

/* A repository that code has made does not know of the draft's objects. */
static enum status lend_objects(const struct draft_sides *sides, int git_fd, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_CONFIG_LIMIT);
    TRY(git_read_file(git_fd, GIT_ALTERNATES, &text, error));
    if (strstr(buffer_text(&text), sides->objects.text) != NULL) {
        return STATUS_OK;
    }
    buffer_printf(&text, "%s%s\n", text.length == 0 ? "" : "\n", sides->objects.text);
    TRY(buffer_check(&text, error));
    return git_write_file(git_fd, GIT_ALTERNATES, buffer_slice(&text), error);
}

static enum status take_setting(const struct draft_sides *sides, const char *path,
                                struct error *error)
{
    AUTO_BUFFER struct buffer own = buffer_make(GIT_COPY_BYTES_LIMIT);
    AUTO_BUFFER struct buffer old = buffer_make(GIT_COPY_BYTES_LIMIT);
    TRY(git_read_file(sides->view.fd, path, &own, error));
    TRY(git_read_file(sides->base.fd, path, &old, error));
    return slice_equal(buffer_slice(&own), buffer_slice(&old))
               ? copy_file(sides->workspace.fd, sides->view.fd, path, error)
               : STATUS_OK;
}

static const char *text_at(const json_t *pair, size_t place)
{
    return json_string_value(json_array_get(pair, place));
}

/* False if code has moved one of the refs since a crash cut the update off. The next one mends it.
 */
static bool is_due(const struct draft_sides *sides, json_t *steps)
{
    const char *name = NULL;
    const json_t *step = NULL;
    json_object_foreach (steps, name, step) {
        const char *value = git_refs_value(&sides->view.refs, name);
        if (!git_same(value, text_at(step, 0)) && !git_same(value, text_at(step, 1))) {
            return false;
        }
    }
    return sides->view.fd >= 0;
}

/*
 * Removals go first, since `a` and `a/b` cannot both be there. One that cannot be written is taken
 * from `followers`, which may be NULL.
 */
static enum status write_refs(const struct draft_side *side, json_t *values, json_t *followers,
                              struct error *error)
{
    for (int removes = 1; removes >= 0; removes--) {
        const char *name = NULL;
        const json_t *step = NULL;
        json_object_foreach (values, name, step) {
            const char *value = json_is_array(step) ? text_at(step, 1) : json_string_value(step);
            if ((value == NULL) != removes || git_same(value, git_refs_value(&side->refs, name))) {
                continue;
            }
            enum status status = git_write_ref(side->fd, name, value, error);
            if (status != STATUS_OK) {
                TRY(tolerate(status));
                json_object_del(followers, name);
            }
        }
    }
    return STATUS_OK;
}

static enum status take_update(struct draft_sides *sides, json_t *entry, struct error *error)
{
    json_t *steps = json_object_get(entry, "view");
    json_t *values = json_object_get(entry, "base");
    TRY(draft_side_read_refs(&sides->view, error));
    TRY(draft_side_read_refs(&sides->base, error));
    if (!is_due(sides, steps)) {
        return STATUS_OK;
    }
    const json_t *pair = json_object_get(entry, "index");
    const struct index_move move = {text_at(pair, 0), text_at(pair, 1),
                                    json_get_text(entry, "head")};
    TRY(lend_objects(sides, sides->view.fd, error));
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        TRY(tolerate(take_setting(sides, SETTINGS[i], error)));
        TRY(copy_file(sides->workspace.fd, sides->base.fd, SETTINGS[i], error));
    }
    TRY(tolerate(draft_move_index(sides, &sides->view, move, error)));
    TRY(write_refs(&sides->view, steps, values, error));
    TRY(write_refs(&sides->base, values, NULL, error));
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(sides->workspace.fd, "", GIT_COPY_COUNT_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        if (slice_starts_with(slice_of(names.items[i]), "sharedindex.")) {
            TRY(copy_file(sides->workspace.fd, sides->base.fd, names.items[i], error));
        }
    }
    return copy_file(sides->workspace.fd, sides->base.fd, "index", error);
}

static const char *value_after(const struct draft_side *side, const json_t *values,
                               const char *name)
{
    const json_t *value = json_object_get(values, name);
    return value != NULL ? json_string_value(value) : git_refs_value(&side->refs, name);
}

static enum status start_base(const struct draft_phase *phase, struct draft_sides *sides,
                              struct error *error)
{
    struct stat about;
    fd_close(&sides->base.fd);
    TRY(open_folder(phase->draft->base_fd, sides->path.text, &sides->base.fd, error));
    TRY(beneath_stat(sides->base.fd, "config", &about, error));
    return about.st_mode == 0 && sides->is_sha256
               ? git_write_file(sides->base.fd, "config", slice_of(SHA256_CONFIG), error)
               : STATUS_OK;
}

/* An update while people were deciding may have moved the base, and replayed the view's commits. */
static enum status choose_value(const struct draft_sides *sides, const char *name,
                                const json_t *ref, json_t *values, struct error *error)
{
    const char *now = git_refs_value(&sides->base.refs, name);
    const char *view = git_refs_value(&sides->view.refs, name);
    const char *landed = json_get_text(ref, "new");
    const bool is_unmoved = git_same(now, json_get_text(ref, "base"));
    bool has_landed_id = git_same(view, landed);
    if (!has_landed_id && git_is_id(slice_of(landed)) && git_is_id(slice_of(view)) &&
        !git_same(landed, json_get_text(ref, "own"))) {
        TRY(tolerate(git_is_ancestor(&sides->git, landed, view, &has_landed_id, error)));
    }
    if (has_landed_id && (is_unmoved || git_same(now, json_get_text(ref, "old")))) {
        return json_put(values, name, json_pack("s?", landed), error);
    }
    /* If the view is back where it was, its commits have gone along to another branch. */
    return is_unmoved && !git_same(view, now)
               ? json_put(values, name, json_pack("s?", json_get_text(ref, "own")), error)
               : STATUS_OK;
}

/* The base's index says which files are tracked, and so never ignored. */
static enum status take_submission(const struct draft_phase *phase, struct draft_sides *sides,
                                   const json_t *entry, struct error *error)
{
    TRY(start_base(phase, sides, error));
    TRY(draft_side_read_refs(&sides->base, error));
    if (draft_side_read_refs(&sides->view, error) != STATUS_OK) {
        git_refs_release(&sides->view.refs);
    }
    AUTO_JSON json_t *values = json_object();
    const char *name = NULL;
    const json_t *ref = NULL;
    json_object_foreach (json_object_get(entry, "landed"), name, ref) {
        TRY(choose_value(sides, name, ref, values, error));
    }
    const char *head = value_after(&sides->base, values, GIT_HEAD);
    if (head != NULL && !git_is_id(slice_of(head))) {
        head = git_refs_resolve(&sides->base.refs, value_after(&sides->base, values, head));
    }
    const struct index_move move = {.from = draft_side_head(&sides->base), .to = head};
    if (!git_same(move.from, move.to)) {
        if (json_get_boolean(entry, "is_branch_only")) {
            TRY(tolerate(draft_check_out_base(phase->draft, sides, move.from, move.to, error)));
        }
        TRY(tolerate(draft_move_index(sides, &sides->base, move, error)));
    }
    return write_refs(&sides->base, values, NULL, error);
}

static enum status advance_one(const struct draft_phase *phase, json_t *entry, struct error *error)
{
    AUTO_DRAFT_SIDES struct draft_sides sides = DRAFT_NO_SIDES;
    TRY(draft_sides_open(phase, json_get_slice(entry, "folder").data, &sides, error));
    if (json_get_boolean(entry, "is_new")) {
        TRY(copy_repository(&sides, phase->draft->view_fd, error));
        return copy_repository(&sides, phase->draft->base_fd, error);
    }
    return json_object_get(entry, "view") != NULL ? take_update(&sides, entry, error)
                                                  : take_submission(phase, &sides, entry, error);
}

static enum status advance_all(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    const struct draft_phase *phase = context;
    for (size_t i = 0; i < json_array_size(phase->input); i++) {
        TRY(tolerate(advance_one(phase, json_array_get(phase->input, i), error)));
    }
    return STATUS_OK;
}

enum status git_draft_advance(const struct git_draft *draft, const json_t *note,
                              struct error *error)
{
    AUTO_JSON json_t *answer = NULL;
    return json_array_size(note) == 0 ? STATUS_OK
                                      : draft_phase_run(draft, advance_all, note, &answer, error);
}
