/*
 * The executor: a second process that takes a job and returns an outcome.
 *
 * It is this binary, started afresh with an empty environment, so it holds no key, token or
 * database. If either process dies, every sandbox dies. Any number of threads may run jobs at once.
 */
#pragma once

#include "base/json.h"
#include "base/list.h"
#include "base/scrub.h"
#include "sandbox/tool_result.h"

/* The one argument with which the binary must call sandbox_executor_main() before all else. */
#define SANDBOX_EXECUTOR_ARGUMENT "--executor"

/* Where code finds its workspace. */
#define SANDBOX_WORKSPACE "/workspace"

/* In the spool of a call whose `args` have "upload": the text to load. */
#define SANDBOX_UPLOAD "upload"

/* In the spool of a staged set: its new contents. */
#define SANDBOX_CONTENTS_FOLDER "changes"
#define SANDBOX_CONTENTS SANDBOX_CONTENTS_FOLDER "/contents"

/* Beside them: its review file, which review/reader.h reads. It is not synced. */
#define SANDBOX_REVIEW SANDBOX_CONTENTS_FOLDER "/review"

/* A set that `is_unattended` has no review file if that would be larger. */
#define SANDBOX_UNATTENDED_REVIEW_LIMIT (16 * MIB)

/*
 * True in the `args` of a SANDBOX_SHOW_DRAFT that a person asks for. It leaves a review file, cuts
 * nothing to the `output` limit, and has the `hosts` that no call has taken. It is no call of the
 * agent's: it takes no notice, keeps no process from its idle end, and may meet a submission.
 */
#define SANDBOX_LOOK "look"

/* A larger `output_bytes` counts as this. */
#define SANDBOX_OUTPUT_LIMIT (64 * MIB)

/* How long a call's clock may stand in all, while requests wait for people. */
#define SANDBOX_HELD_LIMIT_MS HOUR_MS

/* Among an outcome's `layers`, the two that a host may lack. */
#define SANDBOX_LAYER_LANDLOCK "landlock"
#define SANDBOX_LAYER_CGROUP "cgroup"

/* Serves jobs until the gateway goes away. Returns the exit code. */
int sandbox_executor_main(void);

struct sandbox_options {
    const char *state_folder; /* real path; no sandbox ever sees it, workspaces within it aside */
    uint16_t gateway_port;    /* never reachable through the egress proxy */

    /* How long past its timeout or its cancelling a job may go unanswered. 0: ten minutes. */
    int64_t grace_ms;
};

struct sandbox_executor;

/*
 * Starts the executor and proves that it can build a sandbox; if not, the message names the cause
 * and the fix. `warnings` gets a line for each optional layer that this host lacks.
 */
MUST_CHECK enum status sandbox_executor_start(const struct sandbox_options *options,
                                              struct sandbox_executor **executor,
                                              struct string_list *warnings, struct error *error);

/* Ends the executor and all its sandboxes. No job may be in progress. */
void sandbox_executor_stop(struct sandbox_executor *executor);
DEFINE_CLEANUP(cleanup_executor, struct sandbox_executor, sandbox_executor_stop)
#define AUTO_EXECUTOR CLEANUP(cleanup_executor)

/*
 * Starts a new executor if it has died, as every job does too, and gives a descriptor that becomes
 * readable once the executor has attended to it.
 */
MUST_CHECK enum status sandbox_executor_ping(struct sandbox_executor *executor, int *echo_fd,
                                             struct error *error);

/* Where supervisors announce their proxies' lines: see egress/question/question_line.h. It is
 * borrowed. */
int sandbox_executor_announcements(const struct sandbox_executor *executor);

/* Makes a missing workspace, owned by the user that sandboxes will run as. */
MUST_CHECK enum status sandbox_make_workspace(const char *path, struct error *error);

enum sandbox_task {
    /* `result` is the tool's result, as the API gives it. */
    SANDBOX_PYTHON,
    SANDBOX_SHELL,
    SANDBOX_CALL, /* Python in a persistent interpreter; only for sandbox_call() */
    SANDBOX_READ_FILE,
    SANDBOX_LIST_FILES,
    SANDBOX_WRITE_FILE, /* for edit_file too */

    /* The two halves of search_files, between which the policy has its say: see files/search.h. */
    SANDBOX_FIND_FILES,
    SANDBOX_SEARCH_FILES,

    /* `args` is {"paths": [...]}; `result` maps each one that is a file to its fingerprint. */
    SANDBOX_HASH_FILES,
    /* For the job's draft as a whole. A submit gives `changes`, as a staged run does. */
    SANDBOX_SHOW_DRAFT,
    SANDBOX_SUBMIT_DRAFT,
    SANDBOX_UPDATE_DRAFT,
    SANDBOX_REMOVE_DRAFT, /* ends its processes, and removes its folder; needs no workspace */

    /*
     * `args` is {"changes": [...], "git"?}, as a staged run with the same `spool` gave them. The
     * caller keeps other writers out of the workspace from the check to the end of the apply.
     */
    SANDBOX_CHECK_CHANGES, /* TOOL_DRIFTED unless the workspace still holds what they replace */
    SANDBOX_APPLY_CHANGES, /* synced when it ends; after a crash, doing it again rolls forward */

    /* For an apply that nothing rolls forward. Each run that may write does the same first. */
    SANDBOX_UNLOCK_GIT,
};

enum sandbox_writes {
    SANDBOX_READ_ONLY = 0,
    SANDBOX_DIRECT, /* a run that has to be staged even so gives `changes`, to be applied at once */
    SANDBOX_STAGED,
};

