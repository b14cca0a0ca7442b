#include "sandbox/draft/live/usage.h"

#include "base/clock.h"
#include "sandbox/jail/limits/deleted_files.h"
#include "sandbox/jail/limits/usage_poll.h"

/* A walk of the draft's files is followed by a rest this many times as long. */
#define WALK_REST 4

/* Removing files from an overlay can take room for the folders that held them. */
#define ROOM_TO_REMOVE ((int64_t)(4 * MIB))

static bool is_past_memory(const struct draft_sandbox *draft)
{
    const struct jail *jail = &draft->jail;
    int64_t most = draft->paths.job.limits.memory_bytes;
    return cgroup_does(&jail->cgroup, CGROUP_MEMORY)
               ? cgroup_count(&jail->cgroup, CGROUP_MEMORY) > 0
               : usage_of_processes(jail->proc_fd).resident_bytes > most &&
                     usage_is_past_memory(jail->proc_fd, most);
}

/* It is counted from the start of the newest run: a sum over a whole task would end any task. */
static bool is_past_cpu(struct draft_usage *usage, const struct draft_sandbox *draft)
{
    const struct jail *jail = &draft->jail;
    int64_t most = draft->paths.job.limits.cpu_ms;
    if (most == 0) {
        return false;
    }
    int64_t used = cgroup_does(&jail->cgroup, CGROUP_CPU_TIME)
                       ? cgroup_count(&jail->cgroup, CGROUP_CPU_TIME)
                       : usage_of_processes(jail->proc_fd).cpu_ms;
    unsigned runs_begun = draft->board->runs_begun;
    if (usage->runs_begun != runs_begun) {
        usage->runs_begun = runs_begun;
        usage->cpu_ms_before = used;
    }
    return used - usage->cpu_ms_before >= most;
}

static void walk(struct draft_usage *usage, const struct draft_sandbox *draft)
{
    const struct draft_folder *folder = &draft->folder;
    const char *const tops[] = {folder->upper.text, folder->tmp.text, folder->home.text};
    const int64_t limit = draft->paths.job.limits.disk_bytes;
    int64_t before_ms = clock_steady_ms();
    usage->disk_bytes = draft->has_jail ? deleted_files_bytes(draft->jail.proc_fd) : 0;
    for (size_t at = 0; at < COUNT_OF(tops); at++) {
        int64_t bytes = usage_of_changed_files(tops[at], (struct timespec){0});
        usage->disk_bytes += bytes == INT64_MAX ? limit + 1 : bytes;
    }
    int64_t after_ms = clock_steady_ms();
    usage->next_walk_ms = after_ms + WALK_REST * (after_ms - before_ms);
    draft->board->is_over_disk = usage->disk_bytes > limit;
    if (usage->disk_bytes <= limit) {
        usage->most_disk_bytes = limit;
    } else if (usage->most_disk_bytes == 0) {
        usage->most_disk_bytes = usage->disk_bytes + ROOM_TO_REMOVE;
    }
}

/* The file system's growth is cheap to read, but others write there too: a walk confirms it. */
static bool is_past_disk(struct draft_usage *usage, const struct draft_sandbox *draft)
{
    int64_t used = usage_of_file_system(draft->folder.upper.text);
    usage->disk_bytes += used > usage->file_system_bytes ? used - usage->file_system_bytes : 0;
    usage->file_system_bytes = used;
    bool is_first = usage->most_disk_bytes == 0;
    if (!is_first &&
        (usage->disk_bytes <= usage->most_disk_bytes || clock_steady_ms() < usage->next_walk_ms)) {
        return false;
    }
    walk(usage, draft);
    return usage->disk_bytes > usage->most_disk_bytes;
}

void draft_usage_check(struct draft_usage *usage, const struct draft_sandbox *draft)
{
    if (draft->has_jail && is_past_memory(draft)) {
        draft_sandbox_ask_end(draft, DRAFT_AT_LIMIT, MONITOR_MEMORY);
    } else if (draft->has_jail && is_past_cpu(usage, draft)) {
        draft_sandbox_ask_end(draft, DRAFT_AT_LIMIT, MONITOR_CPU);
    } else if (draft->has_files && is_past_disk(usage, draft)) {
        draft_sandbox_ask_end(draft, DRAFT_AT_LIMIT, MONITOR_DISK);
    }
}

void draft_usage_check_for_job(struct draft_usage *usage, const struct draft_sandbox *draft)
{
    if (draft->board->is_over_disk) {
        walk(usage, draft);
    }
    draft_usage_check(usage, draft);
}
