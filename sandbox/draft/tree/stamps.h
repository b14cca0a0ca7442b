/*
 * Which files of a workspace are still as they were copied, without reading them. A stamp is a
 * digest of a file's path, inode, size and change time, which no program can set back.
 */
#pragma once

#include "sandbox/paths/beneath.h"

struct stamps {
    uint64_t *items;
    size_t count;
};

void stamps_release(struct stamps *stamps);
#define AUTO_STAMPS CLEANUP(stamps_release)

/* The time of the clock that files are stamped by: no later change gets an earlier one. */
struct timespec stamps_now(void);

/* Whether a change from `since` on would have given the file another change time than it has. */
bool stamps_is_older(const struct stat *about, struct timespec since);

MUST_CHECK enum status stamps_add(struct stamps *stamps, const char *path, const struct stat *about,
                                  struct error *error);
MUST_CHECK enum status stamps_write(struct stamps *stamps, int fd, struct error *error);

/* From the folder of a shared copy. */
#define STAMPS_FILE "stamps"
MUST_CHECK enum status stamps_read(int folder_fd, struct stamps *stamps, struct error *error);

/* For stamps that were read. */
bool stamps_have(const struct stamps *stamps, const char *path, const struct stat *about);
