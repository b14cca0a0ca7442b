/* The files of `.git` that are neither objects, refs nor the index, such as config and MERGE_HEAD.
 */
#include "base/glob.h"
#include "base/text.h"
#include "sandbox/changes/describe.h"
#include "sandbox/changes/git.h"
#include "sandbox/changes/git/folders.h"
#include "sandbox/changes/git/plan.h"
#include "sandbox/changes/git/stored.h"
#include "sandbox/changes/git/transaction.h"
#include "sandbox/git/config.h"
#include "sandbox/git/copy.h"
#include "sandbox/git/ids.h"
#include "sandbox/git/view.h"

/* These land another way, or are logs and caches. */
static const char *const PASSED_OVER[] = {
    "HEAD",           "index",       "sharedindex.*", "objects",       "packed-refs",
    "refs",           "logs",        "rr-cache",      "MERGE_RR",      "info/refs",
    "COMMIT_EDITMSG", "AUTO_MERGE",  "gc.log",        "gc.pid",        "hooks/*.sample",
    "**/*.lock",      "TAG_EDITMSG", "NOTES_EDITMSG", GIT_TEMP_FOLDER,
};

/* These hold history or contents that nobody could read, or send git to another folder. */
static const char *const NEVER_LANDED[] = {"worktrees", "modules", "lfs",    "annex",   "svn",
                                           "commondir", "gitdir",  "locked", "reftable"};

/* Commands that change nothing else write these too, and nobody is asked about them alone. */
static const char *const RIDERS[] = {"ORIG_HEAD", "FETCH_HEAD"};

/* The next run needs the commits that these name, which may be on no branch. */
static const char *const ROOTS[] = {"MERGE_HEAD",
                                    "CHERRY_PICK_HEAD",
                                    "REVERT_HEAD",
                                    "REBASE_HEAD",
                                    "FETCH_HEAD",
                                    "MERGE_AUTOSTASH",
                                    "rebase-merge/autostash",
                                    "rebase-apply/autostash"};

#define LISTS(list, path) (text_index_of(slice_of(path), list, COUNT_OF(list)) >= 0)

struct walk {
    struct plan *plan;
    struct describer steering; /* config and hooks, which no other diffs may crowd out */
    struct describer others;
    size_t count;
    int64_t bytes;
};

struct content {
    struct change_state state;
    struct buffer text;
};

static void content_release(struct content *content)
{
    buffer_release(&content->text);
}
#define AUTO_CONTENT CLEANUP(content_release)
#define NO_CONTENT ((struct content){.text = buffer_make(GIT_FILES_LIMIT)})

static enum status stat_in(const struct plan_side *side, const char *path, struct stat *about,
                           struct error *error)
{
    *about = (struct stat){0};
    return side->fds.own_fd < 0 ? STATUS_OK
                                : beneath_stat(git_fds_holder(side->fds, path), path, about, error);
}

/* A new repository lands as a plain `.git`, even if git made it elsewhere, as for a submodule. */
static void restore_config(const struct plan *plan, struct slice viewed, struct buffer *out)
{
    if (plan->real.fds.own_fd >= 0) {
        git_view_restore_config(viewed, out);
        return;
    }
    for (struct git_config config = {.rest = viewed}; git_config_next(&config);) {
        buffer_append(out, git_config_is(&config, "core", "worktree") ? slice_of("") : config.line);
    }
}

static enum status read_content(const struct plan *plan, const struct plan_side *side,
                                const char *path, struct content *content, struct error *error)
{
    struct stat about;
    TRY(stat_in(side, path, &about, error));
    content->state.mode = about.st_mode;
    if (S_ISLNK(about.st_mode)) {
        struct file_path target;
        TRY(beneath_read_link(git_fds_holder(side->fds, path), path, &target, error));
        buffer_append_text(&content->text, target.text);
    } else if (S_ISREG(about.st_mode) && side != &plan->real &&
               (strcmp(path, "config") == 0 || strcmp(path, "config.worktree") == 0)) {
        AUTO_BUFFER struct buffer viewed = buffer_make(GIT_FILES_LIMIT);
        TRY(git_read_file(git_fds_holder(side->fds, path), path, &viewed, error));
        restore_config(plan, buffer_slice(&viewed), &content->text);
    } else if (S_ISREG(about.st_mode)) {
        TRY(git_read_file(git_fds_holder(side->fds, path), path, &content->text, error));
    }
    content->state.hash = hash_of(buffer_slice(&content->text));
    content->state.bytes = (int64_t)content->text.length;
    return buffer_check(&content->text, error);
}

static enum status add_roots(struct plan *plan, const char *path, struct slice text,
                             struct error *error)
{
    for (struct slice line; text.length > 0;) {
        slice_cut(&text, '\n', &line);
        const struct slice id = slice_upto(line, plan->is_sha256 ? 64 : 40);
        if (git_is_id(id)) {
            TRY(json_push(plan->roots, json_pack("[s s%]", path, id.data, id.length), error));
        }
    }
    return STATUS_OK;
}

