#include "sandbox/jail/limits/usage_poll.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "sandbox/confine/procfs.h"

/* Fields of /proc/PID/stat, by the numbers that proc(5) gives them. */
enum stat_field {
    FIELD_STATE = 3,
    FIELD_USER_TIME = 14,
    FIELD_CHILDREN_SYSTEM_TIME = 17,
    FIELD_THREADS = 20,
    FIELD_RESIDENT_PAGES = 24,
};

struct process_file {
    char name[NAME_MAX + 32];
};

/* The next process's file of that name. False after the last. */
static bool next_process(DIR *listing, const char *file, struct process_file *found)
{
    for (struct dirent *entry = NULL; listing != NULL && (entry = readdir(listing)) != NULL;) {
        if (isdigit((unsigned char)entry->d_name[0])) {
            snprintf(found->name, sizeof found->name, "%s/%s", entry->d_name, file);
            return true;
        }
    }
    return false;
}

/* A process chooses its own name, which ends at the last parenthesis. */
static void add_process(const char *stat_line, bool is_first, struct usage *usage)
{
    const char *name_end = strrchr(stat_line, ')');
    struct slice rest = slice_from(slice_of(name_end), strlen(") "));
    for (int field = FIELD_STATE; field <= FIELD_RESIDENT_PAGES; field++) {
        struct slice digits;
        uint64_t number = 0;
        slice_cut(&rest, ' ', &digits);
        if (!slice_to_unsigned(digits, UINT32_MAX, &number)) {
            continue;
        }
        if (field >= FIELD_USER_TIME && field <= FIELD_CHILDREN_SYSTEM_TIME) {
            usage->cpu_ms += (int64_t)number * SECOND_MS / sysconf(_SC_CLK_TCK);
        } else if (field == FIELD_THREADS && !is_first) {
            usage->tasks += (int64_t)number;
        } else if (field == FIELD_RESIDENT_PAGES && !is_first) {
            usage->resident_bytes += (int64_t)number * sysconf(_SC_PAGESIZE);
        }
    }
}

/*
 * Once a process's first thread has ended, its files tell of no memory, though other threads may
 * run on. Gives the file of another thread instead. False if there is only the first.
 */
static bool choose_other_thread(int proc_fd, struct process_file *file)
{
    const long pid = strtol(file->name, NULL, 10);
    struct process_file folder;
    snprintf(folder.name, sizeof folder.name, "%ld/task", pid);
    AUTO_LISTING DIR *listing = procfs_list(proc_fd, folder.name);
    const struct process_file own = *file;
    for (struct process_file other; next_process(listing, strchr(own.name, '/') + 1, &other);) {
        if (strtol(other.name, NULL, 10) != pid) {
            *file = other; /* a thread has a folder in /proc too, though none is listed */
            return true;
        }
    }
    return false;
}

struct usage usage_of_processes(int proc_fd)
{
    struct usage usage = {0};
    AUTO_LISTING DIR *listing = procfs_list(proc_fd, ".");
    for (struct process_file file; next_process(listing, "stat", &file);) {
        struct procfs_text line;
        bool is_read = procfs_read(proc_fd, file.name, &line);
        if (is_read && slice_starts_with(slice_of(strrchr(line.text, ')')), ") Z") &&
            choose_other_thread(proc_fd, &file)) {
            is_read = procfs_read(proc_fd, file.name, &line);
        }
        if (is_read) {
            add_process(line.text, strcmp(file.name, "1/stat") == 0, &usage);
        }
    }
    return usage;
}

/* Gives 0 for a process that has ended. */
static int64_t read_bytes(int proc_fd, struct process_file file, const char *label)
{
    int64_t kibibytes = procfs_number(proc_fd, file.name, label);
    if (kibibytes < 0 && choose_other_thread(proc_fd, &file)) {
        kibibytes = procfs_number(proc_fd, file.name, label);
    }
    return kibibytes > 0 ? kibibytes * (int64_t)KIB : 0;
}

/*
 * Adding up shares of pages waits for each process's memory map, which busy threads can keep locked
 * for seconds. So it is done only where the kernel's counters leave doubt. Pages of files, which
 * the kernel can take back, raise none.
 */
bool usage_is_past_memory(int proc_fd, int64_t most_bytes)
{
    int64_t counted = 0;
    AUTO_LISTING DIR *listing = procfs_list(proc_fd, ".");
    for (struct process_file file; next_process(listing, "status", &file);) {
        if (strcmp(file.name, "1/status") == 0) {
            continue;
        }
        const int64_t anonymous = read_bytes(proc_fd, file, "RssAnon:");
        if (anonymous > most_bytes) {
            return true;
        }
        counted += anonymous + read_bytes(proc_fd, file, "RssShmem:");
    }
    if (counted <= most_bytes) {
        return false;
    }
    AUTO_LISTING DIR *again = procfs_list(proc_fd, ".");
    int64_t bytes = 0;
    for (struct process_file file;
         bytes <= most_bytes && next_process(again, "smaps_rollup", &file);) {
        bytes += read_bytes(proc_fd, file, "Pss:");
    }
    return bytes > most_bytes;
}

int64_t usage_of_file_system(const char *path)
{
    struct statvfs about;
    return statvfs(path, &about) != 0
               ? -1
               : (int64_t)((about.f_blocks - about.f_bfree) * about.f_frsize);
}

bool usage_is_full(const char *path)
{
    struct statvfs about;
    return statvfs(path, &about) == 0 && (about.f_bavail == 0 || about.f_favail == 0);
}

static bool is_before(struct timespec left, struct timespec right)
{
    return left.tv_sec != right.tv_sec ? left.tv_sec < right.tv_sec : left.tv_nsec < right.tv_nsec;
}

int64_t usage_of_changed_files(const char *folder, struct timespec since)
{
    char *tops[] = {(char *)folder, NULL};
    FTS *walk = fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (walk == NULL) {
        return 0;
    }
    int64_t bytes = 0;
    for (FTSENT *entry = fts_read(walk); entry != NULL; entry = fts_read(walk)) {
        /* What cannot be looked into may hold anything. */
        if (entry->fts_info == FTS_NS && entry->fts_errno == ENAMETOOLONG) {
            bytes = INT64_MAX;
            break;
        }
        /* A long link takes a block, and so may the attributes of a FIFO. */
        bool takes_space = entry->fts_info == FTS_F || entry->fts_info == FTS_D ||
                           entry->fts_info == FTS_SL || entry->fts_info == FTS_DEFAULT;
        if (takes_space && !is_before(entry->fts_statp->st_ctim, since)) {
            bytes += entry->fts_statp->st_blocks * S_BLKSIZE;
        }
    }
    fts_close(walk);
    return bytes;
}
