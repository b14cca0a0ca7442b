/*
 * Takes what has changed in the workspace into a draft. The base becomes the workspace, and the
 * view gets the merge. It is all planned in a journal first, so that a crash cannot leave half of
 * it.
 */
#include "sandbox/draft/merge/arrivals.h"
#include "sandbox/draft/merge/differences.h"
#include "sandbox/draft/merge/three_way.h"
#include "sandbox/draft/tree/shared.h"

#define MOST_NAMES_TRIED 1000
#define MOST_CONFLICTS_LISTED 1000
#define MOST_PATHS_EXPLAINED 20
#define GIT_NOTICE_LIMIT (64 * KIB)

struct update {
    const struct trees *trees;
    const struct stamps *stamps;
    struct journal journal;
    struct git_ignore *ignore;     /* the base's */
    struct git_ignore *own_ignore; /* the view's */
    struct differences own;        /* the draft's, for its renames */

    struct arrivals arrivals;
    json_int_t taken; /* files and links */

    size_t group;    /* of the arrival at hand */
    json_t *planned; /* for each path that the view gets a step at, the mode that it will have */
    struct string_list conflicts;
    json_t *result;
    size_t explained;
};

static const struct version NOTHING;

static void update_release(struct update *update)
{
    journal_release(&update->journal);
    cleanup_git_ignore(&update->ignore);
    differences_release(&update->own);
    cleanup_git_ignore(&update->own_ignore);
    arrivals_release(&update->arrivals);
    cleanup_json(&update->planned);
    string_list_release(&update->conflicts);
    cleanup_json(&update->result);
}

static enum status step_view(struct update *update, const char *path,
                             const struct change_state *from, const struct version *to,
                             struct error *error)
{
    if (json_object_set_new_nocheck(update->planned, path, json_integer(to->state.mode)) != 0) {
        return fail_memory(error);
    }
    return journal_add(&update->journal, JOURNAL_VIEW, update->group, path, from, to, error);
}

/* The mode that the view will have at a path, by what is planned so far. */
static enum status foresee(const struct update *update, const char *path, mode_t *mode,
                           struct error *error)
{
    const json_t *planned = json_object_get(update->planned, path);
    struct stat about = {.st_mode = (mode_t)json_integer_value(planned)};
    TRY(planned != NULL ? STATUS_OK : beneath_stat(update->trees->view_fd, path, &about, error));
    *mode = about.st_mode;
    return STATUS_OK;
}

static void explain(struct update *update, const char *path, const char *explanation,
                    const char *other)
{
    if (++update->explained <= MOST_PATHS_EXPLAINED) {
        result_notice_add(update->result, "%s %s%s.", path, explanation, other);
    }
}

/* `explanation` follows the path in the notice, for a conflict that no marker shows. */
static enum status note_conflict(struct update *update, const char *path, const char *explanation,
                                 const char *aside, struct error *error)
{
    TRY(string_list_add(&update->conflicts, slice_of(path), error));
    if (explanation != NULL) {
        explain(update, path, explanation, aside);
    }
    return STATUS_OK;
}

/* Puts one side's version beside the path, under a name that nothing has. */
static enum status set_aside(struct update *update, const char *path, const struct version *version,
                             bool is_drafts, struct error *error)
{
    const struct slice folder = beneath_folder(path);
    const int kept = (int)strnlen(path, folder.length + NAME_MAX - sizeof ".workspace1000");
    const char *side = is_drafts ? "draft" : "workspace";
    for (int number = 0; number < MOST_NAMES_TRIED; number++) {
        struct file_path aside;
        mode_t mode = 0;
        struct stat about;
        TRY(file_path_format(&aside, error, "%.*s.%s%.0d", kept, path, side, number));
        TRY(beneath_stat(update->trees->workspace.fd, aside.text, &about, error));
        if (about.st_mode == 0 && json_object_get(update->planned, aside.text) == NULL) {
            TRY(foresee(update, aside.text, &mode, error));
            if (mode == 0) {
                TRY(step_view(update, aside.text, &NOTHING.state, version, error));
                return note_conflict(update, path,
                                     is_drafts ? "is now the workspace's version, and yours is in "
                                               : "is still yours, and the workspace's is in ",
                                     aside.text, error);
            }
        }
    }
    return fail(error, STATUS_CONFLICT, "there is no free name beside %s", path);
}

