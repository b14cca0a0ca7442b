#include "sandbox/git/draft/sides.h"

#include <glob.h>

#include "sandbox/git/config.h"
#include "sandbox/git/ids.h"

#define PHASE_SECONDS 1800

/* In the phase. */
#define VIEW "/view"
#define BASE "/base"

enum status draft_phase_run(const struct git_draft *draft, run_as_function *function,
                            const json_t *input, json_t **answer, struct error *error)
{
    struct file_path arrivals;
    AUTO_CLOSE int objects_fd = -1;
    TRY(path_map_open_root(draft->objects, &objects_fd, error));
    TRY(file_path_resolve(&arrivals, draft->folder, DRAFT_ARRIVALS, error));
    AUTO_CLOSE int arrivals_fd = open(arrivals.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (arrivals_fd < 0 && errno != ENOENT) {
        return fail_errno(error, "cannot open %s", arrivals.text);
    }
    const struct isolated_folder folders[] = {{VIEW, draft->view_fd, false},
                                              {BASE, draft->base_fd, false},
                                              {GIT_VIEW_OBJECTS, objects_fd, true}};
    const int kept_fds[] = {draft->view_fd, draft->base_fd, arrivals_fd};
    const struct git_phase phase = {
        .owner = draft->owner,
        .function = function,
        .context = &(struct draft_phase){draft, arrivals_fd, input},
        .folders = folders,
        .folder_count = COUNT_OF(folders),
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .overrides_modes = true,
        .seconds = PHASE_SECONDS,
    };
    return git_confine(&phase, answer, error);
}

void draft_sides_release(struct draft_sides *sides)
{
    struct draft_side *const all[] = {&sides->view, &sides->base, &sides->workspace};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        fd_close(&all[i]->fd);
        git_refs_release(&all[i]->refs);
    }
}

static enum status open_side(int tree_fd, const char *path, struct draft_side *side,
                             struct error *error)
{
    side->fd = tree_fd < 0 ? -1 : beneath_open(tree_fd, path, O_PATH | O_DIRECTORY);
    return side->fd >= 0 || tree_fd < 0 || beneath_is_absent(errno)
               ? STATUS_OK
               : fail_errno(error, "cannot open %s", path);
}

/* A walk must stop wherever either history is cut short. */
static enum status take_shallow(const struct draft_sides *sides, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_LISTING_LIMIT);
    const int fds[] = {sides->base.fd, sides->workspace.fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        TRY(fds[i] < 0 ? STATUS_OK : git_read_file(fds[i], "shallow", &text, error));
    }
    struct file_path path;
    TRY(file_path_resolve(&path, sides->git.folder, "shallow", error));
    return text.length == 0 ? STATUS_OK : file_create(path.text, buffer_slice(&text), 0644, error);
}

static enum status make_git(struct draft_sides *sides, struct error *error)
{
    TRY(git_make(&sides->git, sides->is_sha256, error));
    TRY(git_borrow(&sides->git, sides->objects.text, error));
    static const char *const TREES[] = {BASE, VIEW};
    for (size_t i = 0; i < COUNT_OF(TREES); i++) {
        struct file_path objects;
        TRY(file_path_format(&objects, error, "%s/%s/objects", TREES[i], sides->path.text));
        TRY(git_borrow(&sides->git, objects.text, error));
    }
    return take_shallow(sides, error);
}

enum status draft_sides_open(const struct draft_phase *phase, const char *folder,
                             struct draft_sides *sides, struct error *error)
{
    sides->folder = folder;
    sides->disk_bytes = phase->draft->disk_bytes;
    TRY(beneath_join(folder, slice_of(".git"), &sides->path, error));
    TRY(file_path_resolve(&sides->objects, GIT_VIEW_OBJECTS, git_view_name_of(folder).text, error));
    TRY(open_side(phase->draft->view_fd, sides->path.text, &sides->view, error));
    TRY(open_side(phase->draft->base_fd, sides->path.text, &sides->base, error));
    TRY(open_side(phase->arrivals_fd, sides->path.text, &sides->workspace, error));
    const int fd = sides->base.fd >= 0 ? sides->base.fd : sides->view.fd;
    AUTO_BUFFER struct buffer config = buffer_make(GIT_CONFIG_LIMIT);
    TRY(fd < 0 ? STATUS_OK : git_read_file(fd, "config", &config, error));
    sides->is_sha256 = git_config_says_sha256(buffer_slice(&config));
    return make_git(sides, error);
}

