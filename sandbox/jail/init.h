/*
 * A sandbox's first process. It makes the rootfs its root, gives up every privilege, starts the
 * program and reports its end. When it exits, the kernel kills whatever else is in the sandbox.
 */
#pragma once

#include "sandbox/confine/owner.h"
#include "sandbox/jail/program.h"
#include "sandbox/jail/shared_setup.h"

/* Programs at once in a lasting sandbox, with the calls whose output is still being kept. */
#define INIT_MOST_CALLS 256

struct init_plan {
    const struct seccomp_filters *filters;
    const struct cgroup *cgroup;
    const struct program *program;
    struct sandbox_limits limits;
    struct owner owner;
    bool has_network; /* which the proxy has set up */
    bool writes_to_host;
    bool has_overlay;     /* a writable one, as its workspace: see renames.h */
    bool is_persistent;   /* the program takes one call after another: see persistent_init.h */
    bool is_lasting;      /* a draft's, with no program of its own: see lasting_init.h */
    const char *writable; /* besides the scratch folders, for Landlock; or NULL */

    int channel_fd; /* to the supervisor */
    int stdout_fd;
    int stderr_fd;
    int gate_fd; /* or -1 */
};

/*
 * A packet to the supervisor. That sends a byte once the ids are mapped, with a network another
 * once that is ready, and then commands.
 */
struct init_report {
    enum init_news {
        INIT_FAILED,   /* the program was never started */
        INIT_CONFINED, /* comes with the sandbox's /proc */
        INIT_STARTED,  /* in a lasting sandbox */
        INIT_FULL,     /* there too: as INIT_FAILED, for lack of room for a process */
        INIT_PAUSED,
        INIT_ENDED,
    } news;
    pid_t program; /* with INIT_STARTED */
    int wait_status;
    struct error cause;
};

/* For a child that has just been cloned into new namespaces. */
_Noreturn void init_main(const struct init_plan *plan);

/* For a child of the first process. Returns only on failure, with the plan's channel moved. */
MUST_CHECK enum status init_become_program(const struct init_plan *plan, int *channel_fd,
                                           struct error *error);