/* Brings back the folders above a path that the draft has removed or replaced. */
static enum status make_way(struct update *update, const char *path, struct error *error)
{
    struct file_path way;
    TRY(file_path_format(&way, error, "%s", path));
    for (char *slash = strchr(way.text, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mode_t mode = 0;
        TRY(foresee(update, way.text, &mode, error));
        if (!S_ISDIR(mode)) {
            struct version own;
            struct stat about;
            TRY(journal_keep(&update->journal, update->trees->view_fd, way.text, &own, error));
            TRY(beneath_stat(update->trees->workspace.fd, way.text, &about, error));
            TRY(change_has_content(&own.state) ? set_aside(update, way.text, &own, true, error)
                                               : STATUS_OK);
            const struct version folder = {
                .state.mode = S_IFDIR | (walk_copied_mode(about.st_mode) & ALLPERMS)};
            TRY(step_view(update, way.text, &own.state, &folder, error));
        }
        *slash = '/';
    }
    return STATUS_OK;
}

/* What the draft has committed, or has stopped ignoring, is on its way to landing. */
static enum status is_left_out(const struct update *update, const char *path, mode_t one,
                               mode_t other, bool *left_out, struct error *error)
{
    const char *reason = NULL;
    TRY(differences_reason(update->trees, update->ignore, path, one, other, &reason, error));
    if (reason != NULL) {
        TRY(differences_reason(update->trees, update->own_ignore, path, one, other, &reason,
                               error));
    }
    *left_out = reason != NULL || strstr(path, "/.git/") != NULL;
    return STATUS_OK;
}

/* For a folder that the view has and the workspace has not, after all that is in it. */
static enum status plan_folder_removal(struct update *update, const struct arrival *arrival,
                                       const struct change_state *own, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(update->trees->view_fd, arrival->path, WALK_NAME_LIMIT, &names, error));
    bool stays = false;
    bool holds_work = false;
    for (size_t i = 0; !holds_work && i < names.count; i++) {
        struct file_path inner;
        mode_t mode = 0;
        bool left_out = true;
        TRY(beneath_join(arrival->path, slice_of(names.items[i]), &inner, error));
        TRY(foresee(update, inner.text, &mode, error));
        TRY(mode == 0 ? STATUS_OK : is_left_out(update, inner.text, mode, 0, &left_out, error));
        stays |= mode != 0;
        /* A folder that the base has too has been looked into already. */
        struct stat about;
        TRY(beneath_stat(update->trees->base_fd, inner.text, &about, error));
        holds_work = !left_out && !(S_ISDIR(mode) && S_ISDIR(about.st_mode));
    }
    if (!stays) {
        return step_view(update, arrival->path, own, &arrival->workspace, error);
    }
    if (arrival->workspace.state.mode != 0) {
        return set_aside(update, arrival->path, &arrival->workspace, false, error);
    }
    return holds_work ? note_conflict(update, arrival->path,
                                      "is gone from the workspace, and stays for your files in it",
                                      "", error)
                      : STATUS_OK;
}

/* Neither side is lost. Where only one can have the path, a submission must not replace the
 * workspace's by oversight. */
static enum status plan_conflict(struct update *update, const char *path,
                                 const struct three_way *merge, struct error *error)
{
    const struct change_state *own = &merge->view.state;
    if (merge->workspace.state.mode == 0) {
        return note_conflict(update, path, "is gone from the workspace, and yours stays", "",
                             error);
    }
    if (S_ISDIR(own->mode)) {
        return set_aside(update, path, &merge->workspace, false, error);
    }
    TRY(make_way(update, path, error));
    TRY(step_view(update, path, own, &merge->workspace, error));
    return change_has_content(own)
               ? set_aside(update, path, &merge->view, true, error)
               : note_conflict(update, path,
                               "has changed in the workspace, and so is back though you removed it",
                               "", error);
}