struct sandbox_pair {
    const char *key;
    const char *value;
};

struct sandbox_limits {
    int64_t timeout_ms;
    int64_t cpu_ms; /* 0: none */
    int64_t memory_bytes;
    int64_t processes;
    int64_t output_bytes;
    int64_t disk_bytes;
    int64_t idle_ms; /* after which a draft's processes end */
};

/* With neither `any`, `hosts` nor `asks_about_hosts`, a sandbox has only its own loopback. */
struct sandbox_network {
    bool any;
    struct string_list hosts;
    bool asks_about_hosts; /* a person may open another public one */

    /* In these, a pattern without a port covers every port. */
    struct string_list denied_hosts;
    struct string_list denied_addresses; /* for which no name may stand */
    struct string_list inspected_hosts;  /* whose requests are each put to the gateway */

    const char *authorities; /* the PEM file that verifies those hosts; NULL: the system's */
};

/* Whose job it is, for the questions of its proxy. Without an action, nobody can be asked. */
struct sandbox_origin {
    const char *agent; /* ids */
    const char *action;
    const char *profile; /* the name of the one whose secrets it holds */
};

/* Everything in a job is borrowed, the lists too. */
struct sandbox_job {
    enum sandbox_task task;
    json_t *args; /* for a tool: its normalised arguments */

    const char *workspace;      /* real path on the host; NULL: an empty one, for a run */
    const char *host_workspace; /* set by a supervisor, which may reach `workspace` another way */
    /*
     * The folder of the draft that stands in for the workspace, which is made if it is missing; or
     * NULL. Writes to it are SANDBOX_DIRECT.
     */
    const char *draft;
    /*
     * For a draft: {"paths": [...], "fingerprints": {...}}, or NULL. With these the job runs while
     * the draft's other processes are paused, or is TOOL_DRIFTED if the paths have other ones.
     */
    json_t *pins;
    enum sandbox_writes writes;
    bool is_unattended; /* nobody can be asked about its changes */
    struct string_list hide;
    struct string_list scratch; /* globs of what is left out of a change set */
    struct string_list toolchains;
    const char *git_name; /* whom commits are by */
    const char *git_email;
    const struct sandbox_pair *mounts; /* key: path in the sandbox; value: folder on the host */
    size_t mount_count;

    const char *python;
    const struct sandbox_pair *env;
    size_t env_count;
    struct string_list secrets; /* values that code may hold, and that nothing which is kept may */
    struct scrubber scrubber;   /* of those; set by a supervisor */
    struct sandbox_limits limits;

    struct sandbox_network network;
    struct sandbox_origin origin;

    /*
     * A folder on the host, made only if needed and synced before the job ends, that keeps
     * artifacts/NAME and, under changes/, the new contents of a staged set. The caller removes it.
     */
    const char *spool;
};

/*
 * Does one job and fills a zeroed outcome, blocking until none of the job's processes is left, or
 * in a draft until its own program has ended. When `cancel_fd` (or -1) becomes readable, the job is
 * asked to stop.
 */
void sandbox_run(struct sandbox_executor *executor, const struct sandbox_job *job, int cancel_fd,
                 struct tool_result *outcome);

/*
 * Whether a SANDBOX_HASH_FILES job has found the fingerprints that were pinned. If not, it fills
 * the outcome of the call that is then not to run. `since` tells when they were taken.
 */
bool sandbox_pins_hold(const json_t *pinned, const struct tool_result *found, const char *since,
                       struct tool_result *outcome);

/*
 * Ends the processes of the draft in this folder, with its calls and interpreters, and keeps its
 * files. Does not wait. A job that has yet to run starts it again, unless that was cancelled first.
 */
void sandbox_draft_stop(struct sandbox_executor *executor, const char *draft);

/* The same, but only if those processes have the job's settings. */
void sandbox_draft_stop_like(struct sandbox_executor *executor, const struct sandbox_job *job);

/* Adds the folders of the drafts that may have processes. Does not wait. */
MUST_CHECK enum status sandbox_draft_list(struct sandbox_executor *executor,
                                          struct string_list *drafts, struct error *error);

/* The gateway's hold on one supervisor. */
struct sandbox_handle {
    int socket_fd;
    int process_fd; /* a pidfd, once it has greeted */
};

#define SANDBOX_NO_HANDLE ((struct sandbox_handle){-1, -1})

/* Does not wait. An interpreter ends with its handle. */
void sandbox_handle_close(struct sandbox_handle *handle);

/* False once the supervisor has gone. Not during a call. */
bool sandbox_handle_holds(const struct sandbox_handle *handle);

/*
 * Like sandbox_run(), for a SANDBOX_CALL in the interpreter behind the handle, which is started if
 * there is none. Of a later job only `args` and `spool` count. Nothing runs in it between calls,
 * but in a draft. Unless the outcome `is_kept`, the handle is closed.
 */
void sandbox_call(struct sandbox_executor *executor, struct sandbox_handle *handle,
                  const struct sandbox_job *job, int cancel_fd, struct tool_result *outcome);

enum sandbox_health {
    SANDBOX_BROKEN = 0,
    SANDBOX_WEAKENED,
    SANDBOX_HEALTHY,
};

/* `fix` is NULL where there is nothing to fix. */
typedef void sandbox_report(void *listener, enum sandbox_health health, const char *finding,
                            const char *fix);

/*
 * Builds a real sandbox, and reports on this host and on each workspace. `workspaces` maps the path
 * of each to a list of all that profiles hide in it.
 */
void sandbox_diagnose(const struct sandbox_options *options, json_t *workspaces,
                      sandbox_report *report, void *listener);
