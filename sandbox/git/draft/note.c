/* Notes what a submission will have landed, in the draft's own ids. */
#include "sandbox/git/draft/sides.h"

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

static enum status note_repository(const struct draft_phase *phase, const char *folder,
                                   json_t *note, struct error *error)
{
    AUTO_DRAFT_SIDES struct draft_sides sides = DRAFT_NO_SIDES;
    AUTO_STRINGS struct string_list tips = {0};
    AUTO_JSON json_t *values = json_object();
    TRY(draft_sides_open(phase, folder, &sides, error));
    TRY(draft_side_read_refs(&sides.view, error));
    TRY(draft_side_read_refs(&sides.base, error));
    for (size_t i = 0; i < json_array_size(phase->input); i++) {
        const json_t *ref = json_array_get(phase->input, i);
        const char *name = json_get_slice(ref, "name").data;
        const char *value = git_refs_value(&sides.view.refs, name);
        if (strcmp(folder_of(ref), folder) == 0) {
            TRY(json_put(values, name, json_pack("s?", value), error));
            TRY(git_is_id(slice_of(value)) ? string_list_add(&tips, slice_of(value), error)
                                           : STATUS_OK);
        }
    }
    /* A new repository's HEAD may land as a file. */
    const char *head = git_refs_value(&sides.view.refs, GIT_HEAD);
    if (sides.base.fd < 0 && head != NULL) {
        TRY(json_put(values, GIT_HEAD, json_string(head), error));
    }
    TRY(draft_sides_keep(&sides, &tips, error));
    return json_push(note, json_pack("{ss sO}", "folder", folder, "base", values), error);
}

static enum status note_all(void *context, json_t **note, struct error *error)
{
    const struct draft_phase *phase = context;
    AUTO_STRINGS struct string_list folders = {0};
    TRY(list_folders(phase->input, &folders, error));
    TRY(json_yield(note, json_array(), error));
    for (size_t i = 0; i < folders.count; i++) {
        TRY(note_repository(phase, folders.items[i], *note, error));
    }
    return STATUS_OK;
}

/* A repository that code has made has none yet. */
static enum status make_objects(const struct git_draft *draft, const char *folder,
                                struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, draft->objects, git_view_name_of(folder).text, error));
    TRY(file_make_folders(path.text, 0755, error));
    return chown(path.text, draft->owner.uid, draft->owner.gid) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot make a folder for git's objects");
}

enum status git_draft_note(const struct git_draft *draft, const json_t *git, json_t **note,
                           struct error *error)
{
    const json_t *refs = json_object_get(git, "refs");
    AUTO_STRINGS struct string_list folders = {0};
    TRY(list_folders(refs, &folders, error));
    for (size_t i = 0; i < folders.count; i++) {
        TRY(make_objects(draft, folders.items[i], error));
    }
    return draft_phase_run(draft, note_all, refs, note, error);
}
