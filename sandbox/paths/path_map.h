/* The workspace and the mounts by their paths in a sandbox, and what `hide` covers. */
#pragma once

#include "sandbox/paths/beneath.h"
#include "sandbox/sandbox.h"

/* The first root is the workspace. */
struct path_map {
    const char **paths;
    int *fds;
    size_t count;
    bool is_on_host; /* then the links outside the roots are the host's, and are read too */
    const char *host_workspace; /* in a sandbox, a link to the workspace; or NULL */
};

void path_map_release(struct path_map *path_map);

MUST_CHECK enum status path_map_open_root(const char *host_path, int *fd, struct error *error);
MUST_CHECK enum status path_map_open(const struct sandbox_job *job, struct path_map *path_map,
                                     struct error *error);

/* The sandbox's absolute path for a tool's `path` argument. */
MUST_CHECK enum status path_map_absolute(const char *path, struct file_path *absolute,
                                         struct error *error);

struct place {
    int root_fd;      /* -1: in no root */
    const char *path; /* within the root, borrowed from the absolute path; "" for the root */
    bool in_workspace;
};

struct place path_map_locate(const struct path_map *path_map, const char *absolute);

/* Where a program in the sandbox would arrive, worked out without following anything. */
struct trail {
    struct string_list links;   /* absolute paths of the links on the way, in order */
    struct string_list targets; /* what each of them says */
    struct file_path end;       /* absolute; empty if the links go round in a circle */
    bool unsure;                /* it leaves the roots in a way that could lead back in */
};

void trail_release(struct trail *trail);
#define AUTO_TRAIL CLEANUP(trail_release)

MUST_CHECK enum status path_map_follow(const struct path_map *path_map, const char *absolute,
                                       struct trail *trail, struct error *error);

/* Paths here are relative to the workspace. */
struct hidden {
    struct string_list paths; /* those of `hide`, and where they lead if links are on the way */
    struct string_list links; /* those links: changing one would uncover what it leads to */
};

void hidden_release(struct hidden *hidden);
#define AUTO_HIDDEN CLEANUP(hidden_release)

/* Follows each path of the job's `hide` as the sandbox would, and as the host would. */
MUST_CHECK enum status hidden_find(int workspace_fd, const struct sandbox_job *job,
                                   struct hidden *hidden, struct error *error);

/* Whether the path is hidden, or lies in a hidden folder. */
bool hidden_covers(const struct hidden *hidden, const char *path);

/* Whether the path is a folder or link on the way to something hidden. */
bool hidden_lies_behind(const struct hidden *hidden, const char *path);
