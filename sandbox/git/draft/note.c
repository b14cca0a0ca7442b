/* Notes what a submission will have landed, in the draft's own ids. */
#include "sandbox/git/draft/sides.h"
#include "sandbox/git/write.h"

static const char *folder_of(const json_t *ref)
{
    return json_get_slice(ref, "repository").data;
}

static enum status list_folders(const json_t *refs, struct string_list *folders,
                                struct error *error)
{
    for (size_t i = 0; i < json_array_size(refs); i++) {
        TRY(string_list_include(folders, slice_of(folder_of(json_array_get(refs, i))), error));
    }
    return STATUS_OK;
}

static enum status note_ref(const struct draft_sides *sides, const char *name, const json_t *ref,
                            json_t *landed, struct error *error)
{
    return json_put(landed, name,
                    json_pack("{ss? ss? ss? ss?}", "base", git_refs_value(&sides->base.refs, name),
                              "own", git_refs_value(&sides->view.refs, name), "old",
                              json_get_text(ref, "old"), "new", json_get_text(ref, "new")),
                    error);
}

static enum status note_repository(const struct draft_phase *phase, const char *folder,
                                   json_t *note, struct error *error)
{
    AUTO_DRAFT_SIDES struct draft_sides sides = DRAFT_NO_SIDES;
    AUTO_STRINGS struct string_list tips = {0};
    AUTO_STRINGS struct string_list branch_only = {0};
    AUTO_JSON json_t *landed = json_object();
    TRY(draft_sides_open(phase, folder, &sides, error));
    TRY(draft_side_read_refs(&sides.view, error));
    TRY(draft_side_read_refs(&sides.base, error));

    const json_t *folders = json_object_get(phase->input, "branch_only");
    TRY(folders == NULL ? STATUS_OK : json_to_strings(folders, &branch_only, error));
    const bool is_branch_only = string_list_has(&branch_only, slice_of(folder));

    /*
     * A new repository's HEAD may land as a file. Where only branches land, the base goes to the
     * draft's, so that the workspace counts as having switched away from it.
     */
    const bool is_detached = git_is_id(slice_of(git_refs_value(&sides.view.refs, GIT_HEAD)));
    if (sides.base.fd < 0 || (is_branch_only && !is_detached)) {
        TRY(note_ref(&sides, GIT_HEAD, NULL, landed, error));
    }
    const json_t *refs = json_object_get(phase->input, "refs");
    for (size_t i = 0; i < json_array_size(refs); i++) {
        const json_t *ref = json_array_get(refs, i);
        const char *name = json_get_slice(ref, "name").data;
        const struct slice own = slice_of(git_refs_value(&sides.view.refs, name));
        if (strcmp(folder_of(ref), folder) == 0) {
            TRY(note_ref(&sides, name, ref, landed, error));
            TRY(git_is_id(own) ? string_list_add(&tips, own, error) : STATUS_OK);
        }
    }
    TRY(draft_sides_keep(&sides, &tips, error));
    return json_push(note,
                     json_pack("{ss sO sb}", "folder", folder, "landed", landed, "is_branch_only",
                               is_branch_only),
                     error);
}

static enum status note_all(void *context, json_t **note, struct error *error)
{
    const struct draft_phase *phase = context;
    AUTO_STRINGS struct string_list folders = {0};
    TRY(list_folders(json_object_get(phase->input, "refs"), &folders, error));
    TRY(json_yield(note, json_array(), error));
    for (size_t i = 0; i < folders.count; i++) {
        TRY(note_repository(phase, folders.items[i], *note, error));
    }
    return STATUS_OK;
}

/* A repository without a view has none yet. A new `hide` must be able to find it. */
static enum status make_objects(const struct git_draft *draft, const char *folder,
                                struct error *error)
{
    struct file_path path;
    AUTO_CLOSE int objects_fd = -1;
    const struct git_view_name name = git_view_name_of(folder);
    TRY(path_map_open_root(draft->objects, &objects_fd, error));
    TRY(file_path_format(&path, error, "%s" GIT_VIEW_FOLDER, name.text));
    TRY(git_write_file(objects_fd, path.text, slice_of(folder), error));
    TRY(file_path_resolve(&path, draft->objects, name.text, error));
    TRY(file_make_folders(path.text, 0755, error));
    return chown(path.text, draft->owner.uid, draft->owner.gid) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot make a folder for git's objects");
}

enum status git_draft_note(const struct git_draft *draft, const json_t *git, json_t *branch_only,
                           json_t **note, struct error *error)
{
    const json_t *refs = json_object_get(git, "refs");
    AUTO_STRINGS struct string_list folders = {0};
    TRY(list_folders(refs, &folders, error));
    for (size_t i = 0; i < folders.count; i++) {
        TRY(make_objects(draft, folders.items[i], error));
    }
    AUTO_JSON json_t *input = NULL;
    TRY(json_yield(&input, json_pack("{sO* sO*}", "refs", refs, "branch_only", branch_only),
                   error));
    return draft_phase_run(draft, note_all, input, note, error);
}
