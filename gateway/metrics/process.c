#include <dirent.h>
#include <sys/resource.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "gateway/metrics/metrics.h"

/* Fields of /proc/self/stat, counted from the one after the name. */
enum {
    STAT_USER_TICKS = 11,
    STAT_SYSTEM_TICKS = 12,
    STAT_START_TICKS = 19,
    STAT_RESIDENT_PAGES = 21,
};

DEFINE_CLEANUP(cleanup_folder, DIR, closedir)

static double field_at(struct slice fields, size_t place)
{
    struct slice field = slice_of("");
    for (size_t at = 0; at <= place; at++) {
        slice_cut(&fields, ' ', &field);
    }
    uint64_t number = 0;
    slice_to_unsigned(field, UINT64_MAX, &number);
    return (double)number;
}

/* Kept, since a start time that wavers reads as a restart. */
static int64_t boot_seconds(void)
{
    static _Atomic int64_t kept;
    struct timespec uptime = {0};
    if (kept == 0 && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0) {
        kept = (clock_wall_ms() - uptime.tv_nsec / 1000000) / SECOND_MS - uptime.tv_sec;
    }
    return kept;
}

static void add_usage(struct exposition *out)
{
    struct error ignored;
    AUTO_BUFFER struct buffer stat = buffer_make(4 * KIB);
    const char *name_end = file_read("/proc/self/stat", &stat, &ignored) == STATUS_OK
                               ? strrchr(buffer_text(&stat), ')')
                               : NULL;
    if (name_end == NULL) {
        return;
    }
    struct slice fields = slice_from(slice_of(name_end), strlen(") "));
    double ticks = (double)sysconf(_SC_CLK_TCK);
    exposition_counter(
        out, "process_cpu_seconds_total", "CPU time of the gateway, sandboxes aside.",
        (field_at(fields, STAT_USER_TICKS) + field_at(fields, STAT_SYSTEM_TICKS)) / ticks);
    exposition_gauge(out, "process_resident_memory_bytes", "Its resident memory.",
                     field_at(fields, STAT_RESIDENT_PAGES) * (double)sysconf(_SC_PAGESIZE));
    exposition_gauge(out, "process_start_time_seconds", "When it started.",
                     (double)boot_seconds() + field_at(fields, STAT_START_TICKS) / ticks);
}

static void add_descriptors(struct exposition *out)
{
    CLEANUP(cleanup_folder) DIR *listing = opendir("/proc/self/fd");
    struct rlimit files;
    if (listing == NULL || getrlimit(RLIMIT_NOFILE, &files) != 0) {
        return;
    }
    size_t count = 0;
    for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
        count += entry->d_name[0] != '.';
    }
    exposition_gauge(out, "process_open_fds", "Its open descriptors.", (double)count);
    exposition_gauge(out, "process_max_fds", "How many it may have.", (double)files.rlim_cur);
}

void metrics_add_process(struct exposition *out)
{
    add_usage(out);
    add_descriptors(out);
}
