#include "sandbox/draft/live/artifacts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "sandbox/files/files.h"

#define FOLDER "artifacts"
#define SECOND_NS ((int64_t)1000000000)
#define LONGEST_TICK_MS 20

static int64_t now_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static int open_tmp(const struct draft_sandbox *draft)
{
    return open(draft->folder.tmp.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int64_t draft_artifacts_prepare(const struct draft_sandbox *draft)
{
    const struct owner owner = draft->folder.owner;
    AUTO_CLOSE int tmp_fd = open_tmp(draft);
    if (mkdirat(tmp_fd, FOLDER, 0755) == 0) {
        TEMP_FAILURE_RETRY(fchownat(tmp_fd, FOLDER, owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW));
    }
    /* For a supervisor's first call, and after the clock has been set back. */
    int64_t given_ns = draft->board->artifacts_given_ns;
    if (given_ns == 0 || given_ns > now_ns(CLOCK_REALTIME)) {
        draft->board->artifacts_given_ns = given_ns = now_ns(CLOCK_REALTIME_COARSE) - 1;
    }
    return given_ns;
}

enum status draft_artifacts_collect(const struct draft_sandbox *draft,
                                    const struct sandbox_job *job, int64_t since_ns, json_t *result,
                                    struct error *error)
{
    const int64_t until_ns = now_ns(CLOCK_REALTIME);
    const struct timespec since = {since_ns / SECOND_NS, since_ns % SECOND_NS};
    AUTO_CLOSE int tmp_fd = open_tmp(draft);
    TRY(files_collect_artifacts(job, tmp_fd, since, result, error));
    if (json_array_size(json_object_get(result, "artifacts")) == 0 &&
        json_object_get(result, "artifacts_skipped") == NULL) {
        return STATUS_OK;
    }
    /* Files are stamped by the coarse clock, and the next call's must not look older than these. */
    for (int ms = 0; ms < LONGEST_TICK_MS && now_ns(CLOCK_REALTIME_COARSE) <= until_ns; ms++) {
        usleep(1000);
    }
    /* A call beside this one may have looked later, and finished sooner. */
    int64_t given_ns = draft->board->artifacts_given_ns;
    while (given_ns < until_ns &&
           !atomic_compare_exchange_weak(&draft->board->artifacts_given_ns, &given_ns, until_ns)) {
    }
    return STATUS_OK;
}
