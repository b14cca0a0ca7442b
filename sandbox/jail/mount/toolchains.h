/* A profile's `toolchains`: which folders of the host they stand for, and how those are shown. */
#pragma once

#include "sandbox/jail/mount/masked_paths.h"

struct toolchains {
    struct string_list folders;
    struct string_list programs;    /* the folders for PATH, in order */
    struct sandbox_pair *variables; /* whose values are among `folders` */
    size_t variable_count;
};

void toolchains_release(struct toolchains *toolchains);
#define AUTO_TOOLCHAINS CLEANUP(toolchains_release)

/* Fills a zeroed `found`. It knows the folders of nvm, rustup, conda and pyenv. */
MUST_CHECK enum status toolchains_find(const struct string_list *listed, struct toolchains *found,
                                       struct error *error);

/* Adds the job's toolchains to the rootfs, without the files in them that may hold credentials. */
MUST_CHECK enum status toolchains_expose(const struct sandbox_job *job,
                                         const struct masked_paths *masked, struct error *error);
