#include "sandbox/draft/merge/landing.h"

#include "sandbox/changes/scratch.h"
#include "sandbox/draft/merge/acls.h"
#include "sandbox/draft/merge/three_way.h"
#include "sandbox/draft/tree/walk.h"
#include "sandbox/paths/acl.h"

/* What is known of one difference. */
struct fate {
    const struct change *renamed_from; /* a person has edited that, and the edit goes here */
    bool has_moved;                    /* the other end of that */
    struct version edited;             /* at both ends: what the person made of it, read once */
    bool is_removed;
    bool holds_landing;
    bool holds_left_out;
};

struct planner {
    const struct trees *trees;
    const struct differences *differences;
    struct landing *landing;
    struct fate *fates;
    bool lists_all_folders;
};

static const struct version NOTHING;

void landing_release(struct landing *landing)
{
    change_set_release(&landing->set);
    string_list_release(&landing->merged);
    string_list_release(&landing->conflicts);
    string_list_release(&landing->kept_folders);
}

static struct fate *fate_of(const struct planner *planner, struct slice path)
{
    const struct change_set *set = &planner->differences->set;
    char text[CHANGES_PATH_LIMIT + 1];
    const struct change *found =
        slice_copy_into(path, text, sizeof text) ? change_set_find(set, text) : NULL;
    return found == NULL ? NULL : &planner->fates[found - set->items];
}

static enum status read_target(const struct planner *planner, const char *path,
                               struct change_state *state, struct error *error)
{
    struct stat about;
    return change_state_read(planner->landing->target_fd, path, state, &about, error);
}

static enum status note_conflict(const struct planner *planner, const char *path,
                                 struct error *error)
{
    return string_list_add(&planner->landing->conflicts, slice_of(path), error);
}

static enum status land(const struct planner *planner, const struct change *difference,
                        const struct change_state *old, const struct version *new,
                        struct error *error)
{
    struct landing *landing = planner->landing;
    const struct change change = {.path = difference->path,
                                  .old = *old,
                                  .new = new->state,
                                  .written = difference->written,
                                  .stored_at = new->offset};
    TRY(change_check(&change, landing->hidden, error));
    TRY(change_set_add(&landing->set, &change, error));

    /* If an update comes before the apply, it brings the base to `old`. */
    struct change_state copied = *old;
    copied.mode = walk_copied_mode(old->mode);
    return change_state_equal(&copied, &difference->old)
               ? STATUS_OK
               : journal_add(landing->journal, JOURNAL_BASE, 0, change.path, &copied, new, error);
}

/* change_check_path() bounds the depth of this recursion. */
static enum status remove_cache(const struct planner *planner, const char *path,
                                struct error *error)
{
    struct change change = {.path = (char *)path};
    TRY(change_check(&change, planner->landing->hidden, error));
    TRY(read_target(planner, path, &change.old, error));
    TRY(change_set_add(&planner->landing->set, &change, error));
    AUTO_STRINGS struct string_list names = {0};
    if (S_ISDIR(change.old.mode)) {
        TRY(beneath_list(planner->landing->target_fd, path, CHANGES_COUNT_LIMIT, &names, error));
    }
    for (size_t i = 0; i < names.count; i++) {
        struct file_path inner;
        TRY(beneath_join(path, slice_of(names.items[i]), &inner, error));
        TRY(remove_cache(planner, inner.text, error));
    }
    return STATUS_OK;
}

