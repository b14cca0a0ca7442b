#include "approvals/audit/verify/prescan.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "approvals/audit/verify/line_reader.h"

#define SHORTEST_RECORD 64
#define TYPE_MARK "\"type\":\""

void export_prescan_release(struct export_prescan *prescan)
{
    key_chain_release(&prescan->keys);
    erasures_release(&prescan->erasures);
}

/* Spares most lines the parser: in canonical form, a record's type stands near its end. */
static bool may_matter(struct slice line)
{
    const size_t ending_bytes = 64;
    struct slice ending =
        slice_from(line, line.length > ending_bytes ? line.length - ending_bytes : 0);
    return memmem(ending.data, ending.length, TYPE_MARK "action.", strlen(TYPE_MARK "action.")) ==
           NULL;
}

static enum status take_line(struct export_prescan *prescan, struct slice line, int64_t index,
                             struct error *error)
{
    prescan->range = (struct audit_range){0};
    AUTO_ENTRY struct audit_entry entry = {0};
    enum status status = may_matter(line) ? audit_entry_parse(line, &entry, error) : STATUS_INVALID;
    if (status != STATUS_OK || audit_entry_index(&entry) != index) {
        return status == STATUS_NO_MEMORY ? status : STATUS_OK;
    }
    if (audit_entry_is(&entry, RECORD_LOG_EXPORTED)) {
        prescan->range = (struct audit_range){audit_time_of(entry.record, "from"),
                                              audit_time_of(entry.record, "to")};
    }
    if (index == 0 || (audit_entry_is(&entry, RECORD_KEY_ROTATED) && prescan->keys.count > 0)) {
        return key_chain_extend(&prescan->keys, entry.record, error);
    }
    return audit_entry_is(&entry, RECORD_CONTENT_ERASED)
               ? erasures_absorb(&prescan->erasures, entry.record, error)
               : STATUS_OK;
}

static void free_lines(struct line_reader *lines)
{
    line_reader_release(lines);
    free(lines);
}
DEFINE_CLEANUP(cleanup_lines, struct line_reader, free_lines)

enum status export_prescan(const char *folder, struct export_prescan *prescan, struct error *error)
{
    CLEANUP(cleanup_lines) struct line_reader *lines = calloc(1, sizeof *lines);
    if (lines == NULL) {
        return fail_memory(error);
    }
    TRY(line_reader_open(folder, "records.jsonl", AUDIT_RECORD_LIMIT, lines, error));
    struct stat about;
    if (fstat(lines->fd, &about) != 0) {
        return fail_errno(error, "cannot read %s", lines->name);
    }
    prescan->erasures.size = about.st_size / SHORTEST_RECORD;
    bool found = false;
    for (int64_t index = 0; line_reader_next(lines, &found, error) == STATUS_OK && found; index++) {
        enum status status = take_line(prescan, buffer_slice(&lines->line), index, error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "record %" PRId64 " (records.jsonl:%" PRId64 ")",
                               index, index + 1);
        }
    }
    return STATUS_OK;
}
