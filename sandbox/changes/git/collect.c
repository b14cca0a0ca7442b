#include "sandbox/changes/git/collect.h"

void git_landing_release(struct git_landing *landing)
{
    json_decref(landing->git);
    fd_close(&landing->stored_fd);
    json_decref(landing->left_out);
    json_decref(landing->conflicts);
    json_decref(landing->branch_only);
    json_decref(landing->notice);
    *landing = GIT_NO_LANDING;
}

enum status git_collect(const struct git_work *work, struct git_landing *landing,
                        struct error *error)
{
    TRY(json_yield(&landing->left_out, json_from_strings(work->git_folders), error));
    return STATUS_OK;
}