/* A folder goes only if all in it does. Tools' caches do not hold it back, and go with it. */
static enum status empty_folder(const struct planner *planner, const char *folder, bool *is_emptied,
                                struct error *error)
{
    const struct landing *landing = planner->landing;
    AUTO_STRINGS struct string_list names = {0};
    AUTO_STRINGS struct string_list caches = {0};
    *is_emptied = false;
    if (hidden_lies_behind(landing->hidden, folder)) {
        return STATUS_OK;
    }
    TRY(beneath_list(landing->target_fd, folder, WALK_NAME_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        TRY(beneath_join(folder, slice_of(names.items[i]), &path, error));
        const struct fate *fate = fate_of(planner, slice_of(path.text));
        if (scratch_kind_of(&planner->trees->job->scratch, path.text) == SCRATCH_CACHE) {
            TRY(string_list_add(&caches, slice_of(path.text), error));
        } else if (fate == NULL || !fate->is_removed) {
            return STATUS_OK;
        }
    }
    for (size_t i = 0; i < caches.count; i++) {
        TRY(remove_cache(planner, caches.items[i], error));
    }
    *is_emptied = true;
    return STATUS_OK;
}

/* Whether the nearest folder above the path that the draft did not make is still there. */
static enum status has_way(const struct planner *planner, const char *path, bool *is_there,
                           struct error *error)
{
    struct file_path folder;
    struct stat about;
    TRY(beneath_nearest_folder(planner->trees->base_fd, path, &folder, error));
    TRY(beneath_stat(planner->landing->target_fd, folder.text, &about, error));
    *is_there = S_ISDIR(about.st_mode);
    return STATUS_OK;
}

/* A plain new folder comes about with what it holds, and so needs no entry. */
static enum status is_implied(const struct planner *planner, const char *path, mode_t mode,
                              bool *implied, struct error *error)
{
    struct acl inherited;
    TRY(acl_read_inherited(planner->landing->target_fd, path, &inherited, error));
    *implied = (mode & ALLPERMS & ~S_ISGID) == acl_mode_of_new(&inherited, BENEATH_FOLDER_MODE);
    return STATUS_OK;
}

static enum status merge_difference(const struct planner *planner, const struct change *difference,
                                    const struct fate *fate, struct three_way *merge,
                                    struct error *error)
{
    struct landing *landing = planner->landing;
    const struct change *origin = fate->renamed_from != NULL ? fate->renamed_from : difference;
    *merge = (struct three_way){
        .base_fd = planner->trees->base_fd, .base_path = origin->path, .base = origin->old};
    TRY(journal_keep(landing->journal, planner->trees->view_fd, difference->path, &merge->view,
                     error));
    struct change_state *theirs = &merge->workspace.state;
    bool is_renamed = fate->has_moved || fate->renamed_from != NULL;
    merge->workspace = fate->edited;
    TRY(is_renamed ? STATUS_OK : read_target(planner, origin->path, theirs, error));
    if (fate->has_moved ||
        (S_ISDIR(theirs->mode) && S_ISDIR(origin->old.mode) && !S_ISDIR(merge->view.state.mode))) {
        merge->result = merge->view; /* what is in a folder decides, and not its mode */
        return STATUS_OK;
    }
    if (!is_renamed && !change_state_equal(theirs, &origin->old)) {
        TRY(journal_keep(landing->journal, landing->target_fd, origin->path, &merge->workspace,
                         error));
    }
    TRY(three_way_merge(landing->journal, merge, error));
    if (merge->end == THREE_WAY_CLEAN && S_ISREG(merge->result.state.mode) &&
        !hash_equal(&merge->result.state.hash, &merge->view.state.hash)) {
        TRY(string_list_add(&landing->merged, slice_of(difference->path), error));
    }
    if (fate->renamed_from != NULL) {
        merge->workspace = NOTHING;
    }
    return STATUS_OK;
}

/* For a merge that came out clean, and differs from what the target has. */
static enum status place(const struct planner *planner, const struct change *difference,
                         struct fate *fate, const struct three_way *merge, struct error *error)
{
    const char *path = difference->path;
    const mode_t old = merge->workspace.state.mode;
    const mode_t new = merge->result.state.mode;
    bool can_land = true;
    if (S_ISDIR(old) && !S_ISDIR(new)) {
        TRY(empty_folder(planner, path, &can_land, error));
    } else if (old == 0) {
        TRY(has_way(planner, path, &can_land, error));
    }
    if (!can_land) {
        return new == 0 ? string_list_add(&planner->landing->kept_folders, slice_of(path), error)
                        : note_conflict(planner, path, error);
    }
    fate->is_removed = new == 0;
    struct fate *above = fate_of(planner, beneath_folder(path));
    if (above != NULL && new != 0) {
        above->holds_landing = true;
    }
    bool implied = false;
    if (old == 0 && fate->holds_landing && !planner->lists_all_folders) {
        TRY(is_implied(planner, path, new, &implied, error));
    }
    return implied ? STATUS_OK
                   : land(planner, difference, &merge->workspace.state, &merge->result, error);
}

static enum status plan(const struct planner *planner, const struct change *difference,
                        struct fate *fate, struct error *error)
{
    const char *path = difference->path;
    fate->holds_left_out |= string_list_has_sorted(&planner->differences->shelters, path);
    if (difference->old.mode == 0 && fate->holds_left_out && !fate->holds_landing) {
        struct fate *above = fate_of(planner, beneath_folder(path));
        if (above != NULL) {
            above->holds_left_out = true;
        }
        return STATUS_OK; /* a folder that was made only for what is left out */
    }
    struct three_way merge;
    TRY(merge_difference(planner, difference, fate, &merge, error));
    if (merge.end != THREE_WAY_CLEAN) {
        return note_conflict(planner, path, error);
    }
    struct change_state theirs = merge.workspace.state;
    theirs.mode = walk_copied_mode(theirs.mode);
    if (!change_state_equal(&theirs, &merge.result.state)) {
        TRY(place(planner, difference, fate, &merge, error));
    }
    /* The view has none of what was merged in, so the base must not get that either. */
    return journal_add(planner->landing->journal, JOURNAL_BASE, 0, path, &difference->old,
                       &merge.view, error);
}

static enum status follow_rename(const struct planner *planner, size_t at, struct error *error)
{
    const struct change_set *set = &planner->differences->set;
    const struct change *gone = &set->items[at];
    if (!S_ISREG(gone->old.mode) || gone->new.mode != 0) {
        return STATUS_OK;
    }
    struct change_state theirs;
    TRY(read_target(planner, gone->path, &theirs, error));
    const struct change *added = S_ISREG(theirs.mode) && !change_state_equal(&theirs, &gone->old)
                                     ? differences_renamed(set, gone)
                                     : NULL;
    if (added == NULL) {
        return STATUS_OK;
    }
    TRY(read_target(planner, added->path, &theirs, error));
    if (theirs.mode != 0) {
        return STATUS_OK;
    }
    struct version edited;
    TRY(journal_keep(planner->landing->journal, planner->landing->target_fd, gone->path, &edited,
                     error));
    if (S_ISREG(edited.state.mode)) {
        planner->fates[at] = (struct fate){.has_moved = true, .edited = edited};
        planner->fates[added - set->items] = (struct fate){.renamed_from = gone, .edited = edited};
    }
    return STATUS_OK;
}

enum status landing_make(const struct trees *trees, const struct differences *differences,
                         struct landing *landing, struct error *error)
{
    const struct change_set *set = &differences->set;
    AUTO_FREE struct fate *fates = calloc(set->count + 1, sizeof *fates);
    if (fates == NULL) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < set->count; i++) {
        /* Before any comparing: "unchanged" would confirm a guess at what a hidden file holds. */
        if (hidden_covers(landing->hidden, set->items[i].path)) {
            return change_check(&set->items[i], landing->hidden, error);
        }
    }
    struct planner planner = {trees, differences, landing, fates, false};
    TRY(acls_find_removed_folder(landing->target_fd, set, &planner.lists_all_folders, error));
    for (size_t i = 0; i < set->count; i++) {
        TRY(follow_rename(&planner, i, error));
    }
    /* Backwards, since a folder's fate depends on what is in it. */
    for (size_t i = set->count; i-- > 0;) {
        TRY(plan(&planner, &set->items[i], &fates[i], error));
    }
    string_list_sort(&landing->merged);
    string_list_sort(&landing->conflicts);
    string_list_sort(&landing->kept_folders);
    return change_set_complete(&landing->set, error);
}
