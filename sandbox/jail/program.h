/* The program that a sandbox runs: its arguments, its environment and the files that hold its code.
 */
#pragma once

#include "sandbox/sandbox.h"

/* Where Python waits for one byte, before it reads the script. sitecustomize.py has the same. */
#define PROGRAM_GATE_FD 3

struct program {
    struct string_list arguments;
    struct string_list environment;
    char *folder; /* to start in */
};

void program_release(struct program *program);
#define AUTO_PROGRAM CLEANUP(program_release)

/* Fills a zeroed program, and adds what it needs to the view. Python's needs no `args` yet. */
MUST_CHECK enum status program_prepare(const struct sandbox_job *job, struct program *program,
                                       struct error *error);

/* Puts a Python job's code where its interpreter will look. */
MUST_CHECK enum status program_place_script(const struct sandbox_job *job, struct error *error);

bool program_has_network(const struct sandbox_job *job);
