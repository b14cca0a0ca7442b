/* Reads an export's two large files in step: each record with the lines of its payloads. */
#pragma once

#include "approvals/audit/record.h"
#include "approvals/audit/verify/line_reader.h"

/* Just before a record. */
struct export_place {
    struct line_place records;
    struct line_place payloads;
};

/* It is large. */
struct export_reader {
    struct line_reader records;
    struct line_reader payloads;
    struct export_place place;
    bool has_payload; /* one has been read ahead, and belongs to: */
    int64_t payload_record;
};

/* Fills a zeroed reader. Release it after a failure too. */
MUST_CHECK enum status export_reader_open(const char *folder, struct export_reader *reader,
                                          struct error *error);
void export_reader_release(struct export_reader *reader);

void export_reader_seek(struct export_reader *reader, struct export_place place);

/*
 * Appends the next record's line and those of its payloads, each with its newline. At the end it
 * appends nothing.
 */
MUST_CHECK enum status export_reader_next(struct export_reader *reader, struct buffer *text,
                                          struct error *error);

/*
 * Starts a zeroed entry from such lines, after checking their form and the payloads' hashes. Unless
 * `is_thorough`, the content that replaying seldom needs is null. `place` is where they were read.
 */
MUST_CHECK enum status export_parse(struct slice text, struct export_place place, bool is_thorough,
                                    struct audit_entry *entry, struct error *error);