/* Where the view has what the base has at the arrival's path. */
static enum status locate(const struct update *update, const struct arrival *arrival,
                          const char **path, struct error *error)
{
    *path = arrival->path;
    const struct change *gone = change_set_find(&update->own.set, arrival->path);
    const struct change *added = gone != NULL && S_ISREG(arrival->workspace.state.mode)
                                     ? differences_renamed(&update->own.set, gone)
                                     : NULL;
    if (added == NULL) {
        return STATUS_OK;
    }
    struct stat about;
    TRY(beneath_stat(update->trees->workspace.fd, added->path, &about, error));
    *path = about.st_mode == 0 ? added->path : *path;
    return STATUS_OK;
}

static enum status plan_merge(struct update *update, const struct arrival *arrival,
                              struct error *error)
{
    const char *path = NULL;
    TRY(locate(update, arrival, &path, error));
    struct three_way merge = {.base_fd = update->trees->base_fd,
                              .base_path = arrival->path,
                              .base = arrival->base,
                              .workspace = arrival->workspace};
    TRY(journal_keep(&update->journal, update->trees->view_fd, path, &merge.view, error));
    TRY(three_way_merge(&update->journal, &merge, error));
    if (merge.end == THREE_WAY_CONFLICT) {
        return plan_conflict(update, path, &merge, error);
    }
    if (merge.end == THREE_WAY_MARKED) {
        TRY(note_conflict(update, path, NULL, NULL, error));
    }
    if (change_state_equal(&merge.view.state, &merge.result.state)) {
        return STATUS_OK;
    }
    TRY(merge.view.state.mode == 0 ? make_way(update, path, error) : STATUS_OK);
    return step_view(update, path, &merge.view.state, &merge.result, error);
}

static enum status plan_view(struct update *update, const struct arrival *arrival,
                             bool *is_declined, struct error *error)
{
    const char *path = arrival->path;
    const mode_t theirs = arrival->workspace.state.mode;
    struct change_state own;
    struct stat about;
    TRY(change_state_read(update->trees->view_fd, path, &own, &about, error));
    if (S_ISDIR(own.mode) && S_ISDIR(arrival->base.mode) && !S_ISDIR(theirs)) {
        return plan_folder_removal(update, arrival, &own, error);
    }
    if (S_ISDIR(theirs) && S_ISDIR(arrival->base.mode) && !S_ISDIR(own.mode)) {
        return STATUS_OK; /* a new mode does not bring back a folder */
    }
    bool is_untouched = change_state_equal(&own, &arrival->base);
    struct file_path folder;
    mode_t above = 0;
    TRY(file_path_format(&folder, error, "%.*s", SLICE_PRINT(beneath_folder(path))));
    TRY(foresee(update, folder.text, &above, error));
    if ((is_untouched && S_ISDIR(above)) || change_state_equal(&own, &arrival->workspace.state)) {
        return step_view(update, path, &own, &arrival->workspace, error);
    }
    /* What never lands cannot conflict, and the draft's own build goes with its own files. */
    TRY(is_left_out(update, path, theirs, theirs == 0 ? arrival->base.mode : own.mode, is_declined,
                    error));
    return *is_declined ? STATUS_OK : plan_merge(update, arrival, error);
}

static enum status step_base(struct update *update, const struct arrival *arrival,
                             struct error *error)
{
    update->taken +=
        change_has_content(&arrival->base) || change_has_content(&arrival->workspace.state);
    return journal_add(&update->journal, JOURNAL_BASE, update->group, arrival->path, &arrival->base,
                       &arrival->workspace, error);
}

