#include "sandbox/draft/folder.h"

void draft_show(const struct draft_folder *folder, const struct sandbox_job *job,
                struct tool_result *outcome)
{
    (void)folder;
    (void)job;
    outcome->end = TOOL_NOT_RUN;
    error_set(&outcome->cause, "this build cannot show a draft");
}

void draft_submit(const struct draft_folder *folder, const struct sandbox_job *job,
                  struct tool_result *outcome)
{
    (void)folder;
    (void)job;
    outcome->end = TOOL_NOT_RUN;
    error_set(&outcome->cause, "this build cannot submit a draft");
}

void draft_update(const struct draft_folder *folder, const struct sandbox_job *job,
                  struct tool_result *outcome)
{
    (void)folder;
    (void)job;
    outcome->end = TOOL_NOT_RUN;
    error_set(&outcome->cause, "this build cannot update a draft");
}
