#include "sandbox/changes/git/gitlinks.h"

#include "sandbox/changes/git/folders.h"
#include "sandbox/git/entries.h"
#include "sandbox/git/view.h"

#define LOOKUP_SECONDS 60
#define LOOKED_IN "/repository"
#define SHA256_DIGITS 64

static enum status look_up(void *context, json_t **answer, struct error *error)
{
    const struct git_id *id = context;
    struct git git;
    int code = 0;
    TRY(git_make(&git, strlen(id->text) == SHA256_DIGITS, error));
    TRY(git_borrow(&git, LOOKED_IN "/objects", error));
    const struct git_call call = {.words = GIT_WORDS("cat-file", "-e", id->text),
                                  .exit_code = &code};
    TRY(git_run(&git, &call, error));
    return json_yield(answer, json_pack("{sb}", "is_there", code == 0), error);
}

static enum status has_object(const struct git_work *work, struct git_fds fds, int objects_fd,
                              struct git_id id, bool *is_there, struct error *error)
{
    const struct isolated_folder folders[] = {{LOOKED_IN, fds.common_fd, false},
                                              {GIT_VIEW_OBJECTS, objects_fd, false}};
    const struct git_phase phase = {.owner = work->owner,
                                    .function = look_up,
                                    .context = &id,
                                    .folders = folders,
                                    .folder_count = COUNT_OF(folders),
                                    .seconds = LOOKUP_SECONDS};
    AUTO_JSON json_t *answer = NULL;
    TRY(fds.common_fd < 0 ? STATUS_OK : git_confine(&phase, &answer, error));
    *is_there = json_get_boolean(answer, "is_there");
    return STATUS_OK;
}

static enum status is_only_drafts(const struct git_work *work, const char *folder, struct git_id id,
                                  bool *answer, struct error *error)
{
    AUTO_GIT_FDS struct git_fds after = GIT_NO_FDS;
    AUTO_GIT_FDS struct git_fds real = GIT_NO_FDS;
    AUTO_CLOSE int objects_fd = -1;
    TRY(path_map_open_root(work->objects, &objects_fd, error));
    TRY(git_fds_open_plain(work->after_fd, folder, &after, error));
    TRY(has_object(work, after, objects_fd, id, answer, error));
    if (!*answer) {
        return STATUS_OK;
    }
    bool is_outside = false;
    bool is_there = false;
    TRY(git_fds_open_real(work->job, work->owner, folder, &real, &is_outside, error));
    TRY(has_object(work, real, -1, id, &is_there, error));
    *answer = !is_there && real.common_fd >= 0;
    return STATUS_OK;
}

/* By path, the commit that each submodule is set to last; and as keys, the commits that land. */
static enum status gather(const json_t *commits, json_t *links, json_t *landing_ids,
                          struct error *error)
{
    for (size_t i = 0; i < json_array_size(commits); i++) {
        const json_t *commit = json_array_get(commits, i);
        const json_t *changes = json_object_get(commit, "changes");
        TRY(json_put(landing_ids, json_get_slice(commit, "id").data, json_true(), error));
        for (size_t at = 0; at < json_array_size(changes); at++) {
            const json_t *change = json_array_get(changes, at);
            const char *path = json_get_slice(change, "path").data;
            json_object_del(links, path);
            if (slice_is(json_get_slice(change, "new_mode"), GIT_MODE_OF_SUBMODULE)) {
                TRY(json_put(links, path, json_incref(json_object_get(change, "new_hash")), error));
            }
        }
    }
    return STATUS_OK;
}

enum status gitlinks_check(const struct git_work *work, struct git_landing *landing,
                           struct error *error)
{
    AUTO_JSON json_t *links = json_object();
    AUTO_JSON json_t *landing_ids = json_object();
    TRY(gather(json_object_get(landing->git, "commits"), links, landing_ids, error));
    const char *folder = NULL;
    const json_t *link = NULL;
    json_object_foreach (links, folder, link) {
        struct git_id id;
        bool would_dangle = false;
        if (git_id_parse(json_slice(link), &id) && json_object_get(landing_ids, id.text) == NULL) {
            TRY(is_only_drafts(work, folder, id, &would_dangle, error));
        }
        if (would_dangle) {
            landing->conflicts = json_pack("[s]", folder);
            return fail(error, STATUS_CONFLICT,
                        "your commits set the submodule %s to %.12s, which would not be in the "
                        "workspace. Call update_draft, commit %s again, and submit again",
                        folder, id.text, folder);
        }
    }
    return STATUS_OK;
}