static enum status plan_in_place(struct update *update, const struct arrival *arrival,
                                 struct error *error)
{
    bool is_declined = false;
    TRY(plan_view(update, arrival, &is_declined, error));
    /* The base stays behind with the view, so that the two sides are merged if it ever lands. */
    return is_declined ? STATUS_OK : step_base(update, arrival, error);
}

/* The draft's edit follows the file. */
static enum status plan_move(struct update *update, const struct arrival *arrival,
                             struct error *error)
{
    const struct arrival *origin = arrival->moved_from;
    struct three_way merge = {.base_fd = update->trees->base_fd,
                              .base_path = origin->path,
                              .base = origin->base,
                              .workspace = arrival->workspace};
    TRY(journal_keep(&update->journal, update->trees->view_fd, origin->path, &merge.view, error));
    TRY(three_way_merge(&update->journal, &merge, error));
    if (merge.end == THREE_WAY_CONFLICT) {
        TRY(plan_in_place(update, origin, error));
        return plan_in_place(update, arrival, error);
    }
    if (merge.end == THREE_WAY_MARKED) {
        TRY(note_conflict(update, arrival->path, NULL, NULL, error));
    }
    explain(update, origin->path, "has been moved, with your changes, to ", arrival->path);
    TRY(make_way(update, arrival->path, error));
    TRY(step_view(update, arrival->path, &NOTHING.state, &merge.result, error));
    TRY(step_view(update, origin->path, &merge.view.state, &NOTHING, error));
    TRY(step_base(update, origin, error));
    return step_base(update, arrival, error);
}

static enum status plan(struct update *update, size_t at, struct error *error)
{
    const struct arrival *arrival = &update->arrivals.items[at];
    update->group = at;
    if (arrival->moved_from != NULL) {
        return plan_move(update, arrival, error);
    }
    return arrival->has_moved ? STATUS_OK : plan_in_place(update, arrival, error);
}

static bool is_folder_removal(const struct arrival *arrival)
{
    return S_ISDIR(arrival->base.mode) && !S_ISDIR(arrival->workspace.state.mode);
}

/* A folder comes before what is in it, and goes after. */
static enum status plan_all(struct update *update, struct error *error)
{
    for (size_t i = 0; i < update->arrivals.count; i++) {
        TRY(is_folder_removal(&update->arrivals.items[i]) ? STATUS_OK : plan(update, i, error));
    }
    for (size_t i = update->arrivals.count; i-- > 0;) {
        TRY(is_folder_removal(&update->arrivals.items[i]) ? plan(update, i, error) : STATUS_OK);
    }
    return journal_finish(&update->journal, error);
}

static enum status report(struct update *update, struct error *error)
{
    if (update->arrivals.lacks_left_out) {
        result_notice_add(update->result,
                          "The workspace's ignored files were not taken in, as too many have "
                          "changed. Build or install what you need.");
    }
    TRY(json_put(update->result, "updated", json_integer(update->taken), error));
    TRY(json_put(update->result, "conflicts", json_array(), error));
    string_list_sort(&update->conflicts);
    for (size_t i = 0; i < update->conflicts.count && i < MOST_CONFLICTS_LISTED; i++) {
        TRY(json_push(json_object_get(update->result, "conflicts"),
                      json_from_bytes(slice_of(update->conflicts.items[i])), error));
    }
    if (update->explained > MOST_PATHS_EXPLAINED) {
        result_notice_add(update->result,
                          "%zu more paths were moved, or are in conflict without markers.",
                          update->explained - MOST_PATHS_EXPLAINED);
    }
    return STATUS_OK;
}

static enum status plan_as_owner(void *context, json_t **answer, struct error *error)
{
    CLEANUP(update_release) struct update update = *(struct update *)context;
    const struct trees *trees = update.trees;
    TRY(json_yield(&update.planned, json_object(), error));
    TRY(json_yield(&update.result, json_object(), error));
    TRY(git_ignore_open(trees->base_fd, &update.ignore, error));
    TRY(git_ignore_open(trees->view_fd, &update.own_ignore, error));
    TRY(arrivals_find(trees, update.stamps, &update.journal, &update.arrivals, error));