/* Only what the moves reach is packed, so the older commits would be missing. */
static enum status check_not_deepened(struct slice old, struct slice new, struct error *error)
{
    AUTO_STRINGS struct string_list ends = {0};
    TRY(git_ids_scan(new, &ends, error));
    string_list_sort(&ends);
    for (struct slice id; slice_cut(&old, '\n', &id);) {
        if (!git_ids_have(&ends, id)) {
            return fail(error, STATUS_FORBIDDEN,
                        "a shallow repository cannot be made deeper here; do that on the host");
        }
    }
    return STATUS_OK;
}

static enum status land(struct walk *walk, const char *path, struct content *old,
                        const struct content *new, struct error *error)
{
    struct plan *plan = walk->plan;
    struct file_path shown;
    TRY(plan_path(plan, ".git/", slice_of(path), &shown, error));
    struct change change = {.path = shown.text, .old = old->state, .new = new->state};
    TRY(change_check(&change, plan->hidden, error));
    if (S_ISDIR(change.old.mode) || (change.old.mode != 0 && !change_has_content(&change.old))) {
        return fail(error, STATUS_FORBIDDEN, "%s is a %s, and cannot be replaced", shown.text,
                    beneath_type_name(change.old.mode));
    }
    struct describer *describer = git_is_steered_by(shown.text) ? &walk->steering : &walk->others;
    walk->bytes += change.new.bytes;
    if (walk->bytes > (int64_t)GIT_FILES_LIMIT || describer->entries_left == 0) {
        return fail(error, STATUS_TOO_LARGE, "more than %d of its files, or %zu MB, have changed",
                    CHANGES_COUNT_LIMIT, GIT_FILES_LIMIT / MIB);
    }
    const struct slice text = buffer_slice(&new->text);
    TRY(strcmp(path, "shallow") == 0 ? check_not_deepened(buffer_slice(&old->text), text, error)
                                     : STATUS_OK);
    const bool is_withheld = plan->hidden->paths.count > 0 && !git_holds_no_contents(path) &&
                             change_has_content(&change.old);
    struct describe_item item = {
        .entry = change_to_json(&change),
        .path = shown.text,
        .old = {change.old, is_withheld ? DESCRIBE_WITHHELD : DESCRIBE_IN_MEMORY,
                .text = buffer_slice(&old->text)},
        .new = {change.new, DESCRIBE_IN_MEMORY, .text = text},
    };
    TRY(json_push(json_object_get(plan->shown, "files"), item.entry, error));
    TRY(describe_items(describer, &item, 1, error));
    change.path = (char *)path;
    return stored_add_text(plan->stored_fd, plan->stored, &change, text, error);
}

/* Through config or a hook, code would run outside its workspace, perhaps with nobody asked. */
static bool reaches_other_worktrees(const struct plan *plan, const char *path)
{
    return plan->is_outside && strcmp(path, "shallow") != 0 &&
           (git_repository_is_shared(path) || strcmp(path, "config.worktree") == 0);
}

/* `goes_whole`: code has removed a folder above it, of which it may have seen only a part. */
static enum status compare(struct walk *walk, const char *path, bool goes_whole,
                           struct error *error)
{
    struct plan *plan = walk->plan;
    AUTO_CONTENT struct content before = NO_CONTENT;
    AUTO_CONTENT struct content after = NO_CONTENT;
    AUTO_CONTENT struct content real = NO_CONTENT;
    TRY(read_content(plan, &plan->before, path, &before, error));
    TRY(read_content(plan, &plan->after, path, &after, error));
    if (change_state_equal(&before.state, &after.state) && !goes_whole) {
        return STATUS_OK;
    }
    if (!plan_is_for_run(plan) || reaches_other_worktrees(plan, path)) {
        return plan_leave_out(plan, path, error);
    }
    TRY(read_content(plan, &plan->real, path, &real, error));
    if (change_state_equal(&real.state, &after.state)) {
        return STATUS_OK;
    }
    /* With `hide`, a view lacks some files, and may have patterns for a sparse checkout of ours. */
    const bool hides = plan->hidden->paths.count > 0;
    if (hides && strcmp(path, "info/sparse-checkout") == 0 &&
        (real.state.mode == 0 || !change_state_equal(&before.state, &real.state))) {
        return real.state.mode == 0
                   ? plan_leave_out(plan, path, error)
                   : fail(error, STATUS_FORBIDDEN,
                          "the profile hides a tracked file, so its sparse checkout can be changed "
                          "only on the host");
    }
    const bool was_unseen = before.state.mode == 0 && hides && !git_holds_no_contents(path);
    if (!was_unseen && !LISTS(RIDERS, path) && !change_state_equal(&before.state, &real.state)) {
        return fail(error, STATUS_CONFLICT, "its %s was changed during the run", path);
    }
    return land(walk, path, &real, &after, error);
}

