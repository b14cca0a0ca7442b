/*
 * One sandbox, as its supervisor holds it. It runs one program, once; but a draft's lasts, and
 * starts a program for each call: see lasting.h.
 */
#pragma once

#include "sandbox/egress/egress.h"
#include "sandbox/jail/init.h"
#include "sandbox/jail/persistent_init.h"

struct jail {
    const struct shared_setup *shared;
    struct owner owner;
    bool has_overlay;       /* for its staged writes */
    bool has_layer_on_disk; /* of that overlay */
    struct cgroup cgroup;
    struct egress_proxy *proxy; /* with a network; else NULL */
    pid_t init;                 /* 0 before the launch, and after the end */

    /* It stands for one call in a lasting sandbox, whose cgroup and /proc it borrows. */
    bool is_call;
    pid_t program; /* of that call, by its id in the sandbox */

    int channel_fd; /* readable once the program has ended */
    int stdout_fd;
    int stderr_fd;
    int gate_fd;
    int proc_fd; /* the sandbox's own /proc */
};

struct jail jail_make(const struct shared_setup *shared);
void jail_release(struct jail *jail);
#define AUTO_JAIL CLEANUP(jail_release)

/* Ends a program that has run none of a job's code, so that another can be launched. */
void jail_start_over(struct jail *jail);

enum jail_timing {
    JAIL_AFTER_WORKSPACE,
    JAIL_BEFORE_WORKSPACE,
};

/*
 * Starts the job's program in the rootfs, as `jail->owner`. A shell runs at once; Python waits at
 * its gate. After a failure, none of the job's code has run.
 */
MUST_CHECK enum status jail_launch(struct jail *jail, const struct sandbox_job *job,
                                   enum jail_timing timing, struct error *error);

/* Makes a program's pipes and its gate, if its task has one, and gives the inner ends. */
MUST_CHECK enum status jail_connect_program(struct jail *jail, enum sandbox_task task,
                                            int *stdout_fd, int *stderr_fd, int *gate_fd,
                                            struct error *error);

/*
 * Before a job's code runs: tells the gateway whose questions the proxy will ask. In a lasting
 * sandbox, `program` is that of the job's call; else 0.
 */
MUST_CHECK enum status jail_announce(const struct jail *jail, const struct sandbox_job *job,
                                     pid_t program, struct error *error);

/* Lets Python go on to its script. */
void jail_open_gate(struct jail *jail);

/* For a persistent program. If the sandbox has died, its report will say so. */
void jail_command(const struct jail *jail, enum persistent_init_command command);

/* Resumes it, and lets it go on to the call that is in place. */
void jail_begin_call(const struct jail *jail);

/*
 * Kills whatever still runs, and returns once no process of the sandbox is left. Of a call it kills
 * nothing if its program has ended, and does not wait.
 */
void jail_end(struct jail *jail);

/* The first report that has not been read. STATUS_UNAVAILABLE if the sandbox died without one. */
MUST_CHECK enum status jail_read_report(const struct jail *jail, struct init_report *report,
                                        struct error *error);

MUST_CHECK enum status jail_list_layers(const struct jail *jail, struct string_list *layers,
                                        struct error *error);
