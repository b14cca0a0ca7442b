/* The program that a sandbox runs: its arguments, its environment and the files of its code. */
#pragma once

#include "sandbox/jail/python/bytecode.h"
#include "sandbox/sandbox.h"

/*
 * Where Python waits for one byte, before it reads the script or a call. It answers a call with its
 * exit code. sitecustomize.py and notebook.py have the same number.
 */
#define PROGRAM_GATE_FD 3

/* The script that an interpreter runs. */
#define PROGRAM_NOTEBOOK "agent-calls.py"

struct program {
    struct string_list arguments;
    struct string_list environment;
    char *folder; /* to start in */
};

void program_release(struct program *program);
#define AUTO_PROGRAM CLEANUP(program_release)

/* Fills a zeroed program, and adds what it needs to the rootfs. Python's needs no `args` yet. */
MUST_CHECK enum status program_prepare(const struct sandbox_job *job,
                                       const struct bytecode *bytecode, struct program *program,
                                       struct error *error);

/* Puts a Python job's code where its interpreter will look. */
MUST_CHECK enum status program_place_script(const struct sandbox_job *job, struct error *error);

/* The same for a call, with its upload; and taking both away again. */
MUST_CHECK enum status program_place_call(const struct sandbox_job *job, struct error *error);
MUST_CHECK enum status program_remove_call(const struct sandbox_job *job, struct error *error);

/* In a draft each worker has a folder of its own for all these. This removes it. */
void program_remove_files(pid_t worker);