    /* A draft that could not be submitted as it is can still be updated, without its renames. */
    struct error ignored;
    if (update.arrivals.count > 0 && differences_find(trees, &update.own, &ignored) != STATUS_OK) {
        change_set_release(&update.own.set);
    }
    TRY(arrivals_find_moves(trees, &update.own.set, &update.arrivals, error));
    TRY(plan_all(&update, error));
    TRY(report(&update, error));
    *answer = TAKE(update.result);
    return STATUS_OK;
}

/* A `.git` that has no view comes as files, until code writes to it. Then its refs are merged. */
static enum status plan_git(struct trees *trees, json_t **note, struct buffer *notice,
                            struct error *error)
{
    struct workspace *workspace = &trees->workspace;
    const struct git_draft draft = trees_for_git(trees);
    AUTO_STRINGS struct string_list written = {0};

    /* A draft that could not be submitted as it is can still be updated. */
    enum status status = differences_list_git_folders(trees, &written, error);
    TRY(status_is_fault(status) ? status : STATUS_OK);
    for (size_t i = 0; i < written.count; i++) {
        TRY(git_draft_include(&draft, &workspace->paths.job, written.items[i],
                              &workspace->repositories, error));
    }
    TRY(string_list_merge(&workspace->passed_over, &workspace->repositories.covered, error));
    return git_draft_update(&draft, &workspace->paths.job, trees->folder->state_folder.text,
                            &workspace->repositories, note, notice, error);
}

static enum status update_draft(struct trees *trees, json_t **result, struct error *error)
{
    AUTO_CLOSE int shared_fd = -1;
    AUTO_STAMPS struct stamps stamps = {0};
    TRY(trees_open(trees, error));
    TRY(trees_open_workspace(trees, error));
    TRY(workspace_survey(&trees->workspace, error));
    TRY(layers_open(trees->folder, SHARED_LINK, &shared_fd, error));
    TRY(stamps_read(shared_fd, &stamps, error));

    AUTO_BUFFER struct buffer notice = buffer_make(GIT_NOTICE_LIMIT);
    AUTO_JSON json_t *note = NULL;

    /* Git is read first: with a HEAD newer than the files, `commit -a` undoes people's work. */
    TRY(plan_git(trees, &note, &notice, error));
    AUTO_JSON json_t *answer = NULL;
    struct update update = {.trees = trees, .stamps = &stamps, .journal.fd = trees->journal_fd};
    TRY(trees_run(trees, plan_as_owner, &update, TREES_NO_FILES, &answer, error));
    result_notice_add(answer, "%s", buffer_text(&notice));
    TRY(trees_keep_journal(trees, TREES_UPDATE, note, error));
    if (trees_replay(trees, TREES_UPDATE, error) != STATUS_OK) {
        return fail_within(error, STATUS_SYSTEM,
                           "the update stopped midway; nothing is lost, and calling it again "
                           "finishes it");
    }
    *result = TAKE(answer);
    return STATUS_OK;
}

void draft_update(const struct draft_folder *folder, const struct sandbox_job *job,
                  struct tool_result *outcome)
{
    AUTO_TREES struct trees trees = trees_make(folder, job);
    enum status status = update_draft(&trees, &outcome->result, &outcome->cause);
    outcome->end = status == STATUS_OK ? TOOL_SUCCEEDED : TOOL_FAILED;
    outcome->cause = status == STATUS_OK ? (struct error){0} : outcome->cause;
}

enum status draft_finish_update(const struct draft_folder *folder, const struct sandbox_job *job,
                                struct error *error)
{
    struct stat about;
    TRY(beneath_stat(folder->fd, LAYERS_JOURNAL "/" TREES_UPDATE, &about, error));
    AUTO_TREES struct trees trees = trees_make(folder, job);
    return about.st_mode == 0 ? STATUS_OK : trees_open_layers(&trees, error);
}
