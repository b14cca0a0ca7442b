/*
 * Runs git on what an agent may have made. A phase of work is confined once, with git_confine(),
 * and within it git is run as often as needed.
 *
 * Git never gets a repository's own folder, so it never meets its config, hooks, attributes, grafts
 * or replace refs. It gets a clean one, which borrows that repository's objects.
 */
#pragma once

#include "base/file.h"
#include "sandbox/confine/run_as.h"

#define GIT_PROGRAM "/usr/bin/git"
#define GIT_MEMORY_LIMIT (4096 * MIB)

struct sandbox_job;

struct git_phase {
    struct owner owner;
    run_as_function *function; /* sees the system, an empty /tmp in memory, and `folders` */
    void *context;
    const struct isolated_folder *folders; /* at most 16 */
    size_t folder_count;
    /* Unless NULL, its first mounts are shown too, for a repository that borrows objects there. */
    const struct sandbox_job *lenders;
    const int *kept_fds; /* for `function` alone: git inherits none */
    size_t kept_count;
    bool overrides_modes; /* also for `function` alone */
    unsigned seconds;
    int64_t file_bytes; /* of any one file that is written; 0: no limit */
};

/* Like run_as(), for a process with one thread that is still the executor's user. */
MUST_CHECK enum status git_confine(const struct git_phase *phase, json_t **answer,
                                   struct error *error);

/* All that follows is for a phase's function. */

/* A clean, bare git folder. Files such as `shallow` may be put in it. */
struct git {
    char folder[32];
    const char *objects; /* borrowed; where new objects go. NULL: to `folder`/objects */
    bool is_sha256;
};

/* Makes one in /tmp, and starts no process. */
MUST_CHECK enum status git_make(struct git *git, bool is_sha256, struct error *error);

/* Lets it read a folder of objects, which need not exist. That folder's own alternates count. */
MUST_CHECK enum status git_borrow(const struct git *git, const char *objects, struct error *error);

/* A list that ends in NULL. */
#define GIT_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* All but `words` may be left zero. */
struct git_call {
    const char *const *words;       /* what follows "git" */
    const char *const *environment; /* more of it, as NAME=VALUE */
    const char *index;              /* else it is `folder`/index */

    struct slice input;
    int input_fd; /* in place of `input` */

    struct buffer *output; /* appended to; past its limit, git is ended with STATUS_TOO_LARGE */
    int output_fd;         /* in place of `output` */

    int *exit_code; /* unless NULL, one below 128 is no failure */
};

/*
 * Runs git to its end, in /tmp. STATUS_INVALID, with git's own words, if git refused; a fault if it
 * could not start, was killed, or ran out of room or memory. A pathspec is taken literally.
 */
MUST_CHECK enum status git_run(const struct git *git, const struct git_call *call,
                               struct error *error);

/* An object's id, in hex. Empty: none. */
struct git_id {
    char text[65];
};

/* True for 40 or 64 lowercase hex digits. */
MUST_CHECK bool git_id_parse(struct slice text, struct git_id *id);

/* git_run() for a call that prints one id, and has no `output` of its own. */
MUST_CHECK enum status git_run_for_id(const struct git *git, const struct git_call *call,
                                      struct git_id *id, struct error *error);
