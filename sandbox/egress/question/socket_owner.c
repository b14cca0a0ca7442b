#include "sandbox/egress/question/socket_owner.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/slice.h"
#include "sandbox/confine/procfs.h"

/* Code chooses how many descriptors there are to look at. */
#define MOST_DESCRIPTORS 100000

/* The columns of /proc/net/tcp that are read. */
enum {
    COLUMN_LOCAL = 1,
    COLUMN_STATE = 3,
    COLUMN_INODE = 9,
};

DEFINE_CLEANUP(cleanup_table, FILE, fclose)

/* 0 unless it is a connection from this port that a process holds. */
static unsigned long inode_in_row(char *row, uint16_t port)
{
    char *columns[COLUMN_INODE + 1];
    char *rest = NULL;
    for (size_t at = 0; at < COUNT_OF(columns); at++) {
        columns[at] = strtok_r(at == 0 ? row : NULL, " ", &rest);
        if (columns[at] == NULL) {
            return 0;
        }
    }
    const char *colon = strchr(columns[COLUMN_LOCAL], ':');
    return colon != NULL && strtoul(colon + 1, NULL, 16) == port &&
                   strtoul(columns[COLUMN_STATE], NULL, 16) != TCP_LISTEN
               ? strtoul(columns[COLUMN_INODE], NULL, 10)
               : 0;
}

static unsigned long find_inode(int proc_fd, const char *table, uint16_t port)
{
    AUTO_CLOSE int fd = openat(proc_fd, table, O_RDONLY | O_CLOEXEC);
    CLEANUP(cleanup_table) FILE *rows = fd < 0 ? NULL : fdopen(fd, "r");
    if (rows == NULL) {
        return 0;
    }
    fd = -1;
    char row[256];
    unsigned long inode = 0;
    while (inode == 0 && fgets(row, sizeof row, rows) != NULL) {
        inode = inode_in_row(row, port);
    }
    return inode;
}

static bool holds(int proc_fd, long pid, const char *wanted, size_t *looks_left)
{
    char name[32];
    snprintf(name, sizeof name, "%ld/fd", pid);
    AUTO_LISTING DIR *listing = procfs_list(proc_fd, name);
    for (const struct dirent *entry = NULL;
         listing != NULL && *looks_left > 0 && (entry = readdir(listing)) != NULL; --*looks_left) {
        char target[64];
        ssize_t length = readlinkat(dirfd(listing), entry->d_name, target, sizeof target);
        if (length > 0 && slice_is(slice_make(target, (size_t)length), wanted)) {
            return true;
        }
    }
    return false;
}

static long find_holder(int proc_fd, unsigned long inode)
{
    char wanted[64];
    snprintf(wanted, sizeof wanted, "socket:[%lu]", inode);
    size_t looks_left = MOST_DESCRIPTORS;
    AUTO_LISTING DIR *listing = procfs_list(proc_fd, ".");
    for (const struct dirent *entry = NULL;
         listing != NULL && (entry = readdir(listing)) != NULL;) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 1 && holds(proc_fd, pid, wanted, &looks_left)) {
            return pid;
        }
    }
    return 0;
}

/* Adds the process and its group, and gives its parent; or 0. */
static long add_process(int proc_fd, long pid, struct lineage *lineage)
{
    char name[32];
    struct procfs_text stat;
    snprintf(name, sizeof name, "%ld/stat", pid);
    /* "PID (NAME) STATE PARENT GROUP", where code chooses the name. */
    const char *name_end = procfs_read(proc_fd, name, &stat) ? strrchr(stat.text, ')') : NULL;
    if (name_end == NULL || strlen(name_end) < strlen(") S ")) {
        return 0;
    }
    char *rest = NULL;
    const long parent = strtol(name_end + strlen(") S "), &rest, 10);
    lineage->pids[lineage->count++] = (pid_t)pid;
    lineage->pids[lineage->count++] = (pid_t)strtol(rest, NULL, 10);
    return parent;
}

struct lineage socket_owner_find(int proc_fd, uint16_t port)
{
    struct lineage lineage = {0};
    unsigned long inode = find_inode(proc_fd, "1/net/tcp", port);
    inode = inode != 0 ? inode : find_inode(proc_fd, "1/net/tcp6", port);
    long pid = inode == 0 ? 0 : find_holder(proc_fd, inode);
    while (pid > 1 && lineage.count < LINEAGE_LIMIT) {
        pid = add_process(proc_fd, pid, &lineage);
    }
    return lineage;
}
