/* The files of `.git` that we write ourselves, since they follow from what is shown. */
#include "sandbox/changes/git/plan.h"
#include "sandbox/changes/git/stored.h"
#include "sandbox/git/ids.h"

#define STASH_LIST "logs/" GIT_STASH

/* With no text, the file goes. */
static enum status derive(struct plan *plan, const char *path, struct slice text,
                          struct error *error)
{
    struct change change = {.path = (char *)path};
    struct stat about;
    const int common_fd = plan->real.fds.common_fd;
    TRY(common_fd < 0 ? STATUS_OK : change_state_read(common_fd, path, &change.old, &about, error));
    change.new.mode = S_ISREG(change.old.mode) ? change.old.mode : S_IFREG | 0644;
    change.new.mode = text.length == 0 ? 0 : change.new.mode;
    return stored_add_text(plan->stored_fd, plan->stored, &change, text, error);
}

/* An entry that is there keeps its line. A new one gets its words from its commit, which is shown.
 */
static enum status append_stash_entry(const struct plan *plan, struct slice old_list,
                                      const char *id, struct buffer *list, struct error *error)
{
    for (struct slice line; slice_cut(&old_list, '\n', &line);) {
        line = slice_from(line, strlen(id) + 1);
        if (slice_starts_with(line, id)) {
            buffer_printf(list, "%.*s\n", SLICE_PRINT(line));
            return STATUS_OK;
        }
    }
    const struct git_call call = {
        .words = GIT_WORDS("log", "-1", "--date=raw", "--format=%H %cn <%ce> %cd%x09%s", id),
        .output = list};
    return git_run(&plan->full, &call, error);
}

static enum status derive_stash_list(struct plan *plan, struct error *error)
{
    AUTO_STRINGS struct string_list ids = {0};
    struct file_path name = {GIT_STASH};
    for (const char *id = NULL; (id = plan_resolve(plan, name.text)) != NULL;) {
        TRY(string_list_add(&ids, slice_of(id), error));
        TRY(file_path_format(&name, error, GIT_STASH "@{%zu}", ids.count));
    }
    AUTO_BUFFER struct buffer old = buffer_make(GIT_FILES_LIMIT);
    AUTO_BUFFER struct buffer new = buffer_make(GIT_FILES_LIMIT);
    TRY(git_read_file(plan->real.fds.common_fd, STASH_LIST, &old, error));
    for (size_t i = ids.count; i-- > 0;) {
        if (i + 1 == ids.count) {
            buffer_printf(&new, "%0*d ", (int)strlen(ids.items[i]), 0);
        } else {
            buffer_printf(&new, "%s ", ids.items[i + 1]);
        }
        TRY(append_stash_entry(plan, buffer_slice(&old), ids.items[i], &new, error));
    }
    TRY(buffer_check(&new, error));
    return derive(plan, STASH_LIST, buffer_slice(&new), error);
}

/* A repository that a draft has made gets our settings, and none of the draft's. */
static enum status derive_repository(struct plan *plan, struct error *error)
{
    struct file_path config;
    TRY(file_path_format(&config, error,
                         "[core]\n\trepositoryformatversion = %d\n\tfilemode = true\n"
                         "\tbare = false\n\tlogallrefupdates = true\n%s",
                         plan->is_sha256,
                         plan->is_sha256 ? "[extensions]\n\tobjectformat = sha256\n" : ""));
    TRY(derive(plan, "config", slice_of(config.text), error));
    AUTO_BUFFER struct buffer text = buffer_make(GIT_FILES_LIMIT);
    AUTO_STRINGS struct string_list ends = {0};
    TRY(git_read_file(plan->after.fds.common_fd, "shallow", &text, error));
    TRY(git_ids_scan(buffer_slice(&text), &ends, error));
    if (ends.count == 0) {
        return STATUS_OK;
    }
    buffer_reset(&text);
    git_ids_print(&ends, NULL, "", "", &text);
    TRY(buffer_check(&text, error));
    TRY(json_put(json_object_get(plan->moves, GIT_HEAD), "shallow", json_from_strings(&ends),
                 error));
    return derive(plan, "shallow", buffer_slice(&text), error);
}

enum status derived_add(struct plan *plan, struct error *error)
{
    if (!plan_is_for_run(plan)) {
        return plan->real.fds.own_fd < 0 ? derive_repository(plan, error) : STATUS_OK;
    }
    const char *name = NULL;
    json_t *move = NULL;
    json_object_foreach (plan->moves, name, move) {
        if (git_is_stash(name)) {
            return derive_stash_list(plan, error);
        }
    }
    return STATUS_OK;
}