static enum status list_in(const struct plan_side *side, const char *folder,
                           struct string_list *names, struct error *error)
{
    struct stat about;
    AUTO_STRINGS struct string_list found = {0};
    TRY(stat_in(side, folder, &about, error));
    TRY(S_ISDIR(about.st_mode) ? beneath_list(git_fds_holder(side->fds, folder), folder,
                                              GIT_COPY_COUNT_LIMIT, &found, error)
                               : STATUS_OK);
    for (size_t i = 0; i < found.count; i++) {
        TRY(string_list_add(names, slice_of(found.items[i]), error));
    }
    return STATUS_OK;
}

static bool is_passed_over(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(PASSED_OVER); i++) {
        if (glob_matches(slice_of(PASSED_OVER[i]), slice_of(path), GLOB_PATH)) {
            return true;
        }
    }
    return LISTS(RIDERS, path);
}

static enum status visit_folder(struct walk *walk, const char *folder, bool goes_whole,
                                struct error *error);

static enum status visit(struct walk *walk, const char *path, bool goes_whole, struct error *error)
{
    struct plan *plan = walk->plan;
    struct stat before;
    struct stat after;
    struct stat real = {0};
    TRY(stat_in(&plan->before, path, &before, error));
    TRY(stat_in(&plan->after, path, &after, error));
    TRY(plan_is_for_run(plan) ? stat_in(&plan->real, path, &real, error) : STATUS_OK);
    if (LISTS(NEVER_LANDED, path)) {
        return before.st_mode == 0 && after.st_mode != 0 ? plan_leave_out(plan, path, error)
                                                         : STATUS_OK;
    }
    if (++walk->count > GIT_COPY_COUNT_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "besides its objects it holds more than %d files",
                    GIT_COPY_COUNT_LIMIT);
    }
    if (!S_ISDIR(after.st_mode) &&
        (after.st_mode != 0 || !S_ISDIR(goes_whole ? real.st_mode : before.st_mode))) {
        return compare(walk, path, goes_whole, error);
    }
    if (real.st_mode != 0 && !S_ISDIR(real.st_mode)) {
        return fail(error, STATUS_FORBIDDEN, "its %s is a %s, and cannot become a folder", path,
                    beneath_type_name(real.st_mode));
    }
    struct file_path shown;
    TRY(plan_path(plan, ".git/", slice_of(path), &shown, error)); /* which bounds the depth */
    return visit_folder(walk, path, after.st_mode == 0 && plan_is_for_run(plan), error);
}

static enum status visit_folder(struct walk *walk, const char *folder, bool goes_whole,
                                struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(list_in(&walk->plan->before, folder, &names, error));
    TRY(list_in(goes_whole ? &walk->plan->real : &walk->plan->after, folder, &names, error));
    string_list_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        TRY(beneath_join(folder, slice_of(names.items[i]), &path, error));
        TRY(is_passed_over(path.text) ? STATUS_OK : visit(walk, path.text, goes_whole, error));
    }
    return STATUS_OK;
}

static struct walk walk_of(struct plan *plan)
{
    const struct describer describer =
        describer_make(plan->work->job, plan->review, CHANGES_COUNT_LIMIT,
                       CHANGES_ALL_DIFFS_LIMIT / plan->work->git_folders->count);
    return (struct walk){.plan = plan, .steering = describer, .others = describer};
}

enum status files_find(struct plan *plan, struct error *error)
{
    struct walk walk = walk_of(plan);
    TRY(visit_folder(&walk, "", false, error));
    for (size_t i = 0; i < COUNT_OF(ROOTS) && plan_is_for_run(plan); i++) {
        AUTO_CONTENT struct content before = NO_CONTENT;
        AUTO_CONTENT struct content after = NO_CONTENT;
        TRY(read_content(plan, &plan->before, ROOTS[i], &before, error));
        TRY(read_content(plan, &plan->after, ROOTS[i], &after, error));
        if (change_state_equal(&before.state, &after.state)) {
            continue;
        }
        TRY(add_roots(plan, ROOTS[i], buffer_slice(&after.text), error));

        /* The next run must not merge what an earlier fetch has left there. */
        plan->has_fetched |= LISTS(RIDERS, ROOTS[i]) && before.text.length > 0 &&
                             strncmp(buffer_text(&before.text), buffer_text(&after.text), 40) != 0;
    }
    return STATUS_OK;
}

enum status files_add_riders(struct plan *plan, struct error *error)
{
    struct walk walk = walk_of(plan);
    for (size_t i = 0; i < COUNT_OF(RIDERS); i++) {
        TRY(compare(&walk, RIDERS[i], false, error));
    }
    return STATUS_OK;
}
