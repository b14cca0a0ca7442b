#include "sandbox/draft/live/hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scrub_json.h"
#include "sandbox/egress/record/host_report.h"

#define NOTE "hosts"
#define NEXT_NOTE "hosts.next"
#define NOTE_LIMIT (64 * MIB)

/* A supervisor notes its hosts before it syncs, which is all that can take longer than this. */
#define STOP_WITHIN_MS (10 * SECOND_MS)
#define LOOK_EVERY_MS 10

/* Workers that end together, and their supervisor, take turns. */
static int lock_notes(const char *notes)
{
    int folder_fd = open(notes, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    TEMP_FAILURE_RETRY(flock(folder_fd, LOCK_EX));
    return folder_fd;
}

static json_t *read_note(int folder_fd)
{
    struct error ignored;
    AUTO_BUFFER struct buffer text = buffer_make(NOTE_LIMIT);
    AUTO_CLOSE int fd = openat(folder_fd, NOTE, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && file_read_fd(fd, &text, &ignored) == STATUS_OK
               ? json_parse_loosely(buffer_slice(&text))
               : NULL;
}

static void write_note(int folder_fd, json_t *hosts)
{
    struct error ignored;
    AUTO_BUFFER struct buffer text = buffer_make(NOTE_LIMIT);
    json_append(&text, hosts);
    AUTO_CLOSE int fd =
        openat(folder_fd, NEXT_NOTE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && text.fault == STATUS_OK &&
        file_write_fd(fd, buffer_slice(&text), &ignored) == STATUS_OK) {
        renameat(folder_fd, NEXT_NOTE, folder_fd, NOTE);
    }
}

void draft_hosts_keep(const char *notes, const struct egress_proxy *proxy,
                      const struct scrubber *scrubber)
{
    if (proxy == NULL) {
        return;
    }
    struct error ignored;
    AUTO_CLOSE int folder_fd = lock_notes(notes);
    AUTO_JSON json_t *untold = NULL;
    AUTO_JSON json_t *noted = read_note(folder_fd);
    noted = noted != NULL ? noted : json_pack("{s[] s[]}", "contacted", "refused");
    if (egress_peek_hosts(proxy, &untold, &ignored) == STATUS_OK &&
        scrub_json_texts(scrubber, untold, &ignored) == STATUS_OK &&
        host_report_merge(noted, untold)) {
        write_note(folder_fd, noted);
    }
}

json_t *draft_hosts_peek(const char *notes, const struct egress_proxy *proxy,
                         const struct scrubber *scrubber)
{
    draft_hosts_keep(notes, proxy, scrubber);
    AUTO_CLOSE int folder_fd = lock_notes(notes);
    struct error ignored;
    AUTO_JSON json_t *noted = read_note(folder_fd);
    return host_report_finish(noted, NULL, &ignored) == STATUS_OK ? TAKE(noted) : NULL;
}

enum status draft_hosts_take(const char *notes, const struct egress_proxy *proxy, int64_t since_ms,
                             struct tool_result *outcome, struct error *error)
{
    AUTO_CLOSE int folder_fd = lock_notes(notes);
    AUTO_JSON json_t *report = NULL;
    TRY(proxy == NULL ? STATUS_OK : egress_list_hosts(proxy, since_ms, &report, error));
    outcome->hosts = read_note(folder_fd);
    if (outcome->hosts == NULL) {
        outcome->hosts = TAKE(report);
    } else {
        host_report_merge(outcome->hosts, report);
        unlinkat(folder_fd, NOTE, 0);
    }
    return host_report_finish(outcome->hosts, outcome->result, error);
}

/* A supervisor keeps its draft's folder locked. */
static void await_supervisor(const char *draft)
{
    AUTO_CLOSE int folder_fd = open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int64_t due_ms = clock_steady_ms() + STOP_WITHIN_MS;
    while (flock(folder_fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           clock_steady_ms() < due_ms) {
        poll(NULL, 0, LOOK_EVERY_MS);
    }
}

enum status draft_hosts_take_last(const char *draft, draft_hosts_recorder *record, void *context,
                                  struct error *error)
{
    struct file_path notes;
    TRY(file_path_resolve(&notes, draft, DRAFT_NOTES, error));
    await_supervisor(draft);
    AUTO_CLOSE int folder_fd = lock_notes(notes.text);
    AUTO_JSON json_t *noted = read_note(folder_fd);
    TRY(host_report_finish(noted, NULL, error));
    TRY(noted == NULL ? STATUS_OK : record(context, noted, error));
    unlinkat(folder_fd, NOTE, 0);
    return STATUS_OK;
}