enum status draft_side_read_refs(struct draft_side *side, struct error *error)
{
    git_refs_release(&side->refs);
    return git_refs_read((struct git_fds){side->fd, side->fd}, &side->refs, error);
}

const char *draft_side_head(const struct draft_side *side)
{
    return git_refs_resolve(&side->refs, GIT_HEAD);
}

static enum status list_reached(const struct draft_sides *sides, const struct string_list *tips,
                                struct buffer *objects, struct error *error)
{
    AUTO_BUFFER struct buffer revisions = buffer_make(GIT_LISTING_LIMIT);
    git_ids_print(tips, NULL, "", "", &revisions);
    git_ids_exclude(&sides->base.refs, &revisions);
    git_ids_exclude(&sides->workspace.refs, &revisions);
    TRY(buffer_check(&revisions, error));
    const struct git_call call = {
        .words = GIT_WORDS("rev-list", "--objects", "--no-object-names", "--missing=allow-any",
                           "--ignore-missing", "--stdin"),
        .input = buffer_slice(&revisions),
        .output = objects,
    };
    return git_run(&sides->git, &call, error);
}

/* Of every repository. A `.keep` file tells these packs from those of the workspace's objects. */
static enum status add_kept_bytes(int64_t *bytes, struct error *error)
{
    CLEANUP(globfree) glob_t found = {0};
    const int failure = glob(GIT_VIEW_OBJECTS "/*/pack/pack-*.keep", GLOB_NOSORT, NULL, &found);
    if (failure != 0 && failure != GLOB_NOMATCH) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct file_path pack;
        struct stat about;
        TRY(file_path_format(&pack, error, "%.*s.pack", (int)strcspn(found.gl_pathv[i], "."),
                             found.gl_pathv[i]));
        *bytes += stat(pack.text, &about) == 0 ? about.st_size : 0;
    }
    return STATUS_OK;
}

/* index-pack works each id out afresh, so that code cannot leave one object under another's. */
static enum status add_pack(const struct draft_sides *sides, const struct git *kept,
                            struct slice objects, struct error *error)
{
    AUTO_CLOSE int fd = open(kept->objects, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0) {
        return fail_errno(error, "cannot keep git's objects");
    }
    const struct git_call call = {
        .words = GIT_WORDS("pack-objects", "--quiet", "--window=0", "--stdout"),
        .input = objects,
        .output_fd = fd,
    };
    TRY(git_run(&sides->git, &call, error));
    int64_t bytes = lseek(fd, 0, SEEK_END);
    if (bytes < 0 || lseek(fd, 0, SEEK_SET) != 0) {
        return fail_errno(error, "cannot keep git's objects");
    }
    TRY(add_kept_bytes(&bytes, error));
    if (bytes > sides->disk_bytes) {
        return fail(error, STATUS_TOO_LARGE,
                    "with the commits of its earlier submissions and updates, the draft's pass the "
                    "profile's `disk` limit. Submit the files alone, with `paths`, and go on in a "
                    "new draft");
    }
    return git_run(
        kept,
        &(struct git_call){.words = GIT_WORDS("index-pack", "--stdin", "--keep"), .input_fd = fd},
        error);
}

enum status draft_sides_keep(const struct draft_sides *sides, const struct string_list *tips,
                             struct error *error)
{
    if (tips->count == 0) {
        return STATUS_OK;
    }
    struct git kept;
    TRY(git_make(&kept, sides->is_sha256, error));
    kept.objects = sides->objects.text;
    AUTO_BUFFER struct buffer lines = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list reached = {0};
    AUTO_STRINGS struct string_list present = {0};
    TRY(list_reached(sides, tips, &lines, error));
    TRY(git_ids_scan(buffer_slice(&lines), &reached, error));
    TRY(git_ids_find(&kept, &lines, NULL, &present, error));
    buffer_reset(&lines);
    git_ids_print(&reached, &present, "", "", &lines);
    TRY(buffer_check(&lines, error));
    return lines.length == 0 ? STATUS_OK : add_pack(sides, &kept, buffer_slice(&lines), error);
}
