/* Reads the few settings that we need from git's config files. Includes are not followed. */
#pragma once

#include "base/file.h"

#define GIT_CONFIG_LIMIT (4 * MIB)

/* Start with `rest` as the whole text. */
struct git_config {
    struct slice rest;
    struct slice section; /* without its subsection */
    struct slice line;    /* with its line break */
    struct slice key;     /* empty if the line sets nothing */
    struct file_path value;
};

/* Moves on to the next line. False at the end. */
bool git_config_next(struct git_config *config);

bool git_config_is(const struct git_config *config, const char *section, const char *key);

/* The last value of a key, or an empty one. */
struct file_path git_config_get(struct slice text, const char *section, const char *key);

bool git_config_says_sha256(struct slice text);
